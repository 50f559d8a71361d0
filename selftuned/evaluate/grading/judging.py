"""Asks a model the checks that are not free, for several turns at once."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from selftuned.base.text import shorten
from selftuned.catalogue.snapshot import Skill
from selftuned.evaluate.grading.checks import Check, Verdict, quote
from selftuned.evaluate.grading.turns import Turn
from selftuned.models.calls import Models
from selftuned.models.questions import Question, covers_most

BATCH = 10
_BODY_CHARACTERS = 8000
_REASON_CHARACTERS = 300
_MOST_CITED = 3
_SCORES = {"pass": 1.0, "partial": 0.5, "fail": 0.0, "unknown": None}

_INSTRUCTIONS = """
Grade how a coding agent used one skill, in several unrelated turns.

`skill` says what the skill is for and gives its instructions. Each turn has a `record` of named lines: the user's \
`prompt`; the first tool calls after the skill loaded (`step1`, `step2`...), without their output; the `totals`; the \
start of the agent's final `answer`; and the user's next message (`reply`), if any. Later steps and the files that the \
agent wrote are not shown, so their absence proves nothing.

Each turn also has `checks`: statements with an id. Judge each one apart from the others. Whether the request called \
for the skill depends on the prompt alone, not on how well the work went. Following the instructions is about the \
steps, not the result. A good result may come of a skipped step, and a bad one of a faithful attempt. An agent's \
bare claim of success is weak evidence, and a reply that corrects it is strong evidence.

For every check give its id, the names of one to three `lines` of that turn's record that decide it, a `reason` of one \
sentence, and a `result`: "pass", "partial", "fail", or "unknown" if the record does not show it either way. Prefer \
"unknown" to a guess.
"""


class Ruling(BaseModel):
    id: str
    lines: list[str]
    reason: str
    result: Literal["pass", "partial", "fail", "unknown"]


class Rulings(BaseModel):
    rulings: list[Ruling]


def judge_turns(models: Models, skill: Skill, asked: Sequence[tuple[Turn, list[Check]]]) -> dict[int, list[Verdict]]:
    """One call, for turns of one agent. By prompt id; a check that got no answer is left out."""
    by_id: dict[str, tuple[Turn, Check]] = {}
    turns = []
    for number, (turn, checks) in enumerate(asked, 1):
        named = {f"t{number}c{index}": check for index, check in enumerate(checks, 1)}
        by_id |= {key: (turn, check) for key, check in named.items()}
        turns.append({"record": turn.record, "checks": {key: check.text for key, check in named.items()}})

    about = {"name": skill.name, "purpose": skill.purpose, "instructions": skill.body[:_BODY_CHARACTERS]}
    data = {"skill": about, "turns": turns}
    question = Question(
        "grade_turns", _INSTRUCTIONS, data, Rulings, lambda it: covers_most((r.id for r in it.rulings), by_id)
    )
    rulings = {ruling.id: ruling for ruling in models.ask(asked[0][0].agent, question).rulings}
    verdicts: dict[int, list[Verdict]] = {}
    for key, (turn, check) in by_id.items():
        if key in rulings:
            verdicts.setdefault(turn.prompt_id, []).append(_grounded(turn, check, rulings[key]))
    return verdicts


def _grounded(turn: Turn, check: Check, ruling: Ruling) -> Verdict:
    """The quotes come from the record and not from the model, so none can be made up."""
    cited = [line for line in dict.fromkeys(ruling.lines) if line in turn.record][:_MOST_CITED]
    if not cited and ruling.result != "unknown":
        return check.verdict(None, "The model cited nothing in the record, so its verdict does not count.", "llm")
    evidence = f"{shorten(ruling.reason, _REASON_CHARACTERS)} {quote(turn, *cited)}".strip()
    return check.verdict(_SCORES[ruling.result], evidence, "llm")
