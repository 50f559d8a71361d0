"""Takes the TypeScript selftune's agent skill and subagents out of the agents' sight: they teach the old commands."""

import contextlib
import itertools
import os
import shutil
from pathlib import Path

from selftuned.catalogue.catalogue import OWN_SKILL
from selftuned.runtime.context import Runtime
from selftuned.transfer.original.keepsake import copy_of

_ONLY_IN_THE_OLD = "[Ww]orkflows/Evolve.md"
_SUBAGENTS = ("diagnosis-analyst", "evolution-reviewer", "integration-guide", "pattern-analyst")


def retire_old_skill(runtime: Runtime) -> list[str]:
    """Moves them to the copy of the old data, and returns where they were. Of a link, only the link moves."""
    views = [view for agent in runtime.all_agents.values() for view in agent.skills.find(None) if view.scope == "user"]
    folders = {view.path.parent for view in views if view.path.match(f"skills/{OWN_SKILL}/SKILL.md")}
    found = [folder for folder in sorted(folders) if any(folder.glob(_ONLY_IN_THE_OLD))]
    subagents = [runtime.host.home / ".claude/agents" / f"{name}.md" for name in _SUBAGENTS]
    retired = []
    for path in [*found, *subagents]:
        with contextlib.suppress(OSError):  # `init` tells of a skill that stays
            if path in found or b"selftune" in path.read_bytes():
                _move(path, copy_of(runtime, path))
                retired.append(str(path))
    return retired


def _move(path: Path, copy: Path) -> None:
    names = itertools.chain([copy], (copy.with_name(f"{copy.name}.{number}") for number in itertools.count(2)))
    copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    shutil.move(path, next(name for name in names if not os.path.lexists(name)))
