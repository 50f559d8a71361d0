"""Time is seconds since the epoch everywhere inside, and ISO 8601 at the edges."""

from datetime import UTC, datetime

HOUR = 3600.0
DAY = 24 * HOUR


def to_iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def from_iso(text: str) -> float:
    """A time with no zone is local. Raises ValueError."""
    return datetime.fromisoformat(text).timestamp()
