"""One line on what the loop has changed, or left for approval, since the user was last told."""

import shlex
from dataclasses import dataclass

from sqlalchemy import Connection

from selftuned.base.clock import DAY
from selftuned.base.text import counted
from selftuned.release.history import audit_trail
from selftuned.store.tables.releases import proposal_events, proposals

_OLDEST = 60 * DAY
_MOST_EVENTS = 500
_MOST_NAMES = 3
_VERBS = {
    "deployed": "Rewrote the description of",
    "rolled_back": "Rolled back a change to",
    "created": "A proven change waits for you:",
}
_COMMANDS = {"deployed": "review", "rolled_back": "history"}


@dataclass(frozen=True)
class News:
    line: str
    through: int  # the id of the last event that it covers


def find_news(connection: Connection, after: int, now: float) -> News | None:
    events = proposal_events.c
    waits = (events.action == "created") & (proposals.c.state == "waiting") & (proposals.c.needs_approval != "")
    wanted = events.id > after, events.at > now - _OLDEST, waits | (events.unattended & events.action.in_(_COMMANDS))
    trail = audit_trail(connection, *wanted, limit=_MOST_EVENTS)
    if not trail:
        return None
    latest = {entry.skill_name: entry for entry in reversed(trail)}
    parts = []
    for action, verb in _VERBS.items():
        if names := [name for name, entry in latest.items() if entry.action == action]:
            rest = f" and {counted(len(names) - _MOST_NAMES, 'other')}" if len(names) > _MOST_NAMES else ""
            parts.append(f"{verb} {', '.join(names[:_MOST_NAMES])}{rest}.")
    command = "proposals" if any(entry.action == "created" for entry in latest.values()) else "history"
    if len(latest) == 1 and trail[0].action in _COMMANDS:
        command = f"{_COMMANDS[trail[0].action]} --skill {shlex.quote(trail[0].skill_name)}"
    return News(f"{' '.join(parts)} See `selftune {command}`.", max(entry.id for entry in trail))
