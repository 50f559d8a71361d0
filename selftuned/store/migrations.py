"""Brings a database up to this release's schema. `PRAGMA user_version` counts the migrations that it has had."""

from collections.abc import Callable

from sqlalchemy import Connection

from selftuned.store.schema import whole_schema


def create_first_schema(connection: Connection) -> None:
    whole_schema().create_all(connection)


# Append only. Each runs in one transaction with the version's change.
MIGRATIONS: list[Callable[[Connection], None]] = [create_first_schema]
