"""The hub's tables, and opening them in PostgreSQL or SQLite."""

import contextlib
import importlib.util
import os
from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sql
from sqlalchemy import URL, Column, Connection, Engine, Table, Text
from sqlalchemy.exc import ArgumentError, DBAPIError

from selftuned.base.errors import SelftuneError
from selftuned.base.secrets import mask_secrets
from selftuned.base.text import shorten

_MIGRATION_LOCK = int.from_bytes(b"sthub")
_metadata = sql.MetaData()


def _table(name: str, /, *extras: Any, **columns: Any) -> Table:
    required = [Column(column, kind, nullable=False) for column, kind in columns.items()]
    return Table(f"hub_{name}", _metadata, *required, *extras)


def _owner(name: str) -> Column[int]:
    return Column(f"{name}_id", sql.ForeignKey(f"hub_{name}s.id", ondelete="CASCADE"), nullable=False, index=True)


schema = _table("schema", version=sql.Integer)
members = _table(
    "members",
    Column("id", sql.Integer, primary_key=True),
    Column("token_hash", Text, unique=True),  # null once revoked
    sql.UniqueConstraint("name"),
    name=Text,
    minute=sql.BigInteger,  # of the latest request, and what requests have cost in it
    spent=sql.Integer,
)
machines = _table(
    "machines",
    Column("id", sql.Integer, primary_key=True),
    _owner("member"),
    sql.UniqueConstraint("member_id", "key"),
    key=Text,
    uploaded_at=sql.Double,
)
versions = _table(
    "versions", _owner("machine"), skill=Text, version=Text, name=Text, description=Text, current=sql.Boolean
)
# `kind` is a field of a tally, or the cause of a miss.
counts = _table(
    "counts", _owner("machine"), skill=Text, version=Text, day=sql.Date, mark=Text, kind=Text, amount=sql.Integer
)
deploys = _table(
    "deploys",
    _owner("machine"),
    Column("before", sql.Double),
    Column("after", sql.Double),
    skill=Text,
    version=Text,
    day=sql.Date,
    mark=Text,
    outcome=Text,
)

# The schema's version is how many of these have run.
MIGRATIONS: tuple[Callable[[Connection], None], ...] = (_metadata.create_all,)


class HubDatabase:
    def __init__(self, location: str) -> None:
        """`location` is a PostgreSQL URL, or the path of an SQLite file."""
        self._engine = _engine(_parse(location))
        with self.transaction() as connection:
            _migrate(connection)

    @contextlib.contextmanager
    def transaction(self, reading: bool = False) -> Iterator[Connection]:
        """A reader sees one moment, so an upload is in its totals whole or not at all."""
        try:
            with self._engine.connect() as connection:
                if connection.dialect.name == "sqlite":
                    connection.exec_driver_sql("PRAGMA foreign_keys = ON")
                    connection.exec_driver_sql("BEGIN" if reading else "BEGIN IMMEDIATE")
                elif reading:
                    connection.execution_options(isolation_level="REPEATABLE READ")
                yield connection
                connection.commit()
        except DBAPIError as error:
            message = f"Could not use the hub's database: {shorten(mask_secrets(str(error.orig)), 300).rstrip('.')}."
            remedy = "Check its address or path, that it is running, and that this user may create tables in it."
            raise SelftuneError("DATABASE_FAILED", message, remedy, retryable=True) from error

    def close(self) -> None:
        self._engine.dispose()


def _parse(location: str) -> URL:
    if "://" not in location and "=" not in location:
        return URL.create("sqlite", database=os.path.expanduser(location))
    with contextlib.suppress(ArgumentError, ValueError):
        url = sql.make_url(location)
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.drivername == "sqlite" and url.database:
            return url
    remedy = "Give postgresql://USER@HOST/NAME, or a file's path for a trial on SQLite."
    raise SelftuneError("INVALID_FLAG", "That is not a database that the hub can use.", remedy)


def _engine(url: URL) -> Engine:
    if url.drivername == "sqlite":
        return sql.create_engine(url, connect_args={"timeout": 20, "isolation_level": None}, hide_parameters=True)
    if importlib.util.find_spec("psycopg") is None:
        message = "PostgreSQL needs the `hub` extra, which is not installed."
        raise SelftuneError("MISSING_EXTRA", message, "In a checkout of selftune, run `pip install '.[hub]'`.")
    return sql.create_engine(url, connect_args={"connect_timeout": 5}, pool_pre_ping=True, hide_parameters=True)


def _migrate(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":  # two hubs may start at once
        connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    schema.create(connection, checkfirst=True)
    version = connection.scalar(sql.select(sql.func.max(schema.c.version))) or 0
    if version > len(MIGRATIONS):
        message = "The hub's database was written by a newer selftune. It is untouched."
        raise SelftuneError("NEWER_DATABASE", message, "Upgrade selftune.")
    for number, migrate in enumerate(MIGRATIONS[version:], start=version + 1):
        migrate(connection)
        connection.execute(sql.insert(schema).values(version=number))
