"""Which skills a Claude Code session has, and how the program reads each."""

from collections.abc import Sequence
from pathlib import Path

from selftuned.agents.claude_code.settings import Setup
from selftuned.agents.protocol import Shown, SkillView
from selftuned.skills.walk import find_skill_files, folders_up_to_repository, load


class ClaudeSkills:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def find(self, cwd: Path | None) -> list[SkillView]:
        if cwd is None:
            paths = find_skill_files(self.setup.folder / "skills")
            return [SkillView(path.parent.name, path, "user", load(path).description) for path in paths]
        return [
            SkillView(path.parent.name, path, "project", load(path).description, folder, rank=1)
            for folder in folders_up_to_repository(cwd, self.setup.host.home)
            for path in find_skill_files(folder / ".claude/skills")
        ]

    def show(self, views: Sequence[SkillView]) -> list[Shown]:
        return [Shown(view, view.fate, view.description) for view in views]

    def budget(self) -> int | None:
        return None
