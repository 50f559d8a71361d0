import json

import pytest
from sqlalchemy import select, update

from selftuned.base.errors import SelftuneError
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.evaluate.grading import grade_recent
from selftuned.evaluate.grading.commands import AutoGradeRequest, GradeRequest, grade, grade_auto
from selftuned.ingest.forget import ForgetRequest, forget
from selftuned.store.tables.detection import findings
from selftuned.store.tables.grades import grades
from tests.standin.actions import Say
from tests.transcripts import Turn, add_work

GOOD = Turn("make slides on the budget", "pptx", ("python build.py",), answer="The deck is in budget.pptx.")


@pytest.fixture
def graded(bench, model_server):
    bench.add_skill("pptx", "Make slides and decks.", "Build the deck with build.py.")
    bench.configure({"models.url": f"{model_server.url}/v1", "models.backend": "openai", "loop.autonomy": True})

    def run(*sessions, **options):
        for number, turns in enumerate(sessions):
            add_work(bench, turns, hours_ago=2 + number)
        bench.sync()
        return grade_auto(bench.work(), AutoGradeRequest(skill="pptx", **options))

    return run


def tiers(report):
    return [(use.trigger, use.process, use.quality) for use in report.uses]


def stored(bench):
    with bench.runtime.db.read() as connection:
        return connection.execute(select(*grades.c["trigger", "process", "quality"]).order_by(grades.c.at.desc())).all()


def test_each_tier_fails_on_its_own(graded, bench, model_server):
    model_server.messy = True
    report = graded(
        [GOOD],
        [Turn("rename the retry helper", "pptx", ("mv a b",))],
        [Turn("make slides on hiring", "pptx", errors=5)],
        [Turn("make slides on churn", "pptx", answer="Sorry, I could not open the data.")],
        [GOOD, Turn("No, that's wrong, use last year's numbers")],
        [Turn("make slides on pricing", "pptx", ("ls",), answer=None)],
    )
    assert tiers(report) == stored(bench) == [(1, 1, 1), (0, 1, 1), (1, 0, 1), (1, 1, 0), (1, 1, 0), (1, 0, None)]
    assert [(it.passed, it.failed) for it in report.tiers.values()] == [(5, 1), (4, 2), (3, 2)]
    assert report.llm_calls == len(model_server.requests) == 1
    records = {use.prompt_id: use.record for use in report.uses}
    for verdict in report.expectations:
        assert any(f'{line}: "{text}"' in verdict.evidence for line, text in records[verdict.prompt_id].items())


def test_a_model_is_not_asked_what_the_free_checks_settle(graded):
    report = graded([Turn("slides on cost with the pptx skill", "pptx", errors=6), Turn("it didn't work")])
    assert (tiers(report), report.llm_calls) == ([(1, 0, 0)], 0)
    assert any('"Bash make" ran 6 times' in verdict.evidence for verdict in report.expectations)


def test_only_new_turns_are_paid_for(graded, bench, model_server):
    assert graded(*[[Turn(f"make slides {number}", "pptx")] for number in range(12)]).llm_calls == 2
    assert graded().llm_calls == 0
    assert graded([GOOD]).llm_calls == 1
    assert len(json.loads(model_server.requests[-1].prompt)["turns"]) == 1
    with bench.runtime.db.write() as connection:
        connection.execute(update(findings).values(label=False))
    relabelled = graded()
    assert (relabelled.llm_calls, set(stored(bench))) == (0, {(0, 1, 1)})


def test_a_running_turn_waits_and_a_later_complaint_changes_the_grade(graded, bench):
    session = add_work(bench, [GOOD], hours_ago=0.2)
    add_work(bench, [Turn("make slides now", "pptx", ("ls",), answer=None)], hours_ago=0.01)
    assert tiers(graded()) == [(1, 1, 1)]
    add_work(bench, [Turn("this is not what I asked for")], hours_ago=0.1, session=session)
    assert tiers(graded()) == stored(bench) == [(1, 1, 0)]


def test_a_load_that_the_description_did_not_cause_has_no_trigger_grade(graded):
    assert [use.trigger for use in graded([GOOD, Turn("now one on sales", "pptx")]).uses] == [None, 1]


@pytest.mark.parametrize("failure", [500, "nonsense"])
def test_a_failed_call_stores_nothing_and_is_tried_again(graded, bench, model_server, failure):
    model_server.fail(failure)
    report = graded([GOOD], [Turn("slides on cost with the pptx skill", "pptx", errors=6, answer=None)])
    assert (tiers(report)[0], stored(bench)) == ((None, None, None), [])
    assert "1 use could not be fully graded" in report.warnings[0]
    model_server.recover()
    graded()
    assert stored(bench) == [(1, 1, 1), (1, 0, None)]


def test_a_verdict_without_evidence_or_without_an_answer_does_not_count(graded, model_server):
    rulings = [
        {"id": "t1c1", "lines": ["prompt"], "reason": "It asks for slides.", "result": "partial"},
        {"id": "t1c2", "lines": ["step9"], "reason": "Made up.", "result": "fail"},
    ]
    model_server.script("grade_turns", Say(json.dumps({"rulings": rulings})))
    report = graded([GOOD])
    assert tiers(report) == [(0.5, 1, None)]
    assert not any("Made up" in verdict.evidence for verdict in report.expectations)


def test_without_a_model_only_the_free_checks_run(graded, bench):
    bench.configure({"models.backend": "agent"})
    report = graded([GOOD, Turn("that's wrong")])
    assert tiers(report) == [(None, 1, None)]
    assert "only free checks" in report.warnings[0]


def test_unattended_grading_stops_at_the_budget_and_forgetting_removes_grades(graded, bench):
    bench.configure({"budget.daily_calls": 1})
    for number in range(15):
        add_work(bench, [Turn(f"make slides {number}", "pptx")])
    bench.sync()
    skill = find_skill(bench.runtime, SkillChoice(skill="pptx"))
    assert [grade_recent(bench.work(unattended=True), skill, 20) for _ in range(2)] == [10, 0]
    forget(bench.runtime, ForgetRequest(project=str(bench.project)))
    assert stored(bench) == []


def test_one_session_with_its_miss_and_the_users_expectations(graded, bench):
    missed = [Turn("make slides on churn"), Turn("why didn't you use the pptx skill?", "pptx", ("python build.py",))]
    add_work(bench, [GOOD], hours_ago=9)
    latest = add_work(bench, missed)
    bench.sync()
    (bench.home / "evals.json").write_text('{"evals": [{"id": 1, "expectations": ["It emailed Zoe"]}]}')
    own = {"expectations": ["It ran python"], "evals_json": "~/evals.json", "eval_id": "1"}
    report = grade(bench.work(), GradeRequest(skill="pptx", output="~/out.json", **own))
    assert (report.session_id, report.tiers["trigger"].failed) == (latest, 1)
    assert [(it.text, it.passed) for it in report.expectations if it.tier == "expectation"] == [
        ("It ran python", True),
        ("It emailed Zoe", False),
    ]
    assert stored(bench) == [(None, 1, 1)]
    assert json.loads((bench.home / "out.json").read_text())["session_id"] == latest


@pytest.mark.parametrize(
    ("options", "code"),
    [({}, "MISSING_DATA"), ({"session_id": "x"}, "SESSION_NOT_FOUND"), ({"eval_id": "1"}, "MISSING_FLAG")],
)
def test_errors(graded, bench, options, code):
    with pytest.raises(SelftuneError) as raised:
        grade(bench.work(), GradeRequest(skill="pptx", **options))
    assert raised.value.code == code


def test_in_a_terminal(box, model_server):
    box.add_skill("pptx", "Make slides, decks and talks.")
    add_work(box, [GOOD, Turn("that's wrong")])
    box.state.mkdir(mode=0o700)
    (box.state / "config.toml").write_text(f'[models]\nbackend = "openai"\nurl = "{model_server.url}/v1"\n')
    box.text("sync")
    assert "FAIL  quality: The user did not reject the result" in box.text("grade", "--skill", "pptx")
    assert box.json("grade", "auto", "--skill", "pptx")["llm_calls"] == 0
    assert json.loads(box.text("eval", "unit-test", "--skill", "pptx", "--generate"))["generated"] == 12
    assert json.loads(box.text("eval", "unit-test", "--skill", "pptx"))["pass_rate"] == 1
    box.add_skill("pptx", "Unrelated.")
    assert box.run("eval", "unit-test", "--skill", "pptx").returncode == 1
    assert box.error("grade", "baseline", "--skill", "pptx")["code"] == "AGENT_NOT_FOUND"
