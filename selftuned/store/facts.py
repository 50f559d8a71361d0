"""Single named values, such as when something last happened."""

from typing import Any

from sqlalchemy import Connection, select
from sqlalchemy.dialects.sqlite import insert

from selftuned.store.tables.daemon import facts


def get_fact(connection: Connection, name: str, default: Any = None) -> Any:
    value = connection.scalar(select(facts.c.value).where(facts.c.name == name))
    return default if value is None else value


def set_fact(connection: Connection, name: str, value: Any) -> None:
    connection.execute(insert(facts).prefix_with("OR REPLACE").values(name=name, value=value))


def count_forgettings(connection: Connection) -> int:
    """Whoever holds prompts can tell from a change in this that some may since have been forgotten."""
    return int(get_fact(connection, "forgettings", 0))
