"""Removes what the TypeScript selftune scheduled, which would run a second loop. It needs no database."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from selftune_client import service
from selftuned.agents.host import Host
from selftuned.agents.registry import build_agents
from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange
from selftuned.setup.service.crontab import read_crontab, write_crontab

_JOBS = ("sync", "status", "orchestrate", "ingest", "evolve", "watch")  # the last three are from its first releases
_CRON_BLOCK = re.compile(r"^# BEGIN SELFTUNE\r?\n.*?^# END SELFTUNE\r?(?:\n|\Z)", re.MULTILINE | re.DOTALL)


@dataclass
class OldSchedules:
    removed: list[str] = field(default_factory=list)  # each a path, or an entry's name
    warnings: list[str] = field(default_factory=list)


def remove_old_schedules(host: Host, state: Path, dry_run: bool = False) -> OldSchedules:
    """It never fails: what it could not remove is a warning. A scratch setup loses only files in its own HOME."""
    outcome = OldSchedules()
    if state.resolve() != (host.home / ".selftune").resolve():
        return outcome
    own = service.is_the_accounts(host.home, state)
    steps = [_timers(host, own, dry_run), _plists(host, own, dry_run)]
    for step in steps + ([_cron_block(host, dry_run), _agent_jobs(host, dry_run)] if own else []):
        try:
            for removed in step:
                outcome.removed.append(removed)
        except SelftuneError as error:
            outcome.warnings.append(f"An earlier selftune's schedule may remain. {error.message} {error.suggestion}")
    return outcome


def _timers(host: Host, own: bool, dry_run: bool) -> Iterator[str]:
    folder = service.managers(host.home)["systemd"].file.parent
    for name in (f"selftune-{job}.{kind}" for job in _JOBS for kind in ("timer", "service")):
        if (folder / name).exists():
            stop: list[service.Command] = [("systemctl", "--user", "disable", "--now", name)]
            yield _remove(host, folder / name, stop if own else [], dry_run)
            if not dry_run:
                (folder / "timers.target.wants" / name).unlink(missing_ok=True)  # left if systemd is out of reach


def _plists(host: Host, own: bool, dry_run: bool) -> Iterator[str]:
    folder = service.managers(host.home)["launchd"].file.parent
    for label in (f"com.selftune.{job}" for job in _JOBS):
        if (path := folder / f"{label}.plist").exists():
            yield _remove(host, path, [("launchctl", "bootout", f"gui/{os.getuid()}/{label}")] if own else [], dry_run)


def _remove(host: Host, path: Path, stop: list[service.Command], dry_run: bool) -> str:
    if not dry_run:
        service.complaint_from(stop, host.env)  # it complains of an entry that is not loaded
        if path.is_symlink():
            path.unlink()
        FileChange.to(path, None).apply()
    return str(path)


def _cron_block(host: Host, dry_run: bool) -> Iterator[str]:
    rest, count = _CRON_BLOCK.subn("", read_crontab(host.env))
    if count:
        if not dry_run:
            write_crontab(host.env, rest)
        yield "the SELFTUNE block in your crontab"


def _agent_jobs(host: Host, dry_run: bool) -> Iterator[str]:
    for agent in build_agents(host).values():
        if agent.scheduler and agent.home.is_dir() and host.find_program(agent.command):
            for name in sorted({job.name for job in agent.scheduler.jobs()} & {f"selftune-{job}" for job in _JOBS}):
                if dry_run or agent.scheduler.remove(name):
                    yield f"the {agent.title} job {name}"
