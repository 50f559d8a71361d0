"""Times the dashboard's pages through its listener, on one history and on one that goes ten times as far back.

    python -m tests.bench.dashboard [--sessions 2000] [--skills 6] [--history HOME]

With --history, it times the overview on that home's `.claude` instead, against one `json.loads` pass over it.
"""

import argparse
import contextlib
import json
import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.box import Box
from tests.dashboard.site import log_in

ROUNDS = 50
HOURS_APART = 0.75
ORIGINAL_SHARE = 0.043 / 2.4  # the TypeScript selftune's overview, as a share of the same pass
SKILLS = {
    "pptx": ("Create and edit PowerPoint presentations.", "make a slide deck about"),
    "pdf": ("Extract text and tables from PDF files.", "pull the tables from the pdf on"),
    "xlsx": ("Create Excel spreadsheets with formulas.", "build a spreadsheet of"),
    "deploy": ("Ship a service to staging or production.", "deploy the service for"),
    "copy": ("Write marketing headlines and landing pages.", "write a headline for"),
    "migrate": ("Plan database schema migrations.", "write a schema migration for"),
}
TOPICS = [f"{kind} {area}" for kind in ("new", "old", "annual") for area in ("billing", "hiring", "pricing", "audit")]
PAGES = {
    "sidebar": ["/frame"],
    "overview": ["/overview", "/timeline"],
    "triage": ["/misses"],
    "triage, searched": ["/misses?q=absent"],
    "proposals": ["/proposals?state=all"],
    "skills": ["/skills"],
    "skill": ["/skill?skill=pptx", "/timeline?skill=pptx"],
    "sessions": ["/sessions"],
    "sessions, searched": ["/sessions?q=absent"],
    "session": ["/session?id=session-1"],
    "workflows": ["/workflows"],
    "rivals": ["/rivals"],
    "listings": ["/listings"],
    "activity": ["/activity"],
}


def write_history(box, sessions, skills):
    chance = random.Random(1)
    for name, (description, _) in SKILLS.items():
        box.add_skill(name, description)
    for number in range(skills - len(SKILLS)):
        box.add_skill(f"tool-{number}", f"Operate internal tool number {number} through its admin console.")
    for number in range(sessions):
        turns = [f"why does the test fail for {chance.choice(TOPICS)}" for _ in range(3)]
        for name in chance.sample(list(SKILLS), 2):
            turns.append((f"{SKILLS[name][1]} {chance.choice(TOPICS)}", name if chance.random() < 0.7 else None))
        box.add_session(turns, hours_ago=1 + number * HOURS_APART, session=f"session-{number}")


@contextlib.contextmanager
def serving(prepare):
    with tempfile.TemporaryDirectory() as folder:
        box = Box(Path(folder))
        prepare(box)
        try:
            box.text("sync")
            box.text("deploy", "--skill", "pptx", "--description", "Create slide decks and PowerPoint presentations.")
            with contextlib.closing(log_in(box)) as client:
                while client.get("/frame").json()["behind"]:
                    time.sleep(1)
                client.daemon = psutil.Process(box.json("daemon", "status")["pid"])
                yield client
        finally:
            box.run("daemon", "stop")


class Timing(NamedTuple):
    """In milliseconds. The daemon's processor time holds up better on a busy machine."""

    first: float
    median: float
    processor: float
    kilobytes: float


def time_page(clients, paths):
    """The clients take turns, so that all meet the same load."""

    def visit(client):
        start = time.perf_counter()
        size = sum(len(client.get(path).raise_for_status().content) for path in paths)
        return (time.perf_counter() - start) * 1000, size

    def used(client):
        return sum(client.daemon.cpu_times()[:2]) * 1000

    firsts = [visit(client) for client in clients]
    before = [used(client) for client in clients]
    rounds = zip(*([visit(client)[0] for client in clients] for _ in range(ROUNDS)), strict=True)
    return [
        Timing(first, statistics.median(times), (used(client) - start) / ROUNDS, size / 1000)
        for client, (first, size), start, times in zip(clients, firsts, before, rounds, strict=True)
    ]


def compare_histories(sessions, skills):
    with (
        serving(lambda box: write_history(box, sessions, skills)) as small,
        serving(lambda box: write_history(box, sessions * 10, skills)) as large,
    ):
        print(f"Milliseconds at {sessions:,} and {sessions * 10:,} sessions, and their ratio.")
        print(f"{'':20}{'first':>22}{'median':>22}{'processor':>22}{'kB':>7}")
        for page, paths in PAGES.items():
            few, many = time_page([small, large], paths)
            columns = "".join(f"{a:8.1f}{b:8.1f}{b / a:6.2f}" for a, b in zip(few[:3], many[:3], strict=True))
            print(f"{page:20}{columns}{many.kilobytes:7.1f}")


def compare_with_original(home):
    def link(box):
        shutil.copytree(home / ".claude/skills", box.home / ".claude/skills")
        (box.home / ".claude/projects").symlink_to(home.resolve() / ".claude/projects")

    with serving(link) as client:
        start = time.process_time()
        for path in home.glob(".claude/projects/**/*.jsonl"):
            with path.open("rb") as file:
                for line in file:
                    json.loads(line)
        yardstick = (time.process_time() - start) * 1000
        print(f"json.loads over the history: {yardstick:,.0f} ms")
        for name, paths in {"overview": ["/overview"], "with its chart": PAGES["overview"]}.items():
            (timing,) = time_page([client], paths)
            for kind, took in {"median": timing.median, "processor": timing.processor}.items():
                share = took / yardstick / ORIGINAL_SHARE
                print(f"{name}, {timing.kilobytes:.1f} kB, {kind}: {took:.1f} ms, {share:.2f} of the original's time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=2000)
    parser.add_argument("--skills", type=int, default=len(SKILLS))
    parser.add_argument("--history", type=Path)
    given = parser.parse_args()
    compare_with_original(given.history) if given.history else compare_histories(given.sessions, given.skills)
