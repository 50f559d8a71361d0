"""Lift: how much more often the agent's work comes out right with a skill than without it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from selftuned.base.text import shorten
from selftuned.base.views import View
from selftuned.evaluate.performing import Performance, perform_all
from selftuned.evaluate.significance import CHANCE, sign_test
from selftuned.evaluate.stage import Stage
from selftuned.evaluate.unit_tests.assertions import check_outcome, reads_output
from selftuned.evaluate.unit_tests.files import Assertion, UnitTest
from selftuned.models.calls import Models
from selftuned.models.questions import Question, covers_most, excerpts
from selftuned.runtime.work import Work

BATCH = 10
MIN_LIFT = 0.05
_ANSWER_CHARACTERS, _ALL_ANSWERS_CHARACTERS = 4000, 30_000

_INSTRUCTIONS = """
Decide whether a coding agent did what was asked, in several unrelated attempts.

Each attempt has the user's `request`, the names of the `tools` that the agent called, and its final `answer`. The \
agent worked in an empty folder with no network, and the files that it wrote are not shown. `goal` says what kind of \
work the user expects.

Judge substance. Length, confidence and polish earn nothing, nor does a bare claim of success. An answer that gives or \
concretely describes the result passes. One that declines, does something else or gets it wrong fails. If the request \
could not be met without files or facts that the agent lacked, the result is "unknown".

Give every id a `result` and, as `quote`, a few words copied exactly from that answer which decide it.
"""


@dataclass(frozen=True)
class Task:
    query: str
    assertions: tuple[Assertion, ...] = ()  # with none, a judge reads the answer


class Attempt(View):
    passed: bool | None
    evidence: str
    loaded: bool = False
    tokens: int = 0


class TaskLift(View):
    query: str
    measured_by: Literal["assertions", "judge"]
    with_skill: Attempt
    without_skill: Attempt


class Lift(View):
    measured: int = Field(description="Tasks with an outcome on both sides. Only these count.")
    baseline_pass_rate: float | None
    with_skill_pass_rate: float | None
    lift: float | None
    wins: int
    losses: int
    p_value: float = Field(description="The chance of as many wins if the skill made no difference.")
    verdict: Literal["helps", "harms", "unclear", "not_measured"]
    adds_value: bool
    extra_tokens: int | None = Field(description="What the skill adds to a task, on average.")
    per_entry: list[TaskLift]


class Ruling(BaseModel):
    id: str
    quote: str
    result: Literal["pass", "fail", "unknown"]


class Rulings(BaseModel):
    rulings: list[Ruling] = Field(min_length=1)


def tasks_from(tests: Sequence[UnitTest]) -> list[Task]:
    """Only what the output must hold: that a skill fired, or its tool was called, is no gain to the user."""
    wanted = [test for test in tests if test.expected_trigger is not False]
    return [Task(test.query, checks) for test in wanted if (checks := tuple(filter(reads_output, test.assertions)))]


def calls_for(tasks: Sequence[Task]) -> int:
    """At most."""
    return 2 * (len(tasks) + -(-sum(not task.assertions for task in tasks) // BATCH))


def measure_lift(work: Work, stage: Stage, content: bytes, tasks: Sequence[Task], sample: int = 0) -> Lift:
    """For any version of SKILL.md. The runs without the skill are paid for once, whatever the version."""
    helped, alone = (attempt_tasks(work, stage, version, tasks, sample) for version in (content, None))
    return lift_of(tasks, helped, alone)


def lift_of(tasks: Sequence[Task], with_skill: Sequence[Attempt], without_skill: Sequence[Attempt]) -> Lift:
    entries = [
        TaskLift(
            query=task.query,
            measured_by="assertions" if task.assertions else "judge",
            with_skill=helped,
            without_skill=alone,
        )
        for task, helped, alone in zip(tasks, with_skill, without_skill, strict=True)
    ]
    pairs = [(it.with_skill, it.without_skill) for it in entries]
    pairs = [pair for pair in pairs if None not in (pair[0].passed, pair[1].passed)]
    wins = sum(bool(helped.passed and not alone.passed) for helped, alone in pairs)
    losses = sum(bool(alone.passed and not helped.passed) for helped, alone in pairs)
    count = len(pairs)
    helps = sign_test(wins, losses) <= CHANCE and wins - losses >= MIN_LIFT * count
    harms = sign_test(losses, wins) <= CHANCE
    return Lift(
        measured=count,
        baseline_pass_rate=sum(bool(alone.passed) for _, alone in pairs) / count if count else None,
        with_skill_pass_rate=sum(bool(helped.passed) for helped, _ in pairs) / count if count else None,
        lift=(wins - losses) / count if count else None,
        wins=wins,
        losses=losses,
        p_value=sign_test(wins, losses),
        verdict="helps" if helps else "harms" if harms else "unclear" if count else "not_measured",
        adds_value=helps,
        extra_tokens=sum(helped.tokens - alone.tokens for helped, alone in pairs) // count if count else None,
        per_entry=entries,
    )


def attempt_tasks(
    work: Work, stage: Stage, content: bytes | None, tasks: Sequence[Task], sample: int = 0, lead: str = ""
) -> list[Attempt]:
    """`lead` goes before each request to the agent, and is kept from the judge."""
    models = work.part(Models)
    runs = perform_all(work, stage, content, [lead + task.query for task in tasks], sample)
    done = {query.removeprefix(lead): run for query, run in runs.items()}
    unchecked = [(task.query, done[task.query]) for task in tasks if not task.assertions and task.query in done]
    batches = [unchecked[start : start + BATCH] for start in range(0, len(unchecked), BATCH)]
    answers = models.each("Judging the answers", lambda batch: _judge(models, stage, batch, sample), batches)
    judged = {query: attempt for answer in answers for query, attempt in (answer or {}).items()}
    unmeasured = Attempt(passed=None, evidence=models.last_failure.message if models.last_failure else "No ruling.")
    attempts = []
    for task in tasks:
        if run := done.get(task.query):
            attempt = _checked(work, task, run) if task.assertions else judged.get(task.query, unmeasured)
            attempts.append(
                attempt.model_copy(update={"loaded": stage.name in run.outcome.fired, "tokens": run.outcome.tokens})
            )
        else:
            attempts.append(unmeasured)
    return attempts


def _checked(work: Work, task: Task, run: Performance) -> Attempt:
    results = [check_outcome(work.runtime, assertion, run.outcome) for assertion in task.assertions]
    worst = min(results, key=lambda result: (False, None, True).index(result.passed))
    return Attempt(passed=worst.passed, evidence=worst.evidence)


def _judge(models: Models, stage: Stage, batch: list[tuple[str, Performance]], sample: int) -> dict[str, Attempt]:
    """The judge is told neither which side this is nor what the skill's body says."""
    answers = excerpts([run.outcome.text for _, run in batch], _ANSWER_CHARACTERS, _ALL_ANSWERS_CHARACTERS)
    attempts = {
        f"a{number}": {
            "request": query,
            "tools": sorted({tool for tool in run.outcome.tools if tool.casefold() != "skill"}),
            "answer": answer,
        }
        for number, ((query, run), answer) in enumerate(zip(batch, answers, strict=True), 1)
    }
    data = {"goal": stage.skill.purpose, "attempts": [{"id": key, **attempt} for key, attempt in attempts.items()]}
    found = {}
    question = Question(
        "judge_answers", _INSTRUCTIONS, data, Rulings, lambda it: covers_most((r.id for r in it.rulings), attempts)
    )
    for ruling in models.ask(stage.agent, question, sample).rulings:
        if attempt := attempts.get(ruling.id):
            answer = str(attempt["answer"])
            quoted = ruling.quote if ruling.quote and ruling.quote in answer else answer
            passed = None if ruling.result == "unknown" else ruling.result == "pass"
            found[str(attempt["request"])] = Attempt(passed=passed, evidence=f'The answer: "{shorten(quoted, 200)}"')
    return found
