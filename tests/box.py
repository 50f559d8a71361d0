"""A scratch home folder in which the real `selftune` command and daemon run, or the use cases run in process."""

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

import httpx
import pytest

from selftune_client import locations
from selftuned.demo.transcripts import append_turns
from selftuned.ingest.sync import SyncRequest, sync
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work

LONG_AGO = 1_600_000_000


class Clock:
    """Real time, until a test moves it on."""

    def __init__(self):
        self.ahead = 0.0

    def __call__(self):
        return time.time() + self.ahead

    def advance(self, seconds):
        self.ahead += seconds


class Home:
    """Writes the files that Claude Code would."""

    def __init__(self, folder):
        self.home = folder
        self.state = folder / ".selftune"
        self.project = folder / "project"
        self.project.mkdir(exist_ok=True)
        self.env = {"HOME": str(folder), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.clock = Clock()

    def add_skill(self, name, description="", body="", text=None, root=".claude/skills"):
        path = self.home / root / name / "SKILL.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        header = f"---\nname: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}\n---\n"
        path.write_bytes((f"{header}\n# {name}\n{body}\n" if text is None else text).encode())
        os.utime(path, (LONG_AGO, LONG_AGO))
        return path

    def add_session(self, turns, hours_ago=0.0, session=None, cwd=None):
        """Append to a transcript. A turn is a prompt, or a prompt with the skill that it fired (or None)."""
        turns = [(turn, None) if isinstance(turn, str) else turn for turn in turns]
        start = self.clock() - hours_ago * 3600
        return append_turns(self.home, cwd or self.project, session or str(uuid.uuid4()), start, turns, pace=0.001)


class Box(Home):
    """The first command starts a daemon with `env`, so change that beforehand."""

    program = Path(sys.executable).with_name("selftune")

    @property
    def socket(self):
        return locations.socket_path(self.state)

    def run(self, *words, stdin=""):
        command = [self.program, *map(str, words)]
        return subprocess.run(
            command, env=self.env, cwd=self.project, input=stdin, text=True, capture_output=True, timeout=240
        )

    def text(self, *words):
        done = self.run(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *words):
        done = self.run(*words, "--json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def error(self, *words):
        done = self.run(*words, "--json")
        assert (done.returncode, done.stdout) == (1, "")
        return json.loads(done.stderr.splitlines()[-1])["error"]

    def http(self):
        return httpx.Client(
            transport=httpx.HTTPTransport(uds=str(self.socket), verify=False), base_url="http://selftune", timeout=120
        )

    def hook(self, agent="claude_code", **event):
        with self.http() as client:
            return client.post(f"/hooks/{agent}", json={"session_id": "live", "cwd": str(self.project), **event})

    def log(self):
        return locations.log_path(self.state).read_text()


class Bench(Home):
    """No daemon: a test calls the use cases itself, and can move the clock."""

    def __init__(self, folder):
        super().__init__(folder)
        self.runtime = None
        self.restart()

    def restart(self, **seams):
        if self.runtime:
            self.runtime.close()
        self.runtime = Runtime(self.state, self.env, self.clock, **seams)

    def work(self, unattended=False):
        return Work(self.runtime, unattended=unattended)

    def sync(self, **options):
        return sync(self.work(), SyncRequest(**options))

    def configure(self, values):
        self.runtime.settings_file.change(values)
        self.runtime.settings_changed.send()


def eventually(look, seconds=30):
    """The first true result."""
    deadline = time.monotonic() + seconds
    while not (result := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


@pytest.fixture
def box(home):
    box = Box(home)
    yield box
    box.run("daemon", "stop")
    if locations.log_path(box.state).exists():
        assert "Traceback" not in box.log(), box.log()


@pytest.fixture
def bench(home):
    bench = Bench(home)
    yield bench
    bench.runtime.close()
