"""Clocks, yardsticks, and the Markdown that the figures are printed in. Times are in milliseconds."""

import contextlib
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from tests.box import Box


def timed(action, *given, **named):
    start = time.perf_counter()
    action(*given, **named)
    return 1000 * (time.perf_counter() - start)


def median_of(rounds, action, *given, **named):
    return statistics.median(timed(action, *given, **named) for _ in range(rounds))


def percentile(times, share):
    return sorted(times)[int(share * len(times))]


def python_process(code, *flags):
    return median_of(15, subprocess.run, [sys.executable, *flags, "-c", code], env={}, check=True)


def json_pass(files):
    def decode_all():
        for path in files:
            for line in path.read_bytes().splitlines():
                json.loads(line)

    return min(timed(decode_all) for _ in range(2))


@contextlib.contextmanager
def scratch_box():
    with tempfile.TemporaryDirectory() as folder:
        box = Box(Path(folder))
        try:
            yield box
        finally:
            box.run("daemon", "stop")


def daemon_of(box):
    return psutil.Process(box.json("daemon", "status")["pid"])


def megabytes(daemon):
    """Resident memory of the daemon and its children. Pages that they share count once for each."""
    total = 0
    for process in [daemon, *daemon.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 2**20


def peak_megabytes(daemon, action, *given):
    """The action's time, and the most memory that was seen meanwhile."""
    seen, ended = [megabytes(daemon)], threading.Event()

    def sample():
        while not ended.wait(0.05):
            seen.append(megabytes(daemon))

    threading.Thread(target=sample, daemon=True).start()
    try:
        return timed(action, *given), max(seen)
    finally:
        ended.set()


def describe_machine():
    system = f"{platform.system()} on {platform.machine()}, Python {platform.python_version()}"
    return f"{system}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}. Times are in milliseconds."


def figure(value):
    if isinstance(value, float):
        return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
    return f"{value:,}" if isinstance(value, int) else value or ""


def print_table(title, headings, rows):
    lines = [headings, ["---"] * len(headings), *([figure(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(f"\n## {title}\n")
    for line in lines:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)), "|", flush=True)
