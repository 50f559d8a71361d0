"""What went wrong with a body, as its writer may see it: without the answers to the held-out tasks."""

from collections.abc import Sequence

from sqlalchemy import select

from selftuned.agents.protocol import Outcome
from selftuned.base.text import shorten
from selftuned.evaluate.cases import Case
from selftuned.evaluate.grading.checks import Verdict
from selftuned.evaluate.performing import perform_all
from selftuned.evaluate.unit_tests.assertions import check_outcome
from selftuned.evaluate.unit_tests.files import Assertion
from selftuned.package.evaluator import Evaluator
from selftuned.store.tables.grades import grades
from selftuned.store.tables.timeline import prompts

_CHARACTERS = 1500
_GRADES_LOOKED_AT, _MOST_GRADED = 50, 8


def failed_tasks(evaluator: Evaluator) -> list[dict[str, str]]:
    """The training tasks that the parent got wrong. What an assertion expects is never among the fields."""
    tasks, lead = evaluator.suite.training_tasks, evaluator.lead
    attempts = zip(tasks, evaluator.attempt(evaluator.parent, tasks), strict=True)
    queries = [task.query for task, attempt in attempts if attempt.passed is False]
    runs = perform_all(evaluator.work, evaluator.stage, evaluator.parent, [lead + query for query in queries])
    return [
        {
            "request": shorten(query, _CHARACTERS),
            "answer": runs[lead + query].outcome.text[:_CHARACTERS],
            "what_is_checked": shorten(evaluator.suite.notes.get(query, ""), _CHARACTERS),
        }
        for query in queries
        if lead + query in runs
    ]


def failed_grades(evaluator: Evaluator) -> list[dict[str, str]]:
    """The checks of process and quality that real uses failed, in the agent that will be asked."""
    stage, suite = evaluator.stage, evaluator.suite
    held_out = {case.key for case in suite.eval_set.cases if case.held_out}
    query = select(prompts.c.text, prompts.c.agent, grades.c.verdicts).select_from(grades.join(prompts))
    query = query.where(grades.c.skill_id == stage.skill.id).order_by(grades.c.at.desc()).limit(_GRADES_LOOKED_AT)
    with evaluator.work.runtime.db.read() as connection:
        rows = [row for row in connection.execute(query) if row.agent == stage.agent]
    return [
        {"check": verdict.text, "finding": shorten(verdict.evidence, _CHARACTERS)}
        for row in rows
        if Case(row.text, True, "", "trigger").key not in held_out
        for verdict in map(Verdict.model_validate, row.verdicts)
        if verdict.passed is False and verdict.tier != "trigger"
    ][:_MOST_GRADED]


def without_answers(evaluator: Evaluator, failures: Sequence[dict[str, str]], public: str) -> list[dict[str, str]]:
    """Blanks each field that holds what a held-out task checks for, unless that task or the package says it too."""

    def holds(text: str, assertion: Assertion) -> bool:
        if assertion.type == "output_matches_regex":
            return check_outcome(evaluator.work.runtime, assertion, Outcome(text)).passed is not False
        return assertion.value.casefold() in text.casefold()

    answers = {
        (it.type, it.value): it
        for task in evaluator.suite.held_out_tasks
        for it in task.assertions
        if not holds(f"{task.query}\n{public}", it)
    }
    return [
        {field: "" if any(holds(text, it) for it in answers.values()) else text for field, text in failure.items()}
        for failure in failures
    ]
