"""Finds the one skill that a user means by a name or a path."""

import difflib

from pydantic import Field

from selftuned.base.errors import SelftuneError
from selftuned.base.views import Request
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.snapshot import Skill, Snapshot
from selftuned.catalogue.worktrees import in_main_checkout
from selftuned.runtime.context import Runtime


class SkillChoice(Request):
    skill: str | None = Field(None, description="The skill's name.")
    skill_path: str | None = Field(None, description="Its SKILL.md or its folder. This decides if both are given.")
    cwd: str = Field("", description="The caller's folder, for project skills and relative paths.")


def find_skill(runtime: Runtime, choice: SkillChoice) -> Skill:
    if choice.skill_path:
        return _by_path(runtime, choice, choice.skill_path)
    if choice.skill:
        snapshot = runtime.part(Catalogue).refresh(choice.cwd)
        if not _called(snapshot, choice.skill):
            snapshot = runtime.part(Catalogue).refresh(choice.cwd, thorough=True)
        return _by_name(snapshot, choice.skill, choice.cwd)
    raise SelftuneError("MISSING_FLAG", "No skill was named.", "Give --skill NAME or --skill-path PATH.")


def _by_path(runtime: Runtime, choice: SkillChoice, given: str) -> Skill:
    path = runtime.host.expand(given, choice.cwd)
    path = path / "SKILL.md" if path.is_dir() else path
    if not path.is_file():
        raise SelftuneError("FILE_NOT_FOUND", f"There is no skill file at {path}.", "Run `selftune skills`.")
    catalogue = runtime.part(Catalogue)
    snapshot = catalogue.refresh(choice.cwd, also=path.resolve() if path.name == "SKILL.md" else None)
    if (skill := snapshot.by_real_path.get(path.resolve())) is None:
        raise SelftuneError("NOT_A_SKILL", f"{path} is not a SKILL.md.", "Give a skill's folder or its SKILL.md.")
    others = _called(snapshot, choice.skill or "")
    if others and skill not in others:
        message = f"{path} is the skill {skill.name}, not {choice.skill}."
        raise SelftuneError("INVALID_FLAG", message, "Give only one of --skill and --skill-path.")
    return skill


def _by_name(snapshot: Snapshot, name: str, cwd: str) -> Skill:
    matches = _called(snapshot, name)
    if not matches:
        names = {skill.name.lower(): skill.name for skill in snapshot.skills.values()}
        near = [names[found] for found in difflib.get_close_matches(name.lower(), names, n=3)]
        remedy = f"Did you mean {' or '.join(near)}?" if near else "Run `selftune skills` to list them."
        raise SelftuneError("SKILL_NOT_FOUND", f"There is no skill named {name}.", remedy)
    in_reach = {skill_id for agent in snapshot.agents for skill_id in snapshot.shown(agent, cwd)}
    matches = [skill for skill in matches if skill.id in in_reach] or matches
    files = {skill.real_path for skill in matches}
    matches = [skill for skill in matches if in_main_checkout(skill.real_path) not in files]
    if len(matches) > 1:
        paths = ", ".join(str(skill.path) for skill in matches)
        raise SelftuneError(
            "AMBIGUOUS_SKILL", f"Several skills are named {name}: {paths}.", "Choose with --skill-path."
        )
    return matches[0]


def _called(snapshot: Snapshot, name: str) -> list[Skill]:
    """By its own name or, failing that, by any name that an agent knows it under, in any case."""
    if exact := [skill for skill in snapshot.skills.values() if skill.name == name]:
        return exact
    ids = {
        skill_id
        for views in snapshot.views.values()
        for view, skill_id in views.items()
        if name.lower() in map(str.lower, (view.name, *view.aliases))
    }
    return [snapshot.skills[skill_id] for skill_id in sorted(ids)]
