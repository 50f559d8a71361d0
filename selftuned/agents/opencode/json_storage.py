"""Reads the storage that OpenCode used before its database: a JSON file for each session, message and part."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from selftuned.agents.failures import unknown_format
from selftuned.agents.opencode.messages import MESSAGE, PART, Times, decoded
from selftuned.agents.opencode.turns import Entry, Thread, read_turns
from selftuned.agents.records import Batch


class _Session(msgspec.Struct):
    id: str
    time: Times
    directory: str = ""
    parent: str | None = msgspec.field(default=None, name="parentID")


_SESSION = msgspec.json.Decoder(_Session)


def read_stored_session(path: Path, home: str) -> Batch:
    """The whole of `storage/session/PROJECT/ID.json`. Its keys are those of its migrated copy in the database."""
    session = decoded(_SESSION, path.read_bytes())
    if session is None:
        raise unknown_format("it does not describe a session")
    batch = Batch()
    thread = Thread(session.id, _root(session, path.parent), session.directory, session.time.created / 1000, home)
    read_turns(thread, _entries(path.parents[2], path.stem, batch), batch)
    return batch


def _root(session: _Session, project: Path) -> str:
    line, parent = [session.id], session.parent
    while parent and parent not in line:
        line.append(parent)
        file = project / f"{parent}.json"
        above = decoded(_SESSION, file.read_bytes()) if file.is_file() else None
        parent = above.parent if above else None
    return line[-1]


def _entries(storage: Path, session: str, batch: Batch) -> Iterator[Entry]:
    messages = [decoded(MESSAGE, data) for data in _contents(f"{storage}/message/{session}")]
    batch.damaged += messages.count(None)
    for message in sorted(filter(None, messages), key=lambda message: message.at):
        parts = [decoded(PART, data) for data in _contents(f"{storage}/part/{message.id}")]
        batch.damaged += parts.count(None)
        yield message, list(filter(None, parts))


def _contents(folder: str) -> Iterator[bytes]:
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else []:
        if name.endswith(".json"):
            with open(f"{folder}/{name}", "rb") as file:
                yield file.read()
