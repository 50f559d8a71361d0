"""Edits a user's JSON settings by splicing, so that all the text around a change stays as they wrote it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange, read_if_present
from selftuned.base.json_errors import line_and_fault

Keys = Sequence[str | int]

MAX_BYTES = 4 << 20
_DECODER = json.JSONDecoder()
_GAP = re.compile(r"[\s,:\ufeff]*")
_SHAPES: dict[type, str] = {dict: "an object", list: "a list"}
_REMEDY = "Fix that line and try again. The file was not changed."


@dataclass(frozen=True)
class _Node:
    key: str | int
    start: int  # of its key, if it has one
    value_start: int
    end: int
    value: Any


class JsonSettings:
    """One settings file, edited in memory until `change()`. Raises SelftuneError for one that it cannot follow.

    Removing what was added restores the bytes. Containers that were made for it go too. One that the user had left
    empty is told apart by white space after the member that was put in it, and stays.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._before = read_if_present(path, MAX_BYTES)
            self._text = (self._before or b"").decode()
            self._check()
        except json.JSONDecodeError as error:
            raise self._invalid(error) from error
        except OSError as error:
            message = f"Could not read {path}: {error.strerror}."
            raise SelftuneError("INVALID_SETTINGS", message, "Check its permissions and its size.") from error
        except (ValueError, RecursionError) as error:
            message = f"{path} is not UTF-8, or is nested too deeply."
            raise SelftuneError("INVALID_SETTINGS", message, "Save it as plain JSON in UTF-8.") from error
        self._absent = self._before is None
        self._newline = "\r\n" if "\r\n" in self._text else "\n"
        self._step = found[1] if (found := re.search(r'^([ \t]+)"', self._text, re.MULTILINE)) else "  "

    def get(self, keys: Keys, shape: type | None = None) -> Any:
        """The value, or None if it is absent. `shape`, dict or list, is what a present one must be."""
        trail = self._trail(keys)
        if len(trail) <= len(keys):
            return None
        if shape:
            self._require(trail[-1], shape)
        return trail[-1].value

    def set(self, keys: Keys, value: object) -> None:
        """Make the objects on the way if they are absent."""
        trail = self._trail(keys)
        if len(trail) > len(keys):
            if (node := trail[-1]).value != value:
                self._splice(node.value_start, node.end, self._render(value, self._indent_at(node.start)))
            return
        for key in reversed(keys[len(trail) :]):
            value = {key: value}
        if trail:
            self._insert(trail[-1], keys[len(trail) - 1], value)
        elif self._before is None:
            self._text = self._render(value, "") + self._newline
        else:
            self._text += self._newline + self._render(value, "")

    def append(self, keys: Keys, value: object) -> None:
        """Add an item to a list, making the list if it is absent."""
        items = self.get(keys, list)
        if items is None:
            self.set(keys, [value])
        else:
            self.set([*keys, len(items)], value)

    def remove(self, keys: Keys) -> None:
        trail = self._trail(keys)
        if len(trail) <= len(keys):
            return
        if not keys:
            self._remove_root(trail[0])
            return
        parent, node = trail[-2:]
        members = self._members(parent)
        index = members.index(node)
        if index:
            self._splice(members[index - 1].end, node.end, "")
        elif len(members) > 1:
            self._splice(node.start, members[1].start, "")
        elif (after := self._text[node.end : parent.end - 1]).startswith(self._newline):
            self.remove(keys[:-1])
        else:
            self._splice(parent.value_start + 1, parent.end - 1, after[2:] if after.startswith("  ") else "")

    def change(self) -> FileChange:
        after = self._text.encode()
        return FileChange(self.path, self._before, None if self._absent and not after else after)

    def _remove_root(self, root: _Node) -> None:
        lead = self._text[: root.start]
        if lead.endswith(self._newline):
            self._text = lead.removesuffix(self._newline)
        elif self.path.is_symlink():
            self._splice(root.start, root.end, "{}")
        else:
            self._text, self._absent = "", True

    def _insert(self, parent: _Node, key: str | int, value: object) -> None:
        label = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(key, str) else ""
        outer = self._indent_at(parent.start)
        if members := self._members(parent):
            spread = "\n" in self._text[parent.value_start : members[0].start]
            indent = self._indent_at(members[0].start)
            gap = self._newline + indent if spread else " "
            self._splice(members[-1].end, members[-1].end, f",{gap}{label}{self._render(value, indent)}")
            return
        indent, inside = outer + self._step, self._text[parent.value_start + 1 : parent.end - 1]
        after = f"  {inside}" if inside else f" {self._newline}{outer}"
        member = f"{self._newline}{indent}{label}{self._render(value, indent)}{after}"
        self._splice(parent.value_start + 1, parent.end - 1, member)

    def _trail(self, keys: Keys) -> list[_Node]:
        """The root, then the node of each key for as long as they exist."""
        start = self._skip(0)
        if start == len(self._text):
            return []
        trail = [self._node_at("", start, start)]
        for key in keys:
            self._require(trail[-1], dict if isinstance(key, str) else list)
            matches = [member for member in self._members(trail[-1]) if member.key == key]
            if not matches:
                break
            trail.append(matches[-1])
        return trail

    def _members(self, parent: _Node) -> list[_Node]:
        members: list[_Node] = []
        place = parent.value_start + 1
        while (start := self._skip(place)) < parent.end - 1:
            is_object = isinstance(parent.value, dict)
            key, place = self._decode(start) if is_object else (len(members), start)
            members.append(self._node_at(key, start, self._skip(place)))
            place = members[-1].end
        return members

    def _node_at(self, key: str | int, start: int, value_start: int) -> _Node:
        value, end = self._decode(value_start)
        return _Node(key, start, value_start, end, value)

    def _check(self) -> None:
        if self._text.strip("\ufeff \t\r\n"):
            json.loads(self._text.removeprefix("\ufeff"))

    def _decode(self, place: int) -> tuple[Any, int]:
        """The key or value that starts there, and where it ends."""
        return _DECODER.raw_decode(self._text, place)

    def _skip(self, place: int) -> int:
        return gap.end() if (gap := _GAP.match(self._text, place)) else place

    def _indent_at(self, place: int) -> str:
        line = self._text[self._text.rfind("\n", 0, place) + 1 : place]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _render(self, value: object, indent: str) -> str:
        return json.dumps(value, indent=self._step, ensure_ascii=False).replace("\n", self._newline + indent)

    def _splice(self, start: int, end: int, text: str) -> None:
        self._text = self._text[:start] + text + self._text[end:]

    def _require(self, node: _Node, shape: type) -> None:
        if not isinstance(node.value, shape):
            line = self._text.count("\n", 0, node.start) + 1
            what = f'"{node.key}"' if node.key and isinstance(node.key, str) else "the value"
            message = f"{self.path}, line {line}: {what} should be {_SHAPES[shape]}."
            raise SelftuneError("INVALID_SETTINGS", message, _REMEDY)

    def _invalid(self, error: json.JSONDecodeError) -> SelftuneError:
        line, fault = line_and_fault(error)
        return SelftuneError("INVALID_SETTINGS", f"{self.path}, line {line}, is not valid JSON: {fault}.", _REMEDY)
