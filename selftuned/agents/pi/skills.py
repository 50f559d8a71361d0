"""Where Pi finds skills, and which of them it lists. Its listing has no budget."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from selftuned.agents.config_files import read_json
from selftuned.agents.host import Host
from selftuned.agents.pi.resources import Resources
from selftuned.agents.pi.settings import read_settings
from selftuned.agents.protocol import Scope, Shown, SkillView
from selftuned.skills.frontmatter import FLAW_NOTES, INVALID_YAML, Flaw, SkillFile
from selftuned.skills.walk import folders_up_to_repository, load

FATAL_FLAWS: frozenset[Flaw] = INVALID_YAML | {
    "unreadable",
    "too_large",
    "no_header",
    "late_header",
    "duplicate_key",
    "description_not_text",
    "no_description",
}
_DISABLED = "Pi's settings leave it out. Turn it on with `pi config`."
_UNTRUSTED = "Pi loads a project's skills only once the project is trusted. Type /trust in Pi there."
_MANUAL = "`disable-model-invocation` hides it from the model. Remove that line to let it fire by itself."
_PROJECT_RANK, _USER_RANK, _PACKAGE_RANK = 0, 1000, 2000


def view_of(path: Path, file: SkillFile, scope: Scope, rank: int, fatal: frozenset[Flaw]) -> SkillView:
    """The skill with the fate that its own header gives it."""
    view = SkillView(file.name or path.parent.name, path, scope, file.description, rank=rank)
    if note := file.note(fatal):
        return replace(view, fate="broken", note=note)
    if file.says("disable-model-invocation"):
        return replace(view, fate="manual_only", note=_MANUAL)
    return replace(view, fate="broken", note=note) if (note := file.note(["cut_by_comment"])) else view


def is_listed(view: SkillView) -> bool:
    """A description that a comment cuts short is misread, but still offered."""
    return view.fate == "shown" or view.note == FLAW_NOTES["cut_by_comment"]


def distinct(views: Iterable[SkillView]) -> list[SkillView]:
    """A file that is linked into several folders is one skill."""
    first: dict[str, SkillView] = {}
    for view in views:
        first.setdefault(os.path.realpath(view.path), view)
    return list(first.values())


def apply_precedence(views: Sequence[SkillView], competes: Callable[[SkillView], bool]) -> list[Shown]:
    winners: dict[str, SkillView] = {}
    for view in sorted(filter(competes, views), key=lambda view: view.rank):
        winners.setdefault(view.name, view)
    results = []
    for view in views:
        if competes(view) and (winner := winners[view.name]) is not view:
            note = f"{winner.path} has the same name and wins. Rename or remove one of them."
            results.append(Shown(view, "shadowed", None, note))
        else:
            results.append(Shown(view, view.fate, view.description if is_listed(view) else None, view.note))
    return results


class PiSkills:
    def __init__(self, host: Host, home: Path) -> None:
        self.host = host
        self.home = home

    def find(self, cwd: Path | None) -> list[SkillView]:
        if cwd is None:
            return distinct(self._views(self.home, [self.host.home], None))
        chain = folders_up_to_repository(cwd, self.host.home)
        views = distinct(self._views(cwd / ".pi", [folder for folder in chain if folder != self.host.home], cwd))
        if views and not self._trusted(cwd):
            return [replace(view, fate="conditional", note=_UNTRUSTED) if _loads(view) else view for view in views]
        return views

    def show(self, views: Sequence[SkillView]) -> list[Shown]:
        return apply_precedence(views, _loads)

    def budget(self) -> int | None:
        return None

    def _views(self, base: Path, holders: list[Path], project: Path | None) -> Iterator[SkillView]:
        """The skills of one settings folder, and of the `.agents` folder in each holder."""
        resources = Resources(self.host, base)
        scope: Scope = "project" if project else "user"
        first = _PROJECT_RANK if project else _USER_RANK
        groups = [(resources.configured(), project), (resources.below(base), project)]
        groups += [(resources.below(holder / ".agents"), holder if project else None) for holder in holders]
        for rank, (found, owner) in enumerate(groups, first):
            yield from (_view(path, enabled, scope, rank, owner) for path, enabled in found)
        rank = _PACKAGE_RANK + first
        yield from (_view(path, enabled, "plugin", rank, project) for path, enabled in resources.packaged())

    def _trusted(self, cwd: Path) -> bool:
        """The nearest saved decision holds."""
        saved = read_json(self.home / "trust.json", dict[str, bool | None])
        real = Path(os.path.realpath(cwd))
        for folder in (real, *real.parents):
            if (decision := saved.get(str(folder))) is not None:
                return decision
        return read_settings(self.home).default_project_trust == "always"


def _view(path: Path, enabled: bool, scope: Scope, rank: int, project: Path | None) -> SkillView:
    view = replace(view_of(path, load(path), scope, rank, FATAL_FLAWS), project=project)
    return view if enabled else replace(view, fate="disabled", note=_DISABLED)


def _loads(view: SkillView) -> bool:
    return is_listed(view) or view.fate == "manual_only"
