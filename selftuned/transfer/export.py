"""`selftune export`: writes the JSONL logs and the archive into one folder."""

import contextlib
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import IO

import msgspec
from pydantic import Field

from selftuned.base.errors import SelftuneError
from selftuned.base.files import PRIVATE, draft_of, write_file
from selftuned.base.views import Request, View
from selftuned.ingest.forget import note_copies
from selftuned.ingest.inbox import Inbox
from selftuned.runtime.work import Work
from selftuned.transfer.archive import ARCHIVE, write_archive
from selftuned.transfer.logs import LOGS, Subject
from selftuned.transfer.scratch import Scratch

EXPORT_MARK = ".selftune-export"  # the logs in its folder are ours, so they may be replaced


class ExportRequest(Request):
    output: str = Field(description="An absolute folder.")
    tables: list[Subject] = Field([], description="Only these logs, and no archive.")
    since: datetime | None = Field(None, description="Only records from then on, and no archive.")


class ExportedFile(View):
    path: str
    records: int


class Exported(View):
    folder: str
    archive: str | None
    logs: list[ExportedFile]


def export(work: Work, request: ExportRequest) -> Exported:
    runtime = work.runtime
    runtime.part(Inbox).flush()
    folder = runtime.host.expand(request.output)
    chosen = {
        folder / name: lines for name, (subject, lines) in LOGS.items() if subject in (request.tables or [subject])
    }
    archive = None if request.tables or request.since else folder / ARCHIVE
    since, logs = request.since.timestamp() if request.since else float("-inf"), []
    with runtime.part(Scratch).folder() as scratch:
        _claim(folder)
        with runtime.db.read() as connection:
            for path, lines in chosen.items():
                work.report(f"Writing {path.name}")
                with _replacing(path) as file:
                    count = sum(bool(file.write(msgspec.json.encode(it) + b"\n")) for it in lines(connection, since))
                logs.append(ExportedFile(path=str(path), records=count))
        if archive:
            work.report(f"Writing {ARCHIVE}")
            with _replacing(archive) as file:
                write_archive(runtime, file, scratch)
    with runtime.db.write() as connection:
        note_copies(connection, [*chosen, *filter(None, [archive])])
    return Exported(folder=str(folder), archive=archive and str(archive), logs=logs)


def _claim(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise SelftuneError("INVALID_FLAG", f"{folder} is not a folder.", "Give --output a folder.")
    if not (folder / EXPORT_MARK).exists() and (taken := [name for name in LOGS if (folder / name).exists()]):
        message = f"{folder / taken[0]} exists, and `selftune export` did not write it."
        raise SelftuneError("FILE_IN_THE_WAY", message, "Give --output another folder.")
    if not folder.exists():
        folder.mkdir(mode=0o700, parents=True)
        write_file(folder / ".gitignore", b"*\n")  # it holds prompts, and may be inside a repository
    write_file(folder / EXPORT_MARK, b"")


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """An earlier export stays whole until the new file is."""
    draft = draft_of(path)
    draft.unlink(missing_ok=True)
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
