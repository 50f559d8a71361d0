"""Applies setup's edits to the user's files, and remembers which files and folders it had to create."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from selftuned.base.files import FileChange
from selftuned.base.views import View
from selftuned.runtime.context import Runtime
from selftuned.store.facts import get_fact, set_fact


class FileEdit(View):
    path: str
    action: Literal["create", "update", "remove"]


def apply_edits(runtime: Runtime, changes: Iterable[FileChange], dry_run: bool) -> list[FileEdit]:
    with runtime.db.read() as connection:
        created = set(get_fact(connection, "created_paths", []))
    edits = []
    for change in (change for change in changes if change.needed):
        if str(change.path) in created and b"".join((change.after or b"").split()) == b"{}":
            change = FileChange(change.path, change.before, None)
        action = "create" if change.before is None else "remove" if change.after is None else "update"
        edits.append(FileEdit(path=str(change.path), action=action))
        if not dry_run:
            _apply(change, created)
            with runtime.db.write() as connection:
                set_fact(connection, "created_paths", sorted(created))
    return edits


def _apply(change: FileChange, created: set[str]) -> None:
    chain: list[Path] = [change.path, *change.path.parents]
    created.update(str(path) for path in chain if not path.exists())
    change.apply()
    if change.after is None:
        created.discard(str(change.path))
        with contextlib.suppress(OSError):  # a folder that holds anything else stays
            for folder in (folder for folder in chain[1:] if str(folder) in created):
                folder.rmdir()
                created.remove(str(folder))
