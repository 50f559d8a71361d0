"""The one way to run a child process. Nothing that it starts outlives the call, or the daemon."""

import contextlib
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from selftune_client import locations
from selftuned.base.errors import Cancelled, SelftuneError
from selftuned.base.text import digest

SCRATCH_PREFIX = "selftune-scratch-"
MAX_OUTPUT = 32 << 20
_MARK = "SELFTUNE_CALL"
_CANCEL_CHECK_SECONDS = 0.1
# Waits on a pipe that only the daemon holds, so it wakes even if the daemon is killed outright.
_WATCHDOG = 'read group; read _; exec "$0" -P -m selftuned.base.processes "$1" $group'


@dataclass(frozen=True)
class Finished:
    code: int
    stdout: str
    stderr: str
    timed_out: bool


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder for a call of our own. Sessions that ran in one are never recorded."""
    with tempfile.TemporaryDirectory(prefix=_own_prefix(), ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def clear_scratch_folders() -> None:
    """Remove those that a killed daemon left: they hold prompts. Only for a daemon that has just taken the lock."""
    with contextlib.suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{_own_prefix()}*"):
            shutil.rmtree(folder, ignore_errors=True)


def _own_prefix() -> str:
    """Daemons with other state folders may share the temporary folder."""
    return f"{SCRATCH_PREFIX}{digest(bytes(locations.state_folder()))[:8]}-"


def run_program(
    argv: Sequence[str | Path],
    *,
    env: Mapping[str, str],
    timeout: float,
    cwd: Path | None = None,
    stdin: str = "",
    cancelled: threading.Event | None = None,
    enough: Callable[[str], bool] | None = None,
) -> Finished:
    """Run until the program exits, time is up, or `enough` accepts a line of its output. Raises Cancelled."""
    mark = uuid.uuid4().hex
    env = {**env, _MARK: mark} | ({"PWD": str(cwd)} if cwd else {})
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as complaints, _watchdog(mark) as orders:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        try:
            child = subprocess.Popen(
                argv, env=env, cwd=cwd, stdin=given, stdout=subprocess.PIPE, stderr=complaints, start_new_session=True
            )
        except OSError as error:
            message = f"Could not start {argv[0]}: {error.strerror}."
            raise SelftuneError("PROGRAM_FAILED", message, "Check that it is installed and executable.") from error
        with child:
            try:
                orders.write(b"%d\n" % child.pid)
                output, timed_out = _collect(child, time.monotonic() + timeout, cancelled, enough)
            finally:
                _end_family(mark, child.pid)
        return Finished(child.returncode, output.decode(errors="replace"), _tail(complaints), timed_out)


def _collect(
    child: subprocess.Popen[bytes],
    deadline: float,
    cancelled: threading.Event | None,
    enough: Callable[[str], bool] | None,
) -> tuple[bytearray, bool]:
    assert child.stdout is not None
    output, checked, open_pipes = bytearray(), 0, [child.stdout.fileno()]
    while time.monotonic() < deadline:
        if cancelled and cancelled.is_set():
            raise Cancelled
        exited = child.poll() is not None
        if select.select(open_pipes, [], [], 0 if exited else _CANCEL_CHECK_SECONDS if open_pipes else 0.002)[0]:
            chunk = os.read(open_pipes[0], 1 << 16)
            output += chunk
            open_pipes = open_pipes if chunk else []
        elif exited:  # a grandchild may hold the pipe open for ever
            return output, False
        while enough and (end := output.find(b"\n", checked)) >= 0:
            line, checked = output[checked:end], end + 1
            if enough(line.decode(errors="replace")):
                return output[:checked], False
        if len(output) > MAX_OUTPUT:
            return output, False
    return output, True


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - (1 << 16)))
    return file.read().decode(errors="replace")


@contextlib.contextmanager
def _watchdog(mark: str) -> Iterator[IO[bytes]]:
    """It starts before the program, which is so never unwatched, and is then told the program's process group."""
    command = ["/bin/sh", "-c", _WATCHDOG, sys.executable, mark]
    with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, start_new_session=True) as watchdog:
        assert watchdog.stdin is not None
        try:
            yield watchdog.stdin
        finally:
            watchdog.kill()


def _end_family(mark: str, group: int | None = None) -> None:
    """Kill the process group, then any process that left it but still carries the call's mark."""
    import psutil

    with contextlib.suppress(ProcessLookupError, PermissionError):
        if group:
            os.killpg(group, signal.SIGKILL)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.environ().get(_MARK) == mark:
                process.kill()


if __name__ == "__main__":
    _end_family(sys.argv[1], *map(int, sys.argv[2:]))
