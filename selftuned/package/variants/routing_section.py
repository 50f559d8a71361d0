"""Keeps a `## Workflow Routing` section in step with the description. The agent reads it only after loading."""

import re
from collections.abc import Sequence

from selftuned.skills.editing import with_body, with_description
from selftuned.skills.frontmatter import read_skill
from selftuned.skills.outline import outline

_MOST_TERMS = 10
_ANY_WORKFLOW = "Whichever workflow above fits"
_LAST_TABLE = re.compile(r"(?:^\|.*\n?)+(?![\s\S]*^\|)", re.MULTILINE)


def with_routing(content: bytes, description: str, terms: Sequence[str]) -> bytes:
    """The file with this description. `terms` are the words that it gained."""
    old, result = read_skill(content), with_description(content, description)
    if (span := section_of(old.body, "workflow routing")) is None:
        return result
    start, end = span
    section = old.body[start:end].replace("\r\n", "\n")
    if old.description and old.description in section:
        section = section.replace(old.description, description.replace("|", "/"))
    present = set(re.findall(r"\w+", section.casefold()))
    if new := [term for term in terms if term not in present][:_MOST_TERMS]:
        section = _with_trigger(section, ", ".join(new))
    return with_body(result, old.body[:start] + section + old.body[end:])


def section_of(body: str, title: str) -> tuple[int, int] | None:
    """From its heading to the next one of that level or higher."""
    headings, _ = outline(body)
    for start, level, text in headings:
        if text == title:
            return start, next((at for at, depth, _ in headings if at > start and depth <= level), len(body))
    return None


def _with_trigger(section: str, trigger: str) -> str:
    table = _LAST_TABLE.search(section)
    if table is None:
        text = section.rstrip("\n")
        return f"{text}\n\nAlso for: {trigger}.{section[len(text) :]}"
    text = table[0].rstrip("\n")
    header, *rows = ([cell.strip() for cell in line.strip().strip("|").split("|")] for line in text.split("\n"))
    cells = []
    for column, title in enumerate(header):
        values = {row[column] for row in rows[1:] if column < len(row)}
        cells.append(values.pop() if len(values) == 1 else _ANY_WORKFLOW if "workflow" in title.casefold() else "")
    cells[next((column for column, title in enumerate(header) if "trigger" in title.casefold()), 0)] = trigger
    end = table.start() + len(text)
    return f"{section[:end]}\n| {' | '.join(cells)} |{section[end:]}"
