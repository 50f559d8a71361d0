"""What a long use case is given: the runtime, a way to report progress, and word of cancellation."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from selftuned.base.errors import Cancelled
from selftuned.base.views import View
from selftuned.runtime.context import Runtime

Part = TypeVar("Part")


class Progress(View):
    message: str
    done: int | None = None
    total: int | None = None


@dataclass
class Work:
    runtime: Runtime
    job_id: int = 0
    unattended: bool = False  # nobody asked for it, so it spends from the daily budget
    cancelled: threading.Event = field(default_factory=threading.Event)
    progress: Progress | None = None
    notices: list[str] = field(default_factory=list)  # lines that stay on the user's screen, such as an estimate
    on_end: list[Callable[[], object]] = field(default_factory=list)
    _parts: dict[object, Any] = field(default_factory=dict)

    def report(self, message: str, done: int | None = None, total: int | None = None) -> None:
        """Also the point at which a cancelled job stops."""
        self.stop_if_cancelled()
        self.progress = Progress(message=message, done=done, total=total)

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    @contextlib.contextmanager
    def holding(self, lock: threading.Lock, waiting: Callable[[], str]) -> Iterator[None]:
        """Until the lock is free it reports what `waiting` says, and can be cancelled."""
        while not lock.acquire(timeout=0.1):
            self.report(waiting())
        try:
            yield
        finally:
            lock.release()

    def part(self, kind: Callable[["Work"], Part]) -> Part:
        """This job's one instance of a higher layer's state, made on first use."""
        if kind not in self._parts:
            self._parts[kind] = kind(self)
        part: Part = self._parts[kind]
        return part
