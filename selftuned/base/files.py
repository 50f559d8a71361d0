"""The one way to write a file that the user owns or may read."""

import contextlib
import errno
import fcntl
import os
import stat
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

from selftuned.base.errors import SelftuneError

PRIVATE = 0o600
_drafting = threading.Lock()  # two writers of one file would share its draft


def read_within(path: Path, limit: int) -> bytes:
    """Raises OSError, without reading, for a file of more than `limit` bytes."""
    if path.stat().st_size > limit:
        raise OSError(errno.EFBIG, f"it is over {limit >> 20} MB")
    return path.read_bytes()


def read_if_present(path: Path, limit: int | None = None) -> bytes | None:
    try:
        return read_within(path, limit) if limit else path.read_bytes()
    except FileNotFoundError:
        return None


def is_read_only(path: Path) -> bool:
    try:
        return not path.stat().st_mode & 0o222
    except OSError:
        return False


def refuse_read_only(path: Path) -> None:
    if is_read_only(path):
        message = f"{path} is read-only, so it was left as it is."
        raise SelftuneError("WRITE_FAILED", message, "To allow the change, run `chmod u+w` on it.")


@dataclass(frozen=True)
class FileChange:
    """A planned edit. None stands for "no such file", and `mode` is for a file that is new."""

    path: Path
    before: bytes | None
    after: bytes | None
    mode: int = PRIVATE

    @classmethod
    def to(cls, path: Path, content: bytes | None, mode: int = PRIVATE) -> "FileChange":
        return cls(path, read_if_present(path), content, mode)

    @property
    def needed(self) -> bool:
        return self.before != self.after

    def apply(self) -> None:
        """Make the edit atomically and through symlinks, unless the file has changed since it was planned."""
        if self.needed:
            with _drafting:
                self._replace(Path(os.path.realpath(self.path)))

    def _replace(self, target: Path) -> None:
        draft = draft_of(target)
        try:
            refuse_read_only(self.path)  # a rename would not ask
            if self.after is not None:
                _write_draft(draft, target, self.after, self.mode)
            if read_if_present(target) != self.before:
                message = f"{self.path} was edited meanwhile, so it was left as it is."
                raise SelftuneError("FILE_CHANGED", message, "Run the command again.", retryable=True)
            if self.after is None:
                target.unlink()
            else:
                draft.replace(target)
            _flush_folder(target.parent)
        except OSError as error:
            message = f"Could not write {self.path}: {error.strerror}."
            raise SelftuneError("WRITE_FAILED", message, "Check its permissions and the free disk space.") from error
        finally:
            if os.path.lexists(draft):
                draft.unlink()


def write_file(path: Path, content: bytes, mode: int = PRIVATE) -> None:
    FileChange.to(path, content, mode).apply()


def draft_of(target: Path) -> Path:
    """Where new bytes wait. The name is fixed, so that what a crash left can be found."""
    return target.with_name(f".{target.name}.selftune-draft")


def flush_to_disk(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # there, fsync stops at the drive's cache
        with contextlib.suppress(OSError):  # as on a network disk
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _write_draft(draft: Path, target: Path, content: bytes, mode: int) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE), "wb") as file:
        if target.exists():
            old = target.stat()
            mode = stat.S_IMODE(old.st_mode)
            if os.geteuid() == 0:
                os.fchown(file.fileno(), old.st_uid, old.st_gid)
        os.fchmod(file.fileno(), mode)
        file.write(content)
        file.flush()
        flush_to_disk(file.fileno())


def _flush_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
