"""Keeps the last few copies of the database, each whole and checked."""

import contextlib
import sqlite3
import threading
from datetime import UTC, datetime
from pathlib import Path

from selftuned.base.errors import SelftuneError
from selftuned.base.files import PRIVATE, flush_to_disk

KEPT_BACKUPS = 3
# A copy that began before a `forget` must not appear after it.
_copying = threading.Lock()


def list_backups(database: Path) -> list[Path]:
    """Newest first."""
    return sorted(database.with_name("backups").glob("selftune-*.db"), reverse=True)


def back_up(database: Path, now: float) -> Path:
    """Older backups go only once the new one is safe, so a damaged database never replaces a good copy."""
    with _copying:
        made = _add_backup(database, now)
        for old in [path for path in list_backups(database) if path != made][KEPT_BACKUPS - 1 :]:
            old.unlink()
    return made


def replace_backups(database: Path, now: float) -> None:
    """Leave no backup that holds what was just deleted, even if there is no room for a new one."""
    with _copying:
        earlier = list_backups(database)
        for old in [*earlier, *database.with_name("backups").glob(".draft.db*")]:
            old.unlink()
        if earlier:
            with contextlib.suppress(SelftuneError):  # the next scheduled backup reports the cause
                _add_backup(database, now)


def copy_database(database: Path, target: Path) -> None:
    """One consistent view, without the free pages in which deleted text lingers. Writers do not wait for it."""
    try:
        target.parent.mkdir(mode=0o700, exist_ok=True)
        target.unlink(missing_ok=True)
        target.touch(mode=PRIVATE)
        with contextlib.closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=10)) as source:
            source.execute("VACUUM INTO ?", (str(target),))
        with contextlib.closing(sqlite3.connect(target)) as copy:
            if (verdict := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
    except (OSError, sqlite3.Error) as error:
        with contextlib.suppress(OSError):
            target.unlink()
        message = f"Could not copy {database} to {target.parent}: {error}."
        raise SelftuneError(
            "BACKUP_FAILED", message, "Check the free disk space, and run `selftune doctor`."
        ) from error


def _add_backup(database: Path, now: float) -> Path:
    draft = database.with_name("backups") / ".draft.db"
    copy_database(database, draft)
    with draft.open("rb") as file:  # SQLite does not flush such a copy
        flush_to_disk(file.fileno())
    return draft.replace(draft.with_name(f"selftune-{datetime.fromtimestamp(now, UTC):%Y-%m-%dT%H%M%SZ}.db"))
