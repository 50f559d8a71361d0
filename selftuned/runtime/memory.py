"""Gives freed memory back to the system soon after work. glibc would keep each thread's peak for good."""

import ctypes

from selftuned.runtime.chores import Chore
from selftuned.runtime.context import Runtime

_SETTLE_SECONDS = 10
_M_ARENA_MAX = -8


class Tidier(Chore):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime, _trim, _SETTLE_SECONDS)
        runtime.db.committed.listeners.append(self.request)


def share_one_heap() -> None:
    """Before any thread starts. Python's threads take turns anyway, and `_trim` cannot shrink a thread's own heap."""
    if configure := getattr(ctypes.CDLL(None), "mallopt", None):
        configure(_M_ARENA_MAX, 1)


def _trim() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # other C libraries need no asking
        trim(0)
