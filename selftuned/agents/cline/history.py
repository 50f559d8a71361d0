"""Finds Cline's records: the CLI's sessions, and the task folders of the editor extension."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from selftuned.agents.cline.sessions import SUFFIX, manifest_of, read_conversation
from selftuned.agents.cline.tasks import TASK_FILE, read_task
from selftuned.agents.jsonl import file_source
from selftuned.agents.records import Batch, Source


@dataclass(frozen=True)
class ClineHistory:
    sessions: Path
    tasks: tuple[Path, ...]
    home: str

    def folders(self) -> list[Path]:
        return [self.sessions, *(folder for folder in self.tasks if folder.is_dir())]

    def sources(self) -> Iterator[Source]:
        tasks = [path for folder in self.tasks for path in folder.glob(f"*/{TASK_FILE}")]
        return filter(None, [self.source_at(str(path)) for path in [*self.sessions.glob(f"*/*{SUFFIX}"), *tasks]])

    def source_at(self, path: str) -> Source | None:
        folder = Path(path).parent
        if path.endswith(SUFFIX) and folder.parent == self.sessions:
            return file_source(path) if manifest_of(folder).exists() else None
        return file_source(path) if path.endswith(f"/{TASK_FILE}") and folder.parent in self.tasks else None

    def read(self, source: Source, cursor: bytes) -> Batch:
        path = Path(source.path)
        return read_task(path) if path.name == TASK_FILE else read_conversation(path, cursor, self.home)
