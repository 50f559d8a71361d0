"""Takes what was forgotten out of the copy of the old data, and leaves the rest fit to go back to."""

import contextlib
import json
import sqlite3
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath
from typing import Any

from sqlalchemy import select

from selftuned.base.clock import from_iso
from selftuned.base.errors import SelftuneError
from selftuned.base.files import write_file
from selftuned.ingest.door import is_within
from selftuned.ingest.forget import ForgetRequest, Forgotten, forget
from selftuned.ingest.quotes import opening
from selftuned.runtime.context import DATABASE, Runtime
from selftuned.store.tables.timeline import forgotten_periods
from selftuned.transfer.arrival import forgotten_sessions
from selftuned.transfer.original.keepsake import COPY, WORKING_FILES, copy_of

_PROMPT_FIELDS = ("query", "prompt_text", "last_user_query")
_TIME_FIELDS = ("timestamp", "occurred_at", "graded_at")
_GONE = object()

Edit = Callable[[Any], Any]  # gives a record back, changed or not, or _GONE


def forget_everywhere(runtime: Runtime, request: ForgetRequest) -> Forgotten:
    done = forget(runtime, request)
    if request.dry_run or scrub_copy(runtime):
        done.still_in = [path for path in done.still_in if path != str(runtime.folder / COPY)]
    return done


def scrub_copy(runtime: Runtime) -> bool:
    """False if some of it could not be read or changed."""
    state = copy_of(runtime, runtime.folder)
    files = {*state.glob(DATABASE), *state.rglob("*.json"), *(runtime.folder / COPY).rglob("*.jsonl")}
    working = {path for pattern in WORKING_FILES for path in state.glob(pattern)}  # they quote in free text
    sieve = _Sieve(runtime)
    try:
        for path in working:
            path.unlink()
    except OSError:
        return False
    steps = (sieve.find_sessions, sieve.find_quotes, sieve.sift)
    failed = [path for step in steps for path in sorted(files - working) if not _edit(path, step)]
    return not failed


class _Sieve:
    """The old formats are many, so it knows records only by the fields that they share."""

    def __init__(self, runtime: Runtime) -> None:
        with runtime.db.read() as connection:
            self._sessions = {session for _, session in forgotten_sessions(connection)}
            periods = connection.execute(select(forgotten_periods)).all()
        self._before = max((it.before for it in periods if it.project is None), default=0)
        self._projects = [it.project for it in periods if it.project]
        self._forgotten: set[str] = set()
        self._kept: set[str] = set()
        self._has_prompts_left: dict[str, bool] = {}  # by session

    def find_sessions(self, record: Any) -> Any:
        """A subagent had a session of its own there, and an excluded project's was never stored here."""
        if isinstance(record, dict) and isinstance(session := record.get("session_id"), str):
            transcript = PurePath(str(record.get("transcript_path") or record.get("raw_source_ref")))
            folder = str(record.get("cwd") or record.get("workspace_path") or "")
            if self._sessions.intersection(transcript.parts) or (folder and is_within(folder, self._projects)):
                self._sessions.add(session)
        return record

    def find_quotes(self, record: Any) -> Any:
        if isinstance(record, dict) and isinstance(session := record.get("session_id"), str):
            stays = not self._is_forgotten(record)
            for text in (it for it in map(record.get, _PROMPT_FIELDS) if isinstance(it, str)):
                (self._kept if stays else self._forgotten).add(opening(text))
                self._has_prompts_left[session] = stays or self._has_prompts_left.get(session, False)
        return record

    def sift(self, value: Any) -> Any:
        if isinstance(value, list):
            return [item for item in map(self.sift, value) if item is not _GONE]
        if isinstance(value, dict):
            is_emptied = not self._has_prompts_left.get(str(value.get("session_id")), True)  # a grade is dated later
            if is_emptied or self._is_forgotten(value) or self._is_quote(value.get("query")):
                return _GONE
            return {name: self._sift_field(name, item) for name, item in value.items()}
        return "" if self._is_quote(value) and " " in value else value  # one word may be a skill's name

    def _sift_field(self, name: str, value: Any) -> Any:
        if name.endswith("_json") and isinstance(value, str):
            with contextlib.suppress(ValueError):
                return _edited(value, self.sift, gone="{}")
        return {} if (sifted := self.sift(value)) is _GONE else sifted

    def _is_forgotten(self, record: dict[str, Any]) -> bool:
        if not isinstance(session := record.get("session_id"), str):
            return False
        with contextlib.suppress(StopIteration, ValueError, TypeError):
            if self._before and from_iso(next(filter(None, map(record.get, _TIME_FIELDS)))) < self._before:
                return True
        return session in self._sessions

    def _is_quote(self, value: Any) -> bool:
        return isinstance(value, str) and (text := opening(value)) in self._forgotten and text not in self._kept


def _edit(path: Path, edit: Edit) -> bool:
    try:
        if path.name == DATABASE:
            _edit_database(path, edit)
            return True
        old = path.read_bytes().decode(errors="surrogateescape")
        if path.suffix == ".json":
            new = _edited(old, edit, gone="")
        else:
            new = "".join(_edited_lines(old.split("\n"), edit)).removesuffix("\n")
        if new != old and not new and path.suffix == ".json":
            path.unlink()
        elif new != old:
            write_file(path, new.encode(errors="surrogateescape"))
    except (OSError, ValueError, RecursionError, sqlite3.Error, SelftuneError):
        return False
    return True


def _edited(text: str, edit: Edit, gone: str) -> str:
    """The very text, unless the edit changes something."""
    old = json.loads(text.removeprefix("\ufeff"))
    new = edit(old)
    return gone if new is _GONE else text if new == old else json.dumps(new)


def _edited_lines(lines: Iterable[str], edit: Edit) -> Iterable[str]:
    for line in lines:
        try:
            kept = _edited(line, edit, gone="")
        except ValueError:  # a damaged line may hold any prompt, and no program can read it
            kept = ""
        if kept or not line:
            yield f"{kept}\n"


def _edit_database(path: Path, edit: Edit) -> None:
    with contextlib.closing(sqlite3.connect(path)) as database:
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        for (table,) in database.execute(tables).fetchall():
            rows = database.execute(f'SELECT rowid, * FROM "{table}"')
            names = [column[0] for column in rows.description[1:]]
            records = ((rowid, dict(zip(names, values, strict=True))) for rowid, *values in rows)
            for rowid, new in [(rowid, new) for rowid, old in records if (new := edit(old)) != old]:
                if new is _GONE:
                    database.execute(f'DELETE FROM "{table}" WHERE rowid = ?', (rowid,))
                else:
                    columns = ", ".join(f'"{name}" = ?' for name in names)
                    database.execute(f'UPDATE "{table}" SET {columns} WHERE rowid = ?', (*new.values(), rowid))
        database.commit()
        if database.total_changes:
            database.execute("VACUUM")
