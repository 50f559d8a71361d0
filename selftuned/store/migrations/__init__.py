"""Brings a database up to this release's schema. `PRAGMA user_version` counts the migrations that it has had."""

from collections.abc import Callable
from importlib.resources import files

from sqlalchemy import Connection

Migration = Callable[[Connection], None]


def script(name: str) -> Migration:
    """A file of statements with a blank line between them. `executescript` would commit halfway."""

    def migrate(connection: Connection) -> None:
        for statement in files(__name__).joinpath(name).read_text("utf-8").split(";\n\n"):
            connection.exec_driver_sql(statement)

    return migrate


# Append only, and never edit one that was released. Each runs in one transaction with the version's change.
MIGRATIONS: list[Migration] = [script("001_first_schema.sql")]
