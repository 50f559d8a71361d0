"""What needs the user's attention. To add a kind, write a function and put it in `CONCERNS`. Each must be quick."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from pydantic import Field
from sqlalchemy import func, select, text

from selftuned.base.text import counted
from selftuned.base.views import View
from selftuned.catalogue.snapshot import Snapshot
from selftuned.detect.diagnosis import EXCUSED, REWRITABLE
from selftuned.detect.evidence import Counts
from selftuned.release.proposals import waiting
from selftuned.runtime.context import Runtime
from selftuned.store.tables.timeline import sessions, sources

Severity = Literal["critical", "warning", "info"]

_NAMES_SHOWN = 3
_HIDDEN = {
    "broken": "cannot read the header of",
    "dropped": "has no room for the description of",
    "left_out": "has no room to list",
}


class Attention(View):
    severity: Severity
    kind: str
    skill: str | None = None
    message: str
    command: str = Field(description="The next step.")


@dataclass(frozen=True)
class Situation:
    runtime: Runtime
    snapshot: Snapshot
    counts: dict[int, Counts]  # by skill id, for skills on disk that have evidence


def no_history(now: Situation) -> Iterator[Attention]:
    with now.runtime.db.read() as connection:
        if connection.scalar(select(sessions.c.id).limit(1)) is None:
            message = "No session has been recorded yet."
            yield Attention(severity="info", kind="no_history", message=message, command="selftune init")


def unreadable_sources(now: Situation) -> Iterator[Attention]:
    troubled = select(func.count()).where(text("damaged > 0 OR problem IS NOT NULL"), sources.c.problem.is_not(None))
    with now.runtime.db.read() as connection:
        if count := connection.scalar(troubled):
            message = f"{counted(count, 'transcript')} could not be read."
            yield Attention(severity="warning", kind="unreadable", message=message, command="selftune doctor")


def hidden_skills(now: Situation) -> Iterator[Attention]:
    hidden: dict[tuple[str, str], set[str]] = {}
    for agent, cwd in now.snapshot.views:
        for shown in now.snapshot.shown(agent, cwd).values():
            if shown.fate in _HIDDEN and shown.view.scope != "bundled":
                hidden.setdefault((agent, shown.fate), set()).add(shown.view.name)
    for (agent, fate), names in hidden.items():
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        message = f"{now.snapshot.agents[agent].title} {_HIDDEN[fate]} {', '.join(sorted(names)[:_NAMES_SHOWN])}{more}."
        yield Attention(severity="warning", kind=fate, message=message, command="selftune doctor")


def silent_skills(now: Situation) -> Iterator[Attention]:
    for skill_id, tally in sorted(now.counts.items(), key=lambda item: -item[1].suspected - item[1].confirmed):
        name, health = now.snapshot.skills[skill_id].name, tally.health
        if health not in ("critical", "warning") and not tally.confirmed:
            continue
        cause = Counter(tally.causes).most_common(1)[0][0]
        fired = f"fired on {tally.triggers:,} of {counted(tally.chances, 'prompt')}" if tally.chances else "never fired"
        why = "" if cause in REWRITABLE else f" Cause: {cause.replace('_', ' ')}."
        yield Attention(
            severity=health if health in ("critical", "warning") and cause not in EXCUSED else "info",
            kind="misses",
            skill=name,
            message=f"{name} {fired}; misses: {tally.confirmed:,} confirmed, {tally.suspected:,} suspected.{why}",
            command=f"selftune skills {shlex.quote(name)}",
        )


def eager_skills(now: Situation) -> Iterator[Attention]:
    for skill_id, tally in now.counts.items():
        if tally.false_triggers:
            name = now.snapshot.skills[skill_id].name
            yield Attention(
                severity="warning" if tally.false_triggers * 4 >= tally.triggers else "info",
                kind="false_triggers",
                skill=name,
                message=f"{name} fired on {counted(tally.false_triggers, 'prompt')} that did not need it.",
                command=f"selftune misses --false-triggers --skill {shlex.quote(name)}",
            )


def waiting_proposals(now: Situation) -> Iterator[Attention]:
    if count := len(waiting(now.runtime)):
        message = f"{counted(count, 'proposal waits', 'proposals wait')} for your approval."
        yield Attention(severity="warning", kind="proposals", message=message, command="selftune proposals")


CONCERNS: list[Callable[[Situation], Iterable[Attention]]] = [
    no_history,
    waiting_proposals,
    unreadable_sources,
    hidden_skills,
    silent_skills,
    eager_skills,
]


def needs_attention(now: Situation) -> list[Attention]:
    """The most severe first, and otherwise in the order of `CONCERNS`."""
    found = [item for concern in CONCERNS for item in concern(now)]
    return sorted(found, key=lambda item: ("critical", "warning", "info").index(item.severity))
