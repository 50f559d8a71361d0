"""Eval sets and unit tests in the state folder quote prompts, so forgetting a prompt must reach them too."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Text, func, select

from selftuned.base.files import write_file
from selftuned.store.tables.timeline import prompts

_COMPARED = 400  # characters: fewer than any file cuts a prompt to

Entry = dict[str, Any]


def read_entries(path: Path) -> list[Entry]:
    """Nothing for a file in any other shape: whatever uses it will say what is wrong."""
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return []
    fits = isinstance(found, list) and all(isinstance(it, dict) and isinstance(it.get("query"), str) for it in found)
    return found if fits else []


def write_entries(path: Path, entries: list[Entry]) -> None:
    write_file(path, f"{json.dumps(entries, indent=2, ensure_ascii=False)}\n".encode(errors="replace"))


def opening(text: str) -> str:
    """What an entry and the prompt that it quotes have in common."""
    return text.strip()[:_COMPARED].strip()


@contextlib.contextmanager
def dropping_quotes(folder: Path, connection: Connection) -> Iterator[None]:
    """Remove the entries whose prompts are deleted inside this block."""
    files = {path: read_entries(path) for name in ("eval-sets", "unit-tests") for path in folder.glob(f"{name}/*.json")}
    quoted = {opening(entry["query"]) for entries in files.values() for entry in entries}

    def stored() -> set[str]:
        starts = select(func.substr(prompts.c.text, 1, _COMPARED, type_=Text))
        return quoted.intersection(map(opening, connection.scalars(starts))) if quoted else set()

    before = stored()
    yield
    gone = before - stored()
    for path, entries in files.items():
        if (kept := [entry for entry in entries if opening(entry["query"]) not in gone]) != entries:
            write_entries(path, kept)
