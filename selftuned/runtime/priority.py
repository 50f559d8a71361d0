"""Keeps heavy work out of a hook's way. A low priority is not enough: a hook still waits out its time slice."""

import contextlib
import os
import sys
from collections.abc import Iterator


def give_way() -> None:
    """For a worker process, for good."""
    os.nice(19)
    _leave_one_core(daemon=os.getppid())


@contextlib.contextmanager
def one_core_left_free() -> Iterator[None]:
    """For this thread, for a while."""
    before = _leave_one_core(daemon=os.getpid())
    try:
        yield
    finally:
        if sys.platform == "linux" and before:
            os.sched_setaffinity(0, before)


def _leave_one_core(daemon: int) -> set[int]:
    """The first of those that the daemon's main thread may use. Returns the cores allowed before, if they changed."""
    with contextlib.suppress(OSError):
        if sys.platform == "linux" and len(cores := os.sched_getaffinity(daemon)) > 1:
            before = os.sched_getaffinity(0)
            os.sched_setaffinity(0, cores - {min(cores)})
            return before
    return set()
