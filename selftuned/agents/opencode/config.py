"""Where OpenCode keeps things, and what the user's configuration says."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selftuned.agents.host import Host

Settings = dict[str, Any]

_FILE_NAMES = ("opencode.json", "opencode.jsonc")
_COMMENT = re.compile(r'("(?:\\.|[^"\\])*+")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:\\.|[^"\\])*+")|,(?=\s*+[]}])')
_RELATIVE_FILE = re.compile(r"\{file:(?![/~])")


@dataclass(frozen=True)
class Config:
    host: Host

    @property
    def folder(self) -> Path:
        return self.host.folder("XDG_CONFIG_HOME", self.host.home / ".config") / "opencode"

    @property
    def data(self) -> Path:
        return self.host.folder("XDG_DATA_HOME", self.host.home / ".local/share") / "opencode"

    @property
    def database(self) -> Path:
        return self.host.expand(self.host.env.get("OPENCODE_DB") or "opencode.db", self.data)

    def is_on(self, *variables: str) -> bool:
        return any(self.host.env.get(name, "").lower() in ("1", "true") for name in variables)

    def user_folders(self) -> list[Path]:
        folders = [self.folder, self.host.home / ".opencode", self.host.folder("OPENCODE_CONFIG_DIR", self.folder)]
        return list(dict.fromkeys(folders))

    def user_settings(self) -> Settings:
        first, *others = self.user_folders()
        named = [self.host.expand(path)] if (path := self.host.env.get("OPENCODE_CONFIG")) else []
        settings = read_settings([first / "config.json", *settings_files([first]), *named, *settings_files(others)])
        return _merged(settings, _parse(self.host.env.get("OPENCODE_CONFIG_CONTENT", "")))


def settings_files(folders: Iterable[Path]) -> list[Path]:
    return [folder / name for folder in folders for name in _FILE_NAMES]


def read_settings(files: Iterable[Path]) -> Settings:
    """Later files win. One that cannot be read adds nothing: OpenCode reports that itself."""
    settings: Settings = {}
    for file in files:
        try:
            text = file.read_text("utf-8-sig")
        except (OSError, ValueError):
            continue
        # `{file:key.txt}` is relative to the file that says it.
        anchored = "{file:" + json.dumps(f"{file.parent}/")[1:-1]
        settings = _merged(settings, _parse(anchored.join(_RELATIVE_FILE.split(text))))
    return settings


def _parse(text: str) -> Settings:
    try:
        settings = json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)))
    except (ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}


def _merged(under: Settings, over: Settings) -> Settings:
    nested = [key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict)]
    return under | over | {key: _merged(under[key], over[key]) for key in nested}
