"""Recognises a git worktree's copy of a project skill."""

import os
from pathlib import Path

from selftuned.skills.walk import folders_up_to_repository


def in_main_checkout(path: Path) -> Path | None:
    """Where the repository's main checkout has this file. None unless the file is in a linked worktree."""
    root = folders_up_to_repository(path.parent)[-1]
    try:
        own = root / os.fsdecode((root / ".git").read_bytes()).removeprefix("gitdir:").strip()
        common = own / os.fsdecode((own / "commondir").read_bytes()).strip()
    except OSError:  # no repository, a main checkout or a submodule
        return None
    main = Path(os.path.realpath(common)).parent
    return None if main == root else main / path.relative_to(root)
