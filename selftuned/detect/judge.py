"""Asks a model "should this skill have fired?". It sees what the skill does, and never what the agent did."""

from collections import Counter
from collections.abc import Collection, Sequence

from pydantic import BaseModel

from selftuned.base.secrets import mask_secrets
from selftuned.base.text import digest
from selftuned.catalogue.snapshot import Skill
from selftuned.models.calls import Models
from selftuned.models.questions import Question, covers_most, excerpts
from selftuned.runtime.work import Work

Case = tuple[Skill, str]

BATCH = 60
_PROMPT_LENGTH, _ALL_PROMPTS_LENGTH = 900, 24_000
_PURPOSE_LENGTH, _ALL_PURPOSES_LENGTH = 1024, 12_000
_BODY_LENGTH, _ALL_BODIES_LENGTH = 4000, 24_000

_INSTRUCTIONS = """
A coding agent can load skills: packaged instructions, each for one kind of task. Decide, for each case, whether the \
agent ought to load that case's skill in order to handle that case's message.

`skills` gives, under each skill's name, its author's summary and the start of its instructions. Each entry of \
`cases` has an id, the name of one skill, and one message that a user typed. A long message has its middle cut out at \
[…]. The cases are unrelated to each other, and any share of them may need their skill.

`needed` is true if the message asks for work that the skill's instructions are there to do, or asks for the skill \
by name. The summary may be vague or too narrow, so go by what the instructions do. The user need not use the \
skill's words or its language, and the task may be one part of a longer message.

`needed` is false if the message:
- asks for a different kind of work, even if it shares a topic or a word with the skill;
- asks a general question that is answered as well without the skill;
- is about reading or changing the skill's own file, or says not to use the skill.

`needed` is null only if the kind of work depends on earlier conversation, which you cannot see, as in "now do the \
same for March".

Give one verdict for every case, in order, with its id.
"""


class Verdict(BaseModel):
    id: str
    needed: bool | None  # None: the message alone does not say


class Verdicts(BaseModel):
    verdicts: list[Verdict]


def judge_need(work: Work, agent: str, skill: Skill, prompts: Sequence[str]) -> list[bool | None]:
    """Whether each prompt, taken alone, needs it, at one call for `BATCH` distinct ones. None means "not measured"."""
    models, distinct = work.part(Models), sorted(set(prompts), key=digest)
    batches = [[(skill, it) for it in distinct[start : start + BATCH]] for start in range(0, len(distinct), BATCH)]
    answers = models.each("Asking the judge", lambda batch: judge_batch(work, agent, batch), batches)
    needed = {prompt: bool(said) for answer in answers for (_, prompt), said in (answer or {}).items()}
    return [needed.get(prompt) for prompt in prompts]


def judge_batch(work: Work, agent: str, cases: Collection[Case], sample: int = 0) -> dict[Case, bool | None]:
    """One call, less the cases that got no verdict. They go in an order of their own, which gives nothing away."""
    ordered = sorted(cases, key=lambda case: (case[0].id, digest(case[1])))
    by_id = {f"c{number}": case for number, case in enumerate(ordered, 1)}
    verdicts = work.part(Models).ask(agent, _question(by_id), sample).verdicts
    said = {case: {it.needed for it in verdicts if it.id == key} for key, case in by_id.items()}
    return {case: answers.pop() for case, answers in said.items() if len(answers) == 1}


def _question(by_id: dict[str, Case]) -> Question[Verdicts]:
    skills = list(dict.fromkeys(skill for skill, _ in by_id.values()))
    namesakes = Counter(skill.name for skill in skills)
    names = {skill: skill.name if namesakes[skill.name] == 1 else f"{skill.name} ({skill.id})" for skill in skills}
    summaries = excerpts([skill.purpose for skill in skills], _PURPOSE_LENGTH, _ALL_PURPOSES_LENGTH)
    room = min(_BODY_LENGTH, _ALL_BODIES_LENGTH // len(skills))
    described = {
        names[skill]: {"summary": summary, "instructions": mask_secrets(skill.body.strip())[:room]}
        for skill, summary in zip(skills, summaries, strict=True)
    }
    messages = excerpts([prompt for _, prompt in by_id.values()], _PROMPT_LENGTH, _ALL_PROMPTS_LENGTH)
    listed = [
        {"id": key, "skill": names[skill], "message": message}
        for (key, (skill, _)), message in zip(by_id.items(), messages, strict=True)
    ]
    data = {"skills": described, "cases": listed}
    return Question(
        "judge_need", _INSTRUCTIONS, data, Verdicts, lambda it: covers_most((v.id for v in it.verdicts), by_id)
    )
