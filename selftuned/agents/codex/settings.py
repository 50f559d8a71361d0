"""Where Codex keeps its files, and what the user's config.toml says."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selftuned.agents.config_files import read_table, section, setting
from selftuned.agents.host import Host

TITLE = "Codex"
COMMAND = "codex"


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
        config = read_table(self.config_path)
        return config | (section(config, "profiles", str(config.get("profile"))))

    def program(self) -> Path:
        return self.host.require_program(COMMAND, TITLE)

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
