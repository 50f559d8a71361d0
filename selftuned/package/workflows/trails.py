"""Each session's skills in order, kept in memory. Get it with `runtime.part(Trails)`."""

import threading
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from selftuned.runtime.context import Runtime
from selftuned.store.facts import get_fact
from selftuned.store.queries import among
from selftuned.store.tables.timeline import activities, prompts, sessions, uses


class Step(NamedTuple):
    skill_id: int
    at: float
    prompt_id: int | None
    digest: str | None  # of the prompt's text


@dataclass(frozen=True, slots=True)
class Trail:
    session: str  # the agent's own id for it
    errors: int
    steps: tuple[Step, ...]


class Trails:
    """A session is read when it is first asked for, and again only after it has changed."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lock = threading.Lock()
        self._by_session: dict[int, Trail | None] = {}  # None: it used no skill
        self._revision = -1
        runtime.history_forgotten.listeners.append(self._drop)

    def latest(self, window: int | None) -> tuple[list[Trail], int]:
        """Oldest first, those of the last `window` sessions that used a skill; and how many sessions there were."""
        with self._lock, self._runtime.db.read() as connection:
            if self._by_session:
                for changed in connection.scalars(select(sessions.c.id).where(sessions.c.revision > self._revision)):
                    self._by_session.pop(changed, None)
            self._revision = get_fact(connection, "revision", 0)
            newest = select(sessions.c.id).order_by(sessions.c.ended_at.desc(), sessions.c.id.desc()).limit(window)
            ids = connection.scalars(newest).all()
            if unread := [it for it in ids if it not in self._by_session]:
                self._read(connection, unread)
            return [trail for it in reversed(ids) if (trail := self._by_session.get(it))], len(ids)

    def _read(self, connection: Connection, ids: list[int]) -> None:
        wanted = among(sessions.c.id, ids)
        loads = (
            select(*uses.c["session_id", "skill_id", "at", "prompt_id"], prompts.c.digest)
            .select_from(sessions.join(uses).outerjoin(prompts, prompts.c.id == uses.c.prompt_id))
            .where(wanted, uses.c.triggered, uses.c.skill_id.is_not(None))
            .order_by(*uses.c["session_id", "at", "id"])
        )
        steps = {
            session: tuple(Step._make(row[1:]) for row in rows)
            for session, rows in groupby(connection.execute(loads).all(), itemgetter(0))
        }
        errors = select(func.total(activities.c.errors)).where(activities.c.session_id == sessions.c.id)
        facts = select(sessions.c.id, sessions.c.external_id, errors.scalar_subquery()).where(wanted)
        for session, name, count in connection.execute(facts).all():
            self._by_session[session] = Trail(name, int(count), steps[session]) if session in steps else None

    def _drop(self) -> None:
        with self._lock:
            self._by_session, self._revision = {}, -1
