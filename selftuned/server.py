"""One daemon per state folder: take the lock, open the database, bind the socket, serve until told to stop."""

import contextlib
import fcntl
import gc
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import TextIO

import uvicorn

from selftune_client import __version__, locations
from selftuned.api.app import Api, BuildCheck
from selftuned.api.hook_route import HookRoute
from selftuned.base.errors import SelftuneError
from selftuned.base.processes import clear_scratch_folders
from selftuned.base.secrets import mask_secrets
from selftuned.loop.startup import start_background
from selftuned.runtime.context import Runtime
from selftuned.runtime.jobs import Jobs
from selftuned.runtime.memory import share_one_heap
from selftuned.runtime.serving import SleepingServer
from selftuned.setup.agent_skill import update_agent_skill
from selftuned.setup.relay import update_relay
from selftuned.team.membership import schedule_uploads
from selftuned.transfer.scratch import Scratch

log = logging.getLogger(__name__)

LOG_BYTES = 2 << 20
LOG_FILES = 3
_LOCK_ATTEMPTS = 20  # a CLI that checks whether we run holds the lock for an instant


class _MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return mask_secrets(super().format(record))


class _Server(SleepingServer):
    runtime: Runtime

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.runtime.part(Jobs).cancel_all()  # first, or requests that wait for a job would hold the exit up
        await super().shutdown(sockets)


def serve(state: Path, starter: TextIO | None, supervised: bool, move_in: bool) -> None:
    """A command that started the daemon waits for `starter` to close.

    A service's daemon waits for one that a command started to exit, and then takes over.
    """
    share_one_heap()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    signal.signal(signal.SIGINT, lambda *_: sys.exit(0))
    with _only_instance(state, stand_by=supervised):
        _start_logging(locations.log_path(state), echo=not (starter or supervised))
        if move_in:
            from selftuned.setup.move_in import move_database_in

            gc.enable()  # it goes through a whole history
            move_database_in(state)
        with contextlib.closing(Runtime(state)) as runtime, _bound(locations.socket_path(state)) as listener:
            with contextlib.suppress(SelftuneError):  # `doctor` reports a relay that is out of date
                update_relay(runtime)
            update_agent_skill(runtime)
            runtime.part(Scratch)
            clear_scratch_folders()
            schedule_uploads(runtime)
            start_background(runtime)
            config = uvicorn.Config(
                HookRoute(runtime, BuildCheck(Api(runtime))),
                interface="asgi3",
                lifespan="off",
                ws="none",
                log_config=None,
                log_level="warning",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                date_header=False,
                timeout_graceful_shutdown=3,
            )
            server = _Server(config)
            server.runtime = runtime
            log.info("selftuned %s is listening, as process %d.", __version__, os.getpid())
            _favour_hooks()
            if starter:
                starter.close()
            try:
                server.run([listener])
            finally:
                log.info("Stopping.")


def _favour_hooks() -> None:
    sys.setswitchinterval(0.00002)  # a hook would otherwise wait up to 5 ms for a busy thread, at each system call
    gc.freeze()  # and tens of ms for a full collection to walk the imported modules
    gc.enable()


@contextlib.contextmanager
def _only_instance(state: Path, stand_by: bool) -> Iterator[None]:
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = locations.lock_path(state).open("a+b", buffering=0)
    except OSError as error:
        message = f"Could not use {state}: {error.strerror}."
        raise SelftuneError("STORAGE_FAILED", message, "Check it, or set SELFTUNE_CONFIG_DIR.") from error
    with lock:
        for _ in range(_LOCK_ATTEMPTS):
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | (0 if stand_by else fcntl.LOCK_NB))
                break
            time.sleep(0.01)
        else:
            raise SelftuneError("ALREADY_RUNNING", "The daemon is already running.", "Run `selftune daemon status`.")
        state.chmod(0o700)
        with contextlib.suppress(OSError):  # on a full disk
            lock.truncate(0)
            lock.write(b"%d" % os.getpid())
        yield


@contextlib.contextmanager
def _bound(path: Path) -> Iterator[socket.socket]:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    folder = path.parent.stat()
    if folder.st_uid != os.geteuid() or folder.st_mode & 0o077:
        message = f"{path.parent} is not private to you, so the socket cannot go there."
        raise SelftuneError("UNSAFE_FOLDER", message, "Remove it, or set SELFTUNE_CONFIG_DIR to a shorter path.")
    path.unlink(missing_ok=True)  # we hold the lock, so it is a dead daemon's
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        path.chmod(0o600)
        listener.listen(socket.SOMAXCONN)
        try:
            yield listener
        finally:
            path.unlink(missing_ok=True)


def _start_logging(path: Path, echo: bool) -> None:
    path.parent.mkdir(exist_ok=True)
    handlers: list[logging.Handler] = [RotatingFileHandler(path, "a", LOG_BYTES, LOG_FILES - 1, "utf-8")]
    handlers += [logging.StreamHandler()] if echo else []
    for handler in handlers:
        handler.setFormatter(_MaskingFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=handlers)
    logging.getLogger("selftuned").setLevel(logging.INFO)
    logging.raiseExceptions = False
