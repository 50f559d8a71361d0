"""Where a SKILL.md's header and its fields are, and what a piece of YAML means to an agent."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

MAX_DEPTH = 32
MAX_VALUES = 10_000  # an alias counts as all that it stands for

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_OPENING = re.compile(r"\ufeff?(?:[ \t]*\r?\n)*+---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_KEY = r"""(?:"([^"\n]*)"|'([^'\n]*)'|(\w[\w.-]*(?: [\w.-]+){0,3}))[ \t]*:(?!//)"""
_INDENT = re.compile(r"^( *)[^\s#]", re.MULTILINE)
# The agents read YAML 1.2, in which `yes` and dates are text.
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(r"[-+]?\d{1,18}(\.\d{1,18})?", re.ASCII)


class InvalidYaml(ValueError):
    pass


class TooComplex(Exception):
    pass


@dataclass(frozen=True)
class Header:
    """Offsets into the text: the YAML between the two `---` lines, and the start of the body."""

    start: int
    end: int
    body: int


@dataclass(frozen=True)
class Entry:
    """Offsets of one top-level field, found by its lines alone so that broken YAML has entries too."""

    key: str
    start: int
    value: int
    end: int  # where the next field starts


def find_header(text: str) -> Header | None:
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    return Header(opening.end(), closing.start(), closing.end()) if opening and closing else None


def find_entries(source: str) -> list[Entry]:
    indent = found[1] if (found := _INDENT.search(source)) else ""
    keys = list(re.finditer(f"^{indent}{_KEY}", source, re.MULTILINE))
    ends = [*(key.start() for key in keys[1:]), len(source)]
    return [
        Entry(key[1] or key[2] or key[3] or "", key.start(), key.end(), end)
        for key, end in zip(keys, ends, strict=False)
    ]


def parse_mapping(source: str) -> tuple[dict[str, Any], bool]:
    """The fields as plain JSON values, and whether any key was repeated (the last wins). Raises either error."""
    try:
        builder = _Builder(yaml.parse(source, _LOADER))
        documents = [builder.build(event, 0) for event in builder.events if isinstance(event, yaml.NodeEvent)]
    except (yaml.YAMLError, UnicodeError) as error:
        raise InvalidYaml(str(error)) from error
    if len(documents) > 1 or (documents and not isinstance(documents[0], dict)):
        raise InvalidYaml("not a mapping")
    return documents[0] if documents else {}, builder.repeated


class _Builder:
    """Builds values from parser events, because the library's own loaders bound neither nesting nor aliases."""

    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self.events = events
        self.repeated = False
        self._count = 0
        self._anchors: dict[str | None, tuple[Any, int]] = {}

    def build(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH or self._count > MAX_VALUES:
            raise TooComplex
        before = self._count
        self._count += 1
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise InvalidYaml("undefined alias")
            value, size = self._anchors[event.anchor]
            self._count += size
            return value
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _plain_value(event.value)
        else:
            value = items = list(self._items(depth + 1))
            if isinstance(event, yaml.MappingStartEvent):
                value = dict(zip(map(str, items[::2]), items[1::2], strict=True))
                self.repeated |= 2 * len(value) < len(items)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _items(self, depth: int) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield self.build(event, depth)


def _plain_value(text: str) -> Any:
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return _WORDS.get(text, text)
