import sqlite3
import threading

import pytest

from selftuned.base.errors import SelftuneError
from selftuned.store.database import Database
from selftuned.store.facts import set_fact


def test_an_old_sqlite_is_refused_before_a_file_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(SelftuneError, match=r"needs 3\.35"):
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
