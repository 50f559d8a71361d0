"""Runs unit tests against any version of a SKILL.md, on disk or not."""

import time
from collections.abc import Sequence

from pydantic import Field, computed_field

from selftuned.base.views import View
from selftuned.evaluate.cases import Case
from selftuned.evaluate.performing import Performance, perform_all
from selftuned.evaluate.routing import BATCH, AgentRouter
from selftuned.evaluate.stage import Stage
from selftuned.evaluate.unit_tests.assertions import AssertionResult, Status, check_outcome, reads_output, reads_tools
from selftuned.evaluate.unit_tests.files import Assertion, UnitTest
from selftuned.models.calls import Models
from selftuned.runtime.work import Work

_GRAVEST_FIRST: tuple[Status, ...] = ("failed", "not_measured", "passed", "skipped")


class UnitTestResult(View):
    test_id: str
    query: str
    status: Status
    overall_passed: bool | None = Field(description="Of the assertions that ran. Null unless `status` settles it.")
    trigger_passed: bool | None
    assertion_results: list[AssertionResult]
    duration_ms: int
    tokens: int = Field(description="What the agent used for it, if it ran.")

    @computed_field(description="The same as `overall_passed`.")
    def passed(self) -> bool | None:
        return self.overall_passed


def calls_for(tests: Sequence[UnitTest], run_agent: bool) -> int:
    """At most."""
    judged = sum(test.expected_trigger is not None for test in tests)
    return -(-judged // BATCH) + (len(set(_to_perform(tests))) if run_agent else 0)


def run_tests(
    work: Work, stage: Stage, content: bytes, tests: Sequence[UnitTest], run_agent: bool = False, sample: int = 0
) -> list[UnitTestResult]:
    """One result for each test, in order. The same arguments recall the same answers; another `sample` asks afresh."""
    cases = {
        test.query: Case(test.query, test.expected_trigger, "", "file")
        for test in tests
        if test.expected_trigger is not None
    }
    started = time.monotonic()
    answers = AgentRouter(work, stage, "judge").judge(content, list(cases.values()), sample)
    share = (time.monotonic() - started) / max(1, len(cases))
    fired = dict(zip(cases, answers, strict=True))
    done = perform_all(work, stage, content, _to_perform(tests), sample) if run_agent else None
    results = []
    for test in tests:
        checked = [_check(work, it, fired.get(test.query), done, test.query) for it in test.assertions]
        status = next(status for status in _GRAVEST_FIRST if any(it.status == status for it in checked))
        run = done.get(test.query) if done else None
        results.append(
            UnitTestResult(
                test_id=test.test_id,
                query=test.query,
                status=status,
                overall_passed={"passed": True, "failed": False}.get(status),
                trigger_passed=next((it.passed for it in checked if it.type == "trigger_check"), None),
                assertion_results=checked,
                duration_ms=round(1000 * (share * (test.query in cases) + (run.seconds if run else 0))),
                tokens=run.outcome.tokens if run else 0,
            )
        )
    return results


def _to_perform(tests: Sequence[UnitTest]) -> list[str]:
    return [test.query for test in tests if any(reads_output(it) or reads_tools(it) for it in test.assertions)]


def _check(
    work: Work, assertion: Assertion, fired: bool | None, done: dict[str, Performance] | None, query: str
) -> AssertionResult:
    if assertion.type == "json_path":
        return AssertionResult.of(assertion, "skipped", "json_path is not run. Write it as output_matches_regex.")
    if assertion.type == "trigger_check":
        if fired is not None:
            evidence = f"LLM responded {'YES' if fired else 'NO'}"
            return AssertionResult.of(assertion, fired == (assertion.value == "true"), evidence)
    elif done is None:
        return AssertionResult.of(assertion, "skipped", "It needs --run-agent.")
    elif query in done:
        return check_outcome(work.runtime, assertion, done[query].outcome)
    failure = work.part(Models).last_failure
    return AssertionResult.of(assertion, "not_measured", failure.message if failure else "The model left it out.")
