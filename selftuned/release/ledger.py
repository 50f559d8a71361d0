"""The stored record of proposals. A proposal's state changes only through `log`, so its audit trail is complete."""

import difflib
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, insert, literal_column, select, update

from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange
from selftuned.base.secrets import mask_secrets
from selftuned.base.views import View
from selftuned.skills.frontmatter import read_skill
from selftuned.store.tables.releases import proposal_events, proposal_files, proposals
from selftuned.store.tables.skills import skills

Kind = Literal["description", "routing", "body", "package", "workflow"]
# `superseded`: a newer proposal, or the user's own edit, took its place.
State = Literal["waiting", "rejected", "deployed", "rolled_back", "superseded"]
Action = Literal["created", "rejected", "deployed", "watched", "rolled_back", "superseded"]
Verdict = Literal["stable", "regressed", "not_enough_data"]

SKILL_FILE = "SKILL.md"
SHARED = 0o644
_TIME_OF = {"deployed": "deployed_at", "rejected": "ended_at", "rolled_back": "ended_at", "superseded": "ended_at"}


class Look(View):
    """What a watch last saw."""

    verdict: Verdict
    final: bool  # more prompts would not change it
    summary: str


class Proposal(View):
    id: str
    skill_id: int
    skill: str
    skill_path: Path  # links resolved
    kind: Kind
    origin: str
    rationale: str = ""
    evidence: dict[str, Any] = {}
    state: State = "waiting"
    reason: str = ""
    needs_approval: str = ""
    created_at: datetime
    deployed_at: datetime | None = None
    ended_at: datetime | None = None
    watch: Look | None = None

    def path_of(self, name: str) -> Path:
        return self.skill_path if name == SKILL_FILE else Path(os.path.normpath(self.skill_path.parent / name))


class Version(Proposal):
    """A proposal with its text."""

    description_before: str
    description_after: str
    diff: str


@dataclass(frozen=True)
class Event:
    action: Action
    at: float
    details: str = ""
    unattended: bool = False


def add(connection: Connection, proposal: Proposal, files: Iterable[FileChange]) -> None:
    """Store a waiting proposal under its own id and time. One of the files is at `proposal.skill_path`."""
    at = proposal.created_at.timestamp()
    values = proposal.model_dump(
        mode="json", include={"id", "skill_id", "kind", "origin", "evidence", "needs_approval"}
    )
    rationale = mask_secrets(proposal.rationale)
    connection.execute(
        insert(proposals).values(**values, rationale=rationale, state="waiting", reason="", created_at=at)
    )
    for file in files:
        name = (
            SKILL_FILE if file.path == proposal.skill_path else os.path.relpath(file.path, proposal.skill_path.parent)
        )
        content = {"before": file.before, "after": file.after, "mode": file.mode}
        connection.execute(insert(proposal_files).values(proposal_id=proposal.id, name=name, **content))
    log(connection, proposal.id, Event("created", at, rationale))


def log(connection: Connection, proposal_id: str, event: Event) -> None:
    details = mask_secrets(event.details)
    connection.execute(insert(proposal_events).values(proposal_id=proposal_id, **asdict(event) | {"details": details}))
    if column := _TIME_OF.get(event.action):
        change = {"state": event.action, "reason": details, column: event.at}
        connection.execute(update(proposals).where(proposals.c.id == proposal_id).values(change))


def find(connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Proposal]:
    """Newest first."""
    query = select(proposals, skills.c.name.label("skill"), skills.c.real_path.label("skill_path")).join(skills)
    query = query.where(*conditions).order_by(proposals.c.created_at.desc(), literal_column("proposals.rowid").desc())
    rows = connection.execute(query.limit(limit)).mappings()
    return [Proposal.model_validate({**row, "skill_path": row["skill_path"] or ""}) for row in rows]


def get(connection: Connection, proposal_id: str) -> Proposal:
    if found := find(connection, proposals.c.id == proposal_id):
        return found[0]
    raise SelftuneError("PROPOSAL_NOT_FOUND", f"There is no proposal {proposal_id}.", "Run `selftune proposals --all`.")


def deployed(connection: Connection, skill_id: int | None = None, since: float = 0) -> list[Proposal]:
    """The deploys that were not undone, the last deployed first."""
    of_skill = [] if skill_id is None else [proposals.c.skill_id == skill_id]
    found = find(connection, proposals.c.state == "deployed", proposals.c.deployed_at >= since, *of_skill)
    return sorted(found, key=lambda proposal: proposal.deployed_at or proposal.created_at, reverse=True)


def files_of(connection: Connection, proposal: Proposal) -> dict[str, FileChange]:
    """By name, with SKILL.md last: an agent must not load it before the files that it mentions are there."""
    rows = connection.execute(select(proposal_files).where(proposal_files.c.proposal_id == proposal.id)).all()
    rows = sorted(rows, key=lambda row: (row.name == SKILL_FILE, row.name))
    return {row.name: FileChange(proposal.path_of(row.name), row.before, row.after, row.mode) for row in rows}


def version_of(connection: Connection, proposal: Proposal) -> Version:
    files = files_of(connection, proposal)
    return Version(
        **dict(proposal),
        description_before=description_in(files[SKILL_FILE].before),
        description_after=description_in(files[SKILL_FILE].after),
        diff="".join(diff(name, file.before, file.after) for name, file in reversed(files.items())),
    )


def description_in(content: bytes | None) -> str:
    return mask_secrets(read_skill(content or b"").description)


def diff(name: str, before: bytes | None, after: bytes | None) -> str:
    """A unified diff to read, not to apply."""
    if before == after:
        return ""
    if b"\0" in (before or b"") + (after or b""):
        return f"Binary file {name} differs\n"
    old, new = (mask_secrets((content or b"").decode(errors="replace")).splitlines() for content in (before, after))
    labels = "/dev/null" if before is None else f"a/{name}", "/dev/null" if after is None else f"b/{name}"
    return "".join(f"{line}\n" for line in difflib.unified_diff(old, new, *labels, n=2, lineterm=""))
