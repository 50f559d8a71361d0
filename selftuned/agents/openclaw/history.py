"""OpenClaw's sessions: a database per agent, and the JSON Lines files of older versions and of archives."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from selftuned.agents.config_files import read_json
from selftuned.agents.host import Host
from selftuned.agents.jsonl import JsonlHistory, file_source
from selftuned.agents.openclaw.database import MAX_NESTING, read_database
from selftuned.agents.openclaw.index import Indexed
from selftuned.agents.openclaw.prompts import OpenClawTranscript, is_subagent, is_unattended
from selftuned.agents.pi.entries import Entry
from selftuned.agents.pi.transcript import ENTRY_TYPES, State
from selftuned.agents.records import Batch, Source

_DATABASE = "agent/openclaw-agent.sqlite"
# A name with a second dot is a trajectory, a checkpoint, or a session that was deleted.
_TRANSCRIPT = re.compile(r"sessions/[^/.]+\.jsonl(?:\.reset\.[^/]+)?")


class OpenClawHistory(JsonlHistory[Entry, State]):
    known_types = ENTRY_TYPES
    record_type = Entry
    state_type = State

    def __init__(self, host: Host, home: Path) -> None:
        super().__init__(home / "agents")
        self.transcript = OpenClawTranscript(host)

    def sources(self) -> Iterator[Source]:
        for pattern in (f"*/{_DATABASE}", "*/sessions/*.jsonl*"):
            yield from filter(None, [self.source_at(str(path)) for path in self.roots[0].glob(pattern)])

    def source_at(self, path: str) -> Source | None:
        path = path.removesuffix("-wal")
        inside_agent = path.removeprefix(f"{self.roots[0]}/").partition("/")[2]
        if inside_agent == _DATABASE:
            return file_source(path, f"{path}-wal")
        return file_source(path) if _TRANSCRIPT.fullmatch(inside_agent) else None

    def read(self, source: Source, cursor: bytes) -> Batch:
        if source.path.endswith(_DATABASE):
            return read_database(source.path, cursor, self.transcript)
        return super().read(source, cursor)

    def visit(self, record: Entry, state: State, batch: Batch, source: Source) -> bool:
        understood = self.transcript.visit(record, state, batch)
        if record.type == "session" and (found := file_source(str(Path(source.path).with_name("sessions.json")))):
            by_key, keys = _read_index(found)
            key = own_key = keys.get(record.id, "")
            for _ in range(MAX_NESTING):
                if is_subagent(key) and (parent := by_key[key].spawned_by) in by_key:
                    key, state.session, state.subagent = parent, by_key[parent].session_id, True
            by_key.get(own_key, Indexed()).offer_skills(self.transcript, state, batch)
            state.unattended = is_subagent(key) or is_unattended(key)
        return understood

    def pause(self, state: State, batch: Batch) -> None:
        self.transcript.pause(state, batch)


@functools.lru_cache(1)
def _read_index(source: Source) -> tuple[dict[str, Indexed], dict[str, str]]:
    """The sessions by key, and their keys by id."""
    by_key = read_json(Path(source.path), dict[str, Indexed])
    return by_key, {indexed.session_id: key for key, indexed in by_key.items()}
