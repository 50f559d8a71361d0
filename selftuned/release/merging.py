"""Carries a change over to a file that someone has edited since. Where both changed one thing, their edit stays."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange, read_if_present
from selftuned.skills.editing import with_description_of
from selftuned.skills.frontmatter import read_skill

MAX_MERGED_LINES = 20_000  # comparing lines takes quadratic time at worst

Hunk = tuple[int, int, list[bytes]]  # lines of the common ancestor, and what replaces them


@dataclass(frozen=True)
class Merged:
    change: FileChange  # from the file as it is now
    clashed: bool  # some of the change was left out


def reverse(change: FileChange) -> FileChange:
    return FileChange(change.path, change.after, change.before, change.mode)


def read_current(path: Path) -> bytes | None:
    try:
        return read_if_present(path)
    except OSError as error:
        message = f"Could not read {path}: {error.strerror}."
        raise SelftuneError("READ_FAILED", message, "Check its permissions, and where it links to.") from error


def carry(change: FileChange, is_skill_file: bool) -> Merged:
    current = read_current(change.path)
    content, clashed = merge(change.before, change.after, current, is_skill_file)
    return Merged(FileChange(change.path, current, content, change.mode), clashed)


def merge(
    old: bytes | None, new: bytes | None, current: bytes | None, is_skill_file: bool
) -> tuple[bytes | None, bool]:
    """The current bytes with the change from old to new, and whether some of it had to be left out."""
    if current == old:
        return new, False
    if new in (old, current):
        return current, False
    if old is None or new is None or current is None or b"\0" in old + new + current:
        return current, True
    if _is_crlf(current) != _is_crlf(old):  # an editor or git converted the whole file
        old, new = (
            it.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n" if _is_crlf(current) else b"\n") for it in (old, new)
        )
    return _merge_skill(old, new, current) if is_skill_file else _merge_lines(old, new, current)


def _is_crlf(content: bytes) -> bool:
    return content.partition(b"\n")[0].endswith(b"\r")


def _merge_skill(old: bytes, new: bytes, current: bytes) -> tuple[bytes, bool]:
    """The description is one value, however it is quoted or wrapped. The rest merges by line."""
    was, wanted, now = (read_skill(content).description.split() for content in (old, new, current))
    try:
        described = with_description_of(current, new) if now == was != wanted else current
        content, clashed = _merge_lines(
            with_description_of(old, described), with_description_of(new, described), described
        )
    except SelftuneError:  # the header is no longer one that can be edited
        return _merge_lines(old, new, current)
    return content, clashed or (was != wanted and now not in (was, wanted))


def _merge_lines(old: bytes, new: bytes, current: bytes) -> tuple[bytes, bool]:
    if old == new:
        return current, False
    if max(content.count(b"\n") for content in (old, new, current)) > MAX_MERGED_LINES:
        return current, True
    lines = old.splitlines(keepends=True)
    theirs = _hunks(lines, current)
    ours = [hunk for hunk in _hunks(lines, new) if hunk not in theirs]
    fitting = [hunk for hunk in ours if not any(_collide(hunk, other) for other in theirs)]
    for start, end, replacement in sorted([*theirs, *fitting], reverse=True):
        lines[start:end] = replacement
    ended = [
        line if line.endswith((b"\n", b"\r")) else line + (b"\r\n" if _is_crlf(current) else b"\n")
        for line in lines[:-1]
    ]
    return b"".join([*ended, *lines[-1:]]), len(fitting) < len(ours)


def _hunks(lines: list[bytes], content: bytes) -> list[Hunk]:
    """Lines that are replaced one for one make a hunk each, so that a clash on one spares its neighbours."""
    changed = content.splitlines(keepends=True)
    hunks: list[Hunk] = []
    for tag, start, end, first, last in SequenceMatcher(None, lines, changed).get_opcodes():
        if tag == "replace" and end - start == last - first:
            hunks += [(start + step, start + step + 1, [changed[first + step]]) for step in range(end - start)]
        elif tag != "equal":
            hunks.append((start, end, changed[first:last]))
    return hunks


def _collide(one: Hunk, other: Hunk) -> bool:
    return one[:2] == other[:2] or (one[0] < other[1] and other[0] < one[1])
