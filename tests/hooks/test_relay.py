"""One suite for the compiled relay and the Python one."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest

from selftuned.setup.relay import COMPILED, python_relay


@pytest.fixture(params=["compiled", "python"])
def relay(request, tmp_path):
    if request.param == "compiled":
        if not COMPILED.exists():
            pytest.skip("selftune was installed without a C compiler")
        program = COMPILED
    else:
        program = tmp_path / "relay"
        program.write_bytes(python_relay())
        program.chmod(0o700)

    def run(*arguments, stdin=b"{}"):
        done = subprocess.run([program, *map(str, arguments)], input=stdin, capture_output=True, timeout=10, env={})
        return done.returncode, done.stdout, done.stderr

    return run


class Peer:
    """Answers one request with fixed bytes."""

    def __init__(self, path):
        self.path = path
        self.request = b""
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(path))
        self.listener.listen()

    def answers(self, answer):
        def serve():
            with (
                contextlib.suppress(OSError),  # no relay came
                self.listener.accept()[0] as connection,
                connection.makefile("rb") as stream,
            ):
                head = b"".join(iter(stream.readline, b"\r\n"))
                self.request = head + stream.read(int(head.split()[-1]))
                connection.sendall(answer)

        threading.Thread(target=serve, daemon=True).start()
        return self.path


@pytest.fixture
def peer():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        peer = Peer(Path(folder, "s"))
        yield peer
        with contextlib.suppress(OSError):  # wakes a waiting `accept`, which would outlive the descriptor
            peer.listener.shutdown(socket.SHUT_RDWR)
        peer.listener.close()


def response(status, body):
    return b"HTTP/1.1 %d X\r\ncontent-length: %d\r\n\r\n%s" % (status, len(body), body)


SILENT = (0, b"", b"")


def test_stdin_goes_to_the_daemon_and_its_answer_to_stdout(relay, peer):
    payload = os.urandom(500_000)
    assert relay(peer.answers(response(200, "é".encode())), "pi", stdin=payload) == (0, "é".encode(), b"")
    assert peer.request.startswith(b"POST /hooks/pi HTTP/1.0\r\n")
    assert peer.request.endswith(payload)


def test_a_verdict_blocks(relay, peer):
    assert relay(peer.answers(response(423, b"no")), "pi") == (2, b"", b"no")


@pytest.mark.parametrize(
    "answer",
    [b"", b"nonsense", response(500, b"oops"), response(404, b"old"), response(423, b"cut short")[:-3], b"\r\n\r\n"],
)
def test_any_other_answer_is_silence(relay, peer, answer):
    assert relay(peer.answers(answer), "pi") == SILENT


def test_a_daemon_that_never_answers_is_given_up(relay, peer):
    assert relay(peer.path, "pi", stdin=b"x" * 5_000_000) == SILENT


@pytest.mark.parametrize("arguments", [(), ("/no/such", "pi"), ("x" * 500, "pi"), ("a", "b", "c")])
def test_bad_arguments_are_silence(relay, arguments):
    assert relay(*arguments) == SILENT


def test_a_route_cannot_add_headers(relay, peer):
    assert relay(peer.answers(response(423, b"no")), "pi HTTP/1.0\r\nX: y") == SILENT
    assert peer.request == b""


def test_an_oversized_event_is_dropped(relay, peer):
    assert relay(peer.answers(response(423, b"no")), "pi", stdin=b"x" * (17 << 20)) == SILENT


def test_the_python_relay_is_silent_when_its_python_is_gone(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.executable", "/no such/python")
    (tmp_path / "relay").write_bytes(python_relay())
    done = subprocess.run(["/bin/sh", tmp_path / "relay", "a", "b"], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == SILENT


def test_against_the_real_daemon_running_frozen_and_absent(relay, box):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": "/x", "prompt": "hello there"}
    pid = box.json("daemon", "start")["pid"]
    assert relay(box.socket, "claude_code", stdin=b"not json") == SILENT
    assert relay(box.socket, "no_such_agent") == SILENT
    os.kill(pid, signal.SIGSTOP)
    assert relay(box.socket, "claude_code") == SILENT
    os.kill(pid, signal.SIGCONT)
    assert relay(box.socket, "claude_code", stdin=json.dumps(event).encode()) == SILENT
    assert box.json("sessions")["sessions"][0]["prompts"][0]["text"] == "hello there"
    box.text("daemon", "stop")
    assert relay(box.socket, "claude_code") == SILENT
    assert box.run("hook", "prompt-log", stdin=json.dumps(event)).returncode == 0
    assert not box.json("daemon", "status")["running"]


def test_named_hooks_run_alone(box):
    box.text("daemon", "start")
    for name in ("auto-activate", "no-such-hook", "prompt-log"):
        done = box.run("hook", name, stdin=json.dumps({"session_id": "s", "prompt": f"sent to {name}"}))
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert [prompt["text"] for prompt in box.json("sessions")["sessions"][0]["prompts"]] == ["sent to prompt-log"]
