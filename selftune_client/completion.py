"""What the shell offers on Tab. Names come from a daemon that is already running: Tab never starts one."""

import os
import re
from collections.abc import Callable
from urllib.parse import urlencode

from selftune_client import transport

_PATIENCE_SECONDS = 1.5
_PLAIN_WORD = re.compile(r"[\w.:@/-]+")  # others wrote these names, and the shell evaluates what it is offered


def one_of(*words: str) -> Callable[[], list[str]]:
    return lambda: list(words)


def skill_names() -> list[str]:
    return _listed("skills", "name", f"/skills?{urlencode({'cwd': os.getcwd()}, errors='replace')}")


def proposal_ids() -> list[str]:
    return _listed("proposals", "id", "/proposals?all=true&limit=20")


def setting_keys() -> list[str]:
    return _listed("settings", "key", "/config")


def _listed(kind: str, field: str, path: str) -> list[str]:
    found = (transport.peek(path, _PATIENCE_SECONDS) or {}).get(kind, [])
    return sorted({it[field] for it in found if _PLAIN_WORD.fullmatch(it[field])})
