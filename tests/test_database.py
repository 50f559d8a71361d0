import sqlite3

import pytest

from selftuned.base.errors import SelftuneError
from selftuned.store.database import Database


def test_an_old_sqlite_is_refused_before_a_file_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(SelftuneError, match=r"needs 3\.35"):
        Database(tmp_path / "selftune.db")
    assert not list(tmp_path.iterdir())
