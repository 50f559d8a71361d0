"""Users' regular expressions. A match runs in a worker, where a timer can end it."""

import re
import signal
from types import FrameType

MAX_PATTERN = 2000
CPU_SECONDS = 1.0
_JAVASCRIPT_GROUP = re.compile(r"(?<!\\)\(\?<(?=[A-Za-z_])")


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Python's syntax, and JavaScript's named groups. Raises ValueError."""
    if len(pattern) > MAX_PATTERN:
        raise ValueError(f"the pattern is over {MAX_PATTERN:,} characters")
    try:
        return re.compile(_JAVASCRIPT_GROUP.sub("(?P<", pattern))
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"the pattern is not a regular expression: {error}") from error


def first_match(pattern: str, text: str) -> str | None:
    """Only for a process's main thread. Raises TimeoutError."""
    compiled = compile_pattern(pattern)
    signal.signal(signal.SIGVTALRM, _give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
    try:
        found = compiled.search(text)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return found[0] if found else None


def _give_up(number: int, frame: FrameType | None) -> None:
    raise TimeoutError
