"""Turns the daemon's answers into text. Colour appears only on a terminal, and never under NO_COLOR."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from selftune_client.wording import counted as counted

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_COLOUR = re.compile("\x1b\\[\\d+m")
_NARROWEST_LAST_COLUMN = 24


def show(answer: Any, as_json: bool, describe: Callable[[Any], None]) -> None:
    """Print an answer as one JSON document, or for a person. Text in it cannot steer their terminal."""
    if as_json:
        print(json.dumps(answer, indent=2 if sys.stdout.isatty() else None))
    else:
        describe(harmless(answer))


def harmless(value: Any) -> Any:
    if isinstance(value, str):
        return _CONTROLS.sub("\ufffd", value.replace("\r\n", "\n"))
    if isinstance(value, dict):
        return {harmless(key): harmless(item) for key, item in value.items()}
    return [harmless(item) for item in value] if isinstance(value, list) else value


def paint(text: str, style: str) -> str:
    plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return text if plain or not text else f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers align right. On a terminal the last column is cut to fit, so put free text there."""
    from rich.cells import cell_len, set_cell_size

    body = list(rows)
    numeric = [all(isinstance(row[index], int) for row in body) for index in range(len(headings))]
    lines = [[paint(heading, "dim") for heading in headings]]
    lines += [[f"{cell:,}" if isinstance(cell, int) else " ".join(str(cell).split()) for cell in row] for row in body]
    sizes = [[cell_len(_COLOUR.sub("", cell)) for cell in line] for line in lines]
    widths = [max(column) for column in zip(*sizes, strict=True)]
    room = max(shutil.get_terminal_size().columns - sum(width + 2 for width in widths[:-1]), _NARROWEST_LAST_COLUMN)
    for line, line_sizes in zip(lines, sizes, strict=True):
        if sys.stdout.isatty() and line_sizes[-1] > room:
            line[-1] = set_cell_size(_COLOUR.sub("", line[-1]), room - 1) + "…"
        gaps = [" " * (width - size) for width, size in zip(widths, line_sizes, strict=True)]
        cells = [gap + cell if right else cell + gap for cell, gap, right in zip(line, gaps, numeric, strict=True)]
        print("  ".join(cells).rstrip())


def next_step(command: str, purpose: str = "") -> None:
    print(f"\n{paint('Next:', 'dim')} {paint(command, 'cyan')}" + (f"  {paint(purpose, 'dim')}" if purpose else ""))


def percent(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.0%}"


def ago(moment: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if abs(seconds) >= size:
            return f"{seconds // size:.0f} {unit} ago" if seconds > 0 else f"in {-seconds // size:.0f} {unit}"
    return "just now"


def home_relative(path: str) -> str:
    home = os.path.expanduser("~")
    return f"~{path[len(home) :]}" if path.startswith(f"{home}/") else path
