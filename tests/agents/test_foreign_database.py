import sqlite3
from contextlib import closing

import pytest

from selftuned.agents import foreign_database as module
from selftuned.agents.foreign_database import foreign_database
from selftuned.base.errors import SelftuneError


def writer(path, journal="wal"):
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(f"PRAGMA journal_mode={journal}; CREATE TABLE t(x); INSERT INTO t VALUES ('one')")
    return closing(database)


def rows(path, query="SELECT x FROM t"):
    with foreign_database(path) as database:
        return [row[0] for row in database.execute(query)]


def test_a_closed_database_with_an_odd_name_is_left_untouched(tmp_path):
    path = tmp_path / "a b?c#d%41é.db"
    with writer(path):
        pass
    before = path.read_bytes()
    assert rows(path) == ["one"]
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_rows_that_are_only_in_the_log_are_seen_through_a_link(tmp_path):
    (tmp_path / "link.db").symlink_to("a.db")
    with writer(tmp_path / "a.db"):
        assert rows(tmp_path / "link.db") == ["one"]


def test_half_a_surrogate_pair_does_not_stop_the_read(tmp_path):
    with writer(tmp_path / "a.db"):
        assert rows(tmp_path / "a.db", "SELECT CAST(x'61eda0bd' AS TEXT)")[0].startswith("a\ufffd")


@pytest.mark.parametrize(
    ("query", "code"), [("DELETE FROM t", "DATABASE_UNREADABLE"), ("SELECT y FROM t", "UNKNOWN_FORMAT")]
)
def test_a_write_or_another_schema_is_an_error(tmp_path, query, code):
    with writer(tmp_path / "a.db"), pytest.raises(SelftuneError) as raised:
        rows(tmp_path / "a.db", query)
    assert raised.value.code == code


def test_a_locked_database_is_worth_another_try(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "BUSY_SECONDS", 0.01)
    with writer(tmp_path / "a.db", "delete") as owner:
        owner.executescript("BEGIN EXCLUSIVE; INSERT INTO t VALUES ('two')")
        with pytest.raises(SelftuneError, match="locked") as raised:
            rows(tmp_path / "a.db")
    assert raised.value.retryable


def test_a_write_during_an_unlocked_read_is_noticed(tmp_path):
    with writer(tmp_path / "a.db"):
        pass
    with (
        pytest.raises(SelftuneError, match="changed while"),
        foreign_database(tmp_path / "a.db"),
        closing(sqlite3.connect(tmp_path / "a.db")) as owner,
    ):
        owner.execute("CREATE TABLE more(x)")
