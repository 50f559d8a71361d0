import json

import pytest

from selftuned.base.errors import SelftuneError
from selftuned.catalogue.identity import note_rewrite
from selftuned.detect import evidence, judge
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
    monkeypatch.setattr(judge, "BATCH", 1)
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
    assert json.loads(model_server.requests[0].prompt)["skills"]["s1"]["summary"] == SKILLS["pptx"]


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
