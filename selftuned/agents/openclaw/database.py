"""Reads the sessions in one OpenClaw agent's SQLite database.

The cursor holds three numbers per session. A session that grew is read again from the start of its last turn.
"""

import sqlite3
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from selftuned.agents.failures import unknown_format
from selftuned.agents.foreign_database import foreign_database
from selftuned.agents.jsonl import BYTES_PER_READ, MAX_LINE, decode_leniently
from selftuned.agents.openclaw.index import Indexed
from selftuned.agents.openclaw.prompts import is_subagent, is_unattended
from selftuned.agents.pi.entries import Entry
from selftuned.agents.pi.transcript import State, Transcript
from selftuned.agents.records import Batch

MAX_NESTING = 10
_EVENTS_BEFORE_GIVING_UP = 20
_ENTRY = msgspec.json.Decoder(Entry)
_INDEXED = msgspec.json.Decoder(Indexed)
_SESSIONS = """
    SELECT w.session_id, w.session_key, e.seq, e.created_at FROM session_windows w JOIN transcript_events e
    ON e.session_id = w.session_id AND e.seq = (SELECT max(seq) FROM transcript_events WHERE session_id = w.session_id)
    ORDER BY w.created_at
"""
_PARENT = """
    SELECT parent.session_id, parent.session_key FROM session_windows child JOIN session_nodes node USING (session_key)
    JOIN session_windows parent ON parent.session_key = coalesce(child.spawned_by, node.spawned_by)
    WHERE child.session_id = ? AND parent.created_at <= child.created_at ORDER BY parent.created_at DESC
"""


class _Place(Struct, array_like=True):
    turn: int = 0  # the event at which the last turn starts
    last: int = -1
    written: int = 0  # when the last event was, to notice a rewritten transcript


def read_database(path: str, cursor: bytes, transcript: Transcript) -> Batch:
    try:
        known = msgspec.json.decode(cursor, type=dict[str, _Place])
    except msgspec.DecodeError:  # the first read, or another release's cursor: reading again adds nothing twice
        known = {}
    places = {}
    with foreign_database(path) as database:
        reader = _Reader(database, transcript)
        for session, key, last, written in database.execute(_SESSIONS).fetchall():
            if is_unattended(key):
                continue
            place = places[session] = known.get(session) or _Place()
            if (place.last, place.written) == (last, written) or reader.batch.more:
                continue
            if root := reader.root_of(session, key):
                reader.read(session, key, State(root, subagent=is_subagent(key)), place)
            else:
                place.last, place.written = last, written
    if not known and not reader.understood and reader.events >= _EVENTS_BEFORE_GIVING_UP:
        raise unknown_format(f"none of its {reader.events} events is part of a conversation")
    reader.batch.cursor = msgspec.json.encode(places)
    return reader.batch


class _Reader:
    def __init__(self, database: sqlite3.Connection, transcript: Transcript) -> None:
        import zstandard

        self.database = database
        self.transcript = transcript
        self.batch = Batch()
        self.events = self.size = 0
        self.understood = False
        self.zstd = zstandard.ZstdDecompressor()
        self.damage = (ValueError, RecursionError, zstandard.ZstdError)
        columns = {row[1] for row in database.execute("PRAGMA table_info(transcript_events)")}
        packed = "event_zstd" if "event_zstd" in columns else "NULL"
        self.select = f"SELECT seq, created_at, CAST(event_json AS BLOB), {packed} FROM transcript_events"

    def read(self, session: str, key: str, state: State, place: _Place) -> None:
        """Add what is new in the session to the batch, and move the place past it."""
        query = "SELECT created_at FROM transcript_events WHERE session_id = ? AND seq = ?"
        if self.database.execute(query, (session, place.last)).fetchone() != (place.written,):
            place.turn, place.last = 0, -1
        seen = place.last
        for seq, written, plain, packed in self._events(session, place.turn):
            try:
                entry = self._decode(plain, packed)
                if entry.message and entry.message.starts_turn:
                    if self.size >= BYTES_PER_READ and place.last > seen:
                        self.batch.more = True
                        break
                    place.turn = seq
                self.understood |= self.transcript.visit(entry, state, self.batch)
                if entry.type == "session":
                    self._indexed(session, key).offer_skills(self.transcript, state, self.batch)
            except self.damage:
                self.batch.damaged += seq > seen
            place.last, place.written = seq, written
        self.transcript.pause(state, self.batch)
        self.batch.more |= self.size >= BYTES_PER_READ

    def _events(self, session: str, start: int) -> Iterator[tuple[int, int, bytes | None, bytes | None]]:
        """The header, then everything from `start` on."""
        yield from self.database.execute(
            f"{self.select} WHERE session_id = ? AND seq < ? ORDER BY seq LIMIT 1", (session, start)
        )
        yield from self.database.execute(
            f"{self.select} WHERE session_id = ? AND seq >= ? ORDER BY seq", (session, start)
        )

    def _decode(self, plain: bytes | None, packed: bytes | None) -> Entry:
        self.events += 1
        data = plain or self.zstd.decompress(packed or b"", max_output_size=MAX_LINE)
        self.size += len(data)
        return decode_leniently(_ENTRY, data)

    def _indexed(self, session: str, key: str) -> Indexed:
        query = "SELECT CAST(entry_json AS BLOB) FROM session_nodes WHERE session_key = ? AND current_session_id = ?"
        row = self.database.execute(query, (key, session)).fetchone()
        return decode_leniently(_INDEXED, row[0]) if row else Indexed()

    def root_of(self, session: str, key: str) -> str:
        """The session that a person started, above any subagents. Empty if this database holds none."""
        for _ in range(MAX_NESTING):
            if not is_subagent(key) or not (parent := self.database.execute(_PARENT, (session,)).fetchone()):
                break
            session, key = parent
        return "" if is_subagent(key) or is_unattended(key) else session
