"""Fingerprints and short forms of text."""

import hashlib
import os
import re

from selftune_client.wording import counted as counted

_RAW_BYTE = re.compile("[\udc80-\udcff]")


def digest(content: str | bytes) -> str:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return hashlib.blake2b(data, digest_size=12).hexdigest()


def is_utf8(path: str | os.PathLike[str]) -> bool:
    """Linux allows any bytes in a file's name, but neither the database nor JSON can hold them."""
    return not _RAW_BYTE.search(os.fspath(path))


def readable(path: str | os.PathLike[str]) -> str:
    return os.fsencode(path).decode(errors="replace")


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text[: 4 * limit].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"
