"""Where the state and the socket are, and which build this is. The CLI and the daemon must agree on all three."""

import os
import zlib
from pathlib import Path

from selftune_client import __version__

_MAX_SOCKET_PATH = 100  # the system's limit is 104 bytes on macOS and 108 on Linux


def state_folder() -> Path:
    return Path(os.environ.get("SELFTUNE_CONFIG_DIR") or "~/.selftune").expanduser().absolute()


def socket_path(state: Path) -> Path:
    usual = state / "daemon.sock"
    if len(bytes(usual)) <= _MAX_SOCKET_PATH:
        return usual
    # Not $TMPDIR: a service, a shell and an agent may each have their own.
    return Path(f"/tmp/selftune-{os.geteuid()}", f"{zlib.crc32(bytes(state)):08x}.sock")


def lock_path(state: Path) -> Path:
    """The daemon holds a lock on this file for as long as it runs, and writes its pid there."""
    return state / "daemon.lock"


def log_path(state: Path) -> Path:
    return state / "logs" / "daemon.log"


def crash_path(state: Path) -> Path:
    """What a daemon printed, if it did not get as far as its log."""
    return state / "logs" / "stderr.log"


def refusal_path(state: Path) -> Path:
    """Why the service's daemon would not start, as JSON."""
    return state / "logs" / "refusal.json"


def build() -> str:
    """The version, then the time of install, so that a reinstall from a newer commit counts as an upgrade."""
    # The folder's time, since uv links a file that has not changed from its cache, old time and all.
    return f"{__version__}.{int(Path(__file__).parent.stat().st_mtime)}"
