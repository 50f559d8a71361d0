"""The one package evaluator: how any version of SKILL.md routes, what its body achieves, and what it costs."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from pydantic import Field

from selftuned.base.views import View
from selftuned.evaluate.cases import Case
from selftuned.evaluate.gate import Exam
from selftuned.evaluate.lift import Attempt, Task, attempt_tasks, lift_of
from selftuned.evaluate.routing import AgentRouter, Mode
from selftuned.evaluate.stage import Stage
from selftuned.evolve.training import Training
from selftuned.package.suite import Suite
from selftuned.runtime.work import Work
from selftuned.skills.editing import with_body
from selftuned.skills.frontmatter import read_skill


class Rate(View):
    passed: int
    measured: int
    total: int
    rate: float | None

    @classmethod
    def of(cls, results: Iterable[bool | None]) -> "Rate":
        every = list(results)
        passed, measured = every.count(True), len(every) - every.count(None)
        return cls(
            passed=passed, measured=measured, total=len(every), rate=round(passed / measured, 3) if measured else None
        )

    @property
    def failed(self) -> int:
        return self.measured - self.passed

    @property
    def is_mostly_measured(self) -> bool:
        return 3 * self.measured >= 2 * self.total


class Evaluation(View):
    """On held-out prompts. Counts and rates only, so it can be stored and shared."""

    agent: str
    validation_mode: Mode
    triggers: Rate = Field(description="It fired when it should.")
    silences: Rate = Field(description="It stayed silent when it should.")
    outcomes: Rate = Field(description="With the skill loaded, the task came out right.")
    baseline: Rate = Field(description="The same tasks, with no skill.")
    lift: float | None
    lift_verdict: str
    tokens_per_task: int | None
    extra_tokens: int | None = Field(description="What the skill adds to a task, on average.")


class Evaluator:
    """`parent` is the version that the others are compared with."""

    def __init__(self, work: Work, stage: Stage, suite: Suite, parent: bytes) -> None:
        self.work, self.stage, self.suite, self.parent = work, stage, suite, parent
        self.router = AgentRouter(work, stage, suite.size.mode)
        self.lead = f"Use the {stage.name} skill. "  # so that a task tries the body, whatever the description
        self.training = Training(work, self.router, suite.eval_set, parent)
        self._routed: dict[bytes, list[tuple[Case, bool | None]]] = {}
        self._attempted: dict[tuple[bytes | None, tuple[str, ...]], list[Attempt]] = {}

    def evaluate(self, content: bytes, with_tasks: bool = True) -> Evaluation:
        routed, tasks = self._route(content), self.suite.held_out_tasks if with_tasks else []
        helped, alone = self.attempt(content, tasks), self.attempt(None, tasks)
        lift = lift_of(tasks, helped, alone)
        return Evaluation(
            agent=self.stage.agent,
            validation_mode=self.router.mode,
            triggers=Rate.of(right for case, right in routed if case.should_trigger),
            silences=Rate.of(right for case, right in routed if not case.should_trigger),
            outcomes=Rate.of(it.passed for it in helped),
            baseline=Rate.of(it.passed for it in alone),
            lift=lift.lift,
            lift_verdict=lift.verdict,
            tokens_per_task=mean_tokens(helped),
            extra_tokens=lift.extra_tokens,
        )

    def attempt(self, content: bytes | None, tasks: Sequence[Task]) -> list[Attempt]:
        """A run in which the skill was never loaded says nothing of its body."""
        key = content, tuple(task.query for task in tasks)
        if key not in self._attempted:
            attempts = attempt_tasks(self.work, self.stage, content, tasks, lead=self.lead if content else "")
            unloaded = Attempt(passed=None, evidence="The agent did not load the skill.")
            self._attempted[key] = [it if it.loaded or not content else unloaded for it in attempts]
        return self._attempted[key]

    @cached_property
    def exam(self) -> Exam:
        """It aims at the commoner kind of mistake."""
        misses = sum(case.should_trigger for case in self.training.wrong)
        return Exam.of(self.suite.eval_set, self.suite.size.prompts, 2 * misses >= len(self.training.wrong))

    def _route(self, content: bytes) -> list[tuple[Case, bool | None]]:
        listed, exam = as_listed(content), self.exam
        if listed not in self._routed:
            fired = [*self.router.measure(listed, exam.goal), *self.router.judge(listed, exam.guard)]
            self._routed[listed] = [
                (case, None if answer is None else answer == case.should_trigger)
                for case, answer in zip([*exam.goal, *exam.guard], fired, strict=True)
            ]
        return self._routed[listed]


def as_listed(content: bytes) -> bytes:
    """An agent routes on the header alone, so with one body for all, versions that share it share their replays."""
    return with_body(content, "Do what the user asked.\n") if read_skill(content).description else content


def mean_tokens(attempts: Sequence[Attempt]) -> int | None:
    used = [it.tokens for it in attempts if it.tokens]
    return sum(used) // len(used) if used else None
