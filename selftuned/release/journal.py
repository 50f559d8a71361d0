"""Writes a proposal's files as one. The intent and the old bytes are on disk first, so a crash leaves no half state."""

import contextlib
import logging
from dataclasses import asdict
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select, update

from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange, draft_of
from selftuned.catalogue.catalogue import Catalogue
from selftuned.release import ledger
from selftuned.release.ledger import SKILL_FILE, Event, Proposal
from selftuned.release.merging import carry, reverse
from selftuned.release.state import Releases
from selftuned.runtime.context import Runtime
from selftuned.store.tables.releases import intended_writes, proposal_files
from selftuned.store.tables.skills import descriptions, skills

log = logging.getLogger(__name__)


def write_as_one(runtime: Runtime, proposal: Proposal, changes: dict[str, FileChange], event: Event) -> None:
    """Make every change and record the event, or do neither. The caller holds `Releases.lock`."""
    shared = {"proposal_id": proposal.id, "event": asdict(event)}
    rows = [{**asdict(change), **shared, "name": name, "path": str(change.path)} for name, change in changes.items()]
    with runtime.db.write(durable=True) as connection:
        connection.execute(insert(intended_writes), rows)
    written = {}
    try:
        for name, change in changes.items():
            _apply(proposal, change)
            written[name] = change
        _complete(runtime, proposal, changes, event)
    except SelftuneError:  # also when the disk fills before the record: a change without one would go unwatched
        _abandon(runtime, proposal, written)
        raise
    _announce(runtime)


def recover(runtime: Runtime) -> None:
    """Record what a crash left wholly written, and take back what it left partly written."""
    with runtime.part(Releases).lock:
        with runtime.db.read() as connection:
            rows = connection.execute(select(intended_writes)).all()
            interrupted = [ledger.get(connection, key) for key in {row.proposal_id for row in rows}]
        for proposal in interrupted:
            own = [row for row in rows if row.proposal_id == proposal.id]
            changes = {row.name: FileChange(Path(row.path), row.before, row.after, row.mode) for row in own}
            for change in changes.values():
                with contextlib.suppress(OSError):
                    draft_of(change.path.resolve()).unlink()
            written = {name: change for name, change in changes.items() if is_written(name, change)}
            if len(written) == len(changes):
                _complete(runtime, proposal, changes, Event(**own[0].event))
                _announce(runtime)
            else:
                _abandon(runtime, proposal, written)
            log.info("Settled an interrupted change: %s.", proposal.id)


def is_written(name: str, change: FileChange) -> bool:
    """Whether the file holds the whole change, whatever else was edited since."""
    merged = carry(change, name == SKILL_FILE)
    return not merged.clashed and not merged.change.needed


def _apply(proposal: Proposal, change: FileChange) -> None:
    change.apply()
    if change.needed and change.after is None:
        _remove_empty_folders(proposal, change.path)


def _remove_empty_folders(proposal: Proposal, removed: Path) -> None:
    with contextlib.suppress(OSError):  # at the first that holds something
        for folder in removed.parents:
            if folder.is_relative_to(proposal.skill_path.parent):
                folder.rmdir()


def _abandon(runtime: Runtime, proposal: Proposal, written: dict[str, FileChange]) -> None:
    for name, change in written.items():
        _apply(proposal, carry(reverse(change), name == SKILL_FILE).change)
    with runtime.db.write(durable=True) as connection:
        connection.execute(delete(intended_writes).where(intended_writes.c.proposal_id == proposal.id))


def _complete(runtime: Runtime, proposal: Proposal, changes: dict[str, FileChange], event: Event) -> None:
    with runtime.db.write(durable=True) as connection:
        ledger.log(connection, proposal.id, event)
        if event.action == "deployed":
            for name, change in changes.items():
                file = (proposal_files.c.proposal_id == proposal.id) & (proposal_files.c.name == name)
                connection.execute(update(proposal_files).where(file).values(before=change.before, after=change.after))
        _date_description(connection, proposal.skill_id, ledger.description_in(changes[SKILL_FILE].after), event.at)
        connection.execute(delete(intended_writes).where(intended_writes.c.proposal_id == proposal.id))


def _announce(runtime: Runtime) -> None:
    runtime.part(Catalogue).forget_rows()
    runtime.part(Releases).announce()


def _date_description(connection: Connection, skill_id: int, text: str, at: float) -> None:
    """A description counts as offered from its deploy, even if it is replaced before the catalogue next looks."""
    differing = update(skills).where(skills.c.id == skill_id, skills.c.description != text)
    if connection.execute(differing.values(description=text)).rowcount:
        connection.execute(insert(descriptions).values(skill_id=skill_id, since=at, text=text))
