"""Keeps a copy of the relay in the state folder, so that the installed hook commands survive upgrades."""

import os
import shlex
import sys
from pathlib import Path

from selftune_client import locations, relay
from selftuned.agents.protocol import Relay
from selftuned.base.bundled import bundled
from selftuned.base.files import FileChange
from selftuned.runtime.context import Runtime

COMPILED = bundled("hooks/selftune-relay")


def installed_relay(runtime: Runtime) -> Relay:
    return Relay(runtime.folder / "bin" / COMPILED.name, locations.socket_path(runtime.folder))


def plan_relay(runtime: Runtime) -> FileChange:
    content = COMPILED.read_bytes() if COMPILED.exists() else python_relay()
    return FileChange.to(installed_relay(runtime).program, content, mode=0o700)


def python_relay() -> bytes:
    """A file that both sh and Python can run. If this Python goes away, it must still exit 0 in silence."""
    python = shlex.quote(os.path.realpath(sys.executable))
    launcher = f"#!/bin/sh\n''':'\n[ -x {python} ] && exec {python} -IS \"$0\" \"$@\"\nexit 0\n'''\n"
    return launcher.encode() + Path(relay.__file__).read_bytes()


def update_relay(runtime: Runtime) -> None:
    if (change := plan_relay(runtime)).before is not None:
        change.apply()
