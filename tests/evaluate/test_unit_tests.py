import json
import random

import pytest

from selftuned.base.errors import SelftuneError
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.evaluate.sets import choose_stage
from selftuned.evaluate.unit_tests.command import GenerateSuiteRequest, RunSuiteRequest, generate_suite, run_suite
from selftuned.evaluate.unit_tests.files import UnitTest, add_tests, read_tests
from selftuned.evaluate.unit_tests.running import run_tests
from tests.evaluate.performer import Performer
from tests.programs import claude_code
from tests.standin.actions import Load, Say, Write

ASKS = "make slides for a deck"


def case(query=ASKS, fires=None, **assertions):
    listed = [{"type": kind, "value": value} for kind, value in assertions.items()]
    return {"query": query, "expected_trigger": fires, "assertions": listed}


@pytest.fixture
def agent(bench, model_server):
    bench.add_skill("pptx", "Make slides and decks.", f'End by saying "Saved 12 slides". {"a" * 60}!')
    bench.add_skill("xlsx", "Make spreadsheets and charts.")
    return Performer(bench, model_server)


@pytest.fixture
def path(bench):
    (bench.state / "unit-tests").mkdir()
    return bench.state / "unit-tests/pptx.json"


@pytest.fixture
def run(bench, agent, path):
    def run(*tests, **options):
        path.write_text(json.dumps(tests))
        return run_suite(bench.work(), RunSuiteRequest(skill="pptx", **options))

    return run


def statuses(report):
    return [result.status for result in report.results]


def test_trigger_checks_share_one_call_and_launch_no_agent(run, agent, model_server):
    model_server.messy = True
    tests = [
        {"test_id": "one", "tags": ["core"], **case(fires=True, trigger_check="true")},
        case("a spreadsheet with charts", trigger_check="false"),
        case("a talk for the board", fires=True),
        case(output_contains="Saved"),
    ]
    report = run(*tests, model="small").model_dump(mode="json")
    assert [report[key] for key in ("total", "passed", "failed", "skipped", "pass_rate")] == [4, 2, 1, 1, 2 / 3]
    first = report["results"][0]
    assert (first["test_id"], first["overall_passed"], first["trigger_passed"]) == ("one", True, True)
    assert first["passed"] is True
    assert first["assertion_results"] == [
        {"type": "trigger_check", "value": "true", "passed": True, "status": "passed", "evidence": "LLM responded YES"}
    ]
    assert (len(model_server.requests), agent.launches) == (1, [])
    again = run(*tests, model="small")
    assert (again.previous_pass_rate, again.llm_calls) == (2 / 3, 0)


def test_assertions_on_the_agents_work(run, agent):
    expected = [
        (case(output_contains="Saved 12"), "passed"),
        (case(output_contains="saved 13"), "failed"),
        (case(output_matches_regex=r"(?<count>\d+) slides"), "passed"),
        (case(output_matches_regex=r"(a+)+$"), "not_measured"),
        (case(output_matches_regex=r"^\d"), "failed"),
        (case(tool_called="write"), "passed"),
        (case(tool_called="Edit"), "failed"),
        (case(tool_called="Bash"), "skipped"),
        (case("slides forever", output_contains="Saved"), "not_measured"),
        ({"id": "old", **case(contains="Saved", regex="1.", not_contains="Error", tool_not_called="Edit")}, "passed"),
        (case(not_contains="Saved"), "failed"),
        (case(json_path="a=b"), "skipped"),
    ]
    report = run(*(test for test, _ in expected), run_agent=True)
    assert statuses(report) == [status for _, status in expected]
    assert sorted(agent.launches) == [ASKS, "slides forever"]


def test_a_refusal_is_not_a_failure(run, model_server):
    model_server.script("route", Say("I cannot help with that."))
    report = run(case(fires=True), case("hello", fires=False))
    assert (statuses(report), report.pass_rate) == (["not_measured"] * 2, None)


def test_a_candidate_that_is_not_on_disk(bench, agent):
    work = bench.work()
    stage = choose_stage(work, find_skill(bench.runtime, SkillChoice(skill="pptx")), None)
    tests = [UnitTest(test_id="t", **case("a talk for the board", fires=True, output_contains="Ready"))]
    candidate = b"---\nname: pptx\ndescription: Write a talk for a board.\n---\nReady"

    def passes(content, sample=0):
        return [it.passed for it in run_tests(work, stage, content, tests, True, sample)[0].assertion_results]

    assert passes(stage.skill.real_path.read_bytes()) == [False, False]
    assert passes(candidate) == passes(candidate) == [True, True]
    assert len(agent.launches) == 2
    passes(candidate, sample=1)
    (stage.skill.real_path.parent / "notes.md").write_text("new")
    passes(candidate)
    assert len(agent.launches) == 4


def test_generating_keeps_the_users_tests(bench, agent, path, model_server):
    mine = {"id": "pptx-explicit-1", "note": "é \ud83d", **case(contains="x")}
    path.write_text(json.dumps([mine]))
    evals = [{"query": text, "should_trigger": True} for text in (ASKS, "a talk for the board")]
    (bench.home / "evals.json").write_text(json.dumps(evals))
    made = generate_suite(bench.work(), GenerateSuiteRequest(skill="pptx", eval_set="~/evals.json"))
    assert json.loads(model_server.requests[-1].prompt)["known_failures"] == evals[1:]
    assert (made.generated, made.kept, json.loads(path.read_bytes())[0]) == (12, 1, mine)
    assert {test.tags[0] for test in made.tests} == {"explicit", "implicit", "contextual", "negative"}
    before = path.read_bytes()
    assert generate_suite(bench.work(), GenerateSuiteRequest(skill="pptx")).generated == 0
    assert path.read_bytes() == before
    assert run_suite(bench.work(), RunSuiteRequest(skill="pptx", run_agent=True)).passed == 12


def test_generating_leaves_a_damaged_file_alone(bench, agent, path, model_server):
    path.write_text('[{"query": ')
    with pytest.raises(SelftuneError, match="not valid JSON"):
        generate_suite(bench.work(), GenerateSuiteRequest(skill="pptx"))
    assert (path.read_text(), model_server.requests) == ('[{"query": ', [])


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('{"query": "a"}', "not a list"),
        ('[{"query": "a", "expected_trigger": true},\n]', "line [12]"),
        ('[{"query": " ", "expected_trigger": true}]', "test 1, `query`"),
        ('[{"query": "a"}]', "neither"),
        ('[{"query": "a", "expected_trigger": true, "assertion": []}]', "has `assertion`"),
        ('[{"query": "a", "query": "b"}]', "appears twice"),
        (json.dumps([case(fires=True, trigger_check=False)]), "both to fire and not to"),
        (json.dumps([case(output_contain="a")]), "use output_contains"),
        (json.dumps([case(output_matches_regex="(")]), "`assertions` 1: the pattern is not"),
        (json.dumps([{"id": 1, **case(fires=True)}] * 2), "test 2 repeats the id"),
        ("[" * 100_000, "not valid JSON"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_cause(path, text, fault):
    path.write_text(text)
    with pytest.raises(SelftuneError, match=fault):
        read_tests(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_what_is_added_reads_back(path, encoding):
    chance = random.Random(encoding)
    path.write_text(json.dumps([case(fires=True)], indent=1).replace("\n", "\r\n"), encoding)
    expected = read_tests(path)
    for _ in range(15):
        query = "q" + "".join(chance.choices('aA é"\\\n\u2028]😀', k=chance.randrange(3)))
        expected += add_tests(path, [UnitTest(test_id="test", **case(query, fires=chance.random() < 0.5))])
        assert read_tests(path) == expected


@pytest.mark.agent
def test_with_the_real_agent(bench, model_server, path):
    bench.env |= claude_code.environment(bench.home, model_server.url)
    bench.restart()
    bench.add_skill("pptx", "Make slides and decks.")
    model_server.script("please", Load("pptx"), Write("deck.md", "x"), Say("Saved 3 slides."))
    checks = [case(fires=True), case(f"{ASKS} please", output_matches_regex=r"\d slides", tool_called="Write")]
    path.write_text(json.dumps(checks))
    report = run_suite(bench.work(), RunSuiteRequest(skill="pptx", run_agent=True, agent="claude"))
    assert (statuses(report), report.llm_calls) == (["passed", "passed"], 2)
    assert not list(bench.home.rglob("deck.md"))
