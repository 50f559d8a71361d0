"""Asks for new descriptions. The writer sees training prompts only."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from selftuned.base.text import shorten
from selftuned.evaluate.cases import Case
from selftuned.evaluate.objections import MAX_DESCRIPTION, portrait
from selftuned.evaluate.stage import Stage
from selftuned.models.calls import Models
from selftuned.models.questions import Question, excerpts
from selftuned.runtime.work import Work

_PROMPT_LENGTH, _ALL_PROMPTS_LENGTH = 500, 8000
_NEIGHBOURS = 40

_INSTRUCTIONS = f"""
Rewrite the description of a coding agent's skill. The agent chooses skills from a list of names and descriptions, and \
sees nothing else. With `present_description` it stays silent on the prompts in `missed`, and wrongly loads the skill \
for those in `wrongly_fired`. It must also go on loading it for `should_fire`, and not for `should_not_fire`.

Work out what kind of request the description fails to cover, or covers by mistake, and write for that kind. Yours \
will be tested on other prompts, so matching these word for word gains nothing.

Write exactly `count` candidates, each with a different approach: the smallest edit that could work; one built on what \
users want and the words they use for it; one that also says what the skill is not for. But if an entry of \
`failed_before` has `broke`, start from that description, and mend it to get those prompts right too. Each must:
- say what the skill does and when to use it, in the third person, in the language of the present description;
- keep what the present one covers rightly, and any limit that its author set;
- claim only what `skill.instructions` supports, and leave the work of `other_skills` to them;
- be fit to publish: no phrase copied from a prompt, and no person, company, project, file or number from one;
- be one paragraph of plain text, with no markup and no orders such as "always use". Shorter is better: aim for under \
400 characters, or the present length if that is more. The limit is {MAX_DESCRIPTION};
- learn from `failed_before`, and repeat none of those.

`rationale` is one sentence on what changed, in general terms. It too may quote no prompt and name no one.
"""


class Draft(BaseModel):
    description: str
    rationale: str = ""


class Drafts(BaseModel):
    candidates: list[Draft]


@dataclass(frozen=True)
class Brief:
    wrong: list[Case]  # what the present description gets wrong
    right: list[Case]
    count: int


@dataclass(frozen=True)
class Failed:
    """An earlier description, and why it did not stay."""

    description: str
    why: str
    broke: Sequence[Case] = ()


def propose(work: Work, stage: Stage, brief: Brief, failed: Sequence[Failed]) -> list[Draft]:
    """One call."""

    def texts(cases: Sequence[Case], should_trigger: bool) -> list[str]:
        chosen = [case.text for case in cases if case.should_trigger == should_trigger]
        return excerpts(chosen, _PROMPT_LENGTH, _ALL_PROMPTS_LENGTH)

    def account(it: Failed) -> dict[str, object]:
        broke = {"missed": texts(it.broke, True), "wrongly_fired": texts(it.broke, False)}
        return {"description": it.description, "why": it.why} | ({"broke": broke} if it.broke else {})

    siblings = {case.sibling for case in [*brief.wrong, *brief.right]}
    rivals = sorted((shown.view for shown in stage.rivals.values()), key=lambda v: (v.name not in siblings, v.name))
    data = {
        "skill": portrait(stage),
        "present_description": stage.skill.description,
        "missed": texts(brief.wrong, True),
        "wrongly_fired": texts(brief.wrong, False),
        "should_fire": texts(brief.right, True),
        "should_not_fire": texts(brief.right, False),
        "other_skills": [{"name": v.name, "description": shorten(v.description, 200)} for v in rivals[:_NEIGHBOURS]],
        "failed_before": [account(it) for it in failed],
        "count": brief.count,
    }
    work.report("Writing candidates")
    answer = work.part(Models).ask(stage.agent, Question("propose_descriptions", _INSTRUCTIONS, data, Drafts))
    return [
        Draft(description=" ".join(draft.description.split()), rationale=shorten(draft.rationale, 300))
        for draft in answer.candidates[: brief.count]
    ]
