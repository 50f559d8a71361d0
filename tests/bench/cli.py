"""What a quick command costs beyond importing typer and httpx: `python -m tests.bench.cli`."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.box import Box
from tests.release.story import GOOD, User

COMMANDS = ("status", "last", "skills", "sessions", "daemon status", "--help")
RUNS = 15


def milliseconds(command, box):
    with subprocess.Popen(command, env=box.env, cwd=box.project, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return 1000 * (usage.ru_utime + usage.ru_stime)


def measure(box):
    box.add_skill("pptx", GOOD)
    User(box).asks(50, fired=True)
    box.text("sync")
    box.text("misses")
    commands = {"imports": [sys.executable, "-c", "import typer, httpx"]}
    commands |= {line: [box.program, *line.split()] for line in COMMANDS}
    rounds = [{name: milliseconds(command, box) for name, command in commands.items()} for _ in range(RUNS)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in commands}
    for name, time in medians.items():
        print(f"{name:14}{time:5.0f} ms {time - medians['imports']:+5.0f} ms {time / medians['imports']:6.2f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        scratch = Box(Path(folder))
        try:
            measure(scratch)
        finally:
            scratch.run("daemon", "stop")
