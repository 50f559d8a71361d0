"""The user's account, as the agents see it."""

import glob
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from selftuned.agents.failures import not_installed

# A service starts with a bare PATH, so look where the agents' installers and the Node version managers put things.
_USUAL_FOLDERS = (
    ".local/bin",
    ".claude/local",
    ".opencode/bin",
    ".npm-global/bin",
    ".bun/bin",
    ".volta/bin",
    ".asdf/shims",
    ".local/share/mise/shims",
    ".local/share/pnpm",
    "Library/pnpm",
    ".nvm/versions/node/*/bin",
    ".local/share/fnm/node-versions/*/installation/bin",
)


@dataclass(frozen=True)
class Host:
    env: Mapping[str, str]

    @property
    def home(self) -> Path:
        return Path(self.env["HOME"])

    def folder(self, variable: str, default: Path) -> Path:
        """The path that an environment variable names, or the default."""
        named = self.env.get(variable)
        return self.expand(named) if named else default

    def expand(self, path: str, cwd: str | Path | None = None) -> Path:
        """An absolute path from one that may be relative or start with `~/`."""
        if path == "~" or path.startswith("~/"):
            return self.home / path[2:]
        return Path(os.path.normpath(Path(cwd or self.home, path)))

    def find_program(self, name: str) -> Path | None:
        patterns = [f"{glob.escape(self.env['HOME'])}/{pattern}" for pattern in _USUAL_FOLDERS]
        usual = [found for pattern in patterns for found in sorted(glob.glob(pattern), reverse=True)]
        found = shutil.which(name, path=os.pathsep.join([self.env.get("PATH", os.defpath), *usual]))
        return Path(found) if found else None

    def require_program(self, name: str, title: str) -> Path:
        if found := self.find_program(name):
            return found
        raise not_installed(title, name)

    def env_for(self, program: Path) -> dict[str, str]:
        """The environment to run a program in. Its folder leads PATH, because its Node lives beside it."""
        return {**self.env, "PATH": os.pathsep.join([str(program.parent), self.env.get("PATH", os.defpath)])}
