"""Which skills OpenCode finds, and what its model is shown of them."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from selftuned.agents.config_files import lookup
from selftuned.agents.opencode.config import Config, Settings, read_settings, settings_files
from selftuned.agents.protocol import Fate, Shown, SkillView
from selftuned.skills.frontmatter import FLAW_NOTES, Flaw, SkillFile
from selftuned.skills.walk import NESTED, find_skill_files, folders_up_to_repository, load

_LISTED = ("shown", "cut")
_FATAL: frozenset[Flaw] = frozenset(
    {
        "unreadable",
        "too_large",
        "no_header",
        "late_header",
        "broken_quotes",
        "unquoted_symbol",
        "other_key_invalid",
        "duplicate_key",
        "description_not_text",
        "no_description",
    }
)


@dataclass(frozen=True)
class OpenCodeSkills:
    config: Config

    def find(self, cwd: Path | None) -> list[SkillView]:
        user = self.config.user_settings()
        everywhere = dict.fromkeys(self._user_files(user))
        if cwd is None:
            return [_view(path, None, [user]) for path in everywhere]
        folders = folders_up_to_repository(cwd, self.config.host.home)
        own = [] if self.config.is_on("OPENCODE_DISABLE_PROJECT_CONFIG") else folders
        project = read_settings(settings_files([*reversed(own), *(folder / ".opencode" for folder in own)]))
        found = dict.fromkeys(self._configured(project, cwd) + self._configured(user, cwd), cwd)
        found |= {path: folder for folder in folders for path in self._shared_files(folder)}
        found |= {path: folder for folder in own for path in _own_files(folder / ".opencode")}
        return [_view(path, folder, [user, project]) for path, folder in found.items() if path not in everywhere]

    def show(self, views: Sequence[SkillView]) -> list[Shown]:
        copies = defaultdict(list)
        for view in views:
            if view.fate in _LISTED:
                copies[view.name].append(view)
        return [_shown(view, copies[view.name]) for view in views]

    def budget(self) -> None:
        return None

    def _user_files(self, settings: Settings) -> Iterator[Path]:
        yield from self._shared_files(self.config.host.home)
        for folder in self.config.user_folders():
            yield from _own_files(folder)
        yield from self._configured(settings, None)

    def _shared_files(self, folder: Path) -> Iterator[Path]:
        if self.config.is_on("OPENCODE_DISABLE_EXTERNAL_SKILLS"):
            return
        if not self.config.is_on("OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS"):
            yield from _files(folder / ".claude/skills", hidden=True)
        yield from _files(folder / ".agents/skills", hidden=True)

    def _configured(self, settings: Settings, cwd: Path | None) -> list[Path]:
        """The skills under `skills.paths`. A relative path starts at the session's folder."""
        paths = lookup(settings, "skills", "paths")
        named = [path for path in paths if isinstance(path, str)] if isinstance(paths, list) else []
        roots = [self.config.host.expand(path, cwd) for path in named if cwd or path.startswith(("/", "~/"))]
        return [file for root in roots for file in _files(root)]


def _own_files(folder: Path) -> list[Path]:
    return _files(folder / "skill") + _files(folder / "skills")


def _files(root: Path, hidden: bool = False) -> list[Path]:
    return find_skill_files(root, NESTED, itself=True, hidden=hidden)


def _view(path: Path, project: Path | None, settings: list[Settings]) -> SkillView:
    skill = load(path)
    fate, note = _fate(skill, settings)
    name = skill.name or path.parent.name
    return SkillView(name, path, "project" if project else "user", skill.description, project, fate, note)


def _fate(skill: SkillFile, settings: list[Settings]) -> tuple[Fate, str]:
    if note := skill.note(_FATAL):
        return "broken", note
    if "other_key_unquoted" in skill.flaws and not all(_is_mended(*field) for field in skill.fields.items()):
        return "broken", FLAW_NOTES["other_key_unquoted"]
    if not skill.name:
        return "broken", "The header has no name, so OpenCode ignores the skill. Add `name:` to it."
    if _is_denied(skill.name, settings):
        return "disabled", "OpenCode's configuration denies this skill. Allow it under `permission.skill`."
    return ("cut", FLAW_NOTES["cut_by_comment"]) if "cut_by_comment" in skill.flaws else ("shown", "")


def _is_mended(key: str, value: object) -> bool:
    """When a header is not valid YAML, OpenCode tries again with quotes around some of the values that hold a colon."""
    suspect = isinstance(value, str) and (": " in value or value.startswith(tuple("[{*&!%@`")))
    return key == "description" or not suspect or (key.isidentifier() and ":" in str(value))


def _is_denied(name: str, settings: list[Settings]) -> bool:
    """The last rule that matches decides."""
    verdict = None
    for layer in settings:
        if lookup(layer, "tools", "skill") is False:
            verdict = "deny"
        for tool, rules in _as_rules(layer.get("permission")).items():
            for pattern, action in _as_rules(rules).items():
                if fnmatchcase("skill", tool) and fnmatchcase(name, pattern):
                    verdict = action
    return verdict == "deny"


def _as_rules(value: object) -> Settings:
    return value if isinstance(value, dict) else {"*": value} if value else {}


def _shown(view: SkillView, copies: list[SkillView]) -> Shown:
    if view.fate not in _LISTED:
        return Shown(view, view.fate, None, view.note)
    winner = copies[-1]  # the likeliest: OpenCode reads them all at once, and the last to arrive stays
    if view is winner or os.path.realpath(view.path) == os.path.realpath(winner.path):
        return Shown(view, view.fate, view.description, view.note)
    note = f"{winner.path} has the same name, and OpenCode picks one at random at each start. Rename or remove one."
    return Shown(view, "shadowed", None, note)
