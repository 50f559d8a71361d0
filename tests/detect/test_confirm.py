import json

import pytest

from selftuned.base.clock import HOUR
from selftuned.base.errors import SelftuneError
from selftuned.catalogue.identity import note_rewrite
from selftuned.detect import evidence
from selftuned.detect.confirm import confirm
from selftuned.detect.judge import judge_need
from selftuned.detect.labels import LabelRequest, label
from selftuned.detect.ranking import Ranker
from tests.detect.scene import CODING, SKILLS, SLIDES, TABLES, brief, install, misses, skill
from tests.standin import Say


@pytest.fixture(autouse=True)
def _skills_and_a_judge(bench, model_server):
    install(bench)
    bench.configure({"models.url": f"{model_server.url}/v1", "models.backend": "openai"})


def test_one_call_settles_misses_and_triggers_blind(bench, model_server):
    model_server.messy = True
    bench.add_session([SLIDES, (TABLES, "pdf"), (CODING, "deploy")])
    bench.sync()

    report = confirm(bench.work())

    assert (report.confirmed, report.true_triggers, report.false_triggers, report.calls) == (1, 1, 1, 1)
    assert {tuple(case) for case in json.loads(model_server.requests[0].prompt)["cases"]} == {
        ("id", "skill", "message")
    }
    assert brief(misses(bench)) == [(SLIDES, "pptx", "confirmed", "judge")]
    assert [row.text for row in evidence.false_triggers(bench.runtime, skill(bench, "deploy"))] == [CODING]
    assert confirm(bench.work()).calls == 0


def test_a_missing_or_contradictory_verdict_is_not_measured(bench, model_server):
    verdicts = [{"id": "c1", "needed": True}, {"id": "c2", "needed": True}, {"id": "c2", "needed": False}]
    model_server.script("judge_need", Say(json.dumps({"verdicts": verdicts})))

    answers = judge_need(bench.work(), "claude_code", skill(bench, "pptx"), [SLIDES, TABLES, CODING])

    assert sorted(answers, key=str) == [None, None, True]


def test_a_refusal_changes_nothing(bench, model_server):
    model_server.script("judge_need", Say("I cannot help with that."))
    bench.add_session([SLIDES])
    bench.sync()

    report = confirm(bench.work())

    assert (report.not_measured, bool(report.problem)) == (1, True)
    assert [miss.state for miss in misses(bench)] == ["suspected"]


def test_the_limit_on_calls_holds_and_the_newest_go_first(bench, monkeypatch):
    monkeypatch.setattr("selftuned.detect.confirm.BATCH", 1)
    bench.add_session([SLIDES, TABLES])
    bench.sync()

    report = confirm(bench.work(), max_calls=1)

    assert (report.calls, report.waiting) == (1, 1)
    assert [miss.prompt for miss in misses(bench, show="confirmed")] == [TABLES]


def test_nothing_is_spent_unattended_without_autonomy(bench, model_server):
    bench.add_session([SLIDES])
    bench.sync()

    with pytest.raises(SelftuneError, match="turned off"):
        confirm(bench.work(unattended=True))
    assert model_server.requests == []


def test_a_deploy_moves_neither_the_judge_nor_the_matcher(bench, model_server):
    bench.add_session([CODING, SLIDES])
    before = misses(bench)
    with bench.runtime.db.write() as connection:
        note_rewrite(connection, skill(bench, "pptx"), "Rename helper functions.")
    bench.add_skill("pptx", "Rename helper functions.")
    bench.runtime.part(Ranker).unlearn()
    bench.add_session([CODING, SLIDES])

    assert [(it.prompt, it.score) for it in misses(bench)] == [(SLIDES, before[0].score)] * 2
    confirm(bench.work())
    assert json.loads(model_server.requests[0].prompt)["skills"]["pptx"]["summary"] == SKILLS["pptx"]


def test_a_label_outranks_the_judge_until_it_is_cleared(bench):
    bench.add_session([SLIDES])
    ids = [miss.prompt_id for miss in misses(bench)]
    confirm(bench.work())

    label(bench.runtime, LabelRequest(prompt_ids=ids, needed=False))
    assert misses(bench) == []
    assert brief(misses(bench, show="dismissed")) == [(SLIDES, "pptx", "dismissed", "label")]

    label(bench.runtime, LabelRequest(prompt_ids=ids, needed=None))
    assert brief(misses(bench)) == [(SLIDES, "pptx", "confirmed", "judge")]


def test_a_label_adds_a_miss_that_the_matcher_never_saw_and_teaches_it(bench):
    first, second = "get the quarterly all-hands material ready", "get the all-hands material ready for May"
    bench.add_session([first], hours_ago=1)
    bench.add_session([CODING, second])
    assert misses(bench) == []
    (row,) = [it for it in evidence.ordinary(bench.runtime, skill(bench, "pptx")) if it.text == first]

    with pytest.raises(SelftuneError, match="no skill"):
        label(bench.runtime, LabelRequest(prompt_ids=[row.prompt_id], needed=True))
    with pytest.raises(SelftuneError, match="no prompt 999"):
        label(bench.runtime, LabelRequest(prompt_ids=[row.prompt_id, 999], needed=True, skill="pdf"))
    label(bench.runtime, LabelRequest(prompt_ids=[row.prompt_id], needed=True, skill="pptx"))

    assert brief(misses(bench)) == [(second, "pptx", "suspected", "matcher"), (first, "pptx", "confirmed", "label")]


def test_one_prompt_that_the_judge_refuses_holds_up_no_other(bench, model_server):
    model_server.fail(500, when="forbidden")
    for text in [f"{SLIDES} on something forbidden", *(f"{SLIDES}, part {number}" for number in range(19))]:
        bench.add_session([text])
    bench.sync()

    report = confirm(bench.work())

    assert (report.confirmed, report.not_measured, report.waiting) == (19, 1, 0)
    assert report.calls <= 13
    assert confirm(bench.work()).calls == 0


def test_a_judge_that_is_down_costs_two_calls_and_no_prompt_its_turn(bench, model_server):
    model_server.fail(500)
    bench.add_session([SLIDES, TABLES])
    bench.sync()
    assert [confirm(bench.work()).calls for _ in range(5)] == [2] * 5

    model_server.recover()
    report = confirm(bench.work())
    assert (report.confirmed, report.calls) == (2, 1)


def test_a_lone_prompt_waits_half_a_day_for_company(bench):
    bench.add_session([SLIDES])
    bench.sync()
    assert confirm(bench.work(), fewest=3).calls == 0
    bench.clock.advance(13 * HOUR)
    assert confirm(bench.work(), fewest=3).confirmed == 1


def test_where_the_prompt_alone_does_not_say_the_agents_choice_stands(bench, model_server):
    verdicts = [{"id": "c1", "needed": None}, {"id": "c2", "needed": None}]
    model_server.script("judge_need", Say(json.dumps({"verdicts": verdicts})))
    bench.add_session([SLIDES, ("now the same for the March invoices", "pdf")])
    bench.sync()

    report = confirm(bench.work())

    assert (report.dismissed, report.true_triggers, report.false_triggers) == (1, 1, 0)


def test_a_full_batch_of_long_prompts_stays_small_and_keeps_their_ends(bench, model_server):
    prompts = [SLIDES, *(f"start {number} {'pasted log line ' * 500} end" for number in range(59))]

    judge_need(bench.work(), "claude_code", skill(bench, "pptx"), prompts)

    (request,) = model_server.requests
    messages = [case["message"] for case in json.loads(request.prompt)["cases"]]
    assert len(request.prompt) < 30_000
    assert all(it == SLIDES or (it.startswith("start") and it.endswith("end")) for it in messages)


def test_a_correction_that_fits_no_prompt_teaches_the_matcher_nothing(bench):
    bench.add_session(["bump the version", CODING, "why didn't you use the pptx skill?"], hours_ago=1)
    assert len(misses(bench)) == 1
    bench.add_session(["rename the helper function in main.py"])

    assert [miss.evidence for miss in misses(bench)] == ["correction"]
    assert confirm(bench.work()).calls == 1
    assert [(miss.state, miss.evidence) for miss in misses(bench)] == [("confirmed", "correction")]
