"""Finds the headings of a skill's body."""

import re

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})(.*)")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t](.*)")


def outline(body: str) -> tuple[list[tuple[int, int, str]], str]:
    """The place, level and text of each heading outside a code block; and the fence of a block that never ends."""
    headings, open_fence = [], ""
    for line in _LINE.finditer(body):
        fence = _FENCE.match(line[0])
        if open_fence:
            if fence and fence[1].startswith(open_fence) and not fence[2].strip():
                open_fence = ""
        elif fence:
            open_fence = fence[1]
        elif heading := _HEADING.match(line[0]):
            headings.append((line.start(), len(heading[1]), heading[2].strip(" \t\r#").casefold()))
    return headings, open_fence
