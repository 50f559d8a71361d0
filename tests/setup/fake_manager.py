"""Stands in for systemctl, launchctl and crontab, by the name that it is run under. Its state is in ~/fake.

Like the real managers, it runs the program that the installed file names, and starts it again if it fails.
"""

import fcntl
import os
import plistlib
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

HOME = Path.home()
FAKE = HOME / "fake"


def installed_program():
    for plist in HOME.glob("Library/LaunchAgents/dev.selftune.daemon.plist"):
        job = plistlib.loads(plist.read_bytes())
        return job["ProgramArguments"], job["EnvironmentVariables"]
    lines = (HOME / ".config/systemd/user/selftune.service").read_text().splitlines()
    unit = dict(line.split("=", 1) for line in lines if "=" in line)
    return shlex.split(unit["ExecStart"].replace("%%", "%").replace("$$", "$")), dict([unit["Environment"].split("=")])


def start(lock):
    argv, variables = installed_program()
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return
    if supervisor := os.fork():
        (FAKE / "pid").write_text(str(supervisor))
        return
    os.setsid()
    for stream in (1, 2):
        os.dup2(os.open(FAKE / "journal", os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    stopped = []
    signal.signal(signal.SIGTERM, lambda *_: stopped.append(daemon.terminate()))
    for _ in range(5):
        print("Started", flush=True)
        daemon = subprocess.Popen(argv, env={"HOME": str(HOME), "PATH": os.environ["PATH"], **variables})
        if daemon.wait() == 0 or stopped:
            return


def stop(lock):
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.kill(int((FAKE / "pid").read_text()), signal.SIGTERM)
        fcntl.flock(lock, fcntl.LOCK_EX)


def is_unloading():
    """launchd holds on to a job for a while after `bootout` has returned."""
    mark = FAKE / "booted-out"
    return mark.exists() and time.time() < mark.stat().st_mtime + 1


def main(program, words):
    with (FAKE / "calls").open("a") as calls:
        print(program, *words, file=calls)
    table = FAKE / "table"
    if program == "crontab" and words == ["-l"]:
        sys.stdout.buffer.write(table.read_bytes() if table.exists() else sys.exit("no crontab for you"))
    elif program == "crontab":
        table.write_bytes(sys.stdin.buffer.read())
    elif (FAKE / "unreachable").exists():
        sys.exit("Failed to connect to bus")
    elif words[0] == "print" and words[1].endswith(".daemon"):
        sys.exit(0 if is_unloading() else "Could not find service")
    elif words[0] in ("bootstrap", "kickstart") and is_unloading():
        sys.exit("5: Input/output error")
    elif {"start", "bootstrap", "kickstart"} & set(words):
        start((FAKE / "lock").open("a"))
    elif {"stop", "bootout"} & set(words):
        stop((FAKE / "lock").open("a"))
        if program == "launchctl":
            (FAKE / "booted-out").touch()


if __name__ == "__main__":
    main(Path(sys.argv[0]).name, sys.argv[1:])
