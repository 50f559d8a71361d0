"""Removes history, with everything derived from it, and keeps a later sync from bringing it back."""

import os
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, literal, select, update

from selftuned.base.errors import SelftuneError
from selftuned.base.views import Request, View
from selftuned.ingest.door import HAS_WITHDRAWN, is_within
from selftuned.ingest.linking import mark_changed
from selftuned.ingest.quotes import dropping_quotes
from selftuned.runtime.context import VECTORS_PREFIX, Runtime
from selftuned.store.backups import replace_backups
from selftuned.store.facts import count_forgettings, get_fact, set_fact
from selftuned.store.queries import among
from selftuned.store.schema import whole_schema
from selftuned.store.tables import timeline
from selftuned.store.tables.columns import QUOTES_PROMPTS
from selftuned.store.tables.skills import projects
from selftuned.store.tables.timeline import activities, listings, offers, prompts, sessions, uses

_SHORTEST_PREFIX = 6


class ForgetRequest(Request):
    session: str | None = Field(None, description="A session's id, or its first characters.")
    project: str | None = Field(None, description="An absolute folder: every session so far in or below it.")
    before: datetime | None = Field(None, description="Everything older than this.")
    dry_run: bool = False


class Forgotten(View):
    dry_run: bool
    sessions: int
    prompts: int
    still_in: list[str] = Field([], description="Copies that are yours to delete: exports, and the old logs.")


def forget(runtime: Runtime, request: ForgetRequest) -> Forgotten:
    if sum(map(bool, (request.session, request.project, request.before))) != 1:
        raise SelftuneError("MISSING_FLAG", "Say what to forget.", "Give one of --session, --project and --before.")
    with runtime.db.write(durable=True) as connection:
        chosen, erase = _plan(runtime, connection, request)
        counts = select(func.count(prompts.c.session_id.distinct()), func.count()).where(chosen)
        session_count, prompt_count = connection.execute(counts).one()
        if not request.dry_run:
            with dropping_quotes(runtime.folder, connection):
                erase()
            erase_traces(connection)
        copies = [path for path in get_fact(connection, "copies", []) if os.path.exists(path)]
    if not request.dry_run:
        drop_copies(runtime)
    return Forgotten(dry_run=request.dry_run, sessions=session_count, prompts=prompt_count, still_in=copies)


def drop_copies(runtime: Runtime) -> None:
    """Once rows are erased, their text is still in free pages, in backups, in caches and in memory."""
    try:
        runtime.db.scrub()
        replace_backups(runtime.db.path, runtime.now())
    finally:  # this needs no disk space
        _drop_caches(runtime)


def scrub_withdrawn(runtime: Runtime) -> None:
    """After the door has taken rows back. Nobody asked for this, so backups and paid answers stay."""
    with runtime.db.read() as connection:
        if not get_fact(connection, HAS_WITHDRAWN):
            return
    with runtime.db.write() as connection:
        _reset_readers(connection)
    _drop_caches(runtime)
    runtime.db.scrub()
    with runtime.db.write() as connection:
        set_fact(connection, HAS_WITHDRAWN, False)


def _drop_caches(runtime: Runtime) -> None:
    runtime.history_forgotten.send()
    runtime.history_changed.send()
    for path in runtime.cache_folder.glob(f"{VECTORS_PREFIX}*"):  # the folder may be a link to one with other files
        path.unlink(missing_ok=True)


def note_copies(connection: Connection, paths: Iterable[Path]) -> None:
    """Files and folders that hold prompts and that `forget` must name, because it may not change them."""
    known = filter(os.path.exists, get_fact(connection, "copies", []))
    set_fact(connection, "copies", sorted({*known, *map(str, paths)}))


def _plan(
    runtime: Runtime, connection: Connection, request: ForgetRequest
) -> tuple[ColumnElement[bool], Callable[[], None]]:
    """The prompts that go, and the action that removes them."""
    if request.before:
        # A date in the future must not silence the sessions to come.
        before = min(request.before.timestamp(), runtime.now())
        return prompts.c.at < before, lambda: erase_period(connection, before)
    named = str(runtime.host.expand(request.project or ""))
    folders = {named, os.path.realpath(named)} if request.project else set()
    if request.project:
        ids = [row.id for row in connection.execute(select(*sessions.c["id", "cwd"])) if is_within(row.cwd, folders)]
    else:
        ids = _sessions_named(connection, request.session or "")

    def erase() -> None:
        erase_sessions(connection, ids)
        for folder in folders:
            connection.execute(insert(timeline.forgotten_periods).values(project=folder, before=runtime.now()))
        inside = [path for path in connection.scalars(select(projects.c.path)) if is_within(path, folders)]
        connection.execute(delete(projects).where(among(projects.c.path, inside)))

    return among(prompts.c.session_id, ids), erase


def _sessions_named(connection: Connection, name: str) -> list[int]:
    ids = connection.scalars(select(sessions.c.id).where(sessions.c.external_id == name)).all()
    if not ids and len(name) >= _SHORTEST_PREFIX:
        starts = sessions.c.external_id.startswith(name, autoescape=True)
        ids = connection.scalars(select(sessions.c.id).where(starts)).all()
        if len(ids) > 1:
            raise SelftuneError("AMBIGUOUS_SESSION", f"{len(ids)} sessions start with {name}.", "Give the whole id.")
    if not ids:
        raise SelftuneError("SESSION_NOT_FOUND", f"There is no session {name}.", "Run `selftune sessions`.")
    return list(ids)


def erase_sessions(connection: Connection, ids: list[int]) -> None:
    barred = select(sessions.c.agent, sessions.c.external_id, literal(True)).where(among(sessions.c.id, ids))
    columns = ["agent", "external_id", "forgotten"]
    connection.execute(insert(timeline.ignored_sessions).prefix_with("OR REPLACE").from_select(columns, barred))
    for table in (prompts, uses, activities):
        keys = select(table.c.agent, table.c.key).where(among(table.c.session_id, ids))
        connection.execute(insert(timeline.forgotten_keys).prefix_with("OR IGNORE").from_select(["agent", "key"], keys))
    connection.execute(delete(sessions).where(among(sessions.c.id, ids)))


def erase_period(connection: Connection, before: float) -> None:
    connection.execute(insert(timeline.forgotten_periods).values(before=before))
    connection.execute(delete(sessions).where(sessions.c.ended_at < before))
    for table in (uses, activities, prompts):
        connection.execute(delete(table).where(table.c.at < before))
    straddling = update(sessions).where(sessions.c.started_at < before).values(started_at=before)
    mark_changed(connection, list(connection.scalars(straddling.returning(sessions.c.id))))


def _reset_readers(connection: Connection) -> None:
    set_fact(connection, "forgettings", count_forgettings(connection) + 1)  # stops the jobs that hold prompts
    connection.execute(update(timeline.sources).values(cursor=b""))  # a cursor holds the last turn's answer


def erase_traces(connection: Connection) -> None:
    _reset_readers(connection)
    connection.execute(delete(listings).where(~exists().where(offers.c.listing_id == listings.c.id)))
    for table in whole_schema().tables.values():
        if table.info == QUOTES_PROMPTS:
            connection.execute(delete(table))
