"""How long the loop leaves a skill alone after a change, a rollback or a try that came to nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, func, insert, select

from selftuned.base.clock import DAY, HOUR
from selftuned.release import ledger
from selftuned.runtime.context import Runtime
from selftuned.store.tables.loop import last_tries
from selftuned.store.tables.releases import proposals
from selftuned.store.tables.skills import descriptions

Ending = Literal["settled", "unproven", "failed"]  # failed: nothing was measured

COOLDOWN = DAY
VERDICT_PATIENCE = 7 * DAY  # a change on top of an unjudged one would hide which of them did harm
# The first rest, which doubles with each repeat, and the longest.
_AFTER_ROLLBACK = 30 * DAY, 120 * DAY
_AFTER_UNPROVEN = DAY, 16 * DAY
_AFTER_FAILURE = 3 * HOUR, 2 * DAY
_ROLLBACKS_REMEMBERED = 365 * DAY


@dataclass(frozen=True)
class Try:
    at: float = 0
    ending: Ending = "settled"
    in_a_row: int = 0
    seen: frozenset[str] = frozenset()


@dataclass(frozen=True, order=True)
class Rest:
    until: float
    cause: str


def last_try(connection: Connection, skill_id: int) -> Try:
    row = connection.execute(select(last_tries).where(last_tries.c.skill_id == skill_id)).first()
    return Try(row.at, row.ending, row.in_a_row, frozenset(row.seen)) if row else Try()


def note_try(runtime: Runtime, skill_id: int, ending: Ending, failures: Iterable[str]) -> None:
    """A failure uses up no evidence."""
    with runtime.db.write() as connection:
        last = last_try(connection, skill_id)
        row = insert(last_tries).values(
            skill_id=skill_id,
            at=runtime.now(),
            ending=ending,
            in_a_row=last.in_a_row + 1 if last.ending == ending else 1,
            seen=sorted(last.seen if ending == "failed" else failures),
        )
        connection.execute(row.prefix_with("OR REPLACE"))


def last_changed(connection: Connection, skill_id: int) -> float:
    """By a deploy, a rollback or the user's own edit of the description. Zero if never."""
    texts = select(descriptions.c.since).where(descriptions.c.skill_id == skill_id).order_by(descriptions.c.id.desc())
    latest = connection.scalars(texts.limit(2)).all()
    changes = select(func.max(func.coalesce(proposals.c.ended_at, proposals.c.deployed_at)))
    changes = changes.where(proposals.c.skill_id == skill_id, proposals.c.deployed_at.is_not(None))
    return float(max(latest[0] if len(latest) > 1 else 0, connection.scalar(changes) or 0))


def rest_for(connection: Connection, skill_id: int, now: float, unattended: bool) -> Rest | None:
    """A user who runs the loop by hand may have just mended what failed, so they do not wait for that."""
    rests, last = _after_changes(connection, skill_id, now), last_try(connection, skill_id)
    if last.ending == "unproven":
        rests.append(Rest(last.at + _doubled(_AFTER_UNPROVEN, last.in_a_row), "The last try proved no gain"))
    if last.ending == "failed" and unattended:
        rests.append(Rest(last.at + _doubled(_AFTER_FAILURE, last.in_a_row), "The last try failed"))
    return max((rest for rest in rests if rest.until > now), default=None)


def _after_changes(connection: Connection, skill_id: int, now: float) -> list[Rest]:
    recent = proposals.c.skill_id == skill_id, proposals.c.deployed_at > now - _ROLLBACKS_REMEMBERED
    rests, undone = [], []
    for change in ledger.find(connection, *recent):
        deployed_at = (change.deployed_at or change.created_at).timestamp()
        rests.append(Rest(deployed_at + COOLDOWN, "It was changed in the last day"))
        if change.state == "deployed" and (not change.watch or change.watch.verdict == "not_enough_data"):
            rests.append(Rest(deployed_at + VERDICT_PATIENCE, "Its last change is being watched"))
        if change.state == "rolled_back" and change.ended_at and change.origin != "user":
            undone.append(change.ended_at.timestamp())
    if undone:
        rests.append(Rest(max(undone) + _doubled(_AFTER_ROLLBACK, len(undone)), "A change to it was rolled back"))
    return rests


def _doubled(span: tuple[float, float], times: int) -> float:
    first, longest = span
    return min(first * (1 << min(times - 1, 16)), longest)
