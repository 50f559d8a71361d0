"""Keeps heavy work out of a hook's way. A low priority is not enough: a hook still waits out its time slice."""

import contextlib
import os
import sys
from collections.abc import Iterator


def give_way() -> None:
    """For a worker process, for good."""
    os.nice(19)
    _leave_one_core()


@contextlib.contextmanager
def one_core_left_free() -> Iterator[None]:
    """For this thread, for a while."""
    before = _leave_one_core()
    try:
        yield
    finally:
        if sys.platform == "linux" and before:
            os.sched_setaffinity(0, before)


def _leave_one_core() -> set[int]:
    """Always the same core. Returns those that were allowed before, if anything changed."""
    if sys.platform == "linux" and len(cores := os.sched_getaffinity(0)) > 1:
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, cores - {min(cores)})
            return cores
    return set()
