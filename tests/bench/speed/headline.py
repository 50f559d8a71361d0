"""The paths that have a target, on a history with tool output of real size."""

import contextlib
import shutil
import statistics
import threading
import time

import psutil

from selftuned.runtime.workers import IDLE_SECONDS
from tests.bench.speed import histories
from tests.bench.speed.hooks import claude_event, installed_events, time_relay
from tests.bench.speed.timing import (
    daemon_of,
    json_pass,
    median_of,
    megabytes,
    percentile,
    print_table,
    python_process,
    scratch_box,
    timed,
)
from tests.dashboard.site import log_in

ROUNDS = 15
QUIET_SECONDS = 5


def report(options):
    with scratch_box() as box:
        box.text("status")  # the database and the bytecode are made outside the timing
        box.text("daemon", "stop")
        if options.history:
            shutil.copytree(options.history / ".claude", box.home / ".claude")
        else:
            histories.write_skills(box, options.skills[0])
            histories.write_claude(box, options.sessions[1], commands=12, output_bytes=4500)
        files = list(box.home.glob(".claude/projects/**/*.jsonl"))
        yardsticks = {
            "json.loads pass": json_pass(files),
            "empty Python": python_process("pass", "-IS"),
            "import typer, httpx": python_process("import typer, httpx"),
        }
        rows = [
            (name, took, f"{took / yardsticks[yardstick]:.3f} of {yardstick}")
            for name, took, yardstick in [*_syncs(box), *_commands(box), *_hooks(box)]
        ]
        rows += [(f"Yardstick: {name}", took, "") for name, took in yardsticks.items()]
        size = sum(path.stat().st_size for path in files) // 10**6
        print_table(f"Headline: {len(files):,} transcripts, {size:,} MB", ["Path", "ms", "Ratio"], rows)
        print_table("Idle daemon", ["Measure", "Value"], _idle(box))
    return []


def _syncs(box):
    def with_new_turn():
        box.add_session(["one more prompt"], session="growing")
        return timed(box.text, "sync")

    yield "First sync, daemon start included", timed(box.text, "sync"), "json.loads pass"
    yield "Detection after it", timed(box.text, "misses"), "json.loads pass"
    yield "Sync, nothing new", median_of(ROUNDS, box.text, "sync"), "json.loads pass"
    with box.http() as client:
        yield "Sync, nothing new, over HTTP", median_of(ROUNDS, client.post, "/sync", json={}), "json.loads pass"
    yield "Sync, one new turn", statistics.median(with_new_turn() for _ in range(ROUNDS)), "json.loads pass"


def _commands(box):
    box.text("misses")
    for command in ("status", "last", "skills"):
        yield command, median_of(ROUNDS, box.text, command), "import typer, httpx"
    with contextlib.closing(log_in(box)) as client:
        yield "The dashboard's overview", median_of(ROUNDS, client.get, "/overview"), "json.loads pass"
    yield "daemon restart", median_of(3, box.text, "daemon", "restart"), "import typer, httpx"


def _hooks(box):
    box.text("init", "--agent", "claude_code", "--no-service", "--no-autonomy")
    box.text("misses")
    events = installed_events(box)
    quiet = [statistics.median(time_relay(box, claude_event(box, event)) for _ in range(100)) for event in events]
    yield "Slowest hook, median", max(quiet), "empty Python"
    loads = {
        "forced syncs and detection": [("sync", "--force"), ("misses",)] * 3,
        "sessions --all": [("sessions", "--all", "--json")] * 5,
    }
    for name, commands in loads.items():
        load = threading.Thread(target=lambda commands: [box.text(*words) for words in commands], args=[commands])
        load.start()
        busy = []
        while load.is_alive():
            busy += [time_relay(box, claude_event(box, event)) for event in events]
            time.sleep(0.01)
        for share in (0.95, 0.99):
            yield f"Hook during {name}, p{share * 100:.0f}", percentile(busy, share), "empty Python"


def _idle(box):
    def wakings():
        """Linux counts them for each thread, and macOS for the process."""
        parts = [psutil.Process(thread.id) for thread in daemon.threads()] if psutil.LINUX else [daemon]
        return sum(part.num_ctx_switches().voluntary for part in parts)

    daemon = daemon_of(box)
    box.text("misses")
    busy = megabytes(daemon)
    time.sleep(IDLE_SECONDS + QUIET_SECONDS)
    woken, used = wakings(), sum(daemon.cpu_times()[:2])
    time.sleep(QUIET_SECONDS)
    yield "Wakings a second", (wakings() - woken) / QUIET_SECONDS
    yield "Processor time, ms a second", 1000 * (sum(daemon.cpu_times()[:2]) - used) / QUIET_SECONDS
    yield "MB with its children, after all of the above", megabytes(daemon)
    yield "MB before its workers left", busy
    box.text("daemon", "restart")
    box.text("status")
    yield "MB after a restart and `status`", megabytes(daemon_of(box))
