"""Fills in the files of `deploy/`, and installs one with the account's service manager."""

import html
import re
from pathlib import Path
from string import Template

from selftune_client import locations, service
from selftune_client.service import Manager
from selftuned.base.bundled import bundled
from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange, read_if_present
from selftuned.runtime.context import Runtime
from selftuned.setup.edits import FileEdit, apply_edits

_SIGNATURE = b"Written by selftune."


def launcher(state: Path, program: str) -> str:
    path = str(service.launcher_path(state, program))
    if not path.isprintable():
        message = f"{path!r} holds a character that no scheduler's file can."
        raise SelftuneError("INVALID_PATH", message, "Rename the folder.")
    return path


def plan_launchers(state: Path) -> list[FileChange]:
    return [FileChange.to(path, script, mode=0o700) for path, script in service.launchers(state).items()]


def render(manager: Manager, state: Path) -> str:
    quote = _systemd_word if manager.name == "systemd" else html.escape
    paths = {"launcher": launcher(state, "selftuned"), "errors": str(locations.crash_path(state))}
    template = Template(bundled(f"deploy/{manager.file.name}").read_text())
    return template.substitute({name: quote(path) for name, path in paths.items()})


def _systemd_word(text: str) -> str:
    """For an argument. systemd refuses quotes in a program's own path, which is why the unit starts with `/bin/sh`."""
    return '"' + re.sub(r"[%$]", r"\g<0>\g<0>", re.sub(r'["\\]', r"\\\g<0>", text)) + '"'


def is_supervised(runtime: Runtime) -> bool:
    return service.SUPERVISED in runtime.env


def installed_manager(runtime: Runtime) -> Manager | None:
    return service.installed_manager(runtime.host.home, runtime.folder)


def reachable_manager(runtime: Runtime) -> Manager | None:
    candidates = service.managers(runtime.host.home).values()
    return next((it for it in candidates if not service.complaint_from([it.reachable], runtime.env)), None)


def install_unit(runtime: Runtime, manager: Manager, dry_run: bool) -> list[FileEdit]:
    """The service's daemon starts now, and stands by until this one exits."""
    unit = FileChange.to(manager.file, render(manager, runtime.folder).encode(), mode=0o644)
    if unit.before is not None and _SIGNATURE not in unit.before:
        message = f"{manager.file} exists, and selftune did not write it, or it is masked."
        raise SelftuneError("FILE_IN_THE_WAY", message, "Move it away and run `selftune schedule --install`.")
    apply_edits(runtime, plan_launchers(runtime.folder), dry_run)
    edits = apply_edits(runtime, [unit], dry_run)
    for commands in () if dry_run else (manager.enable, manager.start):
        if complaint := service.complaint_from(commands, runtime.env):
            if unit.before is None:
                remove_unit(runtime, dry_run=False)
            raise SelftuneError("SERVICE_FAILED", complaint, "Mend that and run `selftune schedule --install`.")
    return edits


def remove_unit(runtime: Runtime, dry_run: bool) -> list[FileEdit]:
    """It leaves the daemon running, because the daemon has yet to answer. The CLI then stops it."""
    manager = installed_manager(runtime)
    if manager is None or _SIGNATURE not in (content := read_if_present(manager.file) or b""):
        return []
    if not dry_run:
        service.complaint_from(manager.disable, runtime.env)  # without its file it cannot start, whatever this says
    return apply_edits(runtime, [FileChange(manager.file, content, None)], dry_run)
