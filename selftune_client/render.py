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

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_COLOUR = re.compile("\x1b\\[\\d+m")
_WORD = re.compile(r"(\s*)((?:`[^`]*`|\S)+)")  # a quoted command stays on one line, to be copied
_BARS = "▁▂▃▄▅▆▇█"
_NARROWEST_LAST_COLUMN, _ROOMY_LAST_COLUMN = 16, 36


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


def columns() -> int:
    """A pipe has no edge."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize


def width(text: str) -> int:
    plain = _COLOUR.sub("", text)
    if plain.isascii():
        return len(plain)
    from rich.cells import cell_len

    return cell_len(plain)


def wrapped(line: str, indent: int | None = None) -> str:
    """Break a line between words. What follows a break is indented, by default as the line is."""
    edge = columns()
    if width(line) <= edge:
        return line
    margin = " " * (len(line) - len(line.lstrip()) if indent is None else indent)
    lines = [""]
    for gap, word in _WORD.findall(line):
        if width(lines[-1]) > len(margin) and width(lines[-1] + gap + word) > edge:
            lines.append(margin + word)
        else:
            lines[-1] += gap + word
    return "\n".join(lines)


def say(*parts: str, indent: int | None = None) -> None:
    """Print prose. What must stay as it is, such as a file's text, goes through `print`."""
    print("\n".join(wrapped(line, indent) for line in " ".join(parts).split("\n")))


def say_beside(line: str, aside: str, indent: int) -> None:
    """The aside follows on the same line if it fits, and otherwise has its own."""
    fits = width(line.rpartition("\n")[2]) + 2 + width(aside) <= columns()
    print(f"{line}  {aside}".rstrip() if fits or not aside else f"{line}\n{' ' * indent}{aside}")


def table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], optional: Sequence[str] = (), cut: bool = False
) -> None:
    """Numbers align right. In a narrow terminal `optional` columns go, and the last one wraps or is `cut`."""
    body = list(rows)
    lines = [[paint(heading, "dim") for heading in headings]]
    lines += [[f"{cell:,}" if isinstance(cell, int) else " ".join(str(cell).split()) for cell in row] for row in body]
    numeric = [all(isinstance(row[index], int) for row in body) for index in range(len(headings))]
    widths = [max(map(width, column)) for column in zip(*lines, strict=True)]
    shown = list(range(len(headings)))

    def last_starts() -> int:
        return sum(widths[index] + 2 for index in shown[:-1])

    for heading in optional:
        if last_starts() + min(widths[shown[-1]], _ROOMY_LAST_COLUMN) > columns():
            shown.remove(headings.index(heading))
    room = max(columns() - last_starts(), _NARROWEST_LAST_COLUMN)
    for line in lines:
        if cut and width(line[shown[-1]]) > room:
            from rich.cells import set_cell_size

            line[shown[-1]] = set_cell_size(_COLOUR.sub("", line[shown[-1]]), room - 1) + "…"
        gaps = {index: " " * (widths[index] - width(line[index])) for index in shown}
        text = "  ".join(gap + line[at] if numeric[at] else line[at] + gap for at, gap in gaps.items()).rstrip()
        print(text if cut or room == _NARROWEST_LAST_COLUMN else wrapped(text, last_starts()))


def sparkline(shares: Iterable[float | None]) -> str:
    return "".join("·" if share is None else _BARS[round(share * (len(_BARS) - 1))] for share in shares)


def warn(*notes: str) -> None:
    for note in filter(None, notes):
        say(paint(home_relative(note), "yellow"))


def next_step(command: str, purpose: str = "") -> None:
    print()
    say_beside(f"{paint('Next:', 'dim')} {paint(command, 'cyan')}", paint(purpose, "dim"), indent=6)


def spaced(code: str | None) -> str:
    return (code or "").replace("_", " ")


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
