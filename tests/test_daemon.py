import contextlib
import json
import os
import resource
import signal
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.box import Box, eventually


def test_start_status_restart_logs_stop(box):
    assert box.json("daemon", "status")["running"] is False
    first = box.json("daemon", "start")["pid"]
    assert box.json("daemon", "start")["pid"] == box.json("daemon", "status")["pid"] == first
    modes = {
        path.name: stat.S_IMODE(path.stat().st_mode) for path in (box.state, box.socket, box.state / "selftune.db")
    }
    assert modes == {".selftune": 0o700, "daemon.sock": 0o600, "selftune.db": 0o600}
    with box.http() as client:
        assert "/sync" in client.get("/openapi.json").json()["paths"]
    assert box.json("daemon", "restart")["pid"] != first
    assert "Stopping." in box.text("daemon", "logs")
    assert box.json("daemon", "stop")["stopped"]
    assert not box.socket.exists()


def test_many_commands_at_once_after_a_crash_start_one_daemon(box):
    box.add_session(["hello there"])
    box.json("sync")
    crashed = psutil.Process(box.json("daemon", "status")["pid"])
    workers = crashed.children()
    crashed.kill()
    assert workers
    eventually(lambda: all(not it.is_running() or it.status() == "zombie" for it in [crashed, *workers]))
    assert box.socket.exists()
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: box.json("sessions"), range(20)))
    assert all(len(answer["sessions"]) == 1 for answer in answers)
    assert box.log().count("is listening") == 2


def test_a_second_daemon_refuses_to_start(box):
    box.text("daemon", "start")
    second = subprocess.run([box.program.with_name("selftuned")], env=box.env, capture_output=True, text=True)
    assert second.returncode == 1
    assert "already running" in second.stderr
    assert box.json("sessions")["sessions"] == []


def test_a_frozen_daemon_is_reported_and_can_be_stopped(box):
    os.kill(box.json("daemon", "start")["pid"], signal.SIGSTOP)
    assert "does not answer" in box.text("daemon", "status")
    assert box.json("daemon", "stop")["stopped"]


def test_old_and_new_clients_alternating_cause_one_restart(box):
    def pid_seen_by(build):
        script = f"from selftune_client import locations, main; locations.build = lambda: {build}; main.main()"
        command = [sys.executable, "-c", script, "daemon", "start", "--json"]
        return json.loads(subprocess.run(command, env=box.env, capture_output=True, check=True).stdout)["pid"]

    first = box.json("daemon", "start")["pid"]
    assert pid_seen_by("'0.0.1.5'") == first
    second = pid_seen_by("'99.0.0.5'")
    assert second != first
    assert pid_seen_by("'0.0.1.5'") == box.json("daemon", "start")["pid"] == second


def test_a_long_home_path_still_gets_a_private_socket(home):
    (home / ("x" * 120)).mkdir()
    box = Box(home / ("x" * 120))
    try:
        assert box.json("daemon", "start")["socket"] == str(box.socket)
        assert stat.S_IMODE(box.socket.parent.stat().st_mode) == 0o700
    finally:
        box.run("daemon", "stop")


def test_another_programs_database_is_never_altered(box):
    box.env["SELFTUNE_CONFIG_DIR"] = str(box.state)
    box.state.mkdir()
    with contextlib.closing(sqlite3.connect(box.state / "selftune.db")) as theirs:
        theirs.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text); INSERT INTO notes VALUES ('mine')")
        before = {path: path.read_bytes() for path in box.state.glob("selftune.db*")}
        assert box.error("sync")["code"] == box.error("init")["code"] == "FOREIGN_DATABASE"
        assert {path: path.read_bytes() for path in box.state.glob("selftune.db*")} == before


@pytest.mark.parametrize("start", [0, 100])
def test_a_damaged_database_is_reported_and_kept(box, start):
    box.text("daemon", "start")
    box.text("daemon", "stop")
    database = box.state / "selftune.db"
    damaged = database.read_bytes()[:start] + b"\xff" * 8000 + database.read_bytes()[start + 8000 :]
    database.write_bytes(damaged)
    assert box.error("sessions")["code"] == "DATABASE_DAMAGED"
    assert database.read_bytes() == damaged


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit a running process")
def test_a_full_disk_gives_a_clear_error_and_loses_nothing(box):
    pid = box.json("daemon", "start")["pid"]
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
    box.add_session(["written while the disk was full"])
    assert box.hook(hook_event_name="UserPromptSubmit", prompt="still open").status_code == 200
    assert box.error("sync")["code"] == "STORAGE_FAILED"
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    box.json("sync")
    assert "written while the disk was full" in box.text("sessions")


def test_sixteen_senders_during_a_sync_lose_and_double_nothing(box):
    for number in range(100):
        box.add_session([f"old {number}", f"both {number}"], session=f"s{number}")
    box.text("daemon", "start")

    def send(number):
        for text in (f"both {number}", f"new {number}") * 2:
            box.hook(hook_event_name="UserPromptSubmit", session_id=f"s{number}", prompt_id=text, prompt=text)

    with ThreadPoolExecutor(17) as pool:
        syncing = pool.submit(box.json, "sync")
        list(pool.map(send, range(100)))
        syncing.result()
    stored = [prompt["text"] for it in box.json("sessions", "--all")["sessions"] for prompt in it["prompts"]]
    assert sorted(stored) == sorted(f"{kind} {number}" for kind in ("old", "both", "new") for number in range(100))


def test_new_turns_show_with_no_command_even_in_a_folder_that_did_not_exist(box):
    box.text("daemon", "start")

    def shown():
        with box.http() as client:
            return [prompt["text"] for it in client.get("/sessions").json()["sessions"] for prompt in it["prompts"]]

    box.add_session(["first"], session="s")
    eventually(lambda: shown() == ["first"])
    box.add_session(["second"], session="s")
    eventually(lambda: shown() == ["first", "second"])
    box.text("daemon", "stop")
    box.add_session(["while it was down"], session="s")
    box.text("daemon", "start")
    eventually(lambda: len(shown()) == 3)


def test_usage_errors_exit_1_with_a_next_step(box):
    assert "--help" in box.error("sync", "--nope")["suggestion"]
    assert box.error("sync", "--since", "yesterday")["code"] == "INVALID_FLAG"
    assert box.error("ingest", "emacs")["code"] == "UNKNOWN_AGENT"
    assert "sync" in box.run("snyc").stderr


def test_a_deleted_working_folder_is_named_as_the_cause(box):
    script = 'rmdir "$PWD" && exec "$0" status --json'
    done = subprocess.run(["sh", "-c", script, box.program], cwd=box.project, env=box.env, capture_output=True)
    box.project.mkdir()
    assert "current folder" in json.loads(done.stderr)["error"]["message"]


def test_the_daemon_writes_no_warnings(box):
    box.text("sync")
    with box.http() as client:
        assert client.get("/openapi.json").is_success
    assert "Warning" not in (box.state / "logs/stderr.log").read_text()
