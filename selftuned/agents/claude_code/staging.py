"""Puts skills in a scratch project, under the names that Claude Code lists them by."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from selftuned.agents.protocol import StagedSkill
from selftuned.agents.staging import stage_skills
from selftuned.skills.frontmatter import read_skill


def stage(skills: Sequence[StagedSkill], project: Path, with_files: bool) -> list[str]:
    """Write the skills, and return the options that load those of plugins."""
    plugins: set[Path] = set()
    for skill in {skill.name: skill for skill in skills}.values():
        plugin, _, name = re.sub(r"[/\0]|(?<![^:])\.{1,2}(?![^:])", "_", skill.name).partition(":")
        root = project / ".plugins" / plugin if name else project / ".claude"
        (staged,) = stage_skills([skill], project.parent / "staged", with_files)
        os.renames(Path(staged).parent, root / "skills" / (name or plugin))  # here the folder alone gives the name
        if name:
            plugins.add(root)
            (root / ".claude-plugin").mkdir(exist_ok=True)
            (root / ".claude-plugin/plugin.json").write_text(json.dumps({"name": plugin}))
    return [f"--plugin-dir={root}" for root in sorted(plugins)]


def names_that_load(skills: Sequence[StagedSkill]) -> dict[str, str]:
    """Each name that the model may ask for, with the staged skill that it means."""
    names: dict[str, str] = {}
    for skill in skills:
        plugin, colon, _ = skill.name.rpartition(":")
        if alias := read_skill(skill.content).name:
            names |= dict.fromkeys((alias, plugin + colon + alias), skill.name)
    return names | {skill.name: skill.name for skill in skills}
