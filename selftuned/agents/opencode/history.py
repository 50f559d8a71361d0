"""Finds OpenCode's records: its databases, and the JSON files of older versions."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from selftuned.agents.jsonl import file_source
from selftuned.agents.opencode.database import read_database
from selftuned.agents.opencode.json_storage import read_stored_session
from selftuned.agents.records import Batch, Source

_DATABASES = "opencode*.db"  # builds from other release channels each have their own
_SESSION_FILES = "storage/session/*/*.json"


@dataclass(frozen=True)
class OpenCodeHistory:
    data: Path
    database: Path
    home: str

    def folders(self) -> list[Path]:
        # Not the data folder itself, which also holds whole checkouts.
        return [self.database, *self.data.glob(_DATABASES), self.data / "storage/session"]

    def sources(self) -> Iterator[Source]:
        paths = dict.fromkeys([self.database, *self.data.glob(_DATABASES), *self.data.glob(_SESSION_FILES)])
        return filter(None, [self.source_at(str(path)) for path in paths])

    def source_at(self, path: str) -> Source | None:
        file = Path(path.removesuffix("-wal"))
        if file == self.database or (file.parent == self.data and file.match(_DATABASES)):
            return file_source(str(file), f"{file.resolve()}-wal")
        if file.match(_SESSION_FILES) and file.parents[3] == self.data:
            return file_source(path, f"{self.data}/storage/message/{file.stem}")
        return None

    def read(self, source: Source, cursor: bytes) -> Batch:
        path = Path(source.path)
        if path.match(_SESSION_FILES):
            return read_stored_session(path, self.home)
        return read_database(source.path, cursor, self.home)
