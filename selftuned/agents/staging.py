"""Writes the skills of a replay or a task into a scratch folder."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from selftuned.agents.protocol import StagedSkill
from selftuned.base.errors import SelftuneError

MAX_FILES = 5_000
MAX_BYTES = 200 << 20


def stage_skills(skills: Sequence[StagedSkill], root: Path, whole: bool) -> dict[str, str]:
    """One folder for each, with its other files if `whole`. Returns their names by the path of their SKILL.md."""
    staged = {}
    for skill in skills:
        folder = root / (re.sub(r"[^\w-]", "-", skill.name)[:60] or "skill")
        while folder.exists():
            folder = folder.with_name(f"{folder.name}-")
        if whole and skill.folder:
            _copy_folder(skill.folder, folder)
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)  # the original may be read-only
        (folder / "SKILL.md").write_bytes(skill.content)
        staged[str(folder / "SKILL.md")] = skill.name
    return staged


def _copy_folder(source: Path, target: Path) -> None:
    files = size = 0

    def copy(file: str, to: str) -> None:
        nonlocal files, size
        if not os.path.isfile(file):  # a pipe or a socket
            return
        files, size = files + 1, size + os.path.getsize(file)
        if files > MAX_FILES or size > MAX_BYTES:
            message = f"{source} holds over {MAX_FILES:,} files or {MAX_BYTES >> 20} MB, too much to copy for each run."
            raise SelftuneError("SKILL_TOO_LARGE", message, "Move what the skill does not need out of its folder.")
        shutil.copy(file, to)

    shutil.copytree(source, target, ignore=_not_copied, copy_function=copy)


def _not_copied(folder: str, names: list[str]) -> list[str]:
    """A link could lead the model to the user's other files, and a plugin's manifest could start its hooks."""
    left_out = ("SKILL.md", ".git", "node_modules", ".venv", ".claude-plugin")
    return [name for name in names if name in left_out or Path(folder, name).is_symlink()]
