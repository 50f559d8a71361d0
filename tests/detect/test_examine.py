import os
import shutil

import pytest

from selftuned.catalogue.catalogue import Catalogue
from selftuned.detect import backlog, evidence, signals
from selftuned.detect.examine import PACE_SECONDS, Examiner, catch_up, is_behind
from selftuned.detect.ranking import Ranker
from selftuned.ingest.forget import ForgetRequest, forget
from tests.detect.scene import (
    CODING,
    SKILLS,
    SLIDES,
    TABLES,
    append,
    brief,
    examine,
    install,
    misses,
    skill,
    type_command,
)

SUSPECTED = (SLIDES, "pptx", "suspected", "matcher")
CORRECTED = (SLIDES, "pptx", "confirmed", "correction")


@pytest.fixture(autouse=True)
def paths(bench):
    return install(bench)


@pytest.fixture
def ranked(monkeypatch):
    """Every text that the matcher is asked about."""
    texts, rank = [], Ranker.rank
    monkeypatch.setattr(Ranker, "rank", lambda *given: texts.extend(given[2]) or rank(*given))
    return texts


def pending(bench):
    skills = bench.runtime.part(Catalogue).latest.skills
    return [(skills[it.skill_id].name, it.kind) for found in signals.pending(bench.runtime).values() for it in found]


def test_a_silent_request_is_a_suspected_miss_and_a_trigger_is_not(bench):
    bench.add_session([CODING, SLIDES, (TABLES, "pdf")])

    assert brief(misses(bench)) == [SUSPECTED]
    (trigger,) = evidence.needs(bench.runtime, skill(bench, "pdf"))
    assert (trigger.text, trigger.fired, trigger.basis, trigger.cause) == (TABLES, True, "trigger", None)
    assert [row.text for row in evidence.ordinary(bench.runtime, skill(bench, "pdf"))] == [CODING]


@pytest.mark.parametrize(
    ("description", "prompt"),
    [
        ("制作演示文稿和幻灯片", "帮我制作一份幻灯片演示文稿"),
        ("請求書を作成して送付する", "今月の請求書を作成して"),
        ("Rédiger un résumé de réunion détaillé", "redige le resume de la reunion"),
    ],
)
def test_other_languages(bench, description, prompt):
    bench.add_skill("bureau", description)
    bench.add_session([CODING, prompt])

    assert [(miss.prompt, miss.skill) for miss in misses(bench)] == [(prompt, "bureau")]


def test_a_loaded_skill_is_not_missed_until_compaction(bench):
    path = bench.add_session([("make slides on hiring", "pptx"), "continue", SLIDES], hours_ago=1)
    assert misses(bench) == []

    append(bench, path, 60, type="system", subtype="compact_boundary")
    bench.add_session([SLIDES], session=path.stem)
    assert brief(misses(bench)) == [SUSPECTED]


def test_a_load_after_a_go_ahead_is_the_requests_trigger_and_a_reload_is_not_counted(bench):
    bench.add_session([SLIDES, ("yes, do that", "pptx"), ("one more slide deck", "pptx")])

    assert misses(bench) == []
    assert [(row.text, row.fired) for row in evidence.needs(bench.runtime, skill(bench, "pptx"))] == [(SLIDES, True)]


def test_a_prompt_about_the_skills_file_is_no_miss(bench):
    bench.add_session(["edit the pptx skill so that it covers PowerPoint slide decks with speaker notes"])

    assert misses(bench) == []


def test_a_turn_in_progress_waits_until_it_ends_or_is_abandoned(bench):
    path = bench.add_session([])
    append(bench, path, type="user", message={"role": "user", "content": SLIDES})
    call = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": "git status"}}
    append(bench, path, type="assistant", message={"role": "assistant", "content": [call]})
    assert misses(bench) == []
    assert not is_behind(bench.runtime, bench.runtime.part(Catalogue).latest)

    bench.clock.advance(3600)
    assert brief(misses(bench)) == [SUSPECTED]

    call = {"type": "tool_use", "id": "toolu_2", "name": "Skill", "input": {"skill": "pptx"}}
    append(bench, path, type="assistant", message={"role": "assistant", "content": [call]})
    result = {"type": "tool_result", "tool_use_id": "toolu_2", "content": "Launching skill: pptx"}
    append(bench, path, type="user", message={"role": "user", "content": [result]})
    assert misses(bench) == []


def test_a_skill_is_not_missed_before_it_existed(bench, paths):
    bench.add_session([SLIDES], hours_ago=2)
    os.utime(paths["pptx"], (bench.clock() - 3600,) * 2)

    assert misses(bench) == []


def test_a_skill_found_later_is_tried_on_the_whole_history(bench, paths, monkeypatch):
    monkeypatch.setattr(backlog, "RECENT", 1)
    shutil.rmtree(paths["pptx"].parent)
    bench.add_session([SLIDES], hours_ago=2)
    bench.add_session([CODING])
    assert misses(bench) == []

    bench.add_skill("pptx", SKILLS["pptx"])
    assert brief(misses(bench)) == [SUSPECTED]


def test_installing_the_sentence_model_ranks_the_history_again(bench, ranked, monkeypatch):
    monkeypatch.setattr(backlog, "RECENT", 1)
    bench.add_session([SLIDES, CODING])
    with monkeypatch.context() as earlier:
        earlier.setattr(backlog, "SENTENCE_MODEL", bench.home / "absent")
        examine(bench)
    ranked.clear()

    examine(bench)
    examine(bench)
    assert ranked == [SLIDES, CODING]


def test_a_new_prompt_is_all_that_is_ranked(bench, ranked):
    path = bench.add_session([f"{CODING} number {number}" for number in range(40)], hours_ago=1)
    examine(bench)
    ranked.clear()
    bench.add_session([SLIDES], session=path.stem)

    assert brief(misses(bench)) == [SUSPECTED]
    assert ranked == [SLIDES]


@pytest.mark.parametrize("remark", ["why didn't you use the pptx skill?", "why don't you use my skills?"])
def test_a_correction_is_charged_to_the_earlier_prompt(bench, remark):
    bench.add_session([CODING, SLIDES, "ok", remark])

    assert brief(misses(bench)) == [CORRECTED]
    assert pending(bench) == [("pptx", "miss")]


def test_a_load_that_a_correction_asked_for_is_no_success(bench):
    bench.add_session(["something for the all-hands", ("you should have used pptx", "pptx")])
    examine(bench)

    tally = evidence.counts(bench.runtime)[skill(bench, "pptx").id]
    assert (tally.triggers, tally.assisted, tally.confirmed) == (0, 1, 1)


def test_a_consumed_signal_is_not_raised_again_and_an_old_one_is_not_pending(bench):
    bench.add_session([TABLES, "you should have used pdf"], hours_ago=24 * 20)
    path = bench.add_session([SLIDES, "you should have used pptx"], hours_ago=1)
    examine(bench)
    (found,) = signals.pending(bench.runtime).values()
    signals.consume(bench.runtime, found)
    bench.add_session([CODING], session=path.stem)

    assert len(misses(bench, show="confirmed")) == 2
    assert pending(bench) == []


def test_a_typed_skill_corrects_only_a_request_that_it_fits(bench):
    type_command(bench, bench.add_session([SLIDES], hours_ago=0.01), "pptx")
    type_command(bench, bench.add_session([CODING], hours_ago=0.01), "deploy")

    assert brief(misses(bench)) == [CORRECTED]
    assert [row.text for row in evidence.near_misses(bench.runtime, skill(bench, "deploy"))] == [CODING]
    assert evidence.needs(bench.runtime, skill(bench, "deploy")) == []


@pytest.mark.parametrize(
    ("arguments", "teaches"),
    [
        ("warehouse inventory audit", False),
        ("倉庫の在庫監査", False),
        ("put together a talk on the warehouse inventory audit", True),
        ("倉庫の在庫監査について発表資料を作ってください", True),
    ],
)
def test_a_typed_skill_teaches_a_request_but_not_a_bare_topic(bench, arguments, teaches):
    type_command(bench, bench.add_session([]), "pptx", arguments)
    bench.add_session([arguments])

    assert [miss.skill for miss in misses(bench)] == (["pptx"] if teaches else [])


def test_a_refusal_marks_a_false_trigger_and_sudo_is_no_skill(bench):
    bench.add_session([(CODING, "deploy"), "forgot to use sudo", "don't use the deploy skill"])

    assert brief(misses(bench, show="false_triggers")) == [(CODING, "deploy", "dismissed", "correction")]
    assert misses(bench) == []
    assert pending(bench) == [("deploy", "false_trigger")]


def test_a_removed_skill_keeps_its_misses(bench, paths):
    bench.add_session([SLIDES, "you should have used pptx"])
    examine(bench)
    pptx = skill(bench, "pptx")
    shutil.rmtree(paths["pptx"].parent)

    assert misses(bench) == []
    assert [row.text for row in evidence.needs(bench.runtime, pptx)] == [SLIDES]


def test_forgetting_removes_findings_and_signals(bench):
    path = bench.add_session([SLIDES, "you should have used pptx"])
    examine(bench)
    forget(bench.runtime, ForgetRequest(session=path.stem))
    catch_up(bench.work())

    assert (misses(bench), pending(bench)) == ([], [])


def test_in_the_background_only_a_correction_is_worth_an_early_rebuild(bench):
    install(bench)
    examiner = bench.runtime.part(Examiner)
    bench.add_session([SLIDES])
    examine(bench)
    assert examiner.can_wait() == 0  # the worker still has the matcher

    bench.clock.advance(60)
    path = bench.add_session([SLIDES])
    bench.sync()
    assert 0 < examiner.can_wait() <= PACE_SECONDS - 60

    bench.add_session(["why didn't you use the pptx skill?"], session=path.stem)
    bench.sync()
    assert examiner.can_wait() == 0
