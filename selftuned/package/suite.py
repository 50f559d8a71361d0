"""The prompts and tasks on which every version of a package is measured."""

from dataclasses import dataclass

from pydantic import Field

from selftuned.base.text import digest
from selftuned.catalogue.lookup import SkillChoice
from selftuned.catalogue.snapshot import Skill
from selftuned.detect.confirm import confirm
from selftuned.detect.examine import catch_up
from selftuned.evaluate.cases import Case, EvalSet, fingerprint
from selftuned.evaluate.lift import Task, tasks_from
from selftuned.evaluate.set_files import read_cases
from selftuned.evaluate.sets import CONFIRM_CALLS, build_set, choose_stage, real_cases
from selftuned.evaluate.split import split
from selftuned.evaluate.stage import Stage
from selftuned.evaluate.unit_tests.files import UnitTest, read_tests, stored_tests
from selftuned.models.calls import Models
from selftuned.package.plan import Size
from selftuned.runtime.work import Work


class PackageChoice(SkillChoice):
    agent: str | None = Field(None, description="The agent that runs it. By default, the one with most misses.")
    eval_set: str | None = Field(None, description="A file of prompts to use in place of the history.")
    tests: str | None = Field(None, description="A file of unit tests. By default, those that are stored.")


@dataclass(frozen=True)
class Sources:
    """What the user gave. Reading it costs nothing, so a bad file is refused before any call."""

    stage: Stage
    cases: list[Case]
    tests: list[UnitTest]

    @classmethod
    def read(cls, work: Work, skill: Skill, choice: PackageChoice) -> "Sources":
        runtime, expand = work.runtime, work.runtime.host.expand
        cases = read_cases(expand(choice.eval_set, choice.cwd), skill.name) if choice.eval_set else []
        tests = read_tests(expand(choice.tests, choice.cwd)) if choice.tests else stored_tests(runtime, skill)
        catch_up(work)
        return cls(choose_stage(work, skill, choice.agent, cases), cases, tests)


@dataclass(frozen=True)
class Suite:
    size: Size
    eval_set: EvalSet
    training_tasks: list[Task]
    held_out_tasks: list[Task]
    notes: dict[str, str]  # by query, what its test says that it checks
    basis: str  # changes when there is new evidence


def build_suite(work: Work, sources: Sources, size: Size, judged_tasks: bool = True) -> Suite:
    """Tasks are the unit tests that check output. Where they are too few, a judge reads the answers to prompts."""
    stage, cases = sources.stage, sources.cases
    if not cases and stage.skill.agents:
        confirm(work, stage.skill, max_calls=CONFIRM_CALLS, agent=stage.agent)
    cases = cases or real_cases(work.runtime, stage)
    eval_set = build_set(work, stage, cases, size.prompts)
    checked = {task.query: task for task in tasks_from(sources.tests)}
    prompts = [Case(query, True, "implicit", "file") for query in checked]
    if judged_tasks:
        unnamed = [case for case in eval_set.cases if case.should_trigger and case.type != "explicit"]
        prompts += sorted(unnamed, key=lambda case: case.origin == "synthetic")
    sided = split(work.runtime, stage.skill.id, prompts).cases if work.part(Models).can_replay(stage.agent) else ()

    def tasks(held_out: bool, most: int) -> list[Task]:
        queries = sorted((case.text for case in sided if case.held_out == held_out), key=lambda it: it not in checked)
        return [checked.get(query, Task(query)) for query in queries[:most]]

    telling = fingerprint(case for case in cases if case.is_real_failure or case.origin == "file")
    return Suite(
        size,
        eval_set,
        tasks(False, size.training_tasks),
        tasks(True, size.tasks),
        {test.query: test.description or "" for test in sources.tests},
        digest(f"{stage.agent} {telling} {list(checked.values())}"),
    )
