"""Pi's sessions: one JSON Lines file each."""

import re
from pathlib import Path

from selftuned.agents.host import Host
from selftuned.agents.jsonl import JsonlHistory
from selftuned.agents.pi.entries import Entry
from selftuned.agents.pi.prompts import PiTranscript
from selftuned.agents.pi.settings import read_settings
from selftuned.agents.pi.transcript import ENTRY_TYPES, State
from selftuned.agents.records import Batch, Source

SESSION_FOLDER_VARIABLE = "PI_CODING_AGENT_SESSION_DIR"
_BELOW_PROJECT = re.compile(r"/sessions/--[^/]*--/[^/]+/")


def is_subagent(session_file: str) -> bool:
    """Pi has one folder per project, and no subagents. Extensions that add them keep their files deeper."""
    return bool(_BELOW_PROJECT.search(session_file))


class PiHistory(JsonlHistory[Entry, State]):
    known_types = ENTRY_TYPES
    record_type = Entry
    state_type = State

    def __init__(self, host: Host, home: Path) -> None:
        super().__init__(home / "sessions", host.folder(SESSION_FOLDER_VARIABLE, home / "sessions"))
        self.home = home
        self.transcript = PiTranscript(host)

    def folders(self) -> list[Path]:
        chosen = read_settings(self.home).session_dir
        more = [self.transcript.host.expand(chosen)] if chosen.startswith(("/", "~/")) else []
        return list(dict.fromkeys([*self.roots, *more]))

    def source_at(self, path: str) -> Source | None:
        return None if is_subagent(path) else super().source_at(path)

    def visit(self, record: Entry, state: State, batch: Batch, source: Source) -> bool:
        return self.transcript.visit(record, state, batch)

    def pause(self, state: State, batch: Batch) -> None:
        self.transcript.pause(state, batch)
