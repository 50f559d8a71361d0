import json

import pytest

from selftuned.base.errors import SelftuneError
from selftuned.evaluate.grading.baseline import BaselineRequest, grade_baseline
from tests.evaluate.performer import Performer
from tests.standin.actions import Say

QUERIES = [f"slides and a deck on {topic}" for topic in ("sales", "churn", "hiring", "cost", "risk", "growth")]


@pytest.fixture
def agent(bench, model_server):
    bench.add_skill("pptx", "Make slides and decks.", "Saved the slides.")
    return Performer(bench, model_server)


def write_tests(bench, queries, **assertion):
    (bench.state / "unit-tests").mkdir(exist_ok=True)
    tests = [{"query": query, "expected_trigger": True, "assertions": [assertion]} for query in queries]
    (bench.state / "unit-tests/pptx.json").write_text(json.dumps(tests))


def baseline(bench, **options):
    return grade_baseline(bench.work(), BaselineRequest(skill="pptx", **options))


def test_assertions_measure_it_and_a_timeout_counts_for_neither_side(bench, agent, model_server):
    write_tests(bench, [*QUERIES, "slides forever"], type="output_contains", value="Saved")
    report = baseline(bench)
    assert (report.measured, report.lift, report.verdict, report.extra_tokens) == (6, 1, "helps", 200)
    assert (report.llm_calls, model_server.requests) == (14, [])


def test_a_new_version_pays_only_for_its_own_side(bench, agent):
    agent.unaided = "Saved."
    write_tests(bench, QUERIES, type="output_contains", value="Saved")
    assert (baseline(bench).lift, baseline(bench).verdict, baseline(bench).llm_calls) == (0, "unclear", 0)
    bench.add_skill("pptx", "Make slides and decks.", "Give up.")
    report = baseline(bench)
    assert (report.lift, report.verdict, report.llm_calls) == (-1, "harms", 6)


def test_a_few_wins_prove_nothing(bench, agent):
    write_tests(bench, QUERIES, type="output_contains", value="Saved")
    report = baseline(bench, max_tasks=4)
    assert (report.lift, report.adds_value) == (1, False)


def test_loading_the_skill_is_no_gain_by_itself(bench, agent):
    agent.unaided = "Here are the slides."
    write_tests(bench, QUERIES, type="tool_called", value="Skill")
    assert baseline(bench).lift == 0


def test_real_prompts_go_to_a_judge_that_never_sees_the_body(bench, agent, model_server):
    model_server.messy = True
    for query in [*QUERIES, "use the pptx skill"]:
        bench.add_session([(query, "pptx")], hours_ago=2)
    bench.sync()
    report = baseline(bench)
    assert (report.measured, report.verdict, report.llm_calls) == (6, "helps", 14)
    assert not any("pptx" in request.prompt.replace("# pptx", "") for request in model_server.requests)


def test_a_judge_that_refuses_measures_nothing(bench, agent, model_server):
    model_server.script("judge_answers", Say("I would rather not."))
    (bench.home / "set.json").write_text(json.dumps([{"query": QUERIES[0], "should_trigger": True}]))
    report = baseline(bench, eval_set="~/set.json")
    assert (report.lift, report.verdict) == (None, "not_measured")


def test_it_refuses_before_spending(bench, agent):
    with pytest.raises(SelftuneError, match="no tasks"):
        baseline(bench)
    write_tests(bench, QUERIES, type="output_contains", value="Saved")
    bench.configure({"budget.command_calls": 5})
    with pytest.raises(SelftuneError, match="limit"):
        baseline(bench)
    assert agent.launches == []
