"""Writes a skill's eval set to a file, to read, correct, and give to other commands."""

import re
from collections import Counter
from pathlib import Path

from pydantic import Field

from selftuned.base.errors import SelftuneError
from selftuned.base.views import View
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.detect.confirm import confirm
from selftuned.detect.examine import catch_up
from selftuned.evaluate import synthetic
from selftuned.evaluate.cases import Case, EvalSet
from selftuned.evaluate.gate import MAX_PAIRS
from selftuned.evaluate.set_files import FOLDER, Entry, read_cases
from selftuned.evaluate.sets import BUILD_CALLS, CONFIRM_CALLS, build_set, choose_stage, real_cases
from selftuned.evaluate.split import split
from selftuned.ingest.quotes import write_entries
from selftuned.models.calls import Models
from selftuned.runtime.claims import Claims
from selftuned.runtime.work import Work


class GenerateRequest(SkillChoice):
    output: str | None = Field(None, description="By default, eval-sets/SKILL.json in selftune's own folder.")
    agent: str | None = None
    max: int = Field(
        50, ge=1, le=500, description="The most prompts that should fire it, and the most that should not."
    )
    synthetic: bool | None = Field(None, description="True: only synthetic prompts. False: none. Else as needed.")
    negatives: bool = True
    dry_run: bool = False


class Generated(View):
    skill: str
    agent: str
    path: str
    dry_run: bool
    total: int
    positives: int
    negatives: int
    held_out: int
    by_type: dict[str, int]
    by_origin: dict[str, int]
    llm_calls: int
    entries: list[Entry]


def generate_eval_set(work: Work, request: GenerateRequest) -> Generated:
    runtime, models = work.runtime, work.part(Models)
    skill, calls = find_skill(runtime, request), models.calls
    path = _destination(work, request, skill.name)
    own = _users_own(path, skill.name)
    with runtime.part(Claims).hold(work, skill.name, skill.real_path):
        catch_up(work)
        stage = choose_stage(work, skill, request.agent)
        if request.synthetic:
            models.reserve(synthetic.MOST_CALLS, synthetic.MOST_CALLS)
            eval_set = split(runtime, skill.id, synthetic.invent_cases(work, stage))
        elif request.synthetic is None and models.can_ask(stage.agent):
            models.reserve(CONFIRM_CALLS + BUILD_CALLS, CONFIRM_CALLS + BUILD_CALLS)
            confirm(work, skill, max_calls=CONFIRM_CALLS, agent=stage.agent)
            eval_set = build_set(work, stage, real_cases(runtime, stage), MAX_PAIRS)
        else:
            eval_set = split(runtime, skill.id, real_cases(runtime, stage))
    positives = _some(eval_set, True, request.max)
    if not positives:
        remedy = "Run `selftune sync`, or `selftune eval generate --synthetic` to have a model write some."
        raise SelftuneError("MISSING_DATA", f"No prompt is known to have needed {skill.name}.", remedy)
    cases = positives + (_some(eval_set, False, request.max) if request.negatives else [])
    cases = own + [case for case in cases if all(case.key != it.key for it in own)]
    entries = [Entry.of(case, runtime.now()) for case in cases]
    if not request.dry_run:
        write_entries(path, [entry.model_dump(mode="json") for entry in entries])
    return Generated(
        skill=skill.name,
        agent=stage.agent,
        path=str(path),
        dry_run=request.dry_run,
        total=len(cases),
        positives=sum(case.should_trigger for case in cases),
        negatives=sum(not case.should_trigger for case in cases),
        held_out=sum(bool(case.held_out) for case in cases),
        by_type=Counter(case.type for case in cases),
        by_origin=Counter(case.origin for case in cases),
        llm_calls=models.calls - calls,
        entries=entries,
    )


def _some(eval_set: EvalSet, should_trigger: bool, size: int) -> list[Case]:
    training = eval_set.training(should_trigger, size // 3)
    return training + eval_set.held_out(should_trigger, size - len(training))


def _users_own(path: Path, name: str) -> list[Case]:
    """What they added or corrected stays. A file that is no eval set raises, and so is not overwritten."""
    is_there = path.exists() and path.stat().st_size > 0
    return [case for case in read_cases(path, name) if case.origin == "file"] if is_there else []


def _destination(work: Work, request: GenerateRequest, name: str) -> Path:
    """Not the caller's folder by default: the file holds their prompts, and that folder may be a repository."""
    if not request.output:
        return work.runtime.folder / FOLDER / (re.sub(r"[^\w-]", "-", name)[:100] + ".json")
    path = work.runtime.host.expand(request.output, request.cwd)
    if path.exists() and not path.is_file():
        raise SelftuneError("INVALID_FLAG", f"{path} is no place for an eval set.", "Give --output a file's name.")
    return path
