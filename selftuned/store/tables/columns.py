"""Short forms for the columns that most tables have."""

from typing import Any

from sqlalchemy import Column, ForeignKey, Integer, MetaData

metadata = MetaData()

# Marks a table whose rows may quote a prompt without a foreign key to it: `selftune forget` empties it.
QUOTES_PROMPTS = {"quotes_prompts": True}


def serial() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def required(name: str, kind: Any, default: str | None = None, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=default, **options)


def owned_by(name: str, table: str, **options: Any) -> Column[int]:
    """The row goes when its owner does."""
    return Column(name, Integer, ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, **options)


def refers_to(name: str, table: str, **options: Any) -> Column[int]:
    return Column(name, Integer, ForeignKey(f"{table}.id", ondelete="SET NULL"), **options)
