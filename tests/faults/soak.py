"""Kills the daemon again and again in a busy world, then checks what is left. `test_soak.py` starts it.

It is the first process of its own namespace, so every process that it can see is one that it caused.
"""

import collections
import contextlib
import json
import os
import random
import socket
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import psutil

from selftuned.skills.frontmatter import read_skill
from tests.box import eventually
from tests.faults.world import BY_HAND, World

# Each life of the daemon meets one of these, in a shuffled order.
TROUBLES = (("sane", True), ("hang", False), ("nonsense", False), ("sane", False))


def soak(world, kills):
    chance, seen = random.Random(world.seed), set()
    troubles = [it for _ in range(kills) for it in chance.sample(TROUBLES, len(TROUBLES))][:kills]
    world.box.text("daemon", "stop")
    with world.busy():
        for mood, fills in troubles:
            world.set_mood(mood)
            daemon = live(world, chance, fills)
            daemon.kill()
            daemon.wait()
            world.count("kills")
            seen |= {(name, path.read_bytes()) for name, path in world.paths.items()}
            if chance.random() < 0.7:  # or the next one starts on a full disk
                world.free_disk()
        world.free_disk()
        world.set_mood("sane")
        daemon = live(world, chance, fills=True, whole=True)  # this one must get over it without a restart
        world.free_disk()
    settle(world, evolved=1 + kills // 25)
    check_record(world, seen)
    daemon.terminate()
    daemon.wait()
    check_leftovers(world)


def live(world, chance, fills, whole=False):
    """Start a daemon, and return at the moment of its death."""
    with (world.folder / "stderr").open("ab") as stderr:
        command = [world.box.program.with_name("selftuned")]
        daemon = subprocess.Popen(command, env=world.box.env, cwd="/", stderr=stderr)
    eventually(lambda: daemon.poll() is not None or is_listening(world), 120)
    if daemon.poll() is not None:
        assert (world.box.home / "filler").exists(), "the daemon would not start"
        world.count("starts refused on a full disk")
        world.free_disk()
        return live(world, chance, fills, whole)
    if not whole and chance.random() < 0.1:  # while it recovers from the last death
        return daemon
    if not fills:
        wait_for_change(lambda: (world.folder / "calls").stat().st_size, 3)
    time.sleep(chance.uniform(0, 2))
    if fills:
        world.fill_disk(spare=0 if whole else chance.choice((0, 0, 8192, 65536)))
        world.count("full disks")
        if whole:
            wait_for_change(lambda: [it for it in dict(world.tally).items() if it[0].endswith("_FAILED")], 20)
        time.sleep(chance.uniform(1, 2))
    elif chance.random() < 0.5:  # chance alone would seldom strike between a file's change and its record
        wait_for_change(lambda: [path.parent.stat().st_mtime_ns for path in world.paths.values()], 0.5, pause=0.0002)
    assert daemon.poll() is None, "the daemon died by itself"
    return daemon


def is_listening(world):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(world.box.socket)) == 0


def wait_for_change(look, seconds, pause=0.05):
    before, deadline = look(), time.monotonic() + seconds
    while look() == before and time.monotonic() < deadline:
        time.sleep(pause)


def settle(world, evolved):
    def running():
        with world.box.http() as client:
            return [job for job in client.get("/jobs", params={"limit": 500}).json()["jobs"] if not job["ended_at"]]

    for route, fields in {"/sync": {}, "/run": {"max_skills": evolved}, "/pause": {}}.items():
        assert world.ask(route, **fields), f"{route} fails after the faults are over"
    eventually(lambda: not running(), 120)


def check_record(world, seen):
    with contextlib.closing(sqlite3.connect(world.box.state / "selftune.db")) as database:

        def rows(query):
            return database.execute(query).fetchall()

        assert rows("PRAGMA integrity_check") == [("ok",)]
        assert rows("PRAGMA foreign_key_check") == []
        assert rows("SELECT proposal_id FROM intended_writes") == []
        stored = collections.Counter(text for (text,) in rows("SELECT text FROM prompts"))
        typed = collections.Counter(world.typed)
        assert stored == typed, f"lost: {typed - stored}; doubled: {stored - typed}"
        events = rows("SELECT proposal_id, action FROM proposal_events")
        assert len(set(events)) == len(events)
        assert set(world.acknowledged) <= set(events)
        deploys = rows(
            "SELECT skills.name, origin, state, after FROM proposals JOIN skills ON skills.id = skill_id "
            "JOIN proposal_files ON proposal_id = proposals.id WHERE deployed_at ORDER BY deployed_at"
        )
    for name, path in world.paths.items():
        standing = [after for skill, _, state, after in deploys if (skill, state) == (name, "deployed")]
        assert path.read_bytes() == [world.originals[name], *standing][-1], f"{name} disagrees with the record"
    proven = {after for _, origin, _, after in deploys if origin != "user"}
    for name, content in seen - set(world.originals.items()):
        assert content in (proven | world.wordings if name in BY_HAND else proven)
        assert content == world.version(name, read_skill(content).description)
    world.tally.update(action for _, action in events)
    world.tally.update({"prompts": len(world.typed), "deployed by the loop": len(proven)})


def check_leftovers(world):
    def others():
        alive = [it for it in psutil.process_iter(["status", "cmdline"]) if it.info["status"] != psutil.STATUS_ZOMBIE]
        return [it.info["cmdline"] for it in alive if it.pid != os.getpid()]

    with contextlib.suppress(AssertionError):
        eventually(lambda: not others())
    assert others() == []
    assert [*world.scratch.iterdir(), *world.box.home.rglob("*.selftune-draft")] == []
    log = (world.folder / "stderr").read_text()
    assert "Traceback" not in log, log[log.index("Traceback") :][:6000]
    assert world.complaints == []
    world.tally["interrupted changes settled"] = log.count("Settled an interrupted change")
    world.tally.update(f"model calls: {mood}" for mood in (world.folder / "calls").read_text().split())


if __name__ == "__main__":
    assert os.getpid() == 1, "run it through test_soak.py"
    world = World(Path(sys.argv[1]), seed=int(sys.argv[2]))
    try:
        soak(world, kills=int(sys.argv[3]))
    finally:
        print(json.dumps(world.tally, indent=2, sort_keys=True))
