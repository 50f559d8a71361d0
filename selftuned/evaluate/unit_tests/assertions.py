"""Checks one assertion against what the agent did."""

import re
from typing import Literal

from pydantic import Field

from selftuned.agents.protocol import Outcome
from selftuned.base.text import shorten
from selftuned.base.views import View
from selftuned.evaluate.unit_tests.files import Assertion
from selftuned.evaluate.unit_tests.patterns import CPU_SECONDS, first_match
from selftuned.runtime.context import Runtime

Status = Literal["passed", "failed", "skipped", "not_measured"]

_QUOTED, _LEAD_IN = 200, 40
_WITHHELD = re.compile(r"bash|shell|web_?(?:fetch|search)|agent|task|mcp__.*", re.IGNORECASE)


class AssertionResult(View):
    type: str
    value: str
    passed: bool | None = Field(description="Null if it was skipped or could not be measured.")
    status: Status
    evidence: str

    @classmethod
    def of(cls, assertion: Assertion, status: Status | bool, evidence: str) -> "AssertionResult":
        state: Status = status if isinstance(status, str) else "passed" if status else "failed"
        passed = status if isinstance(status, bool) else None
        return cls(type=assertion.type, value=assertion.value, passed=passed, status=state, evidence=evidence)


def reads_output(assertion: Assertion) -> bool:
    return assertion.type in ("output_contains", "output_matches_regex", "not_contains")


def reads_tools(assertion: Assertion) -> bool:
    return assertion.type in ("tool_called", "tool_not_called")


def check_outcome(runtime: Runtime, assertion: Assertion, outcome: Outcome) -> AssertionResult:
    if reads_tools(assertion):
        return _check_tools(assertion, outcome)
    text = outcome.text
    if assertion.type == "output_matches_regex":
        try:
            match = runtime.workers.run(first_match, assertion.value, text)
        except TimeoutError:
            evidence = f"The pattern took over {CPU_SECONDS:g} s. Remove nested repeats such as (a+)+."
            return AssertionResult.of(assertion, "not_measured", evidence)
    else:
        match = assertion.value if assertion.value in text else None
    if match is None:
        evidence = f'Not in the output: "{shorten(text, _QUOTED)}"'
    else:
        evidence = f'In the output: "{shorten(text[max(0, text.find(match) - _LEAD_IN) :], _QUOTED)}"'
    return AssertionResult.of(assertion, (match is None) == (assertion.type == "not_contains"), evidence)


def _check_tools(assertion: Assertion, outcome: Outcome) -> AssertionResult:
    name = assertion.value.strip()
    called = name.casefold() in map(str.casefold, outcome.tools)
    if not called and _WITHHELD.fullmatch(name):
        return AssertionResult.of(assertion, "skipped", f"{name} is withheld in a scratch run, so this cannot be told.")
    evidence = f"Tools called: {', '.join(dict.fromkeys(outcome.tools)) or 'none'}"
    return AssertionResult.of(assertion, called == (assertion.type == "tool_called"), evidence)
