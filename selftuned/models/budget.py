"""One ledger for every model call. Unattended calls share a cap on any 24 hours; a command has a limit of its own."""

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
_ASSUMED_TOKENS = 10_000  # charged while a call runs, and kept if it ends without saying what it used


class Spending(View):
    """Over the last 24 hours."""

    calls: int
    daily_calls: int
    tokens: int
    daily_tokens: int
    command_calls: int
    usage_limit_until: datetime | None


class Budget:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._reserved: dict[int, int] = {}  # calls promised to each unattended job, guarded by the writer's lock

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
            caps = self._runtime.settings.budget
            calls, tokens = self._spent(connection, unattended=True)
            per_call = max(tokens // calls, 1) if calls else _ASSUMED_TOKENS
            promised = sum(count for job, count in list(self._reserved.items()) if job != job_id)
            return max(0, min(caps.daily_calls - calls, (caps.daily_tokens - tokens) // per_call) - promised)

    def reserve(self, work: Work, wanted: int, at_least: int) -> int:
        with self._runtime.db.write():
            granted = min(wanted, self.unattended_calls_left(work.job_id))
            if granted < at_least:
                raise _daily_cap(at_least)
            self._reserved[work.job_id] = granted
        work.on_end.append(lambda: self._reserved.pop(work.job_id, None))
        return granted

    def open_call(self, work: Work, backend: str, purpose: str) -> int:
        with self._runtime.db.write() as connection:
            if work.unattended:
                self._admit(connection, work, backend)
            row = insert(model_calls).values(
                at=self._runtime.now(),
                job_id=work.job_id,
                unattended=work.unattended,
                backend=backend,
                purpose=purpose,
                tokens=_ASSUMED_TOKENS,
            )
            call_id: int = connection.execute(row.returning(model_calls.c.id)).scalar_one()
            return call_id

    def close_call(self, call_id: int, backend: str, tokens: int, error: ModelError | None = None) -> None:
        with self._runtime.db.write() as connection:
            refused = error is not None and not error.retryable
            charged = tokens or (0 if refused else _ASSUMED_TOKENS)
            ending = update(model_calls).values(tokens=charged, error=error and error.code)
            connection.execute(ending.where(model_calls.c.id == call_id))
            limits = self._usage_limits(connection)
            if error and error.code == "USAGE_LIMIT":
                now, resets_at = self._runtime.now(), error.resets_at or 0
                limits[backend] = resets_at if resets_at > now else now + UNKNOWN_RESET
                set_fact(connection, "usage_limits", limits)
            elif error is None and backend in limits:
                del limits[backend]
                set_fact(connection, "usage_limits", limits)

    def _admit(self, connection: Connection, work: Work, backend: str) -> None:
        if not self._runtime.settings.loop.autonomy:
            raise ModelError("AUTONOMY_OFF", "Unattended model calls are turned off.", "Run `selftune init`.")
        if backend in self._usage_limits(connection):
            raise ModelError("USAGE_LIMIT", "The model's usage limit has not reset yet.", "The loop resumes by itself.")
        if self.unattended_calls_left(work.job_id) < 1:
            raise _daily_cap(1)
        if self._reserved.get(work.job_id):
            self._reserved[work.job_id] -= 1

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
