"""Skill files that an agent drops, misreads or does not show."""

import shlex
from collections.abc import Iterator

from selftuned.base.text import counted, readable
from selftuned.catalogue.catalogue import Catalogue
from selftuned.runtime.context import Runtime
from selftuned.setup.checks.check import Check, failed, passed, warning
from selftuned.skills.walk import load
from selftuned.transfer.original.damage import is_damaged

_HIDDEN = {
    "cut": "shows only the start of the description",
    "dropped": "has no room for the description",
    "left_out": "has no room for the skill",
    "shadowed": "prefers another skill of the same name",
    "names_only": "shows the model no description",
}
_NAMES_SHOWN = 5


def check_skill_files(runtime: Runtime) -> Iterator[Check]:
    snapshot = runtime.part(Catalogue).latest
    broken: dict[int, dict[str, str]] = {}
    hidden: dict[tuple[str, str], dict[int, str]] = {}
    for agent, cwd in snapshot.views:
        for skill_id, shown in snapshot.shown(agent, cwd).items():
            title, note = snapshot.agents[agent].title, shown.note or shown.view.note
            if shown.fate == "broken":
                broken.setdefault(skill_id, {})[title] = note
            elif shown.fate in _HIDDEN and shown.view.scope != "bundled":
                hidden.setdefault((title, shown.fate), {})[skill_id] = note
    for skill in snapshot.skills.values():
        if is_damaged(skill):
            message = "A rollback by the TypeScript selftune put a whole SKILL.md in place of its description."
            fix = f"Run `selftune repair-description --skill-path {shlex.quote(str(skill.path))}`."
            yield failed(f"skill {skill.name}", message, fix, skill.path)
        elif notes := broken.get(skill.id):
            message = f"Dropped or misread by {', '.join(notes)}."
            yield failed(f"skill {skill.name}", message, next(iter(notes.values())), skill.path)
        elif note := load(skill.real_path).note():
            yield warning(f"skill {skill.name}", "Your agents load it, but others may not.", note, skill.path)
    for (title, fate), notes_by_skill in hidden.items():
        names = [snapshot.skills[skill_id].name for skill_id in notes_by_skill]
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        message = f"{title} {_HIDDEN[fate]}: {', '.join(names[:_NAMES_SHOWN])}{more}."
        yield warning("skill listing", message, next(iter(notes_by_skill.values())))
    for path in sorted(runtime.part(Catalogue).misnamed):
        yield warning("skills", f"{readable(path)} is left out: its path is not UTF-8.", "Rename the folder.")
    if not broken:
        yield passed("skills", f"{counted(len(snapshot.skills), 'skill file')} found, and none is dropped as broken.")
