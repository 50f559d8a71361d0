"""Tells a waiting browser that something changed. Get it with `runtime.part(Pulse)`."""

import asyncio
import contextlib
from collections.abc import Callable

from selftuned.base.views import View
from selftuned.runtime.context import Runtime
from selftuned.runtime.jobs import Job, Jobs

_QUIET_SECONDS = 25
_PROGRESS_SECONDS = 0.5  # a job's progress sends no signal


class Beat(View):
    revision: int
    jobs: list[Job]  # those that are running


class Pulse:
    def __init__(self, runtime: Runtime) -> None:
        self._jobs = runtime.part(Jobs)
        self._revision = 0
        self._waiters: set[Callable[[], object]] = set()
        runtime.db.committed.listeners.append(self._changed)
        runtime.settings_changed.listeners.append(self._changed)

    async def wait(self, seen: int | None) -> Beat:
        """Until the revision is no longer the one seen, or it is time to show a job's progress."""
        loop, woken = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with contextlib.suppress(RuntimeError):  # the listener has just closed
                loop.call_soon_threadsafe(woken.set)

        self._waiters.add(wake)
        try:
            if seen == self._revision:
                await asyncio.wait_for(woken.wait(), _PROGRESS_SECONDS if self._jobs.running() else _QUIET_SECONDS)
        except TimeoutError:
            pass
        finally:
            self._waiters.discard(wake)
        return Beat(revision=self._revision, jobs=[job for job in self._jobs.running() if job.state == "running"])

    def _changed(self) -> None:
        self._revision += 1
        for wake in tuple(self._waiters):
            wake()
