"""Moves a user of the TypeScript selftune in. Until the last step their data is only read, so a crash loses nothing."""

import contextlib
import sqlite3
from pathlib import Path

from selftuned.agents.jsonl import file_source
from selftuned.base.errors import SelftuneError
from selftuned.base.views import View
from selftuned.ingest.forget import note_copies
from selftuned.loop.memory import write_memory
from selftuned.runtime.context import DATABASE, Runtime
from selftuned.runtime.work import Work
from selftuned.setup.hooks import HookChanges
from selftuned.setup.old_hooks import replace_old_hooks
from selftuned.setup.service.old_schedules import remove_old_schedules
from selftuned.store.facts import get_fact, set_fact
from selftuned.transfer.export import EXPORT_MARK
from selftuned.transfer.original import keepsake
from selftuned.transfer.original.adopt import adopt_old_data
from selftuned.transfer.original.eval_sets import correct_eval_sets
from selftuned.transfer.original.rows import OldData, is_old_database, old_logs
from selftuned.transfer.scratch import explaining_file_errors
from selftuned.transfer.tally import Tally

_DRAFT = "moving-in.db"
_FACT = "moved_in"
_BUSY_SECONDS = 3


class MovedIn(View):
    found: Tally
    untouched_copy: str
    hooks: list[HookChanges]
    schedules: list[str]
    warnings: list[str]


def move_database_in(state: Path) -> None:
    """Before the daemon opens its database: build ours beside the old one, then swap. Any other file is left alone."""
    old, draft = state / DATABASE, state / _DRAFT
    if not is_old_database(old):
        return
    with explaining_file_errors():
        try:
            _remove_draft(state)
            with contextlib.closing(Runtime(state, database=_DRAFT)) as runtime:
                copied = _move(Work(runtime), old)
                runtime.db.scrub()  # the draft must be whole in one file
            _swap(old, draft, copied)
        finally:
            _remove_draft(state)


def move_logs_in(work: Work) -> None:
    """For a version so old that it had no database."""
    runtime = work.runtime
    with runtime.db.read() as connection:
        has_moved = get_fact(connection, _FACT) is not None
    if not has_moved and _logs(runtime):
        with explaining_file_errors():
            _move(work, None)


def finish_moving_in(work: Work) -> MovedIn | None:
    """Call once the transcripts are read. It gives the report of a move once."""
    runtime = work.runtime
    with runtime.db.read() as connection:
        if not (stored := get_fact(connection, _FACT)):
            return None
    report = MovedIn.model_validate(stored)
    report.warnings += correct_eval_sets(work)
    write_memory(runtime)
    keepsake.remove_spent_files(runtime)
    with runtime.db.write() as connection:
        set_fact(connection, _FACT, {})
    return report


def _move(work: Work, database: Path | None) -> object:
    """Returns the old database's stamp from when it was copied."""
    runtime = work.runtime
    hooks, schedules = replace_old_hooks(runtime), remove_old_schedules(runtime.host, runtime.folder)
    stamp, logs, folder = database and _stamp(database), _logs(runtime), runtime.folder / keepsake.COPY
    keepsake.keep_state(runtime)
    copy = OldData(database and keepsake.keep_database(runtime), [keepsake.keep_latest(runtime, log) for log in logs])
    found, warnings = adopt_old_data(work, copy)
    report = MovedIn(
        found=found,
        untouched_copy=str(folder),
        hooks=hooks,
        schedules=schedules.removed,
        warnings=schedules.warnings + warnings,
    )
    with runtime.db.write(durable=True) as connection:
        note_copies(connection, [folder, *logs])
        set_fact(connection, _FACT, report.model_dump(mode="json"))
    return stamp


def _logs(runtime: Runtime) -> list[Path]:
    folder = runtime.host.folder("SELFTUNE_LOG_DIR", runtime.host.home / ".claude")
    return [] if (folder / EXPORT_MARK).exists() else old_logs(folder)


def _stamp(database: Path) -> object:
    source = file_source(str(database), f"{database}-wal")
    return source and source.stamp


def _swap(old: Path, draft: Path, copied: object) -> None:
    """SQLite would apply a log that is left beside the file to the new database, so it is folded in first."""
    message = f"Another program is using {old}, so it was left in place."
    remedy = "Stop the TypeScript selftune, its dashboard too, and run `selftune init` again."
    if _stamp(old) != copied:
        raise SelftuneError("DATABASE_IN_USE", message, remedy, retryable=True)
    try:
        with contextlib.closing(sqlite3.connect(old, timeout=_BUSY_SECONDS)) as database:
            database.execute("PRAGMA journal_mode = DELETE")  # refused while anyone else has it open
    except sqlite3.Error as error:
        raise SelftuneError("DATABASE_IN_USE", f"{message[:-1]} ({error}).", remedy, retryable=True) from error
    draft.replace(old)


def _remove_draft(state: Path) -> None:
    for path in state.glob(f"{_DRAFT}*"):
        path.unlink()
