"""Finds the old database and logs, and gathers their rows, which overlap, by session or by proposal."""

import contextlib
import functools
import itertools
import mmap
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from selftuned.agents.foreign_database import foreign_database
from selftuned.agents.jsonl import MAX_LINE, decode_leniently
from selftuned.base.clock import from_iso
from selftuned.base.errors import SelftuneError
from selftuned.base.text import counted
from selftuned.runtime.context import DATABASE
from selftuned.store.database import identify

Kind = Literal["query", "prompt", "use", "session", "telemetry", "audit", "evidence"]

_TABLES: dict[str, Kind] = {
    "queries": "query",
    "prompts": "prompt",
    "skill_invocations": "use",
    "skill_usage": "use",
    "sessions": "session",
    "session_telemetry": "telemetry",
    "evolution_audit": "audit",
    "evolution_evidence": "evidence",
}
_SIGNATURE = {"queries", "session_telemetry", "evolution_audit"}
_LOGS: dict[str, Kind | None] = {
    "all_queries_log.jsonl": "query",
    "skill_usage_log.jsonl": "use",
    "skill_usage_repaired.jsonl": "use",
    "session_telemetry_log.jsonl": "telemetry",
    "evolution_audit_log.jsonl": "audit",
    "evolution_evidence_log.jsonl": "evidence",
    "canonical_telemetry_log.jsonl": None,  # each line says
}
_RUN_LOGS = ("orchestrate_runs.jsonl", "orchestrate_run_log.jsonl")
_SIGNAL_LOG = "improvement_signals.jsonl"  # only kept: detection finds the corrections again in the prompts
_RECORD_KINDS: dict[object, Kind] = {"session": "session", "prompt": "prompt", "skill_invocation": "use"}
_SYNONYMS = {"occurred_at": "timestamp", "started_at": "timestamp", "prompt_text": "query", "workspace_path": "cwd"}
_OBJECT = msgspec.json.Decoder(dict[str, Any])


@dataclass(frozen=True)
class OldData:
    database: Path | None
    logs: list[Path]


class Row(msgspec.Struct):
    """The fields that are of use, from any table or log."""

    kind: Kind
    at: float
    session_id: str = ""
    source: str = ""
    platform: str = ""
    cwd: str = ""
    transcript_path: str = ""
    query: str = ""
    skill_name: str = ""
    skill_path: str = ""
    triggered: bool = True
    invocation_mode: str = ""
    tool_calls: dict[str, int] = {}
    errors_encountered: int = 0
    proposal_id: str = ""
    action: str = ""
    details: str = ""
    target: str = ""
    rationale: str = ""
    original_text: str = ""
    proposed_text: str = ""
    validation: dict[str, Any] = {}


_ROW = msgspec.msgpack.Decoder(Row)


def is_old_database(path: Path) -> bool:
    if not path.is_file() or identify(path) != "foreign":
        return False
    # Reading a database that has a log rewrites the log's index, so another program's is not even opened.
    if not any(_mentions(file, b"session_telemetry") for file in (path, Path(f"{path}-wal"))):
        return False
    with _reading(path) as database:
        return _table_names(database).issuperset(_SIGNATURE)


def old_logs(folder: Path) -> list[Path]:
    return [folder / name for name in (*_LOGS, *_RUN_LOGS, _SIGNAL_LOG) if (folder / name).is_file()]


def find_old_data(path: Path) -> OldData | None:
    """In a database, a folder of logs, a state folder or a whole home folder."""
    database = next(filter(is_old_database, [path, path / DATABASE, path / ".selftune" / DATABASE]), None)
    logs = [*old_logs(path), *old_logs(path / ".claude")]
    return OldData(database, logs) if database or logs else None


def stored_files(path: Path) -> Iterator[tuple[str, str, str]]:
    """The eval sets and unit tests that the database holds: each one's folder, skill and JSON."""
    places = {"canonical_eval_sets": ("eval-sets", "eval_set_json"), "unit_test_files": ("unit-tests", "tests_json")}
    with _reading(path) as database:
        for table in places.keys() & _table_names(database):
            folder, column = places[table]
            for skill, text in database.execute(f"SELECT skill_name, {column} FROM {table}"):
                yield folder, str(skill), str(text)


def run_records(data: OldData) -> Iterator[dict[str, Any]]:
    if data.database:
        with _reading(data.database) as database:
            if "orchestrate_runs" in _table_names(database):
                yield from _table_rows(database, "orchestrate_runs")
    for log in (log for log in data.logs if log.name in _RUN_LOGS):
        yield from filter(None, _log_lines(log))


class OldRows:
    """The rows wait in a temporary database, which is on disk but has no name, so that memory stays flat."""

    def __init__(self, data: OldData) -> None:
        self.warnings: list[str] = []
        self._sorter = sqlite3.connect("")
        self._sorter.execute("CREATE TABLE rows (of_proposal, owner, at, row)")
        if data.database:
            with _reading(data.database) as database:
                for table in sorted(_TABLES.keys() & _table_names(database)):
                    self._add(f"{data.database} ({table})", _TABLES[table], _table_rows(database, table))
        for log in (log for log in data.logs if log.name in _LOGS):
            self._add(str(log), _LOGS[log.name], _log_lines(log))

    def close(self) -> None:
        self._sorter.close()

    def grouped(self, by: Literal["session", "proposal"]) -> Iterator[list[Row]]:
        """Each group is oldest first."""
        query = "SELECT owner, row FROM rows WHERE of_proposal = ? ORDER BY owner, at, rowid"
        for _, group in itertools.groupby(self._sorter.execute(query, (by == "proposal",)), lambda found: found[0]):
            yield [_ROW.decode(row) for _, row in group]

    def _add(self, origin: str, kind: Kind | None, records: Iterator[dict[str, Any] | None]) -> None:
        damaged = 0
        for record in records:
            if record is not None and not kind and str(record.get("record_kind")) not in _RECORD_KINDS:
                continue
            if record is None or (row := _row(kind or _RECORD_KINDS[record["record_kind"]], record)) is None:
                damaged += 1
                continue
            of_proposal = row.kind in ("audit", "evidence")
            values = (
                of_proposal,
                row.proposal_id if of_proposal else row.session_id,
                row.at,
                msgspec.msgpack.encode(row),
            )
            self._sorter.execute("INSERT INTO rows VALUES (?, ?, ?, ?)", values)
        if damaged:
            self.warnings.append(f"{origin}: {counted(damaged, 'damaged record')} skipped; the rest was read.")


def _row(kind: Kind, record: dict[str, Any]) -> Row | None:
    fields = {_SYNONYMS.get(name, name): value for name, value in record.items() if value is not None}
    try:
        for name in ("tool_calls", "validation"):
            if packed := fields.get(f"{name}_json"):
                fields[name] = decode_leniently(_OBJECT, packed.encode())
        # A session that only a hook saw may have no start, and its other rows give it one.
        at = float("inf") if kind == "session" and "timestamp" not in fields else from_iso(fields["timestamp"])
        row = msgspec.convert(fields | {"kind": kind, "at": at}, Row, strict=False)
    except (KeyError, ValueError, TypeError, AttributeError, msgspec.MsgspecError):
        return None
    return row if (row.proposal_id if kind in ("audit", "evidence") else row.session_id) else None


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with foreign_database(path) as database:
            yield database
    except SelftuneError as error:
        remedy = (
            "Stop the TypeScript selftune if it runs. If the file is damaged, move it aside and run `selftune init`."
        )
        raise SelftuneError(error.code, error.message, remedy) from error


def _mentions(path: Path, word: bytes) -> bool:
    if not path.exists() or not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(word) >= 0


def _table_names(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _table_rows(database: sqlite3.Connection, table: str) -> Iterator[dict[str, Any]]:
    rows = database.execute(f"SELECT * FROM {table}")
    names = [column[0] for column in rows.description]
    return (dict(zip(names, row, strict=True)) for row in rows)


def _log_lines(path: Path) -> Iterator[dict[str, Any] | None]:
    with path.open("rb") as file:
        for line in filter(bytes.strip, iter(functools.partial(file.readline, MAX_LINE), b"")):
            try:
                yield decode_leniently(_OBJECT, line.removeprefix(b"\xef\xbb\xbf"))
            except (msgspec.MsgspecError, ValueError, RecursionError):
                yield None
