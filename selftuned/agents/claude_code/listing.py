"""The list of skills that Claude Code shows the model: how it is read back, and what fits in it."""

import functools
import html
import re

from selftuned.agents.records import Listed

_ENTRY = re.compile(r"- (.+?)(?: \([^()]+\))?(?:: (.*))?")


def read_listing(content: str, names: object) -> tuple[Listed, ...]:
    """`names`, which older versions leave out, tells an entry from a bullet inside a description."""
    return _read_listing(content, frozenset(map(str, names)) if isinstance(names, list) else None)


@functools.lru_cache(32)  # most sessions are shown the same list
def _read_listing(content: str, names: frozenset[str] | None) -> tuple[Listed, ...]:
    entries: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in content.split("\n"):
        entry = _ENTRY.fullmatch(line)
        if entry and entry[1] not in entries and (entry[1] in names if names else " " not in entry[1]):
            lines = entries[entry[1]] = [entry[2] or ""]
        else:
            lines.append(line)
    return tuple(Listed(name, html.unescape("\n".join(text)).strip() or None) for name, text in entries.items())
