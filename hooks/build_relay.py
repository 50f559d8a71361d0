"""Compiles the relay into the wheel. Without a C compiler the wheel is pure Python, and hooks use the Python relay."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import mac_platforms

NAME = "selftune-relay"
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


class RelayBuildHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        hooks = Path(self.root, "hooks")
        self.scratch = tempfile.TemporaryDirectory()
        program = (hooks if version == "editable" else Path(self.scratch.name)) / NAME
        if not compile_relay(hooks / "relay.c", program):
            self.app.display_warning("No working C compiler: hooks will use the slower Python relay.")
        elif version != "editable":
            build_data["force_include"][str(program)] = f"selftuned/bundled/hooks/{NAME}"
            build_data["pure_python"] = False
            build_data["tag"] = f"py3-none-{platform_tag()}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
