"""Puts skills in a scratch project, under the names that Claude Code lists them by."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from selftuned.agents.protocol import StagedSkill
from selftuned.base.errors import SelftuneError
from selftuned.skills.frontmatter import read_skill

MAX_COPIED_FILES = 2000
MAX_COPIED_BYTES = 100 << 20


def stage(skills: Sequence[StagedSkill], project: Path, with_files: bool) -> list[str]:
    """Write the skills, and return the options that load those of plugins."""
    plugins: set[Path] = set()
    for skill in skills:
        plugin, _, name = re.sub(r"[/\0]|(?<![^:])\.{1,2}(?![^:])", "_", skill.name).partition(":")
        root = project / ".plugins" / plugin if name else project / ".claude"
        folder = root / "skills" / (name or plugin)
        folder.mkdir(parents=True, exist_ok=True)
        if with_files and skill.folder:
            _copy_files(skill.folder, folder)
        (folder / "SKILL.md").write_bytes(skill.content)
        if name:
            plugins.add(root)
            (root / ".claude-plugin").mkdir(exist_ok=True)
            (root / ".claude-plugin/plugin.json").write_text(json.dumps({"name": plugin}))
    return [f"--plugin-dir={root}" for root in sorted(plugins)]


def names_that_load(skills: Sequence[StagedSkill]) -> dict[str, str]:
    """Each name that the model may ask for, with the staged skill that it means."""
    names: dict[str, str] = {}
    for skill in skills:
        plugin, colon, bare = skill.name.rpartition(":")
        alias = read_skill(skill.content).name or bare
        names |= dict.fromkeys((bare, alias, plugin + colon + alias), skill.name)
    return names | {skill.name: skill.name for skill in skills}


def _copy_files(source: Path, target: Path) -> None:
    """Hidden folders stay behind, since they can hold hooks and servers. Linked files are copied as plain ones."""
    count = size = 0
    for folder, below, names in os.walk(source):
        below[:] = [name for name in below if not name.startswith(".") and name != "node_modules"]
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            if not path.is_file() or not os.access(path, os.R_OK):
                continue
            count, size = count + 1, size + path.stat().st_size
            if count > MAX_COPIED_FILES or size > MAX_COPIED_BYTES:
                message = f"{source} holds over {MAX_COPIED_FILES:,} files or {MAX_COPIED_BYTES >> 20} MB."
                raise SelftuneError("SKILL_TOO_LARGE", message, "Move what the skill does not need out of its folder.")
            copy = target / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
