"""Finds the files of `hooks/`, `deploy/` and `sentence_model/`, which the wheel carries inside this package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

SENTENCE_MODEL = _ROOT / "sentence_model/files"
"""Absent if the build went without it."""


def bundled(name: str) -> Path:
    return _ROOT / name
