"""Asks a model "should this skill have fired?". It sees what the skill does, and never what the agent did."""

from collections.abc import Sequence

from pydantic import BaseModel

from selftuned.base.secrets import mask_secrets
from selftuned.base.text import digest
from selftuned.catalogue.snapshot import Skill
from selftuned.models.calls import Models
from selftuned.models.questions import Question
from selftuned.runtime.work import Work

Case = tuple[Skill, str]

BATCH = 60
_PROMPT_LENGTH = 900
_PURPOSE_LENGTH = 1024
_BODY_LENGTH, _ALL_BODIES_LENGTH = 4000, 24_000

_INSTRUCTIONS = """
A coding agent can load skills: packaged instructions, each for one kind of task. Decide, for each case, whether the \
agent ought to load the given skill in order to handle the user's message.

`skills` says what each skill does: its name, its author's summary, and the start of its instructions. Each entry of \
`cases` has an id, the key of one skill, and one message that a user typed. The cases are unrelated to each other, \
and any share of them may need their skill.

A message needs the skill if it asks for work that the skill's instructions are there to do, or asks for the skill \
by name. The summary may be vague or too narrow, so go by what the instructions do. The user need not use the \
skill's words or its language, and the task may be one part of a longer message.

A message does not need the skill if it:
- only shares a topic or a word with the skill, and asks for a different kind of work;
- asks a general question that is answered as well without the skill;
- is about reading or changing the skill's own file, or says not to use the skill;
- is too vague to tell what is wanted.

Give one verdict for every case, with its id.
"""


class Verdict(BaseModel):
    id: str
    needed: bool


class Verdicts(BaseModel):
    verdicts: list[Verdict]


def judge_need(work: Work, agent: str, skill: Skill, prompts: Sequence[str]) -> list[bool | None]:
    """One verdict for each prompt, at one call for `BATCH` distinct ones. None means "not measured"."""
    return judge_cases(work, agent, [(skill, prompt) for prompt in prompts])


def judge_cases(work: Work, agent: str, cases: Sequence[Case]) -> list[bool | None]:
    """Cases of several skills share a call. They go in an order of their own, so the caller's gives nothing away."""
    models = work.part(Models)
    distinct = {(skill.id, prompt): (skill, prompt) for skill, prompt in cases}
    ordered = sorted(distinct.values(), key=lambda case: (case[0].id, digest(case[1])))
    batches = [ordered[start : start + BATCH] for start in range(0, len(ordered), BATCH)]
    answers = models.each("Asking the judge", lambda batch: models.ask(agent, question(batch)), batches)
    verdicts: dict[tuple[int, str], bool | None] = {}
    for batch, answer in zip(batches, answers, strict=True):
        for number, (skill, prompt) in enumerate(batch, 1):
            said = {it.needed for it in answer.verdicts if it.id == f"c{number}"} if answer else set()
            verdicts[skill.id, prompt] = said.pop() if len(said) == 1 else None
    return [verdicts[skill.id, prompt] for skill, prompt in cases]


def question(cases: Sequence[Case]) -> Question[Verdicts]:
    skills = {skill.id: skill for skill, _ in cases}
    keys = {skill_id: f"s{number}" for number, skill_id in enumerate(skills, 1)}
    room = min(_BODY_LENGTH, _ALL_BODIES_LENGTH // len(skills))
    described = {
        keys[skill.id]: {
            "name": skill.name,
            "summary": mask_secrets(skill.purpose)[:_PURPOSE_LENGTH],
            "instructions": mask_secrets(skill.body.strip())[:room],
        }
        for skill in skills.values()
    }
    listed = [
        {"id": f"c{number}", "skill": keys[skill.id], "message": _both_ends(prompt)}
        for number, (skill, prompt) in enumerate(cases, 1)
    ]
    return Question("judge_need", _INSTRUCTIONS, {"skills": described, "cases": listed}, Verdicts)


def _both_ends(prompt: str) -> str:
    """A request stands before or after what was pasted with it."""
    if len(prompt) <= _PROMPT_LENGTH:
        return prompt
    masked = mask_secrets(prompt)  # before the cut, which could leave half a secret unrecognisable
    return f"{masked[: _PROMPT_LENGTH * 2 // 3]} […] {masked[-_PROMPT_LENGTH // 3 :]}"
