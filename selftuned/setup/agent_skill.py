"""Installs the skill through which an agent runs selftune. A file that the user has edited is theirs from then on."""

import logging
from pathlib import Path

from selftuned.agents.protocol import Agent
from selftuned.base.bundled import bundled
from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange, read_if_present
from selftuned.base.text import digest
from selftuned.base.views import View
from selftuned.catalogue.catalogue import OWN_SKILL
from selftuned.runtime.context import Runtime
from selftuned.setup.edits import FileEdit, apply_edits
from selftuned.setup.old_skill import retire_old_skill
from selftuned.store.facts import get_fact, set_fact

log = logging.getLogger(__name__)

SOURCE = bundled("deploy/skill")
_WRITTEN = "agent_skill_files"  # by path, the digest of what we wrote there


class AgentSkill(View):
    changes: list[FileEdit] = []
    kept: list[str] = []  # files that selftune did not write, or that were edited since
    retired: list[str] = []  # the TypeScript selftune's, now in the copy of its data


def install_agent_skill(runtime: Runtime, agents: list[Agent]) -> AgentSkill:
    done, written = AgentSkill(retired=retire_old_skill(runtime)), _written(runtime)
    for agent in agents:
        folder = agent.home / "skills" / OWN_SKILL
        # Some agents read each other's folders, and would list a second copy too.
        found = [view.path for view in agent.skills.find(None) if view.name == OWN_SKILL]
        found += [folder / "SKILL.md"] if (folder / "SKILL.md").exists() else []
        if found and str(folder / "SKILL.md") not in written:
            done.kept += [str(path) for path in found[:1] if str(path) not in {*written, *done.kept}]
            continue
        _write(runtime, _plan(folder), written, done)
    return done


def update_agent_skill(runtime: Runtime) -> None:
    """After an upgrade the old text would teach the old commands. What the user has deleted stays deleted."""
    written = _written(runtime)
    for path in [Path(path) for path in written if Path(path).match(f"{OWN_SKILL}/SKILL.md")]:
        try:
            changes = [it for it in _plan(path.parent) if it.before is not None or str(it.path) not in written]
            if path.exists() and any(it.needed for it in changes):
                _write(runtime, changes, written, AgentSkill())
        except (OSError, SelftuneError) as error:  # the daemon must start all the same
            log.warning("The agent skill in %s was not updated: %s", path.parent, error)


def remove_agent_skill(runtime: Runtime, dry_run: bool) -> AgentSkill:
    done = AgentSkill()
    for path, ours in _written(runtime).items():
        if (content := read_if_present(Path(path))) is not None and digest(content) != ours:
            done.kept.append(path)
        else:
            done.changes += apply_edits(runtime, [FileChange(Path(path), content, None)], dry_run)
    return done


def _plan(folder: Path) -> list[FileChange]:
    sources = sorted(path for path in SOURCE.rglob("*") if path.is_file())
    return [FileChange.to(folder / source.relative_to(SOURCE), source.read_bytes(), mode=0o644) for source in sources]


def _write(runtime: Runtime, changes: list[FileChange], written: dict[str, str], done: AgentSkill) -> None:
    for change in changes:
        if change.before is None or not change.needed or digest(change.before) == written.get(str(change.path)):
            done.changes += apply_edits(runtime, [change], dry_run=False)
            written[str(change.path)] = digest(change.after or b"")
        else:
            done.kept.append(str(change.path))
    with runtime.db.write() as connection:
        set_fact(connection, _WRITTEN, written)


def _written(runtime: Runtime) -> dict[str, str]:
    with runtime.db.read() as connection:
        return dict(get_fact(connection, _WRITTEN, {}))
