"""Makes a copy of another database fit to merge: checked, migrated, at home here, and minus what must stay out."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Connection, Float, Integer, delete, func, select, update
from sqlalchemy.exc import DBAPIError

from selftuned.base.errors import SelftuneError
from selftuned.ingest.door import is_excluded, is_within
from selftuned.ingest.forget import erase_period, erase_sessions, erase_traces
from selftuned.ingest.quotes import dropping_quotes
from selftuned.runtime.context import Runtime
from selftuned.store.database import Database, identify
from selftuned.store.queries import among
from selftuned.store.schema import whole_schema
from selftuned.store.tables import timeline
from selftuned.store.tables.releases import proposal_files
from selftuned.store.tables.timeline import activities, listings, prompts, sessions, uses
from selftuned.transfer.archive import newer, unusable

_PATH_COLUMNS = ("path", "real_path", "cwd", "project")
_PATHS_IN_JSON = (listings.c.entries, activities.c.edited)

Moves = dict[str, str]  # a folder there, and what it is called here


def prepare(runtime: Runtime, copy: Path, source: Path, moves: Moves) -> int:
    """Returns how many prompts were left out, because they were forgotten here or their project is excluded."""
    with _opened(copy, source) as database, database.write() as connection:
        if fault := _fault_in_rows(connection):
            raise unusable(source, f"its database is damaged ({fault})")
        _relocate(connection, moves)
        # A rollback or an approval writes these, so they must stay inside their skill's folder.
        name = proposal_files.c.name
        connection.execute(delete(proposal_files).where(name.startswith("/") | ("/" + name + "/").contains("/../")))
        size = select(func.count()).select_from(prompts)
        before = connection.execute(size).scalar_one()
        with runtime.db.read() as local, dropping_quotes(copy.parent, connection):
            _leave_out(runtime, local, connection)
        if left_out := before - connection.execute(size).scalar_one():
            erase_traces(connection)
    return left_out


def relocated(value: Any, moves: Moves) -> Any:
    if isinstance(value, list):
        return [relocated(item, moves) for item in value]
    old = next((old for old in moves if isinstance(value, str) and is_within(value, [old])), None)
    return moves[old] + value.removeprefix(old) if old else value


@contextlib.contextmanager
def _opened(copy: Path, source: Path) -> Iterator[Database]:
    if identify(copy) != "ours":
        raise unusable(source, "selftune did not write it")
    try:
        with contextlib.closing(sqlite3.connect(copy)) as plain:
            # Our schema has neither, and they would run as soon as the copy is read or changed.
            if plain.execute("SELECT 1 FROM sqlite_master WHERE type IN ('trigger', 'view')").fetchone():
                raise unusable(source, "selftune did not write it")
            if plain.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise unusable(source, "its database is damaged")
        with contextlib.closing(Database(copy)) as database:
            yield database
    except (sqlite3.Error, DBAPIError, UnicodeDecodeError) as error:  # SQLite's message may quote the damage
        raise unusable(source, f"its database is damaged ({getattr(error, 'orig', error)})") from error
    except SelftuneError as error:
        if error.code == "NEWER_DATABASE":
            raise newer(source) from error
        raise


def _fault_in_rows(connection: Connection) -> str:
    """What SQLite's own check lets through, and a later query would fail on."""
    if orphan := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
        return f"a row of {orphan[0]} has no owner"
    for table in whole_schema().tables.values():
        faults = [
            f'NOT json_valid(it."{it.name}") AND it."{it.name}" NOT NULL' for it in table.c if isinstance(it.type, JSON)
        ]
        numbers = [it.name for it in table.c if isinstance(it.type, Float | Integer)]
        faults += [f"""typeof(it."{name}") IN ('text', 'blob')""" for name in numbers]
        if connection.exec_driver_sql(f"SELECT 1 FROM {table.name} it WHERE {' OR '.join(faults) or 0}").first():
            return f"a value in {table.name} is of the wrong kind"
    return ""


def _relocate(connection: Connection, moves: Moves) -> None:
    if not moves:
        return
    driver = connection.connection.driver_connection
    assert driver is not None
    driver.create_function("relocated", 1, lambda path: relocated(path, moves))
    for table in whole_schema().tables.values():
        for column in (column for column in table.c if column.name in _PATH_COLUMNS):
            moved = func.relocated(column)
            connection.execute(update(table).prefix_with("OR IGNORE").where(column != moved).values({column: moved}))
    for column in _PATHS_IN_JSON:
        for old, new in moves.items():
            moved = func.replace(column, f'"{old}/', func.rtrim(func.json_quote(f"{new}/"), '"'))
            connection.execute(update(column.table).values({column: moved}))


def _leave_out(runtime: Runtime, local: Connection, arriving: Connection) -> None:
    """By the rules that a sync follows."""
    periods = local.execute(select(timeline.forgotten_periods)).all()
    for before in sorted(period.before for period in periods if period.project is None)[-1:]:
        erase_period(arriving, before)
    barred, found = forgotten_sessions(local), arriving.execute(select(sessions)).all()
    forgotten = [
        row.id
        for row in found
        if (row.agent, row.external_id) in barred
        or any(it.project and row.started_at < it.before and is_within(row.cwd, [it.project]) for it in periods)
    ]
    erase_sessions(arriving, forgotten)
    excluded = [cwd for cwd in {row.cwd for row in found} if is_excluded(runtime, cwd)]
    arriving.execute(delete(sessions).where(among(sessions.c.cwd, excluded)))
    for keys in local.execute(select(timeline.forgotten_keys)).partitions(10_000):
        for table in (prompts, uses, activities):
            statement = f"DELETE FROM {table.name} WHERE agent = ? AND key = ?"
            arriving.exec_driver_sql(statement, [tuple(key) for key in keys])


def forgotten_sessions(connection: Connection) -> set[tuple[str, str]]:
    ignored = timeline.ignored_sessions
    return {(row.agent, row.external_id) for row in connection.execute(select(ignored).where(ignored.c.forgotten))}
