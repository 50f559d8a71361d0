"""Finds the files that a patch in OpenAI's `apply_patch` format changes."""

import os
import re

_HEADER = re.compile(r"^[ \t]*\*\*\* (?:Add File|Update File|Delete File|Move to): (.+)$", re.MULTILINE)


def patched_paths(patch: str, cwd: str) -> list[str]:
    """Absolute paths, each once. A moved file counts at both ends."""
    return list(dict.fromkeys(os.path.normpath(os.path.join(cwd, path.strip())) for path in _HEADER.findall(patch)))
