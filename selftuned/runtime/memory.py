"""Gives freed memory back to the system soon after work. glibc would keep each thread's peak for good."""

import ctypes

from selftuned.runtime.chores import Chore
from selftuned.runtime.context import Runtime

_SETTLE_SECONDS = 10


class Tidier(Chore):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime, _trim, _SETTLE_SECONDS)
        runtime.db.committed.listeners.append(self.request)


def _trim() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # other C libraries need no asking
        trim(0)
