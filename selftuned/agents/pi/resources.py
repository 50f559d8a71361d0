"""The skill files that one of Pi's settings folders brings in: its own, those it names, and its packages'."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct, field

from selftuned.agents.config_files import read_json
from selftuned.agents.host import Host
from selftuned.agents.pi.settings import Package, read_settings
from selftuned.skills.walk import NESTED, find_skill_files

Found = Iterator[tuple[Path, bool]]  # each SKILL.md, and whether the settings leave it on

_SWITCHES = ("!", "+", "-")
_NPM = re.compile(r"npm:(@?[^@]+)")
_GIT = re.compile(
    r"(?=git:|\w+://)(?:git:(?!//))?(?:\w+://)?(?:[^@/]+@)?([^/:]+)(?::\d+)?[/:]([^@#]+?)(?:\.git)?/?(?:[@#].*)?"
)


class _Contents(Struct):
    skills: list[str] = []


class _Manifest(Struct):
    contents: _Contents | None = field(default=None, name="pi")


class Resources:
    def __init__(self, host: Host, base: Path) -> None:
        self.host = host
        self.base = base
        settings = read_settings(base)
        self.entries = settings.skills if isinstance(settings.skills, list) else []
        self.packages = [Package(package) if isinstance(package, str) else package for package in settings.packages]

    def below(self, folder: Path) -> Found:
        return ((path, self._enabled(path, self.entries, folder)) for path in _skill_files(folder / "skills"))

    def configured(self) -> Found:
        for entry in self.entries:
            if not entry.startswith(_SWITCHES):
                for path in _skill_files(self.host.expand(entry, self.base)):
                    yield path, self._enabled(path, self.entries, self.base)

    def packaged(self) -> Found:
        for package in self.packages:
            root = self._installed_at(package.source)
            manifest = read_json(root / "package.json", _Manifest).contents or _Contents(["skills"])
            folders = [found for entry in manifest.skills for found in sorted(glob.glob(entry, root_dir=root))]
            for path in [path for folder in folders for path in _skill_files(self.host.expand(folder, root))]:
                if self._enabled(path, manifest.skills, root):
                    yield path, package.skills is None or self._chosen(path, package.skills, root)

    def _installed_at(self, source: str) -> Path:
        if npm := _NPM.match(source):
            return self.base / "npm" / "node_modules" / npm[1]
        if git := _GIT.fullmatch(source):
            return self.base / "git" / git[1] / git[2]
        return self.host.expand(source, self.base)

    def _chosen(self, path: Path, patterns: list[str], root: Path) -> bool:
        """A package's filter. An empty one takes nothing, and plain patterns take only what they match."""
        plain = [pattern for pattern in patterns if not pattern.startswith(_SWITCHES)]
        taken = any(self._matches(path, pattern, root) for pattern in plain) if plain else bool(patterns)
        return self._enabled(path, patterns, root, taken)

    def _enabled(self, path: Path, patterns: list[str], root: Path, otherwise: bool = True) -> bool:
        """`-path` beats `+path`, which beats `!glob`."""
        signs = {rule[0] for rule in patterns if rule.startswith(_SWITCHES) and self._matches(path, rule[1:], root)}
        return "-" not in signs and ("+" in signs or (otherwise and "!" not in signs))

    def _matches(self, path: Path, pattern: str, root: Path) -> bool:
        pattern = str(self.host.expand(pattern)) if pattern.startswith("~/") else pattern.removeprefix("./")
        spellings = [text for it in (path, path.parent) for text in (str(it), it.name, os.path.relpath(it, root))]
        return any(fnmatchcase(spelling, pattern) for spelling in spellings)


def _skill_files(place: Path) -> list[Path]:
    """The place may be a SKILL.md, a skill's folder, or a folder of skills."""
    own = place if place.name == "SKILL.md" else place / "SKILL.md"
    return [own] if os.path.isfile(own) else find_skill_files(place, NESTED, inside_skills=False, hidden=False)
