"""`selftune import`: adds an archive, a backup or the TypeScript selftune's data to what is here."""

import shutil
from pathlib import Path

from pydantic import Field
from sqlalchemy import Connection, select
from sqlalchemy.exc import DBAPIError

from selftuned.base.errors import SelftuneError
from selftuned.base.files import read_if_present, write_file
from selftuned.base.views import Request, View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.detect.ranking import Ranker
from selftuned.ingest.forget import drop_copies, erase_sessions, erase_traces, note_copies
from selftuned.ingest.inbox import Inbox
from selftuned.ingest.quotes import dropping_quotes
from selftuned.release.state import Releases
from selftuned.runtime.context import DATABASE, Runtime
from selftuned.runtime.work import Work
from selftuned.store.backups import list_backups
from selftuned.store.database import identify, is_in_use
from selftuned.store.tables.timeline import sessions
from selftuned.transfer.archive import ARCHIVE, Manifest, carried_files, unpack, unusable
from selftuned.transfer.arrival import Moves, forgotten_sessions, prepare, relocated
from selftuned.transfer.merge import merge
from selftuned.transfer.original.adopt import adopt_old_data
from selftuned.transfer.original.eval_sets import correct_eval_sets
from selftuned.transfer.original.keepsake import COPY
from selftuned.transfer.original.rows import find_old_data
from selftuned.transfer.original.scrubbing import scrub_copy
from selftuned.transfer.scratch import Scratch
from selftuned.transfer.settings import adopt_settings
from selftuned.transfer.tally import Tally, tally


class ImportRequest(Request):
    path: str = Field(description="Absolute: an export's folder, an archive, a backup, or a folder of old logs.")


class Imported(View):
    source: str
    added: Tally
    left_out: int = Field(0, description="Prompts that were forgotten here, or whose project is excluded.")
    forgotten: int = Field(0, description="Sessions that were forgotten there, and so are now forgotten here.")
    files: list[str] = []
    settings: list[str] = []
    settings_held_back: list[str] = Field([], description="A command for each setting that is for the user to adopt.")
    warnings: list[str] = []


def restore(work: Work, request: ImportRequest) -> Imported:
    runtime = work.runtime
    source = runtime.host.expand(request.path)
    source = source / ARCHIVE if (source / ARCHIVE).is_file() else source
    if not source.exists():
        raise SelftuneError(
            "FILE_NOT_FOUND", f"There is nothing at {source}.", "Give the folder that `selftune export` wrote."
        )
    if is_in_use(source):
        raise unusable(source, "it is the database that is in use here")
    runtime.part(Inbox).flush()
    with runtime.part(Scratch).folder() as scratch:
        if old := find_old_data(source):
            added, warnings = adopt_old_data(work, old)
            return Imported(source=str(source), added=added, warnings=warnings + correct_eval_sets(work))
        if not source.is_file():
            raise unusable(source, "it holds no archive and no logs")
        work.report("Checking the archive")
        manifest = Manifest()
        if identify(source) in ("ours", "foreign"):
            shutil.copyfile(source, scratch / DATABASE)
        else:
            manifest = unpack(source, scratch)
        moves = _moves(runtime, manifest)
        left_out = prepare(runtime, scratch / DATABASE, source, moves)
        added, forgotten = _merge(work, scratch / DATABASE, source)
        if forgotten:
            drop_copies(runtime)
            scrub_copy(runtime)
        result = Imported(source=str(source), added=added, left_out=left_out, forgotten=forgotten)
        _place_files(runtime, scratch, result)
    wanted = {key: relocated(value, moves) for key, value in manifest.settings.items()}
    result.settings, result.settings_held_back = adopt_settings(runtime, wanted)
    runtime.history_changed.send()
    return result


def _moves(runtime: Runtime, manifest: Manifest) -> Moves:
    """Sessions and skills are stored with their links resolved, so that form of the home folder decides."""
    homes = zip(manifest.homes, (runtime.host.home, runtime.host.home.resolve()), strict=False)
    return {old: str(new) for old, new in dict(homes).items() if old not in ("/", "", str(new))}


def _merge(work: Work, copy: Path, source: Path) -> tuple[Tally, int]:
    """One transaction: a crash or a cancellation leaves the database as it was."""
    runtime = work.runtime
    catalogue, releases = runtime.part(Catalogue), runtime.part(Releases)
    catalogue.refresh()
    with releases.lock:
        try:
            with runtime.db.write_from(copy) as connection:
                before = tally(connection)
                merge(connection, work.report)
                note_copies(
                    connection, [runtime.folder / COPY, *([] if source in list_backups(runtime.db.path) else [source])]
                )
                outcome = tally(connection, before), _forget_too(runtime, connection)
        except DBAPIError as error:
            raise unusable(source, f"its rows do not fit together ({error.orig})") from error
        runtime.part(Ranker).unlearn()
        catalogue.forget_rows()
        catalogue.refresh()
        releases.announce()
    return outcome


def _forget_too(runtime: Runtime, connection: Connection) -> int:
    """A sync here may have read a session's transcript before word came that it was forgotten."""
    barred = forgotten_sessions(connection)
    ids = [row.id for row in connection.execute(select(sessions)) if (row.agent, row.external_id) in barred]
    if ids:
        with dropping_quotes(runtime.folder, connection):
            erase_sessions(connection, ids)
        erase_traces(connection)
    return len(ids)


def _place_files(runtime: Runtime, scratch: Path, result: Imported) -> None:
    for name in carried_files(scratch):
        content, path = (scratch / name).read_bytes(), runtime.folder / name
        if read_if_present(path) not in (None, content):
            path = path.with_suffix(f".imported{path.suffix}")
            result.warnings.append(f"{name} differs here and stays. The archive's is {path}.")
        if read_if_present(path) != content:
            write_file(path, content)
            result.files.append(str(path))
