"""OpenClaw's budget for its skill listing. Past it, names are kept first, and all descriptions get one length."""

import functools
import html
from bisect import bisect_right
from collections.abc import Sequence

from selftuned.agents.protocol import Shown, SkillView

FRAME = 370  # the introduction and the outer tags
_NOTICE = 111  # that the listing was shortened, give or take a few characters
_ENTRY_TAGS = len("  <skill>\n    <name></name>\n    <location></location>\n  </skill>\n")
_DESCRIPTION_TAGS = len("    <description></description>\n")
_LENGTHS = range(4, 221)
_REMEDY = "Disable skills that you do not use, or raise `skills.limits` in openclaw.json."


def fit(views: Sequence[SkillView], home: str, max_characters: int, max_skills: int) -> list[Shown]:
    """What is left of each of the skills that OpenClaw would list, in the same order."""

    @functools.cache
    def name_size(view: SkillView) -> int:
        path = view.path if view.scope == "plugin" else view.path.resolve()
        text = view.name + str(path).replace(f"{home}/", "~/", 1)
        return _ENTRY_TAGS + len(html.escape(text))

    def size(view: SkillView, description: str) -> int:
        return name_size(view) + (_DESCRIPTION_TAGS + len(html.escape(description)) if description else 0)

    kept = sorted(views, key=lambda view: view.name.casefold())[:max_skills]
    room = max_characters - FRAME - (_NOTICE if len(kept) < len(views) else 0)
    length = None
    if sum(size(view, view.description) for view in kept) > room:
        room = max_characters - FRAME - _NOTICE
        count = bisect_right(range(1, len(kept) + 1), room, key=lambda end: sum(size(view, "") for view in kept[:end]))
        kept = kept[:count]
        fitting = bisect_right(
            _LENGTHS, room, key=lambda most: sum(size(it, _cut(it.description, most)) for it in kept)
        )
        length = _LENGTHS[fitting - 1] if fitting else 0
    names = {view.name for view in kept}
    return [_shown(view, length) if view.name in names else _left_out(view) for view in views]


def _cut(description: str, length: int) -> str:
    line = " ".join(description.split())
    return line if len(line) <= length else line[: length - 3].rstrip() + "..."


def _shown(view: SkillView, length: int | None) -> Shown:
    if length is None:
        return Shown(view, "shown", view.description)
    if length == 0:
        return Shown(view, "dropped", "", f"OpenClaw's listing has room for names alone. {_REMEDY}")
    text = _cut(view.description, length)
    if text.split() == view.description.split():
        return Shown(view, "shown", text)
    return Shown(view, "cut", text, f"OpenClaw's listing is full, so it shows {length} characters of each. {_REMEDY}")


def _left_out(view: SkillView) -> Shown:
    return Shown(view, "left_out", None, f"OpenClaw's listing is full before it reaches this name. {_REMEDY}")
