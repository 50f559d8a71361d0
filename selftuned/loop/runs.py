"""The report of a run, and the stored account of them all."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel
from sqlalchemy import delete, func, insert, select

from selftuned.base.clock import DAY
from selftuned.base.errors import SelftuneError
from selftuned.base.views import Request, View
from selftuned.release.history import AuditEntry, audit_trail
from selftuned.runtime.context import Runtime
from selftuned.store.tables.loop import runs
from selftuned.store.tables.releases import proposal_events

QUIET_RUNS_KEPT = 7 * DAY
RUNS_KEPT = 365 * DAY
_NEWEST = runs.c.at.desc(), runs.c.id.desc()  # an imported run has a later id than its time deserves


class _CamelView(View):
    model_config = ConfigDict(alias_generator=to_camel)


class Validation(View):
    before: float
    after: float
    improved: bool


class Decision(_CamelView):
    skill: str
    action: Literal["evolve", "watch", "skip"]
    reason: str
    priority: int | None = None
    outcome: str | None = Field(None, description="That of `evolve`, the verdict of `watch`, `failed` or `put_off`.")
    deployed: bool = False
    evolve_reason: str | None = None
    validation: Validation | None = None
    proposal_id: str | None = None
    search_id: str | None = Field(None, description="Set if its whole package was searched.")
    alert: str | None = None
    rolled_back: bool = False
    pass_rate: float | None = None
    recommendation: str | None = None


class RunSummary(_CamelView):
    run_id: int | None = Field(None, description="A dry run is not stored, and has none.")
    timestamp: datetime
    started_by: Literal["user", "schedule", "correction", "typescript"]
    dry_run: bool
    approval_mode: Literal["auto", "review"]
    finished: bool = False
    total_skills: int = 0
    evaluated: int = 0
    evolved: int = 0
    deployed: int = 0
    watched: int = 0
    skipped: int = 0
    auto_graded: int = 0
    package_searched: int = 0
    package_improved: int = 0
    freshly_watched_skills: list[str] = []
    llm_calls: int = 0
    elapsed_ms: int = 0
    summary: str = ""
    problems: list[str] = []


class RunReport(RunSummary):
    workflow_proposals: list[str] = Field([], alias="workflow_proposals")
    decisions: list[Decision] = []


class RunsRequest(Request):
    all: bool = Field(False, description="Also the runs that found nothing to do.")
    limit: int = Field(20, ge=1, le=1000)


class RunList(View):
    """Newest first."""

    runs: list[RunSummary]
    last_run_at: datetime | None
    changes: list[AuditEntry] = Field(description="Deploys and rollbacks, in a run or not.")


def store_run(runtime: Runtime, report: RunReport, routine_calls: int) -> int:
    now = runtime.now()
    row = insert(runs).values(at=now, routine_calls=routine_calls, report=report.model_dump(mode="json"))
    with runtime.db.write() as connection:
        previous = connection.scalar(select(runs.c.report).order_by(*_NEWEST).limit(1)) or {"problems": []}
        new_problems = set(report.problems) - set(previous["problems"])  # one that lasts is told once
        row = row.values(
            eventful=bool(new_problems) or any(it.action == "evolve" or it.alert for it in report.decisions)
        )
        stale = (runs.c.at < now - RUNS_KEPT) | ~runs.c.eventful
        connection.execute(delete(runs).where(runs.c.at < now - QUIET_RUNS_KEPT, stale))
        run_id: int = connection.execute(row.returning(runs.c.id)).scalar_one()
    return run_id


def routine_calls_today(runtime: Runtime) -> int:
    with runtime.db.read() as connection:
        return connection.scalar(select(func.sum(runs.c.routine_calls)).where(runs.c.at > runtime.now() - DAY)) or 0


def list_runs(runtime: Runtime, request: RunsRequest) -> RunList:
    query = select(runs).order_by(*_NEWEST).limit(request.limit)
    with runtime.db.read() as connection:
        rows = connection.execute(query if request.all else query.where(runs.c.eventful)).all()
        changed = proposal_events.c.action.in_(["deployed", "rolled_back"])
        return RunList(
            runs=[RunSummary.model_validate(row.report | {"runId": row.id}) for row in rows],
            last_run_at=connection.scalar(select(func.max(runs.c.at))),
            changes=audit_trail(connection, changed, limit=request.limit),
        )


def show_run(runtime: Runtime, run_id: int) -> RunReport:
    with runtime.db.read() as connection:
        report = connection.scalar(select(runs.c.report).where(runs.c.id == run_id))
    if report is None:
        raise SelftuneError("RUN_NOT_FOUND", f"There is no run {run_id}.", "Run `selftune runs --all`.")
    return RunReport.model_validate(report | {"runId": run_id})
