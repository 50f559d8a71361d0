"""Starts and stops the daemon's process. Its lock, not its socket or its pid, says whether it runs.

Where the service is installed, its manager does the starting and stopping, so that the daemon stays in its care.
"""

import contextlib
import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from selftune_client import locations, service
from selftune_client.errors import Failure

START_SECONDS = 60
STOP_SECONDS = 15
SERVICE_SECONDS = 20


def running_pid() -> int | None:
    """Zero while a daemon that has just started has not written its pid."""
    path = locations.lock_path(locations.state_folder())
    with contextlib.suppress(FileNotFoundError, NotADirectoryError), path.open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(lock.read() or 0)
    return None


def installed_manager() -> service.Manager | None:
    return service.installed_manager(Path.home(), locations.state_folder())


def start(*options: str) -> bool:
    """Returns once a daemon listens: true if this call started it."""
    with _taking_turns():
        return _start(options)


def stop(manager: service.Manager | None = None) -> bool:
    """`manager` is for a service whose file has just been removed."""
    manager = manager or installed_manager()
    if manager is None and running_pid() is None:
        return False
    with _taking_turns():
        return _stop(manager)


def hand_over() -> None:
    """End the daemon that installed the service. The service's own is standing by for its lock."""
    with _taking_turns():
        _end_process()
        _start(())


def restart(only_pid: int | None = None) -> None:
    """With `only_pid`, do nothing if another command has replaced that daemon meanwhile."""
    with _taking_turns():
        if only_pid is None or running_pid() == only_pid:
            _stop(installed_manager())
        _start(())


@contextlib.contextmanager
def _taking_turns() -> Iterator[None]:
    state = locations.state_folder()
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = os.open(state, os.O_RDONLY)
    except OSError as error:
        message = f"Could not use {state}: {error.strerror}."
        raise Failure("STORAGE_FAILED", message, "Check it, or set SELFTUNE_CONFIG_DIR.") from error
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _start(options: tuple[str, ...]) -> bool:
    if not _wait_until(lambda: _listening() or running_pid() is None, START_SECONDS):
        raise Failure("DAEMON_STUCK", "The daemon is running but does not listen.", "Run `selftune daemon restart`.")
    if _listening():
        return False
    with contextlib.suppress(OSError):  # on a full disk, the daemon has the better message
        service.repoint_launchers(locations.state_folder())
    manager = None if options else installed_manager()
    return bool(manager and _start_service(manager)) or _start_on_demand(options)


def _start_service(manager: service.Manager) -> bool:
    """False if the manager is out of reach, as it can be over SSH, or could not start it."""
    refusal = locations.refusal_path(locations.state_folder())
    refusal.unlink(missing_ok=True)
    if service.complaint_from(manager.start, os.environ):
        return False
    _wait_until(lambda: _listening() or refusal.exists(), SERVICE_SECONDS)
    with contextlib.suppress(FileNotFoundError):
        raise Failure(**json.loads(refusal.read_bytes())["error"])
    return _listening()


def _start_on_demand(options: tuple[str, ...]) -> bool:
    command = [sys.executable, "-P", "-m", "selftuned.main", "--detached", *options]
    crashes = locations.crash_path(locations.state_folder())
    crashes.parent.mkdir(mode=0o700, exist_ok=True)
    with open(os.open(crashes, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stderr:
        env = {**os.environ, "SELFTUNE_CONFIG_DIR": str(locations.state_folder())}
        env.pop(service.SUPERVISED, None)
        daemon = subprocess.Popen(
            command,
            cwd="/",
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
        )
    assert daemon.stdout is not None
    if refusal := daemon.stdout.read():
        failure = Failure(**json.loads(refusal)["error"])
        if failure.code == "ALREADY_RUNNING":  # the service manager was quicker
            return _start(options)
        raise failure
    if not _listening():
        raise Failure("DAEMON_FAILED", "The daemon exited while starting.", f"Its last words are in {crashes}.")
    return True


def _stop(manager: service.Manager | None) -> bool:
    was_running = running_pid() is not None
    if manager and not service.complaint_from(manager.stop, os.environ) and (loaded := manager.still_loaded):
        # Until launchd has let go of the job, it refuses to load it again.
        _wait_until(lambda: bool(service.complaint_from([loaded], os.environ)), service.COMMAND_SECONDS)
    return _end_process() or was_running  # whatever the manager leaves running was not started by it


def _end_process() -> bool:
    _wait_until(lambda: running_pid() != 0, 2)
    if not (pid := running_pid()):
        return False
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGTERM)
        os.kill(pid, signal.SIGCONT)
        if not _wait_until(lambda: running_pid() != pid, STOP_SECONDS):
            os.kill(pid, signal.SIGKILL)
            _wait_until(lambda: running_pid() != pid, STOP_SECONDS)
    return True


def _listening() -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        return probe.connect_ex(str(locations.socket_path(locations.state_folder()))) == 0


def _wait_until(ready: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
