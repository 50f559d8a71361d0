"""The checks of each tier. The free ones come first, and a model is asked only what they leave open."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from pydantic import Field

from selftuned.base.text import shorten
from selftuned.base.views import View
from selftuned.detect.taxonomy import names_skill
from selftuned.evaluate.grading.turns import Turn

Tier = Literal["trigger", "process", "quality", "expectation"]
TIERS: tuple[Tier, ...] = ("trigger", "process", "quality")

_QUOTED_CHARACTERS = 160
_FEW_ERRORS, _ERROR_SHARE = 2, 0.25  # a long job may have more errors than a short one
_STUCK_AFTER = 4
_SAID_BY = {"label": "Your label", "correction": "Your correction", "judge": "An earlier judgement"}
_COMPLAINT = re.compile(
    r"""\W*(?:(?:no|nope|hmm+|ugh|wait)\W+)?
        (?:that|this|it)(?:['’]?s|\ is|\ was)?\ (?:still\ |all\ |completely\ )?
        (?:wrong|broken|incorrect|not\ (?:right|working|what\ i)|(?:did|does)(?:n['’]?t|\ not)\ work)\b""",
    re.IGNORECASE | re.VERBOSE,
)


class Verdict(View):
    tier: Tier
    text: str = Field(description="What was checked.")
    passed: bool | None = Field(description="Null: the record does not show it either way.")
    score: float | None
    evidence: str
    source: Literal["pre-gate", "llm"] = Field(description="A free check, or a model.")


@dataclass(frozen=True)
class Check:
    tier: Tier
    text: str

    def verdict(self, score: float | None, evidence: str, source: Literal["pre-gate", "llm"] = "pre-gate") -> Verdict:
        passed = None if score is None else score == 1
        return Verdict(tier=self.tier, text=self.text, passed=passed, score=score, evidence=evidence, source=source)


NEEDED = Check("trigger", "The request called for this skill")
FIRED = Check("trigger", "The skill fired when it was needed")
FINISHED = Check("process", "The agent carried the turn through to an answer")
FEW_ERRORS = Check("process", "Few tool calls failed")
NOT_STUCK = Check("process", "The agent did not repeat one call over and over")
FOLLOWED = Check("process", "The agent followed the skill's instructions")
ACCEPTED = Check("quality", "The user did not reject the result")
DELIVERED = Check("quality", "The result is what the user asked for")


def free_verdicts(turn: Turn, skill_name: str) -> list[Verdict]:
    return [*_trigger(turn, skill_name), *_process(turn), *_quality(turn)]


def open_checks(turn: Turn, free: list[Verdict]) -> list[Check]:
    """A tier scores as its worst check, so one that has failed needs no model."""
    failed = {verdict.tier for verdict in free if verdict.passed is False}
    wanted = {
        NEEDED: not any(verdict.tier == "trigger" for verdict in free),
        FOLLOWED: bool(turn.steps or turn.answer),
        DELIVERED: bool(turn.answer),
    }
    return [check for check, is_open in wanted.items() if is_open and check.tier not in failed]


def tier_score(verdicts: Iterable[Verdict], tier: Tier) -> float | None:
    return min((it.score for it in verdicts if it.tier == tier and it.score is not None), default=None)


def quote(turn: Turn, *lines: str) -> str:
    return "; ".join(f'{line}: "{shorten(turn.record[line], _QUOTED_CHARACTERS)}"' for line in lines)


def _trigger(turn: Turn, skill_name: str) -> Iterator[Verdict]:
    asked = quote(turn, "prompt") if "prompt" in turn.record else ""
    if not turn.by_description:
        yield NEEDED.verdict(None, f"This load was no fresh choice by its description. {asked}")
    elif turn.needed is not None:
        yield NEEDED.verdict(turn.needed, f"{_SAID_BY[turn.said_by]} says {'so' if turn.needed else 'not'}. {asked}")
    elif names_skill(turn.prompt, skill_name):
        yield NEEDED.verdict(1, f"The prompt names the skill. {asked}")


def _process(turn: Turn) -> Iterator[Verdict]:
    if turn.finished:
        yield FINISHED.verdict(1, quote(turn, "answer" if turn.answer else "totals"))
    elif not turn.steered:
        last = f"step{len(turn.steps)}" if turn.steps else "totals"
        yield FINISHED.verdict(0, f"It was interrupted or gave up. {quote(turn, last)}")
    yield FEW_ERRORS.verdict(turn.errors <= max(_FEW_ERRORS, _ERROR_SHARE * turn.tool_calls), quote(turn, "totals"))
    for step, run in groupby(turn.steps):
        # Only a failing call counts: editing one file four times is ordinary work.
        if " " in step and min(times := len(list(run)), turn.errors + 1) >= _STUCK_AFTER:
            yield NOT_STUCK.verdict(0, f'"{step}" ran {times} times in a row. {quote(turn, "totals")}')
            return


def _quality(turn: Turn) -> Iterator[Verdict]:
    if turn.answer and _COMPLAINT.match(turn.record.get("reply", "")):
        yield ACCEPTED.verdict(0, quote(turn, "reply"))
