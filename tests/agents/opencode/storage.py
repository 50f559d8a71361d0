"""Writes sessions the way OpenCode 1.19 stores them, or as the JSON files of older versions."""

import itertools
import json
import sqlite3

_SCHEMA = """
PRAGMA journal_mode = wal;
CREATE TABLE session (id text PRIMARY KEY, parent_id text, directory text, time_created integer);
CREATE TABLE message (id text PRIMARY KEY, session_id text, time_created integer, data text);
CREATE TABLE part (id text PRIMARY KEY, message_id text, data text);
CREATE TABLE session_message (id text PRIMARY KEY, session_id text, type text);
CREATE INDEX by_session ON message (session_id, time_created, id);
CREATE INDEX by_message ON part (message_id, id);
PRAGMA synchronous = off;
"""
TOKENS = {"input": 100, "output": 10, "reasoning": 5, "cache": {"read": 50, "write": 0}}


def text(said, **more):
    return {"type": "text", "text": said, **more}


def tool(name, given, status="completed", **metadata):
    state = {"status": status, "input": given, "output": "…", "metadata": metadata}
    return {"type": "tool", "tool": name, "callID": "call_0", "state": state}


def load(name, status="completed"):
    return tool("skill", {"name": name}, status, dir=f"/skills/{name}")


def command(name, arguments):
    return text(
        f"Steps.\n\nBase directory for this skill: /skills/{name}\n"
        f"Relative paths in this skill (e.g., scripts/, references/) are relative to this base directory.{arguments}"
    )


class Storage:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.database = sqlite3.connect(folder / "opencode.db", isolation_level=None)
        self.database.executescript(_SCHEMA)
        self.query = self.database.execute
        self.clock = itertools.count(1_700_000_000_000, 1000)

    def session(self, name, parent=None):
        self.query("INSERT INTO session VALUES (?, ?, '/project', ?)", (name, parent, next(self.clock)))

    def user(self, session, *parts):
        return self._message(session, {"role": "user", "summary": {"diffs": []}}, parts)

    def assistant(self, session, *parts, done=True, **more):
        message = self._message(session, {"role": "assistant", "tokens": TOKENS, **more}, parts)
        if done:
            self.finish(message)
        return message

    def finish(self, message, *parts):
        self.add_parts(message, *parts)
        completed = "json_set(data, '$.time.completed', time_created + 1)"
        self.query(f"UPDATE message SET data = {completed} WHERE id = ?", (message,))

    def add_parts(self, message, *parts):
        for part in parts:
            data = part if isinstance(part, str) else json.dumps(part)
            self.query("INSERT INTO part VALUES (?, ?, ?)", (f"prt_{next(self.clock)}", message, data))

    def fork(self, original, name):
        self.session(name)
        self.query(
            "INSERT INTO part SELECT part.id || ?1, message_id || ?1, part.data "
            "FROM part JOIN message ON message.id = message_id WHERE session_id = ?2",
            (name, original),
        )
        copies = "SELECT id || ?1, ?1, time_created, data FROM message WHERE session_id = ?2"
        self.query(f"INSERT INTO message {copies}", (name, original))

    def export_as_files(self):
        for name, parent, cwd, at in self.query("SELECT * FROM session"):
            self._write(f"session/global/{name}", name, {"parentID": parent, "directory": cwd, "time": {"created": at}})
        for name, session, _, data in self.query("SELECT * FROM message"):
            self._write(f"message/{session}/{name}", name, json.loads(data))
        for name, message, data in self.query("SELECT * FROM part"):
            self._write(f"part/{message}/{name}", name, json.loads(data))

    def _write(self, place, name, content):
        path = self.folder / "storage" / f"{place}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"id": name, **content}, indent=2))

    def _message(self, session, fields, parts):
        at = next(self.clock)
        data = json.dumps({**fields, "time": {"created": at}})
        self.query("INSERT INTO message VALUES (?, ?, ?, ?)", (f"msg_{at}", session, at, data))
        self.add_parts(f"msg_{at}", *parts)
        return f"msg_{at}"
