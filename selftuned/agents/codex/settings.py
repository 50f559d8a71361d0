"""Where Codex keeps its files, and what the user's config.toml says."""

import functools
import json
import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from selftuned.agents import failures
from selftuned.agents.host import Host

TITLE = "Codex"
COMMAND = "codex"

Value = TypeVar("Value")

_ROLLOUT_START = 1 << 18
_LISTED_WITH_DESCRIPTION = re.compile(rb"\\n- [^\s\\]+: (?:[^\\]|\\[^n])+? \(file: [^)]*SKILL\.md\)")


@dataclass(frozen=True)
class Setup:
    host: Host

    @property
    def folder(self) -> Path:
        return self.host.folder("CODEX_HOME", self.host.home / ".codex")

    @property
    def config_path(self) -> Path:
        return self.folder / "config.toml"

    def config(self) -> dict[str, Any]:
        """With the chosen profile applied. It is empty if the file cannot be read, and must not be altered."""
        config = read_settings(self.config_path)
        return config | (setting(config, dict, "profiles", str(config.get("profile"))) or {})

    def program(self) -> Path:
        if found := self.host.find_program(COMMAND):
            return found
        raise failures.not_installed(TITLE, COMMAND)

    def omits_descriptions(self) -> bool:
        """The default depends on the version, so without a setting, go by what the latest session was shown."""
        chosen = setting(self.config(), bool, "features", "omit_skill_descriptions")
        return not self._latest_session_saw_descriptions() if chosen is None else chosen

    def _latest_session_saw_descriptions(self) -> bool:
        path = self.folder / "sessions"
        try:
            while path.is_dir():  # year, month, day, file
                path /= max(name for name in os.listdir(path) if name.isdigit() or name.endswith(".jsonl"))
            with open(path, "rb") as file:
                return _LISTED_WITH_DESCRIPTION.search(file.read(_ROLLOUT_START)) is not None
        except (OSError, ValueError):
            return False


def setting(table: object, kind: type[Value], *keys: str) -> Value | None:
    """The value at these keys, if it is there and of that type."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, kind) else None


def read_settings(path: Path) -> dict[str, Any]:
    """A TOML or JSON table, at the cost of one `stat` while the file is unchanged. Empty if it cannot be read."""
    try:
        facts = path.stat()
        return _parse(path, (facts.st_ino, facts.st_size, facts.st_mtime_ns)) if path.is_file() else {}
    except (OSError, ValueError, RecursionError):
        return {}


@functools.lru_cache(64)
def _parse(path: Path, stamp: tuple[int, ...]) -> dict[str, Any]:
    text = path.read_text(encoding="utf-8-sig")
    return setting(tomllib.loads(text) if path.suffix == ".toml" else json.loads(text), dict) or {}
