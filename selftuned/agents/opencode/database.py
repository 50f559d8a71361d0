"""Reads what is new in OpenCode's database. Rows change in place, so each read takes its turns from their start."""

import sqlite3
from collections.abc import Iterator

import msgspec

from selftuned.agents.failures import unknown_format
from selftuned.agents.foreign_database import foreign_database
from selftuned.agents.opencode.messages import MESSAGE, PART, Part, decoded, typed_prompt
from selftuned.agents.opencode.turns import Entry, Thread, read_turns
from selftuned.agents.records import Batch
from selftuned.base.clock import DAY

MESSAGES_PER_READ = 10_000
_ANCHOR_DISTANCES = (0, 4, 16, 64, 256, 1024, 4096)
_MESSAGES = "SELECT rowid, id, time_created, CAST(data AS BLOB) FROM message WHERE session_id = ? AND rowid <= ?"


class _Cursor(msgspec.Struct):
    # Row numbers are reused after an undo and change in a VACUUM. All is as it was up to a row that kept its id.
    anchors: list[tuple[int, str]] = []
    unsettled: dict[str, int] = {}  # for each session, the time of its first message that may still change


def read_database(path: str, cursor: bytes, home: str) -> Batch:
    try:
        place = msgspec.json.decode(cursor, type=_Cursor)
    except msgspec.DecodeError:
        place = _Cursor()
    with foreign_database(path) as database:
        return _Reading(database, home).after(place)


class _Reading:
    def __init__(self, database: sqlite3.Connection, home: str) -> None:
        self.home = home
        self.query = database.execute
        self.batch = Batch()
        self.start = self.end = 0
        self.understood = False
        self.unsettled: dict[str, int] = {}

    def after(self, place: _Cursor) -> Batch:
        self.start = next((row for row, known in place.anchors if self._row_up_to(row) == (row, known)), 0)
        fresh = self.query(
            "SELECT rowid, session_id, time_created FROM message WHERE rowid > ? ORDER BY rowid LIMIT ?",
            (self.start, MESSAGES_PER_READ),
        ).fetchall()
        if not fresh:
            self._refuse_newer_layout()
        self.end = fresh[-1][0] if fresh else self.start
        changed = dict(place.unsettled)
        for _, session, created in fresh:
            changed[session] = min(created, changed.get(session, created))
        for session, since in changed.items():
            if thread := self._thread(session):
                read_turns(thread, self._entries(session, self._turn_start(session, since)), self.batch)
        if self.batch.damaged and not self.understood:
            raise unknown_format("none of its new messages could be read")
        self.batch.more = len(fresh) == MESSAGES_PER_READ
        self.batch.cursor = msgspec.json.encode(self._cursor())
        return self.batch

    def _cursor(self) -> _Cursor:
        anchors = [row for back in _ANCHOR_DISTANCES if (row := self._row_up_to(self.end - back))]
        for session, at in self.query("SELECT session_id, time_created FROM message WHERE rowid = ?", (self.end,)):
            # What a crash left unfinished is given up after a day. The last row's parts may still be on their way.
            recent = {name: since for name, since in self.unsettled.items() if since > at - DAY * 1000}
            self.unsettled = {session: at} | recent
        return _Cursor(anchors, self.unsettled)

    def _row_up_to(self, row: int) -> tuple[int, str] | None:
        found: tuple[int, str] | None = self.query(
            "SELECT rowid, id FROM message WHERE rowid <= ? ORDER BY rowid DESC LIMIT 1", (row,)
        ).fetchone()
        return found

    def _refuse_newer_layout(self) -> None:
        """OpenCode has a second table for messages, which it does not use yet."""
        if not self.query("SELECT 1 FROM sqlite_master WHERE name = 'session_message'").fetchone():
            return
        newest = "SELECT session_id FROM session_message WHERE type = 'user' ORDER BY rowid DESC LIMIT 1"
        for row in self.query(newest):
            if not self.query("SELECT 1 FROM message WHERE session_id = ?", row).fetchone():
                raise unknown_format("its newest prompts are only in the table session_message")

    def _thread(self, session: str) -> Thread | None:
        row = self.query("SELECT directory, time_created FROM session WHERE id = ?", (session,)).fetchone()
        line = [session]
        while parent := self.query("SELECT parent_id FROM session WHERE id = ?", line[-1:]).fetchone():
            if not parent[0] or parent[0] in line:
                break
            line.append(parent[0])
        return Thread(session, line[-1], row[0], row[1] / 1000, self.home) if row else None

    def _turn_start(self, session: str, since: int) -> int:
        """The time of the last prompt up to `since`. One that follows a compaction may be an echo, so look further."""
        start = None
        backwards = f"{_MESSAGES} AND time_created <= ? ORDER BY time_created DESC, id DESC"
        for _, name, created, data in self.query(backwards, (session, self.end, since)):
            if message := decoded(MESSAGE, data):
                if start is not None and message.summary is not True:
                    break
                parts = self._parts(name)[0] if message.role == "user" else []
                start = created if typed_prompt(session, message, parts)[0] else None
        return start or 0

    def _entries(self, session: str, start: int) -> Iterator[Entry]:
        forwards = f"{_MESSAGES} AND time_created >= ? ORDER BY time_created, id"
        unanswered = None
        for row, name, created, data in self.query(forwards, (session, self.end, start)):
            message, (parts, damaged) = decoded(MESSAGE, data), self._parts(name)
            if row > self.start:
                self.batch.damaged += damaged if message else 1
            if message:
                message.id, self.understood = name, True
                unanswered = created if message.role == "user" else None
                if message.role != "user" and not message.time.completed:
                    self.unsettled.setdefault(session, created)
                yield message, parts
        if unanswered:
            self.unsettled.setdefault(session, unanswered)

    def _parts(self, message: str) -> tuple[list[Part], int]:
        """The parts that can be read, and how many cannot."""
        rows = self.query("SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id", (message,))
        parts = [decoded(PART, data) for (data,) in rows]
        return [part for part in parts if part], parts.count(None)
