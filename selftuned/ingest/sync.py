"""Brings the timeline up to date with what the agents have on disk."""

import contextlib
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future
from datetime import datetime

from pydantic import Field, PrivateAttr
from sqlalchemy import ColumnElement, Connection, delete, select, update

from selftuned.agents.protocol import Agent
from selftuned.agents.records import Batch, Source
from selftuned.base.text import is_utf8, readable
from selftuned.base.views import Request, View
from selftuned.ingest.attribution import attach_uses
from selftuned.ingest.forget import scrub_withdrawn
from selftuned.ingest.inbox import Inbox
from selftuned.ingest.linking import drop_unconfirmed
from selftuned.ingest.reading import Reading, read_sources, without_excerpts
from selftuned.ingest.timeline import store_batch
from selftuned.runtime.context import Runtime
from selftuned.runtime.priority import one_core_left_free
from selftuned.runtime.work import Work
from selftuned.store.facts import get_fact, set_fact
from selftuned.store.queries import among
from selftuned.store.tables.timeline import activities, sessions, sources

# One transaction's worth: large enough to be cheap, small enough that a hook's write never waits long.
_GROUP_BYTES = 24 << 20
_GROUP_FILES = 100
_REST_SECONDS = 0.3
_WARNINGS_SHOWN = 20
_SAVE_PLACE = """
    INSERT INTO sources (agent, path, stamp, cursor, problem, damaged) VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET stamp = excluded.stamp, cursor = excluded.cursor, problem = excluded.problem,
        damaged = excluded.damaged + iif(?, 0, damaged)"""


class SyncRequest(Request):
    since: datetime | None = Field(None, description="Only sources modified at or after this time.")
    dry_run: bool = False
    force: bool = Field(False, description="Read everything again from its start.")
    repair: bool = Field(True, description="Remove what hooks recorded and the transcripts do not bear out.")
    only: str | None = Field(None, description="One agent.")
    skip: list[str] = Field([], description="Agents to leave out.")


class SourceCounts(View):
    available: bool = False
    scanned: int = 0
    synced: int = 0
    skipped: int = 0
    failed: int = 0
    damaged_lines: int = 0


class Repair(View):
    ran: bool
    repaired_sessions: int = 0
    repaired_records: int = Field(0, description="Hook records that a transcript replaced, or went past without.")
    codex_repaired_records: int = Field(0, description="Those of them that are Codex's.")
    _records: Counter[tuple[str, int]] = PrivateAttr(default_factory=Counter)

    def add(self, records: Counter[tuple[str, int]]) -> None:
        """`records` are by agent and session id."""
        self._records += records
        self.repaired_sessions, self.repaired_records = len(self._records), self._records.total()
        self.codex_repaired_records += Counter(agent for agent, _ in records.elements())["codex"]


class Timing(View):
    phase: str = Field(description="A key of `sources`, or `repair`.")
    elapsed_ms: int


class SyncReport(View):
    since: datetime | None = None
    dry_run: bool = False
    sources: dict[str, SourceCounts] = {}
    repair: Repair
    warnings: list[str] = []
    timings: list[Timing] = []
    total_elapsed_ms: int = 0

    @contextlib.contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.timings.append(Timing(phase=phase, elapsed_ms=round(1000 * (time.perf_counter() - started))))


class _Turnstile:
    """Two readers of one source would each start from the same place."""

    def __init__(self, runtime: Runtime) -> None:
        self._lock = threading.Lock()
        self.commanded_at = float("-inf")  # when a sync that the user ran last had its turn

    def passage(self, work: Work) -> contextlib.AbstractContextManager[None]:
        return work.holding(self._lock, lambda: "Waiting for the sync that is under way")


def sync(work: Work, request: SyncRequest) -> SyncReport:
    started, runtime = time.perf_counter(), work.runtime
    repair = Repair(ran=request.repair and not request.dry_run)
    report = SyncReport(since=request.since, dry_run=request.dry_run, repair=repair)
    agents = [runtime.agent(request.only)] if request.only else list(runtime.agents.values())
    for agent in agents:
        counts = report.sources[agent.command] = SourceCounts()
        if agent.name in request.skip or agent.command in request.skip:
            continue
        with runtime.part(_Turnstile).passage(work), report.timing(agent.command):
            found = list(agent.history.sources())
            counts.available = bool(found) or agent.home.is_dir()
            stamps = _stamps(runtime, agent)
            _read_changed(work, agent, found, stamps, request, report)
            if not request.dry_run and not request.since and counts.available:
                _note_whole_pass(runtime, agent, stamps.keys() - {source.path for source in found})
            if not work.unattended:
                runtime.part(_Turnstile).commanded_at = time.monotonic()
    if not request.dry_run:
        with report.timing("repair"):
            _finish(runtime, report)
    report.warnings.sort()
    if len(report.warnings) > _WARNINGS_SHOWN:
        report.warnings[_WARNINGS_SHOWN:] = [f"… and {len(report.warnings) - _WARNINGS_SHOWN} more."]
    report.total_elapsed_ms = round(1000 * (time.perf_counter() - started))
    return report


def sync_sources(work: Work, agent: Agent, changed: list[Source]) -> None:
    """Read just these, without looking through the rest."""
    report = SyncReport(sources={agent.command: SourceCounts()}, repair=Repair(ran=True))
    with work.runtime.part(_Turnstile).passage(work):
        stamps = _stamps(work.runtime, agent, among(sources.c.path, [source.path for source in changed]))
        _read_changed(work, agent, changed, stamps, SyncRequest(), report)
    _finish(work.runtime, report)


def wait_for_sync(work: Work) -> None:
    """Lets a sync that is under way finish first. Background work also leaves the cores to the command after it."""
    turnstile = work.runtime.part(_Turnstile)
    while True:
        with turnstile.passage(work):
            rest = turnstile.commanded_at + _REST_SECONDS - time.monotonic()
        if rest <= 0 or not work.unattended:
            return
        work.cancelled.wait(rest)
        work.stop_if_cancelled()


def synced_agents(runtime: Runtime) -> list[str]:
    """The agents whose whole history the user has had read."""
    with runtime.db.read() as connection:
        return list(get_fact(connection, "synced_agents", []))


def _stamps(runtime: Runtime, agent: Agent, *conditions: ColumnElement[bool]) -> dict[str, str]:
    """By path, how each source stood when it was last read."""
    query = select(sources.c.path, sources.c.stamp).where(sources.c.agent == agent.name, *conditions)
    with runtime.db.read() as connection:
        return dict(connection.execute(query).all())


def _read_changed(
    work: Work, agent: Agent, found: list[Source], stamps: dict[str, str], request: SyncRequest, report: SyncReport
) -> None:
    runtime, counts = work.runtime, report.sources[agent.command]
    since = request.since.timestamp() if request.since else float("-inf")
    wanted = {
        it.path: it for it in found if it.modified >= since and (request.force or it.stamp != stamps.get(it.path))
    }
    for path in (misnamed := [path for path in wanted if not is_utf8(path)]):
        report.warnings.append(f"{readable(path)}: Its path is not UTF-8. Rename it.")
        del wanted[path]
    counts.scanned, counts.synced, counts.failed = len(found), len(wanted), len(misnamed)
    counts.skipped = counts.scanned - counts.synced - counts.failed
    if request.dry_run or not wanted:
        return
    runtime.part(Inbox).flush()
    places = select(sources).where(sources.c.agent == agent.name, among(sources.c.path, wanted))
    with runtime.db.read() as connection:
        cursors = {} if request.force else {row.path: row.cursor for row in connection.execute(places)}
    in_order = sorted(wanted.values(), key=lambda source: (source.order, source.path))
    waiting = deque((source, cursors.get(source.path, b"")) for source in in_order)
    reading: deque[Future[list[Reading]]] = deque()
    done = 0
    while waiting or reading:
        work.report(f"Reading {agent.title} history", done, len(wanted))
        # Storing while every worker reads is quicker, but it takes the core that is left for hooks.
        is_lively = runtime.part(Inbox).is_lively
        while waiting and len(reading) < runtime.workers.count * (1 if is_lively else 3):
            reading.append(runtime.workers.submit(read_sources, agent.history, _next_group(waiting)))
        readings = runtime.workers.result(reading.popleft())
        with one_core_left_free() if is_lively else contextlib.nullcontext():
            _store(runtime, agent, readings, report)
        waiting.extendleft((it.source, it.batch.cursor) for it in readings if it.batch.more)
        done += sum(not it.batch.more for it in readings)


def _next_group(waiting: deque[tuple[Source, bytes]]) -> list[tuple[Source, bytes]]:
    group, size = list[tuple[Source, bytes]](), 0
    while waiting and size < _GROUP_BYTES and len(group) < _GROUP_FILES:
        group.append(waiting.popleft())
        size += group[-1][0].size
    return group


def _store(runtime: Runtime, agent: Agent, readings: list[Reading], report: SyncReport) -> None:
    """The records and the place after them commit together, so a crash loses and repeats nothing."""
    counts, whole = report.sources[agent.command], Batch()
    for reading in readings:
        batch, path = reading.batch, reading.source.path
        for kind in ("sessions", "prompts", "uses", "activities", "listings"):
            getattr(whole, kind).extend(getattr(batch, kind))
        counts.damaged_lines += batch.damaged
        if reading.problem:
            counts.synced, counts.failed = counts.synced - 1, counts.failed + 1
        if warning := describe_trouble(path, reading.problem, batch.damaged):
            report.warnings.append(warning)
    with runtime.db.write() as connection:
        report.repair.add(store_batch(runtime, agent, whole))
        _save_places(connection, agent, readings)
        _note_damage(connection, agent, readings)


def _save_places(connection: Connection, agent: Agent, readings: list[Reading]) -> None:
    """What the door turned away, as excluded or forgotten, must not stay behind in a cursor."""
    quoting = {work.key for it in readings for work in it.batch.activities if work.steps or work.answer}
    stored = select(activities.c.key).where(activities.c.agent == agent.name, among(activities.c.key, quoting))
    refused = quoting.difference(connection.scalars(stored))
    places = []
    for it in readings:
        batch = it.batch
        stamp = "" if batch.more or it.problem else it.source.stamp
        is_private = any(work.key in refused for work in batch.activities)
        cursor = without_excerpts(batch.cursor) if is_private else batch.cursor
        places.append((agent.name, it.source.path, stamp, cursor, it.problem, batch.damaged, it.from_start))
    connection.exec_driver_sql(_SAVE_PLACE, places)


def _note_damage(connection: Connection, agent: Agent, readings: list[Reading]) -> None:
    """The damage may have been met by an earlier read, which named no session."""
    read = among(sources.c.path, [it.source.path for it in readings])
    damaged = select(sources.c.path).where(sources.c.agent == agent.name, read, sources.c.damaged > 0)
    paths = set(connection.scalars(damaged))
    if names := {prompt.session for it in readings if it.source.path in paths for prompt in it.batch.prompts}:
        theirs = update(sessions).where(sessions.c.agent == agent.name, among(sessions.c.external_id, names))
        connection.execute(theirs.values(damaged=True))


def describe_trouble(path: str, problem: str | None, damaged: int) -> str:
    if problem:
        return f"{path}: {problem}"
    return f"{path}: {damaged} damaged record{'s' * (damaged != 1)} skipped; the rest was read." if damaged else ""


def _note_whole_pass(runtime: Runtime, agent: Agent, deleted: set[str]) -> None:
    earlier = synced_agents(runtime)
    if deleted or agent.name not in earlier:
        with runtime.db.write() as connection:
            connection.execute(delete(sources).where(sources.c.agent == agent.name, among(sources.c.path, deleted)))
            set_fact(connection, "synced_agents", sorted({*earlier, agent.name}))


def _finish(runtime: Runtime, report: SyncReport) -> None:
    if report.repair.ran:
        with runtime.db.write() as connection:
            report.repair.add(drop_unconfirmed(connection))
    attach_uses(runtime)
    if report.repair.repaired_records or any(counts.synced for counts in report.sources.values()):
        runtime.history_changed.send()
    scrub_withdrawn(runtime)
