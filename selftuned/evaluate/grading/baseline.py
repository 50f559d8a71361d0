"""`grade baseline`: chooses the tasks on which to measure a skill's lift."""

from datetime import datetime

from pydantic import Field

from selftuned.base.errors import SelftuneError
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.detect.evidence import needs
from selftuned.detect.examine import catch_up
from selftuned.detect.taxonomy import names_skill
from selftuned.evaluate.cases import MAX_PROMPT_CHARACTERS, Case
from selftuned.evaluate.lift import Lift, Task, calls_for, measure_lift, tasks_from
from selftuned.evaluate.set_files import read_cases
from selftuned.evaluate.sets import choose_stage
from selftuned.evaluate.stage import Stage
from selftuned.evaluate.unit_tests.files import stored_tests
from selftuned.models.calls import Models
from selftuned.runtime.work import Work


class BaselineRequest(SkillChoice):
    eval_set: str | None = Field(None, description="Use its positives. By default: unit tests, then the history.")
    agent: str | None = None
    max_tasks: int = Field(10, ge=1, le=100, description="Each takes two agent launches.")


class BaselineReport(Lift):
    skill_name: str
    agent: str
    measured_at: datetime
    llm_calls: int


def grade_baseline(work: Work, request: BaselineRequest) -> BaselineReport:
    skill, models = find_skill(work.runtime, request), work.part(Models)
    catch_up(work)
    file = request.eval_set
    given = read_cases(work.runtime.host.expand(file, request.cwd), skill.name) if file else []
    stage = choose_stage(work, skill, request.agent, given)
    distinct: dict[str, Task] = {}
    for task in _unnamed(given) if file else _own_tasks(work, stage):
        distinct.setdefault(task.query.casefold().strip(), task)
    if not (tasks := list(distinct.values())[: request.max_tasks]):
        remedy = "Give --eval-set, or write tests with `selftune eval unit-test --generate`."
        raise SelftuneError("MISSING_DATA", f"There are no tasks on which to try {skill.name}.", remedy)
    models.reserve(calls_for(tasks), at_least=calls_for(tasks))
    lift = measure_lift(work, stage, skill.real_path.read_bytes(), tasks)
    facts = {"skill_name": skill.name, "agent": stage.agent, "measured_at": work.runtime.now()}
    return BaselineReport(**dict(lift), **facts, llm_calls=models.calls)


def _unnamed(cases: list[Case]) -> list[Task]:
    """A prompt that names the skill would fail without it for that reason alone, so a judge is given none."""
    return [Task(case.text) for case in cases if case.should_trigger and case.type != "explicit"]


def _own_tasks(work: Work, stage: Stage) -> list[Task]:
    runtime = work.runtime
    tests = stored_tests(runtime, stage.skill)
    asked = [it for it in needs(runtime, stage.skill) if it.agent == stage.agent and it.state == "confirmed"]
    queries = [test.query for test in tests if test.expected_trigger] + [it.text for it in asked]
    unnamed = [Task(query[:MAX_PROMPT_CHARACTERS]) for query in queries if not names_skill(query, stage.name)]
    return [*tasks_from(tests), *unnamed]
