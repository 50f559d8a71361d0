"""Keeps an untouched copy of the old data, from which the TypeScript selftune could be put back."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from selftuned.base.files import draft_of, flush_to_disk
from selftuned.runtime.context import DATABASE, Runtime

COPY = "typescript-copy"
_OLD_STATE = (
    *("*.json", "*.jsonl", ".anonymous_id"),
    *(f"{folder}/**/*" for folder in ("memory", "eval-sets", "unit-tests", "grading", "contributions", "package-*")),
)
# They quote prompts, and nothing reads them any more.
WORKING_FILES = ("*-state-*.json", "dashboard-action-events.jsonl")
_SPENT = (*WORKING_FILES, "grading/result-*.json")


def keep_files(runtime: Runtime, paths: Iterable[Path]) -> None:
    """Files that moving in may edit. After a crash, the first copy is the untouched one."""
    for path in paths:
        if path.is_file() and not (copy := copy_of(runtime, path)).exists():
            _copy(path, copy)


def keep_state(runtime: Runtime) -> None:
    keep_files(runtime, (path for pattern in _OLD_STATE for path in runtime.folder.glob(pattern)))


def keep_latest(runtime: Runtime, path: Path) -> Path:
    """A file that moving in never edits, and that the old program may have added to since an earlier attempt."""
    copy = copy_of(runtime, path)
    if path.exists():
        _copy(path, copy)
    else:
        copy.unlink(missing_ok=True)
    return copy


def keep_database(runtime: Runtime) -> Path:
    copy_of(runtime, runtime.folder / f"{DATABASE}-shm").unlink(missing_ok=True)
    keep_latest(runtime, runtime.folder / f"{DATABASE}-wal")
    return keep_latest(runtime, runtime.folder / DATABASE)


def remove_spent_files(runtime: Runtime) -> None:
    for path in (path for pattern in _SPENT for path in runtime.folder.glob(pattern)):
        if copy_of(runtime, path).exists():
            path.unlink()


def copy_of(runtime: Runtime, path: Path) -> Path:
    """The copy is laid out like a home folder."""
    for folder, name in ((runtime.folder, ".selftune"), (runtime.host.home, "")):
        if path.is_relative_to(folder):
            return runtime.folder / COPY / name / path.relative_to(folder)
    return runtime.folder / COPY / "elsewhere" / path.relative_to("/")


def _copy(path: Path, copy: Path) -> None:
    copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with path.open("rb") as source, draft_of(copy).open("wb") as draft:
        shutil.copyfileobj(source, draft)
        draft.flush()
        flush_to_disk(draft.fileno())
    draft_of(copy).replace(copy)
