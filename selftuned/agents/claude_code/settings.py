"""Where Claude Code keeps its files, and what its settings say."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from selftuned.agents.config_files import read_table, section
from selftuned.agents.host import Host
from selftuned.skills.walk import folders_up_to_repository


@dataclass(frozen=True)
class Setup:
    host: Host

    @cached_property
    def folder(self) -> Path:
        return self.host.folder("CLAUDE_CONFIG_DIR", self.host.home / ".claude")

    @cached_property
    def settings_path(self) -> Path:
        return self.folder / "settings.json"

    def settings(self, cwd: Path | None = None) -> dict[str, Any]:
        """The user's settings, overlaid with those of a session's folder and the local ones of its repository."""
        merged = dict(read_table(self.settings_path))
        if cwd is None:
            return merged
        local = [folder / ".claude/settings.local.json" for folder in (cwd, folders_up_to_repository(cwd)[-1])]
        for path in (cwd / ".claude/settings.json", *local):
            for key, value in read_table(path).items():
                merged[key] = section(merged, key) | value if isinstance(value, dict) else value
        return merged

    def variables(self) -> dict[str, str]:
        """The environment of a session: the `env` of the settings overrides the one it starts in."""
        return {**self.host.env, **{name: str(value) for name, value in section(self.settings(), "env").items()}}

    def state(self) -> dict[str, Any]:
        """What the program notes for itself, such as the account and how often each skill was used."""
        return read_table(self.host.folder("CLAUDE_CONFIG_DIR", self.host.home) / ".claude.json")
