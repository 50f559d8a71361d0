import re
import sqlite3
import subprocess
import sys
import threading

import pytest
from sqlalchemy import create_engine

from selftuned.base.errors import SelftuneError
from selftuned.store.database import Database, identify
from selftuned.store.facts import set_fact
from selftuned.store.schema import whole_schema


def test_an_old_sqlite_is_refused_before_a_file_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 36, 0))
    with pytest.raises(SelftuneError, match=r"needs 3\.37"):
        Database(tmp_path / "selftune.db")
    assert not list(tmp_path.iterdir())


def test_scrubbing_outlasts_a_long_read(tmp_path):
    database = Database(tmp_path / "selftune.db")
    reader = sqlite3.connect(database.path, check_same_thread=False)
    with database.write() as connection:
        connection.exec_driver_sql("PRAGMA busy_timeout = 100")
        set_fact(connection, "note", "xyzzy")
    reader.execute("BEGIN").execute("SELECT * FROM facts").fetchall()
    with database.write() as connection:
        set_fact(connection, "note", "")
    threading.Timer(0.4, reader.rollback).start()
    database.scrub()
    assert not any(b"xyzzy" in path.read_bytes() for path in tmp_path.iterdir())
    reader.close()
    database.close()


def test_looking_at_the_open_database_keeps_its_locks(tmp_path):
    database = Database(tmp_path / "selftune.db")
    (tmp_path / "link").symlink_to(database.path)
    assert identify(tmp_path / "link") == "ours"
    # A reader that finds no lock takes itself for the last, and deletes the log that the daemon still writes to.
    script = "import sqlite3, sys; it = sqlite3.connect(sys.argv[1]); it.execute('PRAGMA user_version'); it.close()"
    subprocess.run([sys.executable, "-c", script, database.path], check=True)
    assert (tmp_path / "selftune.db-wal").exists()
    database.close()


def shape(connection):
    """Every table and index, whatever the layout of the statement that made it."""
    rows = connection.exec_driver_sql("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL")
    return {name: sorted(re.findall(r"[^\s,]+", sql)) for name, sql in rows}


def test_the_migrations_build_the_tables_that_the_code_declares(tmp_path):
    database, declared = Database(tmp_path / "selftune.db"), create_engine("sqlite://")
    whole_schema().create_all(declared)
    with database.read() as migrated, declared.connect() as expected:
        assert shape(migrated) == shape(expected), "a change to a table needs a migration"
    database.close()


def test_a_newer_releases_database_is_refused(tmp_path):
    database = Database(tmp_path / "selftune.db")
    with database.write() as connection:
        connection.exec_driver_sql("PRAGMA user_version = 999")
    database.close()
    with pytest.raises(SelftuneError, match="newer selftune"):
        Database(database.path)
