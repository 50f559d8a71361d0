"""The files that make up a skill's package, and their fingerprint."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from selftuned.base.errors import SelftuneError
from selftuned.catalogue.snapshot import Skill
from selftuned.release.ledger import SKILL_FILE

MANIFEST = "selftune.create.json"
MAX_FILES = 2000
MAX_BYTES = 50 << 20
_NOT_PART = (MANIFEST, "SKILL.md.bak", "node_modules", "__pycache__")


@dataclass(frozen=True)
class Package:
    content: bytes  # of SKILL.md
    others: dict[str, bytes]  # by relative path
    links: tuple[str, ...] = ()  # symbolic ones, which are neither measured nor published

    def fingerprint(self, content: bytes) -> str:
        """Of the package with this SKILL.md."""
        return f"pkg_sha256_{hashlib.sha256(self._digest_of_others + content).hexdigest()[:16]}"

    @cached_property
    def documents(self) -> dict[str, str]:
        """What an agent would read rather than run."""
        texts = {name: data for name, data in self.others.items() if name.lower().endswith((".md", ".txt"))}
        return {name: data.decode(errors="replace") for name, data in texts.items()}

    @cached_property
    def _digest_of_others(self) -> bytes:
        parts = (os.fsencode(name) + b"\0" + hashlib.sha256(data).digest() for name, data in self.others.items())
        return hashlib.sha256(b"".join(sorted(parts))).digest()


def read_package(skill: Skill) -> Package:
    """Hidden files are no part of it, so an `.env` beside a draft is never published."""
    folder, links, size = skill.real_path.parent, [], 0
    others: dict[str, bytes] = {}
    try:
        for path in _entries(folder):
            name = path.relative_to(folder).as_posix()
            if path.is_symlink():
                links.append(name)
            elif name != SKILL_FILE and path.is_file():
                size += path.stat().st_size
                if size > MAX_BYTES or len(others) >= MAX_FILES:
                    message = f"{folder} holds over {MAX_FILES:,} files or {MAX_BYTES >> 20} MB."
                    raise SelftuneError("PACKAGE_TOO_LARGE", message, "Give the skill a folder of its own.")
                others[name] = path.read_bytes()
        return Package(skill.real_path.read_bytes(), others, tuple(links))
    except OSError as error:
        message = f"Could not read {error.filename}: {error.strerror}."
        raise SelftuneError("READ_FAILED", message, "Check its permissions.") from error


def _entries(folder: Path) -> Iterator[Path]:
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(filter(_is_part, folders))
        yield from (Path(root, name) for name in [*sorted(filter(_is_part, names)), *folders])


def _is_part(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_PART
