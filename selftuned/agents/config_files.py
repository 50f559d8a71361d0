"""Reads the agents' own settings. Like the agents, selftune carries on without a file or a value that it cannot use."""

import os
import stat
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from selftuned.agents.jsonl import decode_leniently
from selftuned.base.files import read_within

Shape = TypeVar("Shape")

MAX_BYTES = 256 << 20  # some also hold the agent's own state
_TABLE = msgspec.json.Decoder(dict[str, Any])
_tables: dict[Path, tuple[object, dict[str, Any]]] = {}  # only each file's latest version: one can be megabytes


def read_table(path: Path) -> dict[str, Any]:
    """A JSON or TOML file, at the cost of one `stat` while it is unchanged. The result is shared: do not alter it."""
    try:
        facts = os.stat(path)
        stamp = (facts.st_ino, facts.st_size, facts.st_mtime_ns)
        if path not in _tables or _tables[path][0] != stamp:
            data = read_within(path, MAX_BYTES) if stat.S_ISREG(facts.st_mode) else b""
            table = (
                tomllib.loads(data.decode("utf-8-sig")) if path.suffix == ".toml" else decode_leniently(_TABLE, data)
            )
            _tables[path] = stamp, table
    except (OSError, ValueError, RecursionError):
        return {}
    return _tables[path][1]


def read_json(path: Path, shape: type[Shape]) -> Shape:
    """The file in that shape, or else an empty one."""
    try:
        return decode_leniently(msgspec.json.Decoder(shape), read_within(path, MAX_BYTES))
    except (OSError, ValueError, RecursionError):
        return shape()


def lookup(value: object, *keys: str) -> Any:
    """What is at that path through nested tables, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def setting(table: object, kind: type[Shape], *keys: str) -> Shape | None:
    """The value at that path, if it is of that type."""
    return value if isinstance(value := lookup(table, *keys), kind) else None


def section(table: object, *keys: str) -> dict[str, Any]:
    return setting(table, dict, *keys) or {}


def texts(value: object) -> list[str]:
    """A setting that is a list of texts, or one text."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
