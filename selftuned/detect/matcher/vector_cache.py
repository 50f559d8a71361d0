"""Keeps the sentence model's vectors between workers. Each relearning reads thousands of texts that it has seen."""

import contextlib
import sqlite3
from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path


def cached(path: Path | None, texts: list[str], compute: Callable[[str], bytes], size: int) -> list[bytes]:
    """Each vector has `size` bytes. A cache that is missing, full, busy or damaged only costs time."""
    keys = {text: blake2b(text.encode(), digest_size=16).digest() for text in texts}
    known: dict[bytes, bytes] = {}
    if path:
        _with_cache(path, lambda cache: known.update(_stored(cache, list(keys.values()), size)))
    new = {key: compute(text) for text, key in keys.items() if key not in known}
    if path and new:
        _with_cache(path, lambda cache: cache.executemany("REPLACE INTO vectors VALUES (?, ?)", new.items()))
    known |= new
    return [known[keys[text]] for text in texts]


def _stored(cache: sqlite3.Connection, keys: list[bytes], size: int) -> list[tuple[bytes, bytes]]:
    query = "SELECT key, vector FROM vectors WHERE key = ? AND typeof(vector) = 'blob' AND length(vector) = ?"
    return [row for key in keys for row in cache.execute(query, (key, size))]


def _with_cache(path: Path, action: Callable[[sqlite3.Connection], object]) -> None:
    try:
        # `forget` deletes the file. A worker that still holds forgotten prompts must not create it again.
        with contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as cache, cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
            cache.execute("BEGIN")
            action(cache)
    except sqlite3.OperationalError:
        pass
    except sqlite3.DatabaseError:
        with contextlib.suppress(OSError), path.open("r+b") as damaged:
            damaged.truncate()
