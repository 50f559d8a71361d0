"""Prompts that a model invents from the skill's own text. It sees no history and no candidate."""

from pydantic import BaseModel

from selftuned.base.text import shorten
from selftuned.detect.judge import judge_need
from selftuned.detect.taxonomy import classify
from selftuned.evaluate.cases import MAX_PROMPT_CHARACTERS, Case
from selftuned.evaluate.objections import portrait
from selftuned.evaluate.stage import Stage
from selftuned.models.calls import Models
from selftuned.models.questions import Question
from selftuned.runtime.work import Work

POSITIVES, NEGATIVES = 44, 48
MOST_CALLS = 3  # one to write, two to check
_FEWEST = 15  # positives: with fewer, too few would be held out for a proof
_NEIGHBOURS = 40

_INSTRUCTIONS = """
Write test prompts for one skill of a coding agent: first messages that different people might really type. \
`skill.instructions` says what the skill does.

`positives`: exactly `counts.positives` requests that this skill is clearly the right way to handle. Cover \
all that it does. Let two name the skill. Let about half of the others state the need in a plain line, and the rest \
bury it in a situation, with invented details. People have not read `skill.description`, so most should avoid its key \
words: use other terms, slang, the goal rather than the method, the odd typo.

`negatives`: exactly `counts.negatives` requests that this skill clearly should not handle. Most should be \
close: the same words or topic with another need, or a question about the topic that needs only an answer. Where \
`other_skills` has some near this one, let a quarter be requests for those, and give that skill's name as \
`other_skill`. Otherwise leave it empty.

Write in the language of the skill's text. Each prompt has at most 40 words, and must make sense alone, with no \
earlier conversation. No two may be rewordings of each other. Write none whose right answer is arguable.
"""


class Negative(BaseModel):
    prompt: str
    other_skill: str = ""


class Invented(BaseModel):
    positives: list[str]
    negatives: list[Negative]


def invent_cases(work: Work, stage: Stage) -> list[Case]:
    """Only those whose label a second question, which is not told the label, agrees with."""
    others = {
        shown.view.name: shorten(stage.snapshot.skills[skill_id].purpose, 200)
        for skill_id, shown in stage.rivals.items()
    }
    data = {
        "skill": portrait(stage),
        "other_skills": [{"name": name, "description": others[name]} for name in sorted(others)[:_NEIGHBOURS]],
        "counts": {"positives": POSITIVES, "negatives": NEGATIVES},
    }
    work.report("Writing synthetic prompts")
    question = Question("invent_prompts", _INSTRUCTIONS, data, Invented, lambda it: len(it.positives) >= _FEWEST)
    answer = work.part(Models).ask(stage.agent, question)

    def case(text: str, needed: bool, sibling: str = "") -> Case:
        text = text.strip()[:MAX_PROMPT_CHARACTERS]
        kind = classify(text, stage.name, needed)
        return Case(text, needed, kind, "synthetic", sibling=sibling if sibling in others else "")

    cases = [case(text, True) for text in answer.positives[:POSITIVES]]
    cases += [case(entry.prompt, False, entry.other_skill) for entry in answer.negatives[:NEGATIVES]]
    cases = sorted((case for case in cases if case.text), key=lambda case: case.key)
    verdicts = judge_need(work, stage.agent, stage.skill, [case.text for case in cases])
    return [case for case, needed in zip(cases, verdicts, strict=True) if needed == case.should_trigger]
