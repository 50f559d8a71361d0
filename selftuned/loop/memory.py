"""Keeps `memory/context.md` and `memory/decisions.md` current, for an agent that has lost its context."""

import logging
from pathlib import Path

from selftuned.base.clock import to_iso
from selftuned.base.errors import SelftuneError
from selftuned.base.files import read_if_present, write_file
from selftuned.base.text import shorten
from selftuned.release import ledger
from selftuned.release.history import AuditEntry, audit_trail
from selftuned.release.ledger import Proposal
from selftuned.release.state import Releases
from selftuned.runtime.context import Runtime
from selftuned.store.tables.releases import proposal_events, proposals

log = logging.getLogger(__name__)

SHOWN_DECISIONS = 200
SHOWN_ROLLBACKS = 10
_LINE = 400
_MARK = "Written by selftune from its database"
_NOTICE = f"{_MARK}, so edits here are lost. `selftune history` has the whole record."
# By action: the workflow, and what it did to the skill.
_MEANINGS = {
    "created": ("evolve", "The change was recorded."),
    "rejected": ("evolve", "The skill is unchanged."),
    "superseded": ("evolve", "The change no longer applies."),
    "deployed": ("evolve", "The change is in the skill."),
    "watched": ("watch", "The verdict changed."),
    "rolled_back": ("rollback", "The earlier text is back."),
}


def keep_memory(runtime: Runtime) -> None:
    """The notes are written before the command that changed them returns."""
    runtime.part(Releases).changed.listeners.append(lambda: write_memory(runtime))


def write_memory(runtime: Runtime) -> None:
    with runtime.db.read() as connection:
        decided = (proposal_events.c.action != "created") | (proposals.c.state == "waiting")
        events = audit_trail(connection, decided, limit=SHOWN_DECISIONS)
        waiting = ledger.find(connection, proposals.c.state == "waiting")
        undone = ledger.find(connection, proposals.c.state == "rolled_back", limit=SHOWN_ROLLBACKS)
    live = list(runtime.part(Releases).live.values())
    notes = {"context.md": _context(live, waiting, undone, runtime.now()), "decisions.md": _decisions(events)}
    try:
        for name, lines in notes.items():
            _write_note(runtime.folder / "memory" / name, lines)
    except (SelftuneError, OSError) as error:  # the change itself has succeeded
        log.warning("The memory notes could not be written: %s", error)


def _write_note(path: Path, lines: list[str]) -> None:
    """Notes that we did not write, such as the TypeScript selftune's, move aside and are linked."""
    earlier = path.with_name(f"earlier-{path.name}")
    found, kept = read_if_present(path) or b"", read_if_present(earlier) or b""
    if _MARK.encode() not in found and found not in kept:
        write_file(earlier, kept + found)
    link = ["", f"Earlier notes are in `{earlier.name}`."] if earlier.exists() else []
    write_file(path, "".join(f"{line}\n" for line in [*lines[:3], *link, *lines[3:]]).encode())


def _context(live: list[Proposal], waiting: list[Proposal], undone: list[Proposal], now: float) -> list[str]:
    active = [
        f"{it.skill}: {it.watch.verdict} — {it.watch.summary}" if it.watch else f"{it.skill}: deployed — {it.id}"
        for it in live
    ]
    active += [f"{it.skill}: waiting — `selftune proposals show {it.id}`" for it in waiting]
    issues = [
        f"{it.skill}: regressed — `selftune rollback --proposal-id {it.id}`"
        for it in live
        if it.watch and it.watch.verdict == "regressed"
    ]
    sections = {
        "Active Evolutions": active,
        "Known Issues": issues,
        "Rollbacks": [f"{it.skill}: rolled-back — {it.id}: {it.reason}" for it in undone],
    }
    lines = ["# Selftune Context", "", _NOTICE]
    for title, items in sections.items():
        lines += ["", f"## {title}", *(f"- {shorten(item, _LINE)}" for item in items or ["(none)"])]
    return [*lines, "", "## Last Updated", to_iso(now)]


def _decisions(events: list[AuditEntry]) -> list[str]:
    lines = ["# Decision Log", "", _NOTICE]
    for event in reversed(events):
        workflow, result = _MEANINGS[event.action]
        action = f"{event.action.replace('_', '-')} {event.proposal_id}" + ", unattended" * event.unattended
        facts = {"Skill": event.skill_name, "Action": action, "Rationale": event.details, "Result": result}
        lines += ["", f"## {to_iso(event.at.timestamp())} — {workflow}"]
        lines += [f"- **{label}:** {shorten(text, _LINE)}" for label, text in facts.items()]
    return lines
