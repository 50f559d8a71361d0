"""Where Claude Code keeps its files, and what its settings say."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from selftuned.agents.host import Host
from selftuned.agents.jsonl import decode_leniently, file_source

_parsed: dict[Path, tuple[str, dict[str, Any]]] = {}  # only each file's latest version: `.claude.json` can be megabytes


def read_object(path: Path) -> dict[str, Any]:
    """Like Claude Code, carry on without a file that is absent or broken. The result is shared: do not alter it."""
    try:
        source = file_source(str(path))
        if source is None or not source.size:
            return {}
        if path not in _parsed or _parsed[path][0] != source.stamp:
            _parsed[path] = source.stamp, decode_leniently(msgspec.json.Decoder(dict[str, Any]), path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return _parsed[path][1]


def section(settings: dict[str, Any], key: str) -> dict[str, Any]:
    value = settings.get(key)
    return value if isinstance(value, dict) else {}


@dataclass(frozen=True)
class Setup:
    host: Host

    @property
    def folder(self) -> Path:
        return self.host.folder("CLAUDE_CONFIG_DIR", self.host.home / ".claude")

    @property
    def settings_path(self) -> Path:
        return self.folder / "settings.json"

    def settings(self, project: Path | None = None) -> dict[str, Any]:
        """The user's settings, overlaid with a project's."""
        merged = dict(read_object(self.settings_path))
        for name in ("settings.json", "settings.local.json") if project else ():
            for key, value in read_object(Path(project or "", ".claude", name)).items():
                merged[key] = section(merged, key) | value if isinstance(value, dict) else value
        return merged

    def variables(self) -> dict[str, str]:
        """The environment of a session: the `env` of the settings overrides the one it starts in."""
        return {**self.host.env, **{name: str(value) for name, value in section(self.settings(), "env").items()}}

    def state(self) -> dict[str, Any]:
        """What the program notes for itself, such as the account and how often each skill was used."""
        return read_object(self.host.folder("CLAUDE_CONFIG_DIR", self.host.home) / ".claude.json")
