"""Writes the skills of a replay or a task into a scratch folder."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from selftuned.agents.protocol import StagedSkill


def stage_skills(skills: Sequence[StagedSkill], root: Path, whole: bool) -> dict[str, str]:
    """One folder for each, with its other files if `whole`. Returns their names by the path of their SKILL.md."""
    staged = {}
    for skill in skills:
        folder = root / (re.sub(r"[^\w-]", "-", skill.name)[:60] or "skill")
        while folder.exists():
            folder = folder.with_name(f"{folder.name}-")
        if whole and skill.folder:
            shutil.copytree(skill.folder, folder, ignore=_not_copied)
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)  # the original may be read-only
        (folder / "SKILL.md").write_bytes(skill.content)
        staged[str(folder / "SKILL.md")] = skill.name
    return staged


def _not_copied(folder: str, names: list[str]) -> list[str]:
    """A link could lead the model to the user's other files, and a plugin's manifest could start its hooks."""
    left_out = ("SKILL.md", ".git", "node_modules", ".claude-plugin")
    return [name for name in names if name in left_out or Path(folder, name).is_symlink()]
