"""The relay, built with AddressSanitizer and UndefinedBehaviorSanitizer, against odd answers and arguments."""

import contextlib
import shutil
import socket
import subprocess
import tempfile
import threading

import pytest

from tests.faults.mutation import DEPTHS, rounds, with_odd_bytes
from tests.wheel import CHECKOUT

_FLAGS = ["-g", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
_ENV = {"ASAN_OPTIONS": "detect_leaks=0"}  # it allocates nothing, and the leak check needs ptrace


def answer(status, body):
    return b"HTTP/1.1 %d X\r\ncontent-length: %d\r\n\r\n%s" % (status, len(body), body)


ANSWERS = [
    *(answer(status, b"words") for status in (200, 423, 500)),
    *(answer(423, b"x" * ((64 << 10) - spare)) for spare in (0, 40, 41, 42)),  # around the end of its buffer
    b"",
    b"\r\ncontent-length: \r\n\r\n",
    b"HTTP/1.1 423 X\r\ncontent-length: -1\r\n\r\n",
    b"HTTP/1.1 423 X\r\n\r\n\r\ncontent-length: 0",
]


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    program = tmp_path_factory.mktemp("relay") / "relay"
    probe = ["cc", *_FLAGS, "-o", program, "-x", "c", "-"]
    if (
        not shutil.which("cc")
        or subprocess.run(probe, input=b"int main(void) { return 0; }", capture_output=True).returncode
        or subprocess.run([program], env=_ENV, capture_output=True).returncode
    ):
        pytest.skip("there is no C compiler whose sanitizers work here")
    subprocess.run(["cc", *_FLAGS, "-o", program, CHECKOUT / "hooks/relay.c"], check=True)
    return program


def exchange(relay, reply, route="agent", stdin=b"{}"):
    def serve():
        with contextlib.suppress(OSError), listener.accept()[0] as connection, connection.makefile("rb") as stream:
            head = [b"0"]
            while (line := stream.readline()).strip():
                head.append(line)
            stream.read(int(head[-1].split()[-1]))
            connection.sendall(reply)

    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/s")
        listener.listen()
        listener.settimeout(5)
        threading.Thread(target=serve, daemon=True).start()
        return subprocess.run([relay, f"{folder}/s", route], input=stdin, capture_output=True, env=_ENV, timeout=30)


@DEPTHS
def test_only_a_whole_verdict_blocks_and_no_sanitizer_speaks(relay, depth):
    codes = set()
    for reply in ANSWERS + [with_odd_bytes(chance, chance.choice(ANSWERS)) for chance in rounds(60 * depth)]:
        done = exchange(relay, reply)
        codes.add(done.returncode)
        assert done.stdout + done.stderr in reply, done.stderr
        assert done.returncode == 0 or (done.returncode == 2 and reply.startswith(b"HTTP/1.1 423 "))
    assert codes == {0, 2}


@pytest.mark.parametrize("size", [0, 16 << 20, (16 << 20) + 1])
def test_input_up_to_and_past_its_buffer(relay, size):
    done = exchange(relay, answer(200, b""), stdin=bytes(size))
    assert (done.returncode, done.stderr) == (0, b"")


def test_routes_up_to_and_past_its_buffer(relay):
    for length in (0, *range(464, 472), 5000):
        done = exchange(relay, answer(200, b""), route="r" * length)
        assert (done.returncode, done.stderr) == (0, b"")
