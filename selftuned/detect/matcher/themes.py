"""Groups a skill's misses by theme."""

from selftuned.detect.matcher.types import Theme
from selftuned.detect.matcher.vectors import embed


def themes(prompts: list[str]) -> list[Theme]:
    """Put each prompt in one theme, largest theme first."""
    rows = embed(prompts)
    groups: dict[int, list[int]] = {}
    for at, row in enumerate(rows):
        groups.setdefault(next((first for first in groups if rows[first] @ row > 0.5), at), []).append(at)
    return [Theme(prompts[group[0]][:60], group) for group in sorted(groups.values(), key=len, reverse=True)]
