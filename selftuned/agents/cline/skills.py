"""Which skills Cline finds. Its model is shown their names, and never a description."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from selftuned.agents.config_files import read_table
from selftuned.agents.protocol import Fate, Shown, SkillView
from selftuned.skills.frontmatter import INVALID_YAML, Flaw, SkillFile
from selftuned.skills.walk import find_skill_files, folders_up_to_repository, load

# Of two skills with one name, the one from the earlier folder wins, and the user's win over the project's.
_PROJECT_FOLDERS = (".agents", ".claude", ".cline", ".clinerules")
_FATAL: frozenset[Flaw] = INVALID_YAML | {"unreadable", "too_large", "duplicate_key", "description_not_text"}
_PLUGIN_FIELDS = {"name", "description", "license", "compatibility", "metadata", "allowed-tools"}
_MAX_PLUGIN_DESCRIPTION = 1024
_NAMES_ONLY = "Cline shows its model the names of skills alone. Give the skill a telling name, or name it in a rule."


@dataclass(frozen=True)
class ClineSkills:
    home: Path
    folder: Path
    settings: Path

    def find(self, cwd: Path | None) -> list[SkillView]:
        user = [self.home / ".agents/skills", self.folder / "skills"]
        if cwd is None:
            views = [
                _view(path, None, rank)
                for rank, root in enumerate(user)
                for path in find_skill_files(root, itself=True)
            ]
            return [*views, *self._plugin_skills()]
        project = folders_up_to_repository(cwd)[-1]
        roots = enumerate([project / name / "skills" for name in _PROJECT_FOLDERS], len(user))
        return [
            _view(path, project, rank)
            for rank, root in roots
            if root not in user
            for path in find_skill_files(root, itself=True)
        ]

    def show(self, views: Sequence[SkillView]) -> list[Shown]:
        readable = sorted([view for view in views if view.fate != "broken"], key=lambda view: -view.rank)
        winners = {view.name.lower(): view for view in readable}
        return [_shown(view, winners.get(view.name.lower(), view)) for view in views]

    def budget(self) -> None:
        return None

    def _plugin_skills(self) -> Iterator[SkillView]:
        disabled = read_table(self.settings).get("disabledAgentPlugins")
        for manifest in sorted(self.home.glob(".agents/plugins/*/plugin.json")):
            if isinstance(plugin := read_table(manifest).get("name"), str):
                for path in find_skill_files(manifest.parent / "skills"):
                    yield _plugin_view(plugin, path, isinstance(disabled, list) and plugin in disabled)


def _view(path: Path, project: Path | None, rank: int) -> SkillView:
    skill = load(path)
    if "late_header" in skill.flaws:  # Cline takes it all for instructions
        skill = SkillFile(description=skill.description, body="---")
    fate, note = _fate(skill)
    name = skill.name or path.parent.name
    return SkillView(name, path, "project" if project else "user", skill.description, project, fate, note, rank=rank)


def _plugin_view(plugin: str, path: Path, disabled: bool) -> SkillView:
    view, skill = _view(path, None, 0), load(path)
    view = replace(view, name=f"{plugin}:{view.name}", scope="plugin", aliases=(view.name,))
    if disabled:
        return replace(view, fate="disabled", note=f"The plugin {plugin} is off. Turn it on in Cline's settings.")
    described = 0 < len(skill.description) <= _MAX_PLUGIN_DESCRIPTION
    if described and skill.name == path.parent.name and skill.fields.keys() <= _PLUGIN_FIELDS:
        return view
    note = (
        f"Cline drops a plugin's skill unless it has its folder's name, a description of at most "
        f"{_MAX_PLUGIN_DESCRIPTION:,} characters, and only standard header fields. Ask the plugin's author to fix it."
    )
    return replace(view, fate="broken", note=note)


def _fate(skill: SkillFile) -> tuple[Fate, str]:
    if note := skill.note(_FATAL):
        return "broken", note
    if not skill.body.strip():
        return "broken", "Nothing follows the header, so Cline ignores the skill. Add its instructions."
    if skill.fields.get("disabled") is True or skill.fields.get("enabled") is False:
        return "disabled", "Its header turns it off for Cline. Remove `disabled: true` or `enabled: false`."
    return "names_only", _NAMES_ONLY


def _shown(view: SkillView, winner: SkillView) -> Shown:
    if view.fate != "names_only":
        return Shown(view, view.fate, None, view.note)
    if view is winner or os.path.realpath(view.path) == os.path.realpath(winner.path):
        return Shown(view, view.fate, "", view.note)
    return Shown(view, "shadowed", None, f"Cline loads {winner.path}, which has the same name. Rename or remove one.")
