"""Has the agent do whole tasks in a scratch folder, with any version of a skill or without it."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from selftuned.agents.protocol import Outcome
from selftuned.base.text import digest
from selftuned.evaluate.stage import Stage
from selftuned.models.calls import Models
from selftuned.runtime.work import Work


@dataclass(frozen=True)
class Performance:
    outcome: Outcome
    seconds: float


def perform_all(
    work: Work, stage: Stage, content: bytes | None, queries: Sequence[str], sample: int = 0
) -> dict[str, Performance]:
    """By query, less those that were not measured. With no `content` the skill is absent, and its rivals stay."""
    models = work.part(Models)
    skills = [skill for skill in stage.staged(content or b"") if content or skill.name != stage.name]
    version = f"{sample} {_other_files(stage.skill.real_path.parent) if content else ''}"

    def perform(query: str) -> Performance:
        started = time.monotonic()
        return Performance(models.perform(stage.agent, query, skills, version), time.monotonic() - started)

    distinct = list(dict.fromkeys(queries))
    done = models.each(f"Running the agent {'with' if content else 'without'} {stage.name}", perform, distinct)
    return {query: result for query, result in zip(distinct, done, strict=True) if result}


def _other_files(folder: Path) -> str:
    """Changes when a script or reference does, so that an old run is not recalled for it."""
    stamps = []
    for root, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".git", "node_modules")]
        facts = {name: os.lstat(os.path.join(root, name)) for name in names if name != "SKILL.md"}
        stamps += [f"{root}/{name} {it.st_size} {it.st_mtime_ns}" for name, it in facts.items()]
    return digest("\n".join(sorted(stamps)))
