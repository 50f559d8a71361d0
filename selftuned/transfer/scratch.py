"""The folder in which an export or import works. It holds prompts, so nothing may be left in it."""

import contextlib
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path

from selftuned.base.errors import SelftuneError
from selftuned.runtime.context import Runtime


class Scratch:
    """Making it clears what a crash left."""

    def __init__(self, runtime: Runtime) -> None:
        self._path = runtime.folder / "transfer"
        self._lock = threading.Lock()
        shutil.rmtree(self._path, ignore_errors=True)

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        """For one transfer at a time. A failed file operation becomes a SelftuneError."""
        with self._lock, explaining_file_errors():
            self._path.mkdir(mode=0o700, exist_ok=True)
            try:
                yield self._path
            finally:
                shutil.rmtree(self._path)


@contextlib.contextmanager
def explaining_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"Could not use {error.filename or 'a file'}: {error.strerror or error}."
        raise SelftuneError("STORAGE_FAILED", message, "Check the permissions and the free disk space.") from error
