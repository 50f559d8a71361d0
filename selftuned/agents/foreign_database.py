"""Opens another program's SQLite database read-only and in place. It may hold credentials, so it is never copied."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from selftuned.agents.failures import unknown_format
from selftuned.agents.jsonl import file_source
from selftuned.base.errors import SelftuneError

BUSY_SECONDS = 5.0


@contextlib.contextmanager
def foreign_database(path: str | Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of the database. An SQLite error, in the caller's queries too, becomes a SelftuneError."""
    real = Path(path).resolve()
    before = file_source(str(real))
    # Even a read-only connection leaves -wal and -shm files beside a closed database, or fails if it cannot make them.
    closed = not any(Path(f"{real}-{log}").exists() for log in ("wal", "journal"))
    address = f"{real.as_uri()}?mode=ro&immutable={closed:d}"
    try:
        with contextlib.closing(sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        if str(error).startswith(("no such table", "no such column")):
            raise unknown_format(str(error)) from error
        raise _unreadable(path, str(error)) from error
    if closed and file_source(str(real)) != before:  # no lock was held, so the rows may be a mix of old and new
        raise _unreadable(path, "it changed while it was read")


def _unreadable(path: str | Path, cause: str) -> SelftuneError:
    remedy = "It is read again at the next sync. If this lasts, check that the agent itself can open it."
    return SelftuneError("DATABASE_UNREADABLE", f"Could not read {path}: {cause}.", remedy, retryable=True)
