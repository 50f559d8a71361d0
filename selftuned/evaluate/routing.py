"""Would the skill fire? Asked of a model in batches, or of the agent itself. None always means "not measured"."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, Protocol

from pydantic import BaseModel

from selftuned.base.errors import SelftuneError
from selftuned.detect.judge import judge_need
from selftuned.evaluate.cases import Case
from selftuned.evaluate.stage import Stage
from selftuned.models.calls import Models
from selftuned.models.questions import Question, covers_most, excerpts
from selftuned.runtime.work import Work

Mode = Literal["replay", "judge"]
Fired = list[bool | None]

BATCH = 100
PROOF_BATCH = 10  # answers in one call lean the same way, and the paired test wants them apart
CONTROL_TRIES = 2
_PARTS = 4  # the gate can do without a quarter of the answers
_PROMPT_LENGTH, _ALL_PROMPTS_LENGTH = 1000, 30_000

_INSTRUCTIONS = """
Predict which skills a coding agent would load for each of several unrelated prompts.

The agent sees only `skills`: each skill's name and description. A skill with an empty description is listed by name \
alone. The agent has its own tools and does most work without any skill. It loads one only when the prompt names it, \
or when the description plainly says that it is for this kind of request. It does not guess at what else a skill might \
be able to do, and a shared word or topic is not enough.

Take each prompt as the first message of a new session, and do not let one prompt colour another. Say what the agent \
would do, not what would be best. Give one entry for every id, in order, with the exact names of the skills that it \
would load: usually one, or an empty list. A long prompt has its middle cut out at […].
"""


class Router(Protocol):
    """What the gate measures with. `content` is a whole SKILL.md; a different `sample` asks afresh."""

    def works(self, content: bytes) -> bool: ...

    def measure(self, content: bytes, cases: Sequence[Case]) -> Fired: ...

    def judge(self, content: bytes, cases: Sequence[Case], sample: int = 0) -> Fired: ...

    def needs(self, cases: Sequence[Case]) -> Fired: ...


class Pick(BaseModel):
    id: str
    skills: list[str]


class Picks(BaseModel):
    picks: list[Pick]


class AgentRouter:
    def __init__(self, work: Work, stage: Stage, mode: Mode) -> None:
        self.stage = stage
        self.mode = mode
        self._work = work
        self._models = work.part(Models)
        self._works: dict[bytes, bool] = {}

    def works(self, content: bytes) -> bool:
        """If a prompt that names the skill does not fire it, silence on other prompts means nothing."""
        if content not in self._works:
            control = [Case(f"Use the {self.stage.name} skill.", True, "explicit", "synthetic")]
            ask = self.replay if self.mode == "replay" else self.judge
            self._works[content] = any(ask(content, control, sample)[0] for sample in range(CONTROL_TRIES))
        return self._works[content]

    def measure(self, content: bytes, cases: Sequence[Case]) -> Fired:
        """By the best instrument there is."""
        return self.replay(content, cases) if self.mode == "replay" else self._judge(content, cases, 0, PROOF_BATCH)

    def replay(self, content: bytes, cases: Sequence[Case], sample: int = 0) -> Fired:
        """One launch for each case."""
        skills, name = self.stage.staged(content), self.stage.name

        def fires(case: Case) -> bool:
            return name in self._models.replay(self.stage.agent, case.text, skills, name, sample).fired

        return self._models.each("Replaying prompts", fires, cases)

    def judge(self, content: bytes, cases: Sequence[Case], sample: int = 0) -> Fired:
        """One call for each BATCH cases. The judge is not told which skill is on trial."""
        return self._judge(content, cases, sample, BATCH)

    def needs(self, cases: Sequence[Case]) -> Fired:
        """Should it fire? No rewritten description has a say in this."""
        return judge_need(self._work, self.stage.agent, self.stage.skill, [case.text for case in cases])

    def _judge(self, content: bytes, cases: Sequence[Case], sample: int, size: int) -> Fired:
        listing = self.stage.listing(content)
        mixed = sorted(cases, key=lambda case: case.key)  # so that the order gives no label away
        batches, ask = _split(mixed, size), partial(self._ask, listing, sample=sample)
        answers = self._models.each("Judging prompts", ask, batches)
        # One prompt that the model refuses fails its whole batch, and would do so in every later run.
        failed = (batch for batch, answer in zip(batches, answers, strict=True) if answer is None and len(batch) > 1)
        if parts := [part for batch in failed for part in _split(batch, -(-len(batch) // _PARTS))]:
            answers += (again := self._models.each("Judging prompts again", ask, parts))
            if any(again):  # even from the cache, that shows the fault to be the prompt's
                self._models.start_afresh()
        fired = {case: value for answer in answers for case, value in (answer or {}).items()}
        return [fired.get(case) for case in cases]

    def _ask(self, listing: dict[str, str], batch: list[Case], sample: int) -> dict[Case, bool]:
        by_id = {f"p{number}": case for number, case in enumerate(batch, 1)}
        texts = excerpts([case.text for case in batch], _PROMPT_LENGTH, _ALL_PROMPTS_LENGTH)
        data = {
            "skills": [{"name": name, "description": text} for name, text in listing.items()],
            "prompts": [{"id": key, "text": text} for key, text in zip(by_id, texts, strict=True)],
        }
        question = Question(
            "route", _INSTRUCTIONS, data, Picks, lambda it: covers_most((p.id for p in it.picks), by_id)
        )
        answer = self._models.ask(self.stage.agent, question, sample)
        name = self.stage.name.casefold()
        return {by_id[pick.id]: name in map(str.casefold, pick.skills) for pick in answer.picks if pick.id in by_id}


def _split(cases: list[Case], size: int) -> list[list[Case]]:
    return [cases[start : start + size] for start in range(0, len(cases), size)]


def choose_mode(work: Work, stage: Stage, asked: Literal["auto", "replay", "judge"]) -> Mode:
    """The agent itself where it can be driven, else the judge."""
    can_replay = work.part(Models).can_replay(stage.agent)
    if asked == "replay" and not can_replay:
        message = f"{work.runtime.agent(stage.agent).title} is not installed, or cannot be driven safely for a replay."
        raise SelftuneError("AGENT_NOT_FOUND", message, "Use --validation-mode judge, or choose another --agent.")
    return "replay" if can_replay and asked != "judge" else "judge"
