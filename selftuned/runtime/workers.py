"""Low-priority processes for heavy work. They leave one core to the hooks, and exit when idle."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, ParamSpec, TypeVar

from selftuned.base.errors import Cancelled, SelftuneError
from selftuned.runtime.priority import give_way

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

IDLE_SECONDS = 20
MAX_WORKERS = 4


class Workers:
    """A function sent here lives in a module that imports little: each worker imports it afresh."""

    def __init__(self) -> None:
        self.count = max(1, min(MAX_WORKERS, (os.cpu_count() or 2) - 1))
        self._pool: ProcessPoolExecutor | None = None
        self._busy = 0
        self._idle_timer: threading.Timer | None = None
        self._closed = False
        self._lock = threading.RLock()

    def submit(
        self, function: Callable[Arguments, Result], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Future[Result]:
        with self._lock:
            if self._closed:
                raise Cancelled
            try:
                future = self._started_pool().submit(function, *given, **named)
            except BrokenProcessPool:
                self._pool = None
                future = self._started_pool().submit(function, *given, **named)
            self._busy += 1
        future.add_done_callback(self._finished)
        return future

    def result(self, future: Future[Result]) -> Result:
        try:
            return future.result()
        except (BrokenProcessPool, CancelledError) as error:
            if self._closed:
                raise Cancelled from error
            message = "A worker process was killed, perhaps for lack of memory."
            raise SelftuneError("WORKER_DIED", message, "Try again; finished work is kept.", retryable=True) from error

    def run(self, function: Callable[Arguments, Result], *given: Arguments.args, **named: Arguments.kwargs) -> Result:
        return self.result(self.submit(function, *given, **named))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            pool, self._pool = self._pool, None
            if self._idle_timer:
                self._idle_timer.cancel()
        if pool:
            pool.shutdown(cancel_futures=True)

    def _started_pool(self) -> ProcessPoolExecutor:
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._pool is None:
            self._pool = ProcessPoolExecutor(self.count, multiprocessing.get_context("spawn"), _prepare_worker)
        return self._pool

    def _finished(self, _: Future[Any]) -> None:
        with self._lock:
            self._busy -= 1
            if not self._busy and not self._closed:
                self._idle_timer = threading.Timer(IDLE_SECONDS, self._retire)
                self._idle_timer.daemon = True
                self._idle_timer.start()

    def _retire(self) -> None:
        with self._lock:
            if self._pool and not self._busy:
                self._pool.shutdown(wait=False)
                self._pool = None


def _prepare_worker() -> None:
    give_way()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_daemon, daemon=True).start()


def _exit_with_daemon() -> None:
    daemon = multiprocessing.parent_process()
    assert daemon is not None
    daemon.join()
    os._exit(1)
