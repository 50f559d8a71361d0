"""Where Codex looks for skills, and how it reads each one."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from selftuned.agents.codex import listing
from selftuned.agents.codex.settings import Setup
from selftuned.agents.config_files import read_table, section, setting
from selftuned.agents.protocol import Fate, Scope, Shown, SkillView
from selftuned.skills.frontmatter import Flaw, SkillFile
from selftuned.skills.walk import find_skill_files, folders_up_to_repository, load

_DEPTH = 6
_MAX_NAME_LENGTH = 64
_SHARED_FOLDER = Path("/etc/codex/skills")
_MANIFESTS = (".codex-plugin/plugin.json", ".claude-plugin/plugin.json")
_FATAL: frozenset[Flaw] = frozenset(
    {
        "unreadable",
        "not_utf8",
        "no_header",
        "late_header",
        "bom",
        "broken_quotes",
        "other_key_invalid",
        "no_description",
    }
)
_REPEATED_KEY = re.compile(rb"^(name|description|metadata):.*^\1:", re.MULTILINE | re.DOTALL)  # others may repeat
_MANUAL_ONLY = re.compile(rb"^[^#\n]*\ballow_implicit_invocation:\s*false\b", re.MULTILINE)


@dataclass(frozen=True)
class _Root:
    folder: Path
    scope: Scope
    project: Path | None = None
    prefix: str = ""
    enabled: bool = True


class CodexSkills:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def find(self, cwd: Path | None) -> list[SkillView]:
        roots = self._project_roots(cwd) if cwd else self._user_roots()
        return [
            self._view(path, root)
            for root in roots
            for path in find_skill_files(root.folder, _DEPTH, itself=True, hidden=False)
        ]

    def show(self, views: Sequence[SkillView]) -> list[Shown]:
        return listing.show(views, self.budget(), self.setup.omits_descriptions())

    def budget(self) -> int:
        """Codex's own skills come out of it too: `find` returns them."""
        return listing.budget(self.setup)

    def _user_roots(self) -> Iterator[_Root]:
        yield _Root(self.setup.folder / "skills", "user")
        yield _Root(self.setup.host.home / ".agents/skills", "user")
        yield _Root(_SHARED_FOLDER, "user")
        config = self.setup.config()
        if setting(config, bool, "skills", "bundled", "enabled") is not False:
            yield _Root(self.setup.folder / "skills/.system", "bundled")
        if setting(config, bool, "features", "plugins") is not False:
            for key, options in (section(config, "plugins")).items():
                yield from self._plugin_roots(key, setting(options, bool, "enabled") is not False)

    def _project_roots(self, cwd: Path) -> Iterator[_Root]:
        everywhere = (self.setup.host.home / ".agents", self.setup.folder)
        for project in folders_up_to_repository(cwd):
            for folder in (project / ".codex", project / ".agents"):
                if folder not in everywhere and os.path.isdir(folder):
                    yield _Root(folder / "skills", "project", project)

    def _plugin_roots(self, key: str, enabled: bool) -> Iterator[_Root]:
        plugin, _, market = key.partition("@")
        versions = list((self.setup.folder / "plugins/cache" / market / plugin).glob("*/"))
        if not versions:
            return
        active = max(versions, key=lambda path: (path.name == "local", [*map(int, re.findall(r"\d+", path.name))]))
        manifest = next(filter(None, (read_table(active / name) for name in _MANIFESTS)), {})
        for folder in setting(manifest, list, "skills") or [setting(manifest, str, "skills") or "skills"]:
            yield _Root(active / str(folder), "plugin", prefix=f"{manifest.get('name') or plugin}:", enabled=enabled)

    def _view(self, path: Path, root: _Root) -> SkillView:
        file, real = load(path), os.path.realpath(path)
        name = root.prefix + (" ".join(file.name.split()) or os.path.basename(os.path.realpath(path.parent)))
        fate, note = _unreadable(path, file) or self._hidden(path, real, name, root) or ("shown", "")
        return SkillView(name, path, root.scope, " ".join(_description(file).split()), root.project, fate, note)

    def _hidden(self, path: Path, real: str, name: str, root: _Root) -> tuple[Fate, str] | None:
        config = self.setup.config_path
        if not root.enabled:
            return "disabled", f"Its plugin is off. Set `enabled = true` for the plugin in {config}."
        if not self._is_enabled(real, name):
            return "disabled", f"A `[[skills.config]]` entry turns it off. Remove that entry from {config}."
        policy = path.parent / "agents/openai.yaml"
        if os.path.isfile(policy) and os.access(policy, os.R_OK) and _MANUAL_ONLY.search(policy.read_bytes()):
            return "manual_only", f"It loads only as `${name}`. Remove `allow_implicit_invocation` from {policy}."
        return None

    def _is_enabled(self, real: str, name: str) -> bool:
        """The last rule that names it decides."""
        for rule in reversed(setting(self.setup.config(), list, "skills", "config") or []):
            path = setting(rule, str, "path")
            named = path and os.path.realpath(self.setup.host.expand(path, self.setup.folder)) == real
            if named or setting(rule, str, "name") == name:
                return setting(rule, bool, "enabled") is not False
        return True


def _description(file: SkillFile) -> str:
    written = file.fields.get("description")
    return str(written) if isinstance(written, int | float) else file.description


def _unreadable(path: Path, file: SkillFile) -> tuple[Fate, str] | None:
    if os.path.islink(path):
        return "broken", "Codex skips a SKILL.md that is a link. Link the skill's folder instead."
    if note := file.note(_FATAL):
        return "broken", note
    if not _description(file):
        return "broken", file.note()
    if "duplicate_key" in file.flaws and _REPEATED_KEY.search(path.read_bytes().partition(b"\n---")[0]):
        return "broken", file.note(["duplicate_key"])
    if "unquoted_symbol" in file.flaws and not file.description.startswith(tuple("[{@`")):
        return "broken", file.note(["unquoted_symbol"])
    if len(file.name) > _MAX_NAME_LENGTH:
        return "broken", f"Its name is over {_MAX_NAME_LENGTH} characters. Shorten it."
    return None
