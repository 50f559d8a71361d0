"""Opens the database. Any thread may read; one connection writes, for one thread at a time."""

import contextlib
import shlex
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from sqlalchemy import Connection, Engine, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError

from selftuned.base.errors import SelftuneError
from selftuned.base.files import PRIVATE
from selftuned.base.signals import Signal
from selftuned.store.backups import back_up, list_backups
from selftuned.store.migrations import MIGRATIONS

APPLICATION_ID = b"SFTN"
_SCRUB_ATTEMPTS = 30
_SQLITE_MAGIC = b"SQLite format 3\0"
_in_use: set[Path] = set()


def is_in_use(path: Path) -> bool:
    """Only SQLite may open such a file: closing any other descriptor of it drops all of this process's locks on it."""
    return path.exists() and any(ours.exists() and ours.samefile(path) for ours in tuple(_in_use))


def identify(path: Path) -> Literal["absent", "ours", "foreign", "damaged"]:
    """Decide from the header alone: even opening another program's database can write to it."""
    if not path.exists() or path.stat().st_size == 0:
        return "absent"
    if is_in_use(path):
        return "ours"
    with path.open("rb") as file:
        header = file.read(72)
    if not header.startswith(_SQLITE_MAGIC):
        return "damaged"
    return "ours" if header[68:] == APPLICATION_ID else "foreign"


def damage_remedy(path: Path) -> str:
    restore = "".join(f"`selftune import {shlex.quote(str(newest))}` and " for newest in list_backups(path)[:1])
    return f"Run `selftune daemon stop`, move it aside, then run {restore}`selftune sync`."


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.committed = Signal()
        self._claim()
        self._readers = self._engine("PRAGMA query_only = ON; PRAGMA cache_size = -1000")
        self._writers = self._engine(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
            "PRAGMA journal_size_limit = 8000000; PRAGMA fullfsync = ON"  # macOS's fsync stops at the drive's cache
        )
        self._writing = threading.RLock()
        with self._explaining_errors():
            self._writer = self._writers.connect()
        self._migrate()
        _in_use.add(path)

    @contextlib.contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view of what is committed."""
        with self._explaining_errors(), self._readers.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextlib.contextmanager
    def write(self, durable: bool = False) -> Iterator[Connection]:
        """One transaction, which a nested call joins. Keep it short. `durable` makes it survive a power cut."""
        with self._writing:
            if self._writer.in_transaction():
                yield self._writer
                return
            with self._explaining_errors(), self._writer.begin():
                self._writer.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self._writer.exec_driver_sql("BEGIN IMMEDIATE")
                yield self._writer
        self.committed.send()

    @contextlib.contextmanager
    def write_from(self, other: Path) -> Iterator[Connection]:
        """One durable transaction, which sees another database's tables in the schema `other`."""
        with self._writing:
            driver = self._writer.connection.cursor()
            driver.execute("ATTACH ? AS other", (str(other),))
            try:
                with self.write(durable=True) as connection:
                    yield connection
            finally:
                driver.execute("DETACH other")

    def scrub(self) -> None:
        """Rewrite the file and empty its log, so that deleted text is really gone."""
        with self._writing, self._explaining_errors(), self._writer.begin():
            self._writer.exec_driver_sql("VACUUM")
            for _ in range(_SCRUB_ATTEMPTS):  # a long read, such as a backup, keeps the log from being emptied
                if not self._writer.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar_one():
                    break

    def close(self) -> None:
        with self._writing:
            self._readers.dispose()
            self._writer.close()
            self._writers.dispose()
            _in_use.discard(self.path)

    def _claim(self) -> None:
        if sqlite3.sqlite_version_info < (3, 37):  # older ones cannot open OpenClaw's STRICT tables
            message = f"This Python has SQLite {sqlite3.sqlite_version}, and selftune needs 3.37 or later."
            raise SelftuneError("OLD_SQLITE", message, "Reinstall selftune on a newer Python, such as one from uv.")
        found = identify(self.path)
        if found == "damaged":
            raise self._damaged("it is not an SQLite file")
        if found == "foreign":
            message = f"{self.path} was written by another program, such as the TypeScript selftune. It is untouched."
            remedy = "Run `selftune init` to move its data in, or set SELFTUNE_CONFIG_DIR to use another folder."
            raise SelftuneError("FOREIGN_DATABASE", message, remedy)
        if found == "absent":
            self.path.touch(mode=PRIVATE)
            # Before WAL mode, so that the mark is in the file itself from the first write.
            with self._explaining_errors(), contextlib.closing(sqlite3.connect(self.path)) as connection:
                connection.execute(f"PRAGMA application_id = {int.from_bytes(APPLICATION_ID)}")

    def _engine(self, pragmas: str) -> Engine:
        def connect() -> sqlite3.Connection:
            connection = sqlite3.connect(self.path, timeout=10, isolation_level=None, check_same_thread=False)
            connection.executescript(pragmas)
            return connection

        # Parameters are prompts, so they stay out of error messages and logs.
        return create_engine(
            "sqlite://", creator=connect, poolclass=QueuePool, pool_size=2, max_overflow=-1, hide_parameters=True
        )

    def _migrate(self) -> None:
        with self.read() as connection:
            version = connection.exec_driver_sql("PRAGMA user_version").scalar_one()
        if version > len(MIGRATIONS):
            message = f"{self.path} was written by a newer selftune. It is untouched."
            raise SelftuneError("NEWER_DATABASE", message, "Upgrade selftune.")
        if 0 < version < len(MIGRATIONS):
            back_up(self.path, time.time())
        for number, migrate in enumerate(MIGRATIONS[version:], start=version + 1):
            with self.write(durable=True) as connection:
                migrate(connection)
                connection.exec_driver_sql(f"PRAGMA user_version = {number}")

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self._damaged(str(cause)) from error
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
                remedy = "Free some disk space and check the folder's permissions, then run `selftune sync`."
                raise SelftuneError("STORAGE_FAILED", f"Could not use {self.path}: {cause}.", remedy, True) from error
            raise

    def _damaged(self, cause: str) -> SelftuneError:
        message = f"{self.path} is damaged: {cause}. The file is kept."
        return SelftuneError("DATABASE_DAMAGED", message, damage_remedy(self.path))
