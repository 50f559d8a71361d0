"""`eval unit-test`: runs a skill's tests, or writes more."""

from collections import Counter
from datetime import datetime
from pathlib import Path

from pydantic import Field, computed_field

from selftuned.base.errors import SelftuneError
from selftuned.base.text import digest
from selftuned.base.views import View
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.evaluate.cases import Case
from selftuned.evaluate.routing import BATCH, AgentRouter
from selftuned.evaluate.set_files import read_cases
from selftuned.evaluate.sets import choose_stage
from selftuned.evaluate.stage import Stage
from selftuned.evaluate.unit_tests.files import UnitTest, add_tests, default_path, read_tests
from selftuned.evaluate.unit_tests.generating import write_tests
from selftuned.evaluate.unit_tests.running import UnitTestResult, calls_for, run_tests
from selftuned.models.calls import Models
from selftuned.runtime.work import Work
from selftuned.store.facts import get_fact, set_fact


class SuiteChoice(SkillChoice):
    tests: str | None = Field(None, description="The file of tests. By default, unit-tests/SKILL.json in the state.")
    agent: str | None = None
    model: str | None = Field(None, description="The model that judges triggers and writes tests.")


class RunSuiteRequest(SuiteChoice):
    run_agent: bool = Field(False, description="Also run the assertions on the agent's output and tools.")


class GenerateSuiteRequest(SuiteChoice):
    eval_set: str | None = Field(None, description="An eval set, whose failures the new tests should cover.")


class SuiteReport(View):
    skill_name: str
    total: int
    passed: int
    failed: int
    skipped: int
    not_measured: int
    pass_rate: float | None = Field(description="Of those that passed or failed.")
    previous_pass_rate: float | None = Field(description="Of the last run of the same tests in the same way.")
    results: list[UnitTestResult]
    ran_at: datetime
    agent: str
    llm_calls: int

    @computed_field(description="The same as `ran_at`.")
    def run_at(self) -> datetime:
        return self.ran_at


class GeneratedSuite(View):
    skill_name: str
    path: str
    generated: int
    kept: int = Field(description="The tests that the file had already.")
    tests: list[UnitTest]
    llm_calls: int


def run_suite(work: Work, request: RunSuiteRequest) -> SuiteReport:
    stage, path, _ = _prepare(work, request)
    if not (tests := read_tests(path)):
        raise SelftuneError("MISSING_DATA", f"{path} holds no tests.", "Write some with --generate.")
    if request.run_agent:
        work.part(Models).reserve(calls_for(tests, True), at_least=1)
    results = run_tests(work, stage, stage.skill.real_path.read_bytes(), tests, request.run_agent)
    counts = Counter(result.status for result in results)
    measured = counts["passed"] + counts["failed"]
    rate = counts["passed"] / measured if measured else None
    fact, suite = f"unit_tests:{stage.skill.id}", digest(repr([tests, request.run_agent, stage.agent]))
    with work.runtime.db.write() as connection:
        previous = get_fact(connection, fact, {}).get(suite)
        if not counts["not_measured"]:
            set_fact(connection, fact, {suite: rate})
    return SuiteReport(
        skill_name=stage.skill.name,
        total=len(results),
        passed=counts["passed"],
        failed=counts["failed"],
        skipped=counts["skipped"],
        not_measured=counts["not_measured"],
        pass_rate=rate,
        previous_pass_rate=previous,
        results=results,
        ran_at=work.runtime.now(),
        agent=stage.agent,
        llm_calls=work.part(Models).calls,
    )


def generate_suite(work: Work, request: GenerateSuiteRequest) -> GeneratedSuite:
    stage, path, given = _prepare(work, request, request.eval_set)
    existing = read_tests(path) if path.exists() else []
    failures = _failures(work, stage, given) if given else []
    added = add_tests(path, write_tests(work, stage, existing, failures))
    return GeneratedSuite(
        skill_name=stage.skill.name,
        path=str(path),
        generated=len(added),
        kept=len(existing),
        tests=added,
        llm_calls=work.part(Models).calls,
    )


def _prepare(work: Work, request: SuiteChoice, eval_set: str | None = None) -> tuple[Stage, Path, list[Case]]:
    runtime, models = work.runtime, work.part(Models)
    skill = find_skill(runtime, request)
    models.model = request.model or models.model
    path = runtime.host.expand(request.tests, request.cwd) if request.tests else default_path(runtime, skill)
    given = read_cases(runtime.host.expand(eval_set, request.cwd), skill.name) if eval_set else []
    return choose_stage(work, skill, request.agent, given), path, given


def _failures(work: Work, stage: Stage, given: list[Case]) -> list[Case]:
    """Held-out prompts stay unseen, since tests steer later rewrites."""
    cases = [case for case in given if not case.held_out]
    cases = sorted(cases, key=lambda case: not case.is_real_failure)[:BATCH]
    fired = AgentRouter(work, stage, "judge").judge(stage.skill.real_path.read_bytes(), cases)
    return [case for case, answer in zip(cases, fired, strict=True) if answer is (not case.should_trigger)]
