import subprocess
import sys
import threading

import psutil
import pytest

from selftuned.base.errors import Cancelled
from selftuned.base.processes import clear_scratch_folders, run_program, scratch_folder
from tests.box import eventually

ENV = {"PATH": "/usr/bin:/bin"}
# Leaves a child in its own group and a grandchild in a new session, notes their pids, and hangs.
FORKS = """
import os, sys, time
for leave in (False, True):
    if os.fork() == 0:
        leave and os.setsid()
        print(os.getpid(), file=open(sys.argv[1], "a"), flush=True)
        break
time.sleep(60)
"""


def pids_in(path):
    return eventually(lambda: path.exists() and len(found := path.read_text().split()) == 2 and list(map(int, found)))


def gone(pid):
    try:
        return psutil.Process(pid).status() == "zombie"
    except psutil.NoSuchProcess:
        return True


def test_input_output_and_exit_code():
    done = run_program(["sh", "-c", "cat; echo oops >&2; exit 3"], env=ENV, stdin="é" * 100_000, timeout=30)
    assert (done.code, done.stdout, done.stderr, done.timed_out) == (3, "é" * 100_000, "oops\n", False)


def test_a_timeout_keeps_the_output_so_far():
    done = run_program(["sh", "-c", "echo early; sleep 60"], env=ENV, timeout=1)
    assert (done.stdout, done.timed_out) == ("early\n", True)


def test_it_stops_at_the_line_that_is_enough():
    done = run_program(["sh", "-c", "echo a; echo b; sleep 60"], env=ENV, timeout=30, enough=lambda line: line == "b")
    assert (done.stdout, done.timed_out) == ("a\nb\n", False)


def test_nothing_outlives_a_cancelled_call(tmp_path):
    cancelled = threading.Event()
    threading.Thread(target=lambda: pids_in(tmp_path / "pids") and cancelled.set()).start()
    with pytest.raises(Cancelled):
        run_program([sys.executable, "-c", FORKS, tmp_path / "pids"], env=ENV, timeout=60, cancelled=cancelled)
    assert eventually(lambda: all(map(gone, pids_in(tmp_path / "pids"))))


def test_nothing_outlives_a_killed_daemon(tmp_path):
    call = "import sys; from selftuned.base.processes import run_program; run_program(sys.argv[1:], env={}, timeout=60)"
    with subprocess.Popen([sys.executable, "-c", call, sys.executable, "-c", FORKS, tmp_path / "pids"]) as daemon:
        pids = pids_in(tmp_path / "pids")
        daemon.kill()
    assert eventually(lambda: all(map(gone, pids)))


def test_only_this_daemons_scratch_folders_are_cleared(monkeypatch, tmp_path):
    monkeypatch.setenv("SELFTUNE_CONFIG_DIR", str(tmp_path / "theirs"))
    with scratch_folder() as theirs:
        monkeypatch.setenv("SELFTUNE_CONFIG_DIR", str(tmp_path / "ours"))
        with scratch_folder() as ours:
            (ours / "prompt.txt").touch()
            clear_scratch_folders()
            assert (ours.exists(), theirs.exists()) == (False, True)
