"""`selftune last`: what the most recent session shows."""

from sqlalchemy import exists, select, text

from selftuned.base.views import Request, View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.detect.evidence import EVIDENCE, read_evidence
from selftuned.detect.examine import is_behind
from selftuned.reports.misses import Miss, describe_miss
from selftuned.reports.sessions import SessionView, describe_sessions
from selftuned.runtime.context import Runtime
from selftuned.store.queries import among
from selftuned.store.tables.detection import IS_FALSE_TRIGGER, IS_MISS, findings
from selftuned.store.tables.timeline import prompts, sessions


class LastRequest(Request):
    agent: str | None = None


class LastSession(View):
    session: SessionView | None
    triggers: int = 0
    suspected: int = 0
    confirmed: int = 0
    misses: list[Miss] = []
    false_triggers: list[Miss] = []
    behind: bool = False


def last_session(runtime: Runtime, request: LastRequest) -> LastSession:
    """It never waits for detection."""
    latest = select(sessions).where(exists().where(prompts.c.session_id == sessions.c.id))
    if request.agent:
        latest = latest.where(sessions.c.agent + "" == runtime.agent(request.agent).name)
    with runtime.db.read() as connection:
        found = describe_sessions(connection, latest.order_by(sessions.c.ended_at.desc()).limit(1))
    if not found:
        return LastSession(session=None)
    (session,) = found.values()
    catalogue = runtime.part(Catalogue)
    snapshot = catalogue.latest if catalogue.latest.agents else catalogue.refresh()
    behind = is_behind(runtime, snapshot)
    its_own = EVIDENCE.where(among(findings.c.prompt_id, [prompt.id for prompt in session.prompts]))
    rows = read_evidence(runtime, its_own.where(text(f"(({IS_MISS}) OR ({IS_FALSE_TRIGGER}))")).order_by(None))
    rows = sorted((row for row in rows if row.skill_id in snapshot.skills), key=lambda row: row.at)
    misses = [describe_miss(snapshot, row) for row in rows if not row.loaded]
    return LastSession(
        session=session,
        triggers=sum(use.triggered for use in session.invocations),
        suspected=sum(miss.state == "suspected" for miss in misses),
        confirmed=sum(miss.state == "confirmed" for miss in misses),
        misses=misses,
        false_triggers=[describe_miss(snapshot, row) for row in rows if row.loaded],
        behind=behind,
    )
