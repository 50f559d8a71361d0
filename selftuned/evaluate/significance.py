"""The paired test, and the allowance of chance that all attempts on one skill share."""

import math

from sqlalchemy import func, insert, select, update

from selftuned.base.clock import DAY
from selftuned.runtime.context import Runtime
from selftuned.store.tables.evaluation import gate_attempts

CHANCE = 0.05  # that any attempt on a skill passes by luck, within the period
PERIOD = 90 * DAY
_FIRST_LEVEL = 0.036  # just enough for five wins to none, or seven to one


def sign_test(wins: int, losses: int) -> float:
    """The chance of doing at least this well if each prompt that changed was as likely to go either way."""
    changed = wins + losses
    return sum(math.comb(changed, count) for count in range(wins, changed + 1)) / (1 << changed)


def wins_needed(level: float, losses: int = 0) -> int:
    wins = losses + 1
    while sign_test(wins, losses) > level:
        wins += 1
    return wins


def level_after(failures: int) -> float:
    """However many attempts there are, their levels add up to less than CHANCE."""
    return (CHANCE - _FIRST_LEVEL) / (failures * (failures + 1)) if failures else _FIRST_LEVEL


class Attempts:
    """An attempt counts as failed from its start, so that stopping one that goes badly buys nothing."""

    def __init__(self, runtime: Runtime, skill_id: int) -> None:
        self._runtime = runtime
        self._skill_id = skill_id

    def level(self, digest: str = "") -> float:
        """For a new attempt. The same attempt again keeps its level, since it gets the same answers."""
        recent = (gate_attempts.c.skill_id == self._skill_id) & (gate_attempts.c.at > self._runtime.now() - PERIOD)
        with self._runtime.db.read() as connection:
            kept = connection.scalar(select(gate_attempts.c.level).where(recent, gate_attempts.c.digest == digest))
            failures = connection.scalar(select(func.count()).where(recent, ~gate_attempts.c.passed))
        return kept or level_after(failures or 0)

    def begin(self, digest: str) -> None:
        row = {"skill_id": self._skill_id, "digest": digest, "at": self._runtime.now(), "level": self.level(digest)}
        with self._runtime.db.write() as connection:
            connection.execute(insert(gate_attempts).prefix_with("OR REPLACE").values(**row, passed=False))

    def passed(self, digest: str) -> None:
        mine = (gate_attempts.c.skill_id == self._skill_id) & (gate_attempts.c.digest == digest)
        with self._runtime.db.write() as connection:
            connection.execute(update(gate_attempts).where(mine).values(passed=True))
