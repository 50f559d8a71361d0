"""Finds and loads SKILL.md files. Link loops, unreadable folders and special files never raise or hang."""

import functools
import os
import stat
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from selftuned.skills.frontmatter import MAX_FILE_BYTES, SkillFile, read_skill

NESTED = 8
MAX_FOLDERS = 20_000
_CACHED_FILES = 4096
_UNREADABLE = SkillFile(flaws=frozenset({"unreadable"}))


def find_skill_files(
    root: Path, depth: int = 1, *, itself: bool = False, inside_skills: bool = True, hidden: bool = True
) -> list[Path]:
    """Each SKILL.md in a folder 1 to `depth` levels below the root, as found, the shallowest first.

    `itself` says whether the root can be a skill, `inside_skills` whether to look below a folder that is one, and
    `hidden` whether to enter dot folders.
    """
    return [
        Path(file.path)
        for level, files in _folders(root, depth, inside_skills, hidden)
        for file in files
        if (level or itself) and file.name == "SKILL.md"
    ]


def find_markdown_files(root: Path, depth: int = NESTED) -> list[Path]:
    """Each .md file in the root and up to `depth` levels below it."""
    folders = _folders(root, depth, inside_skills=True, hidden=True)
    return [Path(file.path) for _, files in folders for file in files if file.name.endswith(".md")]


def folders_up_to_repository(cwd: Path, home: Path | None = None) -> list[Path]:
    """The folder and its parents, nearest first, up to its repository's root.

    Outside a repository that is the folder alone or, given `home`, every parent until that one is met.
    """
    chain = [cwd, *cwd.parents]
    if home in chain:
        chain = chain[: chain.index(home)]
    for index, folder in enumerate(chain):
        if os.path.lexists(folder / ".git"):
            return chain[: index + 1]
    return chain if home else [cwd]


def load(path: Path) -> SkillFile:
    """The parsed file, at the cost of one `stat` while it is unchanged. The result is shared: do not alter it."""
    try:
        facts = os.stat(path)
        if stat.S_ISREG(facts.st_mode):
            return _load(path, (facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns))
    except (OSError, ValueError):
        pass
    return _UNREADABLE


@functools.lru_cache(_CACHED_FILES)
def _load(path: Path, stamp: tuple[int, ...]) -> SkillFile:
    with open(path, "rb") as file:
        return read_skill(file.read(min(stamp[1], MAX_FILE_BYTES) + 1))


def _folders(root: Path, depth: int, inside_skills: bool, hidden: bool) -> Iterator[tuple[int, list[os.DirEntry[str]]]]:
    """Each folder's level and files. A link to a folder above it is not followed."""
    waiting: deque[tuple[str, tuple[tuple[int, int], ...]]] = deque([(str(root), ())])
    for _ in range(MAX_FOLDERS):
        if not waiting:
            return
        folder, above = waiting.popleft()
        try:
            facts = os.stat(folder)
            if (identity := (facts.st_dev, facts.st_ino)) in above:
                continue
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except (OSError, ValueError):
            continue
        files = [entry for entry in entries if entry.name.endswith(".md") and os.path.isfile(entry)]
        yield len(above), files
        is_skill = above and any(file.name == "SKILL.md" for file in files)
        if len(above) < depth and (inside_skills or not is_skill):
            waiting += [(entry.path, (*above, identity)) for entry in entries if _may_hold_skills(entry, hidden)]


def _may_hold_skills(entry: os.DirEntry[str], hidden: bool) -> bool:
    if entry.name in (".git", "node_modules") or (entry.name.startswith(".") and not hidden):
        return False
    return entry.is_symlink() or entry.is_dir()
