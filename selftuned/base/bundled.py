"""Finds the files of `hooks/` and `deploy/`, which the wheel carries inside this package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


def bundled(name: str) -> Path:
    return _ROOT / name
