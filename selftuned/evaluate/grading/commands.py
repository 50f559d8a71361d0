"""`grade` looks closely at one session, and `grade auto` at a skill's latest uses."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError
from sqlalchemy import ColumnElement, Row, select

from selftuned.base.errors import SelftuneError
from selftuned.base.files import read_within, write_file
from selftuned.base.text import counted, shorten
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.catalogue.snapshot import Skill
from selftuned.detect.evidence import EVIDENCE, read_evidence
from selftuned.detect.examine import catch_up
from selftuned.evaluate.grading.checks import FIRED
from selftuned.evaluate.grading.grader import RECENT, grade_turns
from selftuned.evaluate.grading.report import Expectation, SkillGrades
from selftuned.evaluate.grading.turns import Turn, read_turns
from selftuned.evaluate.set_files import MAX_BYTES
from selftuned.models.calls import Models
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work
from selftuned.store.tables.detection import findings
from selftuned.store.tables.timeline import prompts, sessions, uses

MAX_USES = 500
MAX_EXPECTATIONS = 20


class GradingChoice(SkillChoice):
    session_id: str | None = Field(None, description="A session's id, or its first characters.")
    agent: str | None = Field(None, description="Only this agent's sessions.")
    output: str | None = Field(None, description="A file to write the report to.")


class GradeRequest(GradingChoice):
    expectations: list[str] = Field([], max_length=MAX_EXPECTATIONS, description="Statements of your own to check.")
    evals_json: str | None = Field(None, description="skill-creator's evals.json, for one eval's expectations.")
    eval_id: str | None = None


class AutoGradeRequest(GradingChoice):
    limit: int = Field(RECENT, ge=1, le=MAX_USES, description="How many of the latest uses.")


class _Eval(BaseModel):
    id: int | str
    expectations: list[str] = Field([], validation_alias=AliasChoices("expectations", "assertions"))


class _Evals(BaseModel):
    evals: list[_Eval]


def grade(work: Work, request: GradeRequest) -> SkillGrades:
    """By default, the latest session that used the skill."""
    runtime, skill = work.runtime, find_skill(work.runtime, request)
    expectations = list(dict.fromkeys([*request.expectations, *_from_file(runtime, request)]))
    catch_up(work)
    session = _session(runtime, skill, request)
    turns = read_turns(runtime, skill.id, MAX_USES, uses.c.session_id == session.id)[::-1]
    misses = _misses(runtime, skill, session.id)
    if not turns and not misses:
        message = f"Session {session.external_id} has no finished use of {skill.name}, and no confirmed miss."
        raise SelftuneError("MISSING_DATA", message, "Run `selftune sync`, or pick one from `selftune sessions`.")
    report = _report(work, skill, turns, expectations, misses)
    return _saved(runtime, request, report.model_copy(update={"session_id": session.external_id}))


def grade_auto(work: Work, request: AutoGradeRequest) -> SkillGrades:
    if request.session_id:
        return grade(work, GradeRequest(**request.model_dump(exclude={"limit"})))
    runtime, skill = work.runtime, find_skill(work.runtime, request)
    catch_up(work)
    turns = read_turns(runtime, skill.id, request.limit, *_in_agent(runtime, request))
    if not turns:
        raise _never_used(skill)
    return _saved(runtime, request, _report(work, skill, turns))


def _report(
    work: Work, skill: Skill, turns: list[Turn], expectations: Sequence[str] = (), misses: Sequence[Expectation] = ()
) -> SkillGrades:
    models = work.part(Models)
    graded, _ = grade_turns(work, skill, turns, expectations)
    report = SkillGrades.of(skill.name, graded, misses, work.runtime.now(), models.calls)
    if unreached := sorted(agent for agent in {turn.agent for turn in turns} if not models.can_ask(agent)):
        remedy = "Choose one with `selftune config set models.backend NAME`."
        report.warnings.append(f"No model may see prompts from {', '.join(unreached)}: only free checks ran. {remedy}")
    if waiting := sum(bool(it.unanswered) for it in graded):
        cause = models.last_failure.message if models.last_failure else "The model left some out, or calls ran out."
        report.warnings.append(f"{counted(waiting, 'use')} could not be fully graded. {cause}")
    return report


def _saved(runtime: Runtime, request: GradingChoice, report: SkillGrades) -> SkillGrades:
    if request.output:
        write_file(runtime.host.expand(request.output, request.cwd), report.model_dump_json(indent=2).encode())
    return report


def _in_agent(runtime: Runtime, request: GradingChoice) -> list[ColumnElement[bool]]:
    return [sessions.c.agent == runtime.agent(request.agent).name] if request.agent else []


def _session(runtime: Runtime, skill: Skill, request: GradingChoice) -> Row[Any]:
    query, name = select(*sessions.c["id", "external_id"]).where(*_in_agent(runtime, request)), request.session_id
    with runtime.db.read() as connection:
        if not name:
            used = query.join(uses).where(uses.c.skill_id == skill.id, uses.c.triggered).order_by(uses.c.at.desc())
            if latest := connection.execute(used.limit(1)).first():
                return latest
            raise _never_used(skill)
        found = connection.execute(query.where(sessions.c.external_id.startswith(name, autoescape=True))).all()
    found = [row for row in found if row.external_id == name] or found
    if len(found) > 1:
        raise SelftuneError("AMBIGUOUS_SESSION", f"{len(found)} sessions start with {name}.", "Give the whole id.")
    if not found:
        raise SelftuneError("SESSION_NOT_FOUND", f"There is no session {name}.", "Run `selftune sessions`.")
    return found[0]


def _misses(runtime: Runtime, skill: Skill, session_id: int) -> list[Expectation]:
    silent = findings.c.skill_id == skill.id, findings.c.loaded == "", findings.c.state == "confirmed"
    return [
        Expectation(
            prompt_id=miss.prompt_id,
            **dict(FIRED.verdict(0, f'A miss, confirmed by a {miss.basis}. prompt: "{shorten(miss.text, 160)}"')),
        )
        for miss in read_evidence(runtime, EVIDENCE.where(prompts.c.session_id == session_id, *silent))
    ]


def _from_file(runtime: Runtime, request: GradeRequest) -> list[str]:
    if request.evals_json is None and request.eval_id is None:
        return []
    if request.evals_json is None or request.eval_id is None:
        raise SelftuneError("MISSING_FLAG", "--evals-json and --eval-id go together.", "Give both.")
    path = runtime.host.expand(request.evals_json, request.cwd)
    evals = {str(entry.id): entry.expectations for entry in _read_evals(path)}
    if not (found := evals.get(request.eval_id)) or len(found) > MAX_EXPECTATIONS:
        message = f"{path} has no eval {request.eval_id} with 1 to {MAX_EXPECTATIONS} expectations."
        raise SelftuneError("INVALID_FLAG", message, f"Its ids are: {shorten(', '.join(evals), 200)}.")
    return found


def _read_evals(path: Path) -> list[_Eval]:
    remedy = 'It should look like {"evals": [{"id": 1, "expectations": ["The deck has a title slide"]}]}.'
    try:
        return _Evals.model_validate(json.loads(read_within(path, MAX_BYTES))).evals
    except ValidationError as error:
        raise SelftuneError("INVALID_EVAL_SET", f"{path} holds no list of evals.", remedy) from error
    except (OSError, ValueError, RecursionError) as error:
        raise SelftuneError("INVALID_EVAL_SET", f"{path} cannot be read: {error}.", remedy) from error


def _never_used(skill: Skill) -> SelftuneError:
    remedy = "Run `selftune sync`; `selftune misses` shows where it stayed silent."
    return SelftuneError("MISSING_DATA", f"The history has no finished use of {skill.name} to grade.", remedy)
