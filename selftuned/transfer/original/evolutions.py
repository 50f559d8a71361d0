"""Enters the old evolutions in the ledger, with the bytes that a rollback needs."""

import contextlib
import os
import re
from pathlib import Path

from sqlalchemy import Connection, insert, select

from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange, read_if_present
from selftuned.catalogue.identity import add_skill
from selftuned.catalogue.snapshot import Skill, Snapshot
from selftuned.release import ledger
from selftuned.release.ledger import SHARED, Action, Event, Kind, Proposal
from selftuned.skills.editing import with_body, with_description
from selftuned.skills.frontmatter import read_skill
from selftuned.store.tables.releases import proposals
from selftuned.store.tables.skills import rewrites, skills
from selftuned.transfer.original.rows import Row

ORIGIN = "typescript"
_OLD_TEXT = "original_description:"
_OUTCOMES: dict[str, Action] = {"rejected": "rejected", "deployed": "deployed", "rolled_back": "rolled_back"}
_KINDS: dict[str, Kind] = {"routing": "routing", "body": "body"}
_RATES = ("before_pass_rate", "after_pass_rate", "net_change")
_NAME_IN_ID = re.compile(r"evo-(?:body-|routing-)?(.+?)-\d{10,}")
_ROUTING = re.compile(r"(?<=^## Workflow Routing\n).*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)


def add_evolution(connection: Connection, snapshot: Snapshot, rows: list[Row]) -> None:
    """A candidate that lost, or was part of a dry run, has no outcome and is left out."""
    proposal_id, outcomes = rows[0].proposal_id, _outcomes(rows)
    if not outcomes or connection.scalar(select(proposals.c.id).where(proposals.c.id == proposal_id)):
        return
    in_id = _NAME_IN_ID.match(proposal_id)
    name = _first(rows, "skill_name") or (in_id[1] if in_id else proposal_id)
    skill = _installed(snapshot, name, _first(rows, "skill_path"))
    kind = _KINDS.get(_first(rows, "target"), "description")
    before, after = _versions(rows, kind, skill, is_live=outcomes[-1].action == "deployed")
    validation = next((row.validation for row in reversed(rows) if row.validation), {})
    proposal = Proposal(
        id=proposal_id,
        skill_id=skill.id if skill else _departed(connection, name, rows[0].at),
        skill=name,
        skill_path=skill.real_path if skill else Path(ledger.SKILL_FILE),
        kind=kind,
        origin=ORIGIN,
        rationale=_first(rows, "rationale"),
        evidence={rate: validation[rate] for rate in _RATES if isinstance(validation.get(rate), int | float)},
        created_at=rows[0].at,
    )
    ledger.add(connection, proposal, [FileChange(proposal.skill_path, before, after, SHARED)])
    if outcomes[-1].action == "deployed" and before == after:
        outcomes.append(Event("superseded", outcomes[-1].at, "Its text was not kept, so it cannot be rolled back."))
    for event in outcomes:
        ledger.log(connection, proposal_id, event)
    if any(event.action == "deployed" for event in outcomes):
        _keep_purpose(connection, proposal.skill_id, ledger.description_in(before), ledger.description_in(after))


def _outcomes(rows: list[Row]) -> list[Event]:
    """The database and a log may both have each. A rejection that came before the deploy was overruled."""
    events = {
        row.action: Event(_OUTCOMES[row.action], row.at, row.details)
        for row in rows
        if row.kind == "audit" and row.action in _OUTCOMES
    }
    if "deployed" in events:
        events.pop("rejected", None)
    return sorted(events.values(), key=lambda event: event.at)


def _first(rows: list[Row], field: str) -> str:
    return next(filter(None, (getattr(row, field) for row in rows)), "")


def _installed(snapshot: Snapshot, name: str, path: str) -> Skill | None:
    """By name only if that is unambiguous: the home folder may have moved."""
    named = [skill for skill in snapshot.skills.values() if skill.name == name]
    by_path = snapshot.by_real_path.get(Path(os.path.realpath(path))) if path else None
    return by_path or (named[0] if len(named) == 1 else None)


def _departed(connection: Connection, name: str, at: float) -> int:
    known = connection.scalar(select(skills.c.id).where(skills.c.name == name, ~skills.c.present))
    return known or int(add_skill(connection, name, at).id)


def _versions(rows: list[Row], kind: Kind, skill: Skill | None, is_live: bool) -> tuple[bytes, bytes]:
    """SKILL.md before and after. They are equal if too little was kept to know the change."""
    current = (skill and read_if_present(skill.real_path)) or b""
    before = after = _whole_file(rows) or current
    proposed = _first(rows, "proposed_text").strip()
    with contextlib.suppress(SelftuneError):
        if not _whole_file(rows) and kind == "description":
            before = after = with_description(current, _first(rows, "original_text") or _old_text(rows))
        if proposed:
            after = _changed(before, kind, proposed)
        elif is_live and kind == "description":  # the oldest logs kept no proposed text
            after = with_description(before, read_skill(current).description)
    # The files themselves, where they say the same, have the very bytes.
    backup = skill and read_if_present(skill.path.with_name(f"{skill.path.name}.bak"))
    before = backup if backup and _meaning(backup) == _meaning(before) else before
    return before, current if _meaning(current) == _meaning(after) != _meaning(before) else after


def _old_text(rows: list[Row]) -> str:
    return next((row.details.removeprefix(_OLD_TEXT) for row in rows if row.details.startswith(_OLD_TEXT)), "")


def _whole_file(rows: list[Row]) -> bytes:
    """The audit has it with one line of commentary after it."""
    kept = (_first(rows, "original_text"), _old_text(rows).rpartition("\n")[0])
    return next((text.encode() for text in kept if text.removeprefix("\ufeff").startswith("---")), b"")


def _changed(before: bytes, kind: Kind, text: str) -> bytes:
    if kind == "description":
        return with_description(before, text)
    body = read_skill(before).body
    return with_body(before, _ROUTING.sub(lambda _: f"\n{text}\n\n", body) if kind == "routing" else f"\n{text}\n")


def _meaning(content: bytes) -> object:
    file = read_skill(content)
    return file.fields | {"description": file.description.split()}, file.body.split()


def _keep_purpose(connection: Connection, skill_id: int, before: str, after: str) -> None:
    """Through a chain of rewrites, the purpose stays what the author wrote."""
    earlier = select(rewrites.c.purpose).where(rewrites.c.skill_id == skill_id, rewrites.c.text == before)
    values = {"skill_id": skill_id, "text": after, "purpose": connection.scalar(earlier) or before}
    connection.execute(insert(rewrites).prefix_with("OR IGNORE").values(values))
