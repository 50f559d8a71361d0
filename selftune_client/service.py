"""The account's service manager, and the launchers that it runs. The CLI and the daemon must agree on both."""

import os
import pwd
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

SUPERVISED = "SELFTUNE_SERVICE"  # set by the unit and the plist
LABEL = "dev.selftune.daemon"
UNIT = "selftune.service"
COMMAND_SECONDS = 30
_PROGRAMS = {"selftune": "selftune_client.main", "selftuned": "selftuned.main"}

Command = tuple[str, ...]


@dataclass(frozen=True)
class Manager:
    """Of a list of commands only the last must succeed: the others fail when they have nothing to do."""

    name: str
    file: Path
    reachable: Command
    enable: list[Command]
    start: list[Command]
    stop: list[Command]
    disable: list[Command]
    still_loaded: Command | None = None  # for a manager whose `stop` returns before it has finished


def managers(home: Path) -> dict[str, Manager]:
    unit, plist = home / ".config/systemd/user" / UNIT, home / "Library/LaunchAgents" / f"{LABEL}.plist"
    systemctl, domain = ("systemctl", "--user"), f"gui/{os.getuid()}"
    systemd = Manager(
        "systemd",
        unit,
        reachable=(*systemctl, "show", "--property=Version"),
        enable=[(*systemctl, "daemon-reload"), (*systemctl, "enable", str(unit))],
        start=[(*systemctl, "reset-failed", UNIT), (*systemctl, "start", UNIT)],
        stop=[(*systemctl, "stop", UNIT)],
        disable=[(*systemctl, "disable", UNIT)],
    )
    launchd = Manager(
        "launchd",
        plist,
        reachable=("launchctl", "print", domain),
        enable=[("launchctl", "enable", f"{domain}/{LABEL}")],
        start=[("launchctl", "bootstrap", domain, str(plist)), ("launchctl", "kickstart", f"{domain}/{LABEL}")],
        stop=[("launchctl", "bootout", f"{domain}/{LABEL}")],
        disable=[],
        still_loaded=("launchctl", "print", f"{domain}/{LABEL}"),
    )
    return {"systemd": systemd, "launchd": launchd}


def is_the_accounts(home: Path, state: Path) -> bool:
    """The service manager and the crontab belong to the account, whatever HOME says, so a scratch setup gets none."""
    try:
        own = Path(pwd.getpwuid(os.geteuid()).pw_dir)
    except KeyError:
        return False
    return home.resolve() == own.resolve() and state.resolve() == (own / ".selftune").resolve()


def installed_manager(home: Path, state: Path) -> Manager | None:
    found = (manager for manager in managers(home).values() if manager.file.exists())
    return next(found, None) if is_the_accounts(home, state) else None


def complaint_from(commands: Iterable[Command], env: Mapping[str, str]) -> str:
    """Run them. Returns why the last one failed, or nothing."""
    env, complaint = {"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}", **env}, ""  # cron does not set it
    for command in commands:
        try:
            done = subprocess.run(
                command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=COMMAND_SECONDS
            )
            said = " ".join(done.stderr.decode(errors="replace").split()) or f"exit code {done.returncode}"
            complaint = f"`{shlex.join(command)}` failed: {said}" if done.returncode else ""
        except (OSError, subprocess.TimeoutExpired):
            complaint = f"`{command[0]}` is missing or does not answer."
    return complaint


def launcher_path(state: Path, program: str) -> Path:
    return state / "bin" / program


def launchers(state: Path) -> dict[Path, bytes]:
    """Scripts that run this install. Units and cron lines name these, so they stay right when the package moves."""
    scripts = {}
    for program, module in _PROGRAMS.items():
        python, package = shlex.quote(sys.executable), shlex.quote(__file__)
        lines = [
            "#!/bin/sh",
            f"if [ ! -x {python} ] || [ ! -e {package} ]; then",
            "  echo 'selftune has moved or was removed. If it is installed, run: selftune daemon restart' >&2",
            f'  [ -n "${SUPERVISED}" ]; exit',  # 0 for a service manager, which would otherwise keep trying
            "fi",
            f"keys={shlex.quote(str(state / 'service.env'))}",
            'if [ -r "$keys" ]; then set -a; . "$keys"; set +a; fi',
            f"export SELFTUNE_CONFIG_DIR={shlex.quote(str(state))}",
            f'exec {python} -P -m {module} "$@"\n',
        ]
        scripts[launcher_path(state, program)] = os.fsencode("\n".join(lines))
    return scripts


def repoint_launchers(state: Path) -> None:
    """Make the launchers that exist run this install."""
    for path, script in launchers(state).items():
        if path.exists() and path.read_bytes() != script:
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
                draft.write(script)
            os.chmod(draft.name, 0o700)
            os.replace(draft.name, path)
