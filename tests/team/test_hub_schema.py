import contextlib
import sqlite3
from pathlib import Path

from selftuned.team.hub.database import HubDatabase

RELEASED = Path(__file__).with_name("hub_schema_1.sql")


def columns(path):
    HubDatabase(str(path)).close()
    with contextlib.closing(sqlite3.connect(path)) as connection:
        query = "SELECT m.name, c.name, c.type FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table'"
        return set(connection.execute(query))


def test_a_hub_of_the_first_release_migrates_to_todays_tables(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(RELEASED.read_text())

    assert columns(tmp_path / "old.db") == columns(tmp_path / "new.db"), "a change to a table needs a migration"
