"""`selftune misses`: the prompts where a skill stayed silent, or fired and should not have."""

from datetime import datetime
from typing import Literal

from pydantic import Field
from sqlalchemy import select, text

from selftuned.base.errors import SelftuneError
from selftuned.base.views import MAX_ID, Request, View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.catalogue.snapshot import Snapshot
from selftuned.detect.confirm import MAX_CALLS, Confirmation, confirm
from selftuned.detect.diagnosis import Cause, remedy
from selftuned.detect.evidence import EVIDENCE, Basis, Evidence, State, read_evidence
from selftuned.detect.examine import catch_up, is_behind
from selftuned.detect.taxonomy import PromptType
from selftuned.models.calls import Models
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work
from selftuned.store.queries import among
from selftuned.store.tables.detection import IS_DISMISSED, IS_FALSE_TRIGGER, IS_MISS, findings
from selftuned.store.tables.timeline import prompts

SEARCHED = 2000  # the latest ones, so that a search does not slow as history grows
_KINDS = {
    "misses": IS_MISS,
    "suspected": f"{IS_MISS} AND state = 'suspected'",
    "confirmed": f"{IS_MISS} AND state = 'confirmed'",
    "dismissed": f"{IS_DISMISSED} AND loaded = ''",
    "false_triggers": IS_FALSE_TRIGGER,
}


class MissesRequest(SkillChoice):
    show: Literal["misses", "suspected", "confirmed", "dismissed", "false_triggers"] = "misses"
    cause: Cause | None = None
    agent: str | None = None
    search: str = Field("", max_length=200, description="Words that the prompt must all hold.")
    since: datetime | None = None
    all: bool = False
    limit: int = Field(20, ge=1, le=10_000)
    offset: int = Field(0, ge=0, le=MAX_ID)


class Miss(View):
    prompt_id: int
    prompt: str
    skill: str
    skill_path: str
    state: State
    evidence: Basis = Field(description="What the state rests on.")
    score: float = Field(description="The local matcher's, from 0 to 1.")
    type: PromptType
    cause: Cause | None = Field(description="Null for a false trigger.")
    remedy: str | None
    rival: str | None = Field(description="The skill that fired in its place.")
    agent: str
    session_id: str
    at: datetime


class MissList(View):
    misses: list[Miss]
    more: bool
    behind: bool = Field(description="Detection has work left. POST /detection waits for it.")
    searched_since: datetime | None = Field(description="Older ones were not searched. `all` or `since` reaches them.")


class DetectRequest(Request):
    pass


class Detected(View):
    behind: bool


class ConfirmRequest(SkillChoice):
    max_calls: int = Field(MAX_CALLS, ge=1, le=1000)
    since: datetime | None = None


def list_misses(runtime: Runtime, request: MissesRequest) -> MissList:
    """Newest first, for the skills that are on disk."""
    skill = find_skill(runtime, request) if request.skill or request.skill_path else None
    snapshot = runtime.part(Catalogue).refresh(request.cwd)
    behind = is_behind(runtime, snapshot)
    # With the sum, SQLite walks the index of misses, which is in the order wanted, and stops at the page's end.
    whose = findings.c.skill_id == skill.id if skill else among(findings.c.skill_id + 0, snapshot.skills)
    query = EVIDENCE.where(text(_KINDS[request.show]), whose).offset(request.offset)
    horizon = None
    if request.search.strip() and not (request.all or request.since):
        times = select(findings.c.at).where(text(_KINDS[request.show]), whose).order_by(findings.c.at.desc())
        with runtime.db.read() as connection:
            horizon = connection.scalar(times.offset(SEARCHED).limit(1))
    if horizon is not None:
        query = query.where(findings.c.at >= horizon)
    for word in request.search.split():
        query = query.where(prompts.c.text.contains(word, autoescape=True))
    if request.cause:
        query = query.where(findings.c.cause == request.cause)
    if request.agent:
        query = query.where(prompts.c.agent + "" == runtime.agent(request.agent).name)
    if request.since:
        query = query.where(findings.c.at >= request.since.timestamp())
    rows = read_evidence(runtime, query if request.all else query.limit(request.limit + 1))
    page = rows if request.all else rows[: request.limit]
    misses = [describe_miss(snapshot, row) for row in page]
    return MissList(misses=misses, more=len(rows) > len(page), behind=behind, searched_since=horizon)


def describe_miss(snapshot: Snapshot, row: Evidence) -> Miss:
    skill, rival = snapshot.skills[row.skill_id], snapshot.skills.get(row.rival_id or 0)
    return Miss(
        prompt_id=row.prompt_id,
        prompt=row.text,
        skill=skill.name,
        skill_path=str(skill.path),
        state=row.state,
        evidence=row.basis,
        score=row.score,
        type=row.type,
        cause=row.cause,
        remedy=remedy(snapshot, skill, row.cause, row.agent, row.cwd) if row.cause and row.type != "negative" else None,
        rival=rival and rival.name,
        agent=row.agent,
        session_id=row.session,
        at=row.at,
    )


def detect(work: Work, request: DetectRequest) -> Detected:
    catch_up(work)
    return Detected(behind=is_behind(work.runtime, work.runtime.part(Catalogue).latest))


def confirm_misses(work: Work, request: ConfirmRequest) -> Confirmation:
    skill = find_skill(work.runtime, request) if request.skill or request.skill_path else None
    work.part(Models).reserve(request.max_calls, at_least=1)
    report = confirm(work, skill, request.max_calls, request.since.timestamp() if request.since else None)
    if report.problem and not report.confirmed + report.dismissed + report.true_triggers + report.false_triggers:
        raise SelftuneError("NOT_MEASURED", f"Nothing was judged. {report.problem}", "Run `selftune doctor`.")
    return report
