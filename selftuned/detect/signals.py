"""The user's corrections that the loop has not acted on yet. `runtime.part(Examiner).signalled` announces new ones."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import select, update

from selftuned.base.clock import DAY
from selftuned.runtime.context import Runtime
from selftuned.store.queries import among
from selftuned.store.tables.detection import signals
from selftuned.store.tables.timeline import prompts, sessions

Kind = Literal["miss", "false_trigger"]

_FRESH = 7 * DAY  # a first sync finds old corrections too: they are evidence, but no longer urgent


@dataclass(frozen=True)
class ImprovementSignal:
    prompt_id: int  # of the correction itself
    skill_id: int
    kind: Kind
    at: float
    agent: str
    session: str  # the agent's own id for it


def pending(runtime: Runtime) -> dict[int, list[ImprovementSignal]]:
    """By skill id, oldest first."""
    query = (
        select(*signals.c["prompt_id", "skill_id", "kind", "at"], *sessions.c["agent", "external_id"])
        .select_from(signals.join(prompts).join(sessions))
        .where(signals.c.at > runtime.now() - _FRESH, ~signals.c.consumed)
        .order_by(signals.c.at)
    )
    found: dict[int, list[ImprovementSignal]] = {}
    with runtime.db.read() as connection:
        for row in connection.execute(query):
            found.setdefault(row.skill_id, []).append(ImprovementSignal(*row))
    return found


def consume(runtime: Runtime, handled: Iterable[ImprovementSignal]) -> None:
    """Takes the signals that a run saw, so that one which arrived during the run stays pending."""
    with runtime.db.write() as connection:
        ids = [signal.prompt_id for signal in handled]
        connection.execute(update(signals).where(among(signals.c.prompt_id, ids)).values(consumed=True))
