"""What needs the user's attention. To add a kind, write a function and put it in `CONCERNS`. Each must be quick."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from pydantic import Field
from sqlalchemy import func, select, text

from selftuned.base.clock import DAY
from selftuned.base.files import is_read_only
from selftuned.base.text import counted
from selftuned.base.views import View
from selftuned.catalogue.snapshot import Snapshot
from selftuned.detect.diagnosis import EXCUSED, REWRITABLE
from selftuned.detect.evidence import Counts
from selftuned.release.history import audit_trail
from selftuned.release.ledger import deployed
from selftuned.release.proposals import waiting
from selftuned.release.watch import WATCH_SECONDS
from selftuned.runtime.context import Runtime
from selftuned.store.tables.releases import proposal_events
from selftuned.store.tables.timeline import sessions, sources

Severity = Literal["critical", "warning", "info"]

_NAMES_SHOWN = 3
_ROLLBACK_DAYS, _MOST_ROLLBACKS = 7, 50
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
    behind: bool  # detection has work left


def no_history(now: Situation) -> Iterator[Attention]:
    with now.runtime.db.read() as connection:
        if connection.scalar(select(sessions.c.id).limit(1)) is None:
            message = "No session has been recorded yet."
            yield Attention(severity="info", kind="no_history", message=message, command="selftune init")


def unreadable_sources(now: Situation) -> Iterator[Attention]:
    troubled = select(func.count()).where(text("(damaged > 0 OR problem IS NOT NULL)"), sources.c.problem.is_not(None))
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


def harmful_deploys(now: Situation) -> Iterator[Attention]:
    with now.runtime.db.read() as connection:
        live = deployed(connection, since=now.runtime.now() - WATCH_SECONDS)
    for it in {proposal.skill_id: proposal for proposal in reversed(live)}.values():
        if it.watch and it.watch.verdict == "regressed":
            is_stuck = is_read_only(it.skill_path)
            why = " Its SKILL.md is read-only, so it cannot be rolled back." if is_stuck else ""
            first = f"chmod u+w {shlex.quote(str(it.skill_path))} && " if is_stuck else ""
            yield Attention(
                severity="critical",
                kind="regressed",
                skill=it.skill,
                message=f"The last deploy of {it.skill} did harm, and is still live.{why} {it.watch.summary}",
                command=f"{first}selftune rollback --skill {shlex.quote(it.skill)}",
            )


def rollbacks(now: Situation) -> Iterator[Attention]:
    recent = proposal_events.c.at >= now.runtime.now() - _ROLLBACK_DAYS * DAY
    with now.runtime.db.read() as connection:
        events = audit_trail(connection, recent, proposal_events.c.action == "rolled_back", limit=_MOST_ROLLBACKS)
    for name, event in {event.skill_name: event for event in reversed(events)}.items():
        by_loop = f"The loop rolled back a deploy of {name}. {event.details}"
        yield Attention(
            severity="warning" if event.unattended else "info",
            kind="rolled_back",
            skill=name,
            message=by_loop if event.unattended else f"A deploy of {name} was rolled back.",
            command=f"selftune history --skill {shlex.quote(name)}",
        )


def paused_loop(now: Situation) -> Iterator[Attention]:
    if now.runtime.settings.loop.autonomy and now.runtime.settings.loop.paused:
        yield Attention(severity="warning", kind="paused", message="The loop is paused.", command="selftune resume")


CONCERNS: list[Callable[[Situation], Iterable[Attention]]] = [
    no_history,
    harmful_deploys,
    waiting_proposals,
    paused_loop,
    rollbacks,
    unreadable_sources,
    hidden_skills,
    silent_skills,
    eager_skills,
]


def needs_attention(now: Situation) -> list[Attention]:
    """The most severe first, and otherwise in the order of `CONCERNS`."""
    found = [item for concern in CONCERNS for item in concern(now)]
    return sorted(found, key=lambda item: ("critical", "warning", "info").index(item.severity))
