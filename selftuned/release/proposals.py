"""Records proposed changes, says which must wait for the user, and remembers those that failed."""

import dataclasses
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, insert, select

from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange
from selftuned.base.processes import run_program
from selftuned.base.views import Request
from selftuned.catalogue.snapshot import Skill
from selftuned.release import ledger
from selftuned.release.ledger import SHARED, Event, Kind, Proposal, Version
from selftuned.release.state import Releases
from selftuned.runtime.context import Runtime
from selftuned.store.tables.releases import proposals
from selftuned.store.tables.skills import skills

REMEMBERED_ATTEMPTS = 20
_GIT_SECONDS = 10
_UNTRACKED = 1  # git's exit code; any other failure leaves it unknown, and then the user is asked


class RejectRequest(Request):
    proposal_id: str
    reason: str = Field("", max_length=2000, description="Later rewrites take it into account.")


def record(
    runtime: Runtime,
    skill: Skill,
    *,
    before: bytes | None,
    after: bytes,
    kind: Kind,
    origin: str,
    rationale: str,
    evidence: dict[str, Any],
    rejected: str = "",
    others: Sequence[FileChange] = (),
    install_at: Path | None = None,
) -> Proposal:
    """Store a change to SKILL.md, and to the `others` of its package, as waiting or as `rejected` for that reason.

    With `install_at` the change is to that SKILL.md, which need not exist, and `skill` is only the draft behind it.
    The evidence holds counts and rates, never a prompt. A waiting proposal supersedes the skill's last of its kind.
    """
    path = install_at.resolve() if install_at else skill.real_path
    files = [
        FileChange(path, before, after, SHARED),
        *(dataclasses.replace(it, path=it.path.resolve()) for it in others),
    ]
    approval = "" if rejected else needs_approval(skill, kind)
    releases, now = runtime.part(Releases), runtime.now()
    with releases.lock:
        with runtime.db.write() as connection:
            proposal = Proposal(
                id=_new_id(connection, skill.name, now),
                skill_id=_skill_at(connection, path, skill.name, now) if install_at else skill.id,
                skill=skill.name,
                skill_path=path,
                kind=kind,
                origin=origin,
                rationale=rationale,
                evidence=evidence,
                needs_approval=approval,
                created_at=now,
            )
            rivals = proposals.c.skill_id == proposal.skill_id, proposals.c.kind == kind, proposals.c.state == "waiting"
            for older in [] if rejected else ledger.find(connection, *rivals):
                ledger.log(connection, older.id, Event("superseded", now, f"Replaced by {proposal.id}."))
            ledger.add(connection, proposal, files)
            if rejected:
                ledger.log(connection, proposal.id, Event("rejected", now, rejected))
            proposal = ledger.get(connection, proposal.id)
        releases.announce()
    return proposal


def needs_approval(skill: Skill, kind: Kind) -> str:
    """Why such a change must wait for the user, or nothing."""
    if skill.scope in ("plugin", "bundled"):
        return "A plugin manager or the agent owns this skill, and its next update may undo the change."
    if skill.scope in ("project", None) and _is_tracked(skill.real_path):
        return "A project's git repository tracks this skill."
    if kind != "description" and skill.agents:
        return "It changes what a live skill does, not only when it fires."
    return ""


def reject(runtime: Runtime, request: RejectRequest) -> Proposal:
    releases = runtime.part(Releases)
    with releases.lock:
        with runtime.db.write() as connection:
            proposal = still_waiting(connection, request.proposal_id)
            ledger.log(connection, proposal.id, Event("rejected", runtime.now(), request.reason or "You rejected it."))
            proposal = ledger.get(connection, proposal.id)
        releases.announce()
    return proposal


def waiting(runtime: Runtime) -> list[Proposal]:
    """Newest first."""
    with runtime.db.read() as connection:
        return ledger.find(connection, proposals.c.state == "waiting")


def past_attempts(runtime: Runtime, skill: Skill) -> list[Version]:
    """What was rejected or rolled back, newest first. `reason` says why and `ended_at` when."""
    failed = proposals.c.skill_id == skill.id, proposals.c.state.in_(["rejected", "rolled_back"])
    with runtime.db.read() as connection:
        return [ledger.version_of(connection, it) for it in ledger.find(connection, *failed, limit=REMEMBERED_ATTEMPTS)]


def still_waiting(connection: Connection, proposal_id: str) -> Proposal:
    proposal = ledger.get(connection, proposal_id)
    if proposal.state != "waiting":
        message = f"{proposal.id} is not waiting: it was {proposal.state.replace('_', ' ')}."
        raise SelftuneError("NOT_WAITING", message, "Run `selftune proposals` for those that are.")
    return proposal


def _new_id(connection: Connection, name: str, now: float) -> str:
    stem, stamp = re.sub(r"[^A-Za-z0-9]+", "-", name)[:40].strip("-") or "skill", int(now * 1000)
    while connection.scalar(select(proposals.c.id).where(proposals.c.id == f"evo-{stem}-{stamp}")):
        stamp += 1
    return f"evo-{stem}-{stamp}"


def _skill_at(connection: Connection, path: Path, name: str, now: float) -> int:
    """The catalogue takes the row over when the file appears."""
    row = {"name": name, "real_path": str(path), "present": False, "description": "", "offered_since": now}
    connection.execute(insert(skills).prefix_with("OR IGNORE").values(row))
    skill_id: int = connection.execute(select(skills.c.id).where(skills.c.real_path == str(path))).scalar_one()
    return skill_id


def _is_tracked(path: Path) -> bool:
    if not any(os.path.lexists(folder / ".git") for folder in path.parents):
        return False
    # A repository's own settings could name a program for git to run as its file monitor.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "--error-unmatch", "--", path.name]
    env = {"PATH": os.environ.get("PATH", os.defpath)}
    try:
        return run_program(command, env=env, cwd=path.parent, timeout=_GIT_SECONDS).code != _UNTRACKED
    except SelftuneError:
        return True
