"""Which skills a Claude Code session has, and which of them the model gets to see."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from selftuned.agents.claude_code import listing
from selftuned.agents.claude_code.plugins import command_files, installed_plugins, plugin_files
from selftuned.agents.claude_code.reading import as_read
from selftuned.agents.claude_code.settings import Setup
from selftuned.agents.config_files import lookup, section
from selftuned.agents.protocol import Scope, Shown, SkillView
from selftuned.skills.walk import find_skill_files, folders_up_to_repository

# The order of precedence, and of the listing. Within skills or commands: the user's, then the nearest project's.
_SKILL, _COMMAND, _PLUGIN, _DISABLED_PLUGIN = 0, 10_000, 20_000, 30_000
_PROJECT = 5_000


class ClaudeSkills:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def find(self, cwd: Path | None) -> list[SkillView]:
        projects = folders_up_to_repository(cwd, self.setup.host.home) if cwd else [None]
        views = [view for project in projects for view in (*self._own(project, cwd), *self._of_plugins(project))]
        return [*views, *self._overridden(cwd)] if cwd else views

    def show(self, views: Sequence[SkillView]) -> list[Shown]:
        winners: dict[str, SkillView] = {}
        for view in sorted(views, key=lambda view: (view.rank, view.name.lower())):
            winners.setdefault(view.name, view)
        listed = [view for view in winners.values() if _is_listed(view)]
        fitted = {shown.view.name: shown for shown in listing.fit(listed, self.setup)}
        results = []
        for view in views:
            winner = winners[view.name]
            if winner.path == view.path:  # or a project's settings have had their say on it
                results.append(replace(fitted.get(view.name) or Shown(view, winner.fate, None, winner.note), view=view))
            elif view.fate != "disabled":
                note = f"{winner.path} has the same name and wins in Claude Code. Rename or remove one of them."
                results.append(Shown(view, "shadowed", None, note))
            else:
                results.append(Shown(view, view.fate, None, view.note))
        return results

    def budget(self) -> int | None:
        return listing.limits(self.setup).room

    def _own(self, project: Path | None, cwd: Path | None) -> Iterator[SkillView]:
        folder = project / ".claude" if project else self.setup.folder
        if project and folder == self.setup.folder:
            return
        scope: Scope = "project" if project else "user"
        nearness = _PROJECT - len(project.parts) if project else 0
        overrides = section(self.setup.settings(cwd), "skillOverrides")
        skills = [(path.parent.name, path) for path in find_skill_files(folder / "skills")]
        for rank, files in ((_SKILL, skills), (_COMMAND, command_files(folder / "commands"))):
            for name, path in files:
                yield as_read(SkillView(name, path, scope, "", project, rank=rank + nearness), overrides.get(name))

    def _overridden(self, cwd: Path) -> Iterator[SkillView]:
        """The user's own skills and plugins, where the settings in this folder treat them differently."""
        everywhere, here = self.setup.settings(), self.setup.settings(cwd)
        overrides = section(here, "skillOverrides")
        if overrides != section(everywhere, "skillOverrides"):
            for view in self._own(None, None):
                if (changed := as_read(view, overrides.get(view.name))) != view:
                    yield replace(changed, project=cwd, rank=view.rank - 1)
        for key, installations in installed_plugins(self.setup).items():
            if lookup(everywhere, "enabledPlugins", key) and not lookup(here, "enabledPlugins", key):
                note = f"Its plugin is turned off in this project's settings. Turn `{key}` on there."
                for name, path in plugin_files(self.setup, key, next(iter(installations), {})).items():
                    yield replace(
                        as_read(SkillView(name, path, "plugin", "", cwd, rank=_PLUGIN - 1)), fate="disabled", note=note
                    )

    def _of_plugins(self, project: Path | None) -> Iterator[SkillView]:
        everywhere = section(self.setup.settings(), "enabledPlugins")
        here = section(self.setup.settings(project), "enabledPlugins")
        for key, installations in installed_plugins(self.setup).items():
            usable = [item for item in installations if item.get("projectPath") in (None, str(project))]
            if not usable or (project and (everywhere.get(key) or not here.get(key))):
                continue
            for name, path in plugin_files(self.setup, key, usable[0]).items():
                view = as_read(SkillView(name, path, "plugin", "", project, rank=_PLUGIN))
                note = f"Its plugin is turned off. Run `claude plugin enable {key}`."
                yield view if here.get(key) else replace(view, fate="disabled", note=note, rank=_DISABLED_PLUGIN)


def _is_listed(view: SkillView) -> bool:
    return view.fate in ("shown", "names_only", "broken") and bool(view.description)
