"""The list of skills that Claude Code shows the model: how it is read back, and what fits in it."""

import functools
import html
import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from selftuned.agents.claude_code.settings import Setup
from selftuned.agents.config_files import section
from selftuned.agents.protocol import Shown, SkillView
from selftuned.agents.records import Listed
from selftuned.base.clock import DAY

# The entries of the skills that come with the program. They keep their descriptions however full the list is.
_BUNDLED_LENGTHS = (275, 1447, 707, 248, 1075, 188, 191, 344, 1186, 252, 368, 6, 17)  # the first cannot be turned off
_BUNDLED_NAME_LENGTH = 16
_OLDER_MODEL = re.compile(r"claude-(?:3|\w+-4(?:-[0-6])?(?![-.]?\d(?!\d)))")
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


@dataclass(frozen=True)
class Limits:
    room: int  # characters for the user's entries, names and line ends included
    description: int


def limits(setup: Setup) -> Limits:
    settings, variables = setup.settings(), setup.variables()
    model = variables.get("ANTHROPIC_MODEL") or str(settings.get("model", ""))
    is_older = bool(_OLDER_MODEL.search(model))
    is_small = variables.get("CLAUDE_CODE_DISABLE_1M_CONTEXT") in ("1", "true") or (is_older and "[1m]" not in model)
    window = (200_000 if is_small else 1_000_000) * (4 if is_older else 3)  # tokens, times characters for each
    share = _positive(settings.get("skillListingBudgetFraction")) or 0.01
    total = _positive(variables.get("SLASH_COMMAND_TOOL_CHAR_BUDGET")) or window * share
    longest = int(_positive(settings.get("skillListingMaxDescChars"))) or 1536
    lengths = _BUNDLED_LENGTHS[:1] if settings.get("disableBundledSkills") else _BUNDLED_LENGTHS
    bundled = sum(min(length, longest + _BUNDLED_NAME_LENGTH) + 1 for length in lengths) - 1
    return Limits(max(0, int(total) - bundled), longest)


def fit(views: Sequence[SkillView], setup: Setup) -> list[Shown]:
    """Every name is listed. Descriptions then go in whole while they fit: the most used first, else in this order."""
    limit, usage = limits(setup), section(setup.state(), "skillUsage")
    room = limit.room - sum(len(f"- {view.name}\n") for view in views)
    results = []
    for view in sorted(views, key=lambda view: -_recent_use(section(usage, view.name))):
        shown = _described(view, limit.description)
        cost = len(f": {shown.text}") + sum(len(f" ({alias})") for alias in view.aliases[:1]) if shown.text else 0
        if cost > max(room, 0):
            note = (
                f"Claude Code's skill list has room for {limit.room:,} characters and is full, so the model sees "
                "only this skill's name. Turn off or shorten other skills, or raise `skillListingBudgetFraction` "
                f"in {setup.settings_path}."
            )
            shown, cost = Shown(view, "dropped", "", note), 0
        room -= cost
        results.append(shown)
    return results


def _described(view: SkillView, longest: int) -> Shown:
    text = "" if view.fate == "names_only" else _one_line(view.description + view.suffix)
    if len(text) <= longest:
        return Shown(view, view.fate, text, view.note)
    note = f"Claude Code shows only the first {longest:,} characters of the description. Shorten it."
    return Shown(view, "cut", text[: longest - 1] + "…", note)


def _one_line(text: str) -> str:
    return " ".join(filter(None, map(str.strip, text.splitlines())))


def _recent_use(usage: dict[str, object]) -> float:
    """A use counts half as much each week, down to a tenth."""
    age = max(0, time.time() - _positive(usage.get("lastUsedAt")) / 1000)
    return _positive(usage.get("usageCount")) * max(math.pow(0.5, age / (7 * DAY)), 0.1)


def _positive(value: object) -> float:
    """The number, or 0 for anything else."""
    try:
        number = float(str(value))
    except ValueError:
        return 0
    return number if 0 < number < math.inf else 0
