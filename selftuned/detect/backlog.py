"""Decides which sessions are due for examination, and when the matcher learns again.

New prompts cause a bounded amount of rework: the latest `RECENT` are ranked again after each lesson, and the whole
history only when it has grown by a tenth since the last one, or an install has changed the matcher. A skill that
appears is tried on every prompt that was offered it.
"""

from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import Connection, func, insert, literal, select, update

from selftuned.base.bundled import SENTENCE_MODEL
from selftuned.base.text import digest
from selftuned.catalogue.snapshot import Snapshot
from selftuned.detect.matcher.types import WEIGHTS
from selftuned.detect.ranking import TEXT_LENGTH
from selftuned.store.facts import get_fact, set_fact
from selftuned.store.tables.detection import rankings, unexamined
from selftuned.store.tables.timeline import prompts, sessions

RECENT = 1000
_LEAP, _MOST_BETWEEN_LESSONS = 0.1, 500


@dataclass
class _Mark:
    """How things stood when the backlog was last filled. A size is the highest prompt id, which needs no counting."""

    revision: int = 0
    teachings: int = 0
    size_at_lesson: int = 0
    reach: list[str] = field(default_factory=list)  # each skill, with the agents that find it
    content: str = ""
    matcher: str = ""


def note_teaching(connection: Connection) -> None:
    """A label, verdict or correction has arrived."""
    set_fact(connection, "teachings", get_fact(connection, "teachings", 0) + 1)


def is_outdated(connection: Connection, snapshot: Snapshot) -> bool:
    last = _last_mark(connection)
    return _mark_now(connection, snapshot, last) != last


def fill(connection: Connection, snapshot: Snapshot) -> bool:
    """Queue what has changed. Returns whether the matcher must learn again."""
    last = _last_mark(connection)
    mark, size = _mark_now(connection, snapshot, last), connection.scalar(select(func.max(prompts.c.id))) or 0
    new = size - last.size_at_lesson
    has_leapt = new >= max(1, _LEAP * last.size_at_lesson) or mark.matcher != last.matcher
    was_taught = (mark.teachings, mark.content, mark.reach) != (last.teachings, last.content, last.reach)
    learns = has_leapt or was_taught or new >= _MOST_BETWEEN_LESSONS
    queue(connection, select(sessions.c.id).where(sessions.c.revision > last.revision))
    if has_leapt or set(mark.reach) - set(last.reach):
        queue(connection, select(sessions.c.id))
    if has_leapt:
        connection.execute(update(rankings).values(stamp=""))
    elif learns:
        latest = select(prompts.c.id).order_by(prompts.c.at.desc()).limit(RECENT)
        connection.execute(update(rankings).where(rankings.c.prompt_id.in_(latest)).values(stamp=""))
        queue(connection, select(prompts.c.session_id).where(prompts.c.id.in_(latest)))
    if learns:
        mark.size_at_lesson = size
    set_fact(connection, "examined", asdict(mark))
    return learns


def queue(connection: Connection, session_ids: Any) -> None:
    due = session_ids.add_columns(literal(0.0))
    connection.execute(insert(unexamined).prefix_with("OR REPLACE").from_select(["session_id", "due"], due))


def count_due(connection: Connection, now: float) -> int:
    return connection.scalar(select(func.count()).where(unexamined.c.due <= now)) or 0


def next_due(connection: Connection, now: float, most_prompts: int) -> list[int]:
    """One slice's sessions."""
    size = select(func.count()).where(prompts.c.session_id == unexamined.c.session_id).scalar_subquery()
    due = select(unexamined.c.session_id, size).where(unexamined.c.due <= now)
    ids, room = [], most_prompts
    newest_first = due.order_by(unexamined.c.due.desc(), unexamined.c.session_id.desc()).limit(most_prompts)
    for session_id, count in connection.execute(newest_first).all():
        if room > 0:
            ids.append(session_id)
            room -= count
    return ids


def _last_mark(connection: Connection) -> _Mark:
    return _Mark(**get_fact(connection, "examined", {}))


def _mark_now(connection: Connection, snapshot: Snapshot, last: _Mark) -> _Mark:
    skills = sorted(snapshot.skills.values(), key=lambda skill: skill.id)
    return _Mark(
        revision=get_fact(connection, "revision", 0),
        teachings=get_fact(connection, "teachings", 0),
        size_at_lesson=last.size_at_lesson,
        reach=[f"{skill.id} {agent}" for skill in skills for agent in skill.agents],
        content=digest("\0".join(f"{it.id} {it.name} {it.purpose} {it.body[:TEXT_LENGTH]}" for it in skills)),
        matcher=digest(f"{WEIGHTS} {SENTENCE_MODEL.is_dir()}"),
    )
