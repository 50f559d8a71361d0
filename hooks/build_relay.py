"""Compiles the relay for a build. Without a C compiler the wheel is pure Python, and hooks use the Python relay."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from packaging.tags import mac_platforms

# Static linking saves the loader's share of every hook call, but macOS and some Linux toolchains lack it.
LINK_MODES = (["-static"], [])


def compile_relay(source: Path, program: Path) -> bool:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(compiler[0]):
        return False
    commands = ([*compiler, "-O2", "-s", *mode, "-o", str(program), str(source)] for mode in LINK_MODES)
    return any(subprocess.run(command, capture_output=True).returncode == 0 for command in commands)


def platform_tag() -> str:
    if sys.platform == "darwin":  # Python's own may name two processors, or a minor version, which installers refuse
        return next(mac_platforms())
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")
