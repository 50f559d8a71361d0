"""CPU time and peak memory of moving in, backing up, exporting and importing, as the history grows tenfold.

python -m tests.bench.transfer
"""

import contextlib
import multiprocessing
import os
import random
import resource
import sqlite3
import sys
import tempfile
from pathlib import Path

from selftuned.base.clock import to_iso
from selftuned.setup.move_in import move_database_in
from selftuned.store.backups import back_up
from selftuned.transfer.export import ExportRequest, export
from selftuned.transfer.restore import ImportRequest, restore
from tests.box import LONG_AGO, Bench

SIZES = (10_000, 100_000)
PROMPTS_PER_SESSION = 10


def write_old_database(path, size):
    chance = random.Random(0)
    words = [chance.randbytes(3).hex() for _ in range(5000)]
    path.parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            """CREATE TABLE queries (timestamp, session_id, query, source);
            CREATE TABLE skill_invocations (occurred_at, session_id, query, source, skill_name);
            CREATE TABLE session_telemetry (timestamp, session_id, cwd);
            CREATE TABLE evolution_audit (timestamp, proposal_id);"""
        )
        for number in range(size):
            row = to_iso(LONG_AGO + 60 * number), f"s{number // PROMPTS_PER_SESSION}"
            text = " ".join(chance.choices(words, k=30))
            database.execute("INSERT INTO queries VALUES (?, ?, ?, 'claude_code_replay')", (*row, text))
            if number % PROMPTS_PER_SESSION == 0:
                database.execute("INSERT INTO session_telemetry VALUES (?, ?, '/code')", row)
                use = (*row, text, "claude_code_repair", f"skill-{number % 7}")
                database.execute("INSERT INTO skill_invocations VALUES (?, ?, ?, ?, ?)", use)


def measure(home, action):
    """In a process of its own, so that the peak is this action's."""

    def run():
        os.environ["HOME"] = str(home)
        action()
        used = resource.getrusage(resource.RUSAGE_SELF)
        megabytes = used.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
        print(f"{used.ru_utime + used.ru_stime:6.2f} s {megabytes:4} MB", flush=True)

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    child.join()


def run_all(folder, size):
    here, there = folder / "here", folder / "there"
    database = here / ".selftune/selftune.db"
    write_old_database(database, size)
    there.mkdir()
    steps = [
        ("move in", here, lambda: move_database_in(database.parent)),
        ("backup", here, lambda: back_up(database, LONG_AGO)),
        ("export", here, lambda: export(Bench(here).work(), ExportRequest(output="~/out"))),
        ("import", there, lambda: restore(Bench(there).work(), ImportRequest(path=str(here / "out")))),
        ("import again", there, lambda: restore(Bench(there).work(), ImportRequest(path=str(here / "out")))),
    ]
    for name, home, action in steps:
        print(f"{size:8,} prompts  {name:13}", end="", flush=True)
        measure(home, action)


if __name__ == "__main__":
    for prompts in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            run_all(Path(scratch), prompts)
