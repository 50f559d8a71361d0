"""A real `selftuned hub` on a loopback port, and payloads written by hand."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx

from selftuned.base.text import digest
from selftuned.team.protocol import day_of

MACHINE = "a" * 24


class Hub:
    def __init__(self, database, home):
        self.env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "SELFTUNE_HUB_DATABASE": str(database)}
        self.command = [Path(sys.executable).with_name("selftuned"), "hub"]
        self.port, self.process = "0", None

    def run(self, *words):
        return subprocess.run([*self.command, *words], env=self.env, text=True, capture_output=True, timeout=60)

    def json(self, *words):
        done = self.run(*words, "--json")
        return json.loads(done.stdout or done.stderr)

    def start(self, *words):
        """After a stop, it comes back on the same port."""
        command = [*self.command, "--port", self.port, *words]
        self.process = subprocess.Popen(command, env=self.env, text=True, stderr=subprocess.PIPE)
        line = self.process.stderr.readline()
        assert "listening" in line, line + self.process.stderr.read()
        self.url, self.port = re.search(r"http\S+:(\d+)", line).group(0, 1)
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            log, self.process = self.process.communicate(timeout=30)[1], None
            assert "Traceback" not in log, log

    def call(self, token, method, path, **options):
        headers = {"authorization": f"Bearer {token}"}
        return httpx.request(method, f"{self.url}/api{path}", headers=headers, trust_env=False, verify=False, **options)


def payload(
    name="pptx", text="Makes slides.", triggers=0, causes=None, days_ago=0, outcome=None, current=True, mark=""
):
    keys = {"skill": digest(name), "version": digest(text)}
    day, causes = day_of(time.time() - days_ago * 86400).isoformat(), causes or {}
    tally = {
        "triggers": triggers,
        "false_triggers": 0,
        "assisted": 0,
        "suspected": 0,
        "confirmed": sum(causes.values()),
    }
    deploy = {"mark": digest(mark + name + text), "day": day, "outcome": outcome, "before": 0.4, "after": 0.9}
    return {
        "format": 1,
        "versions": [keys | {"name": name, "description": text, "current": current}],
        "days": [{"day": day, "mark": digest(mark + day), "tallies": [keys | tally | {"causes": causes}]}],
        "deploys": [keys | deploy] if outcome else [],
    }


def together(*payloads):
    return {"format": 1} | {
        part: [row for it in payloads for row in it[part]] for part in ("versions", "days", "deploys")
    }
