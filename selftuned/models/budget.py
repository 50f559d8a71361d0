"""One ledger for every model call. Unattended calls share a cap on any 24 hours; a command has a limit of its own."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, insert, select, update

from selftuned.agents.failures import ModelError
from selftuned.base.clock import DAY, HOUR
from selftuned.base.views import View
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work
from selftuned.store.facts import get_fact, set_fact
from selftuned.store.tables.daemon import model_calls

UNKNOWN_RESET = 2 * HOUR
WATCH_SHARE = 0.15  # of the daily caps, which the loop's other work leaves for watching deploys
_ASSUMED_TOKENS = 10_000  # the size of a call, until one of its kind has been measured
_SIZES_KEPT = 30 * DAY
_WAIT_SECONDS = 0.1


class Spending(View):
    """Over the last 24 hours."""

    calls: int
    daily_calls: int
    tokens: int
    daily_tokens: int
    command_calls: int
    usage_limit_until: datetime | None


@dataclass(frozen=True)
class Charge:
    """One call. Until it says what it used, it is charged as much as the largest of its kind."""

    id: int
    backend: str
    expected: int


class Budget:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        # The writer's lock guards what is added to these.
        self._reserved: dict[int, int] = {}  # calls promised to each unattended job
        self._sparing: set[int] = set()  # jobs that must leave the watch's share
        self._under_way: dict[int, int] = {}  # the expected tokens of each unattended call
        self._call_ended = threading.Event()

    def spending(self) -> Spending:
        caps = self._runtime.settings.budget
        with self._runtime.db.read() as connection:
            calls, tokens = self._spent(connection, unattended=True)
            commanded, _ = self._spent(connection, unattended=False)
            until = max(self._usage_limits(connection).values(), default=None)
        return Spending(
            calls=calls,
            daily_calls=caps.daily_calls,
            tokens=tokens,
            daily_tokens=caps.daily_tokens,
            command_calls=commanded,
            usage_limit_until=until,
        )

    def unattended_calls_left(self, job_id: int = 0) -> int:
        with self._runtime.db.write() as connection:
            calls, tokens = self._spent(connection, unattended=True)
            call_cap, token_cap = self._caps(job_id)
            per_call = max(tokens // calls, 1) if calls else _ASSUMED_TOKENS
            return max(0, min(call_cap - calls, (token_cap - tokens) // per_call) - self._promised(job_id))

    def reserve(self, work: Work, wanted: int, at_least: int) -> int:
        with self._runtime.db.write():
            granted = min(wanted, self.unattended_calls_left(work.job_id))
            if granted < at_least:
                raise _daily_cap(at_least)
            self._reserved[work.job_id] = granted
        work.on_end.append(lambda: self._reserved.pop(work.job_id, None))
        return granted

    @contextlib.contextmanager
    def sparing_the_watch(self, work: Work) -> Iterator[None]:
        """Inside, the job cannot spend the share that watching a deploy needs. Afterwards it holds no reservation."""
        self._sparing.add(work.job_id)
        try:
            yield
        finally:
            self._sparing.discard(work.job_id)
            self._reserved.pop(work.job_id, None)

    def open_call(self, work: Work, backend: str, purpose: str) -> Charge:
        """An unattended call may first wait for others to end. Follow it with `close_call`, whatever happens."""
        while True:
            self._call_ended.clear()
            with self._runtime.db.write() as connection:
                largest = self._largest(connection, backend, purpose)
                if not work.unattended or self._admit(connection, work, backend, largest):
                    return self._charge(connection, work, backend, purpose, largest or _ASSUMED_TOKENS)
            self._call_ended.wait(_WAIT_SECONDS)
            work.stop_if_cancelled()

    def close_call(self, charge: Charge, tokens: int, error: BaseException | None = None) -> None:
        failure = error if isinstance(error, ModelError) else None
        charged = tokens or (0 if failure and not failure.retryable else charge.expected)
        code = failure.code if failure else error and "INTERRUPTED"
        try:
            with self._runtime.db.write() as connection:
                ending = update(model_calls).values(tokens=charged, error=code)
                connection.execute(ending.where(model_calls.c.id == charge.id))
                limits = self._usage_limits(connection)
                if failure and code == "USAGE_LIMIT":
                    now, resets_at = self._runtime.now(), failure.resets_at or 0
                    limits[charge.backend] = resets_at if resets_at > now else now + UNKNOWN_RESET
                    set_fact(connection, "usage_limits", limits)
                elif error is None and charge.id not in self._under_way and charge.backend in limits:
                    del limits[charge.backend]  # the user's own command got through
                    set_fact(connection, "usage_limits", limits)
        finally:
            self._under_way.pop(charge.id, None)
            self._call_ended.set()

    def _charge(self, connection: Connection, work: Work, backend: str, purpose: str, expected: int) -> Charge:
        row = insert(model_calls).values(
            at=self._runtime.now(),
            job_id=work.job_id,
            unattended=work.unattended,
            backend=backend,
            purpose=purpose,
            tokens=expected,
            error="INTERRUPTED",  # until it is closed
        )
        charge = Charge(connection.execute(row.returning(model_calls.c.id)).scalar_one(), backend, expected)
        if work.unattended:
            self._under_way[charge.id] = expected
            if self._reserved.get(work.job_id):
                self._reserved[work.job_id] -= 1
        return charge

    def _admit(self, connection: Connection, work: Work, backend: str, largest: int | None) -> bool:
        """False: ask again when a call has ended. Each call under way must have room to be twice its expected size."""
        if not self._runtime.settings.loop.active:
            remedy = "Run `selftune resume`." if self._runtime.settings.loop.autonomy else "Run `selftune init`."
            raise ModelError("AUTONOMY_OFF", "Unattended model calls are turned off.", remedy)
        if backend in self._usage_limits(connection):
            raise ModelError("USAGE_LIMIT", "The model's usage limit has not reset yet.", "The loop resumes by itself.")
        under_way = list(self._under_way.values())
        calls, tokens = self._spent(connection, unattended=True)
        call_cap, token_cap = self._caps(work.job_id)
        if calls + self._promised(work.job_id) >= call_cap:
            raise _daily_cap(1)
        fits = tokens + sum(under_way) + 2 * (largest or _ASSUMED_TOKENS) <= token_cap
        if not fits and not under_way:
            message = "Today's budget has too few tokens left for another model call."
            remedy = "It waits for room. To allow more: `selftune config set budget.daily_tokens N`."
            raise ModelError("BUDGET", message, remedy)
        return fits and (largest is not None or not under_way)  # a call of unknown size does not join others

    def _caps(self, job_id: int) -> tuple[int, int]:
        caps, share = self._runtime.settings.budget, WATCH_SHARE if job_id in self._sparing else 0
        return caps.daily_calls - round(share * caps.daily_calls), caps.daily_tokens - round(share * caps.daily_tokens)

    def _promised(self, job_id: int) -> int:
        return sum(count for job, count in list(self._reserved.items()) if job != job_id)

    def _largest(self, connection: Connection, backend: str, purpose: str) -> int | None:
        alike = model_calls.c.backend == backend, model_calls.c.purpose == purpose, model_calls.c.error.is_(None)
        recent = model_calls.c.at > self._runtime.now() - _SIZES_KEPT
        largest: int | None = connection.scalar(select(func.max(model_calls.c.tokens)).where(recent, *alike))
        return largest

    def _spent(self, connection: Connection, unattended: bool) -> tuple[int, int]:
        totals = select(func.count(), func.coalesce(func.sum(model_calls.c.tokens), 0))
        recent = totals.where(model_calls.c.at > self._runtime.now() - DAY, model_calls.c.unattended == unattended)
        calls, tokens = connection.execute(recent).one()
        return calls, tokens

    def _usage_limits(self, connection: Connection) -> dict[str, float]:
        limits: dict[str, float] = get_fact(connection, "usage_limits", {})
        return {backend: until for backend, until in limits.items() if until > self._runtime.now()}


def _daily_cap(needed: int) -> ModelError:
    message = f"Today's budget has no room for {needed} more model call{'s' * (needed != 1)}."
    return ModelError(
        "BUDGET", message, "It waits for room. To allow more: `selftune config set budget.daily_calls N`."
    )
