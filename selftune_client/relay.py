"""hooks/relay.c in Python, for `selftune hook NAME` and for installs without a C compiler.

It also runs as a script of its own, so it imports only built-in modules: `socket` alone would double its time.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys

DEADLINE_SECONDS = 0.18
MAX_REQUEST = 16 << 20
MAX_ANSWER = 64 << 10


def relay(socket_path: str, route: str) -> int:
    """Returns the exit code."""
    _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
    _signal.setitimer(_signal.ITIMER_REAL, DEADLINE_SECONDS)
    try:
        status, body = _post(socket_path, route, sys.stdin.buffer.read())
        if status in (b"200", b"423"):
            os.write(1 if status == b"200" else 2, body)
    except (OSError, ValueError):
        return 0
    finally:
        _signal.setitimer(_signal.ITIMER_REAL, 0)
    return 2 if status == b"423" else 0


def _post(socket_path: str, route: str, request: bytes) -> tuple[bytes, bytes]:
    if len(request) > MAX_REQUEST or route.split() != [route] or os.stat(socket_path).st_uid != os.geteuid():
        raise ValueError
    daemon = _socket.socket(_socket.AF_UNIX)
    daemon.connect(socket_path)
    daemon.sendall(f"POST /hooks/{route} HTTP/1.0\r\nContent-Length: {len(request)}\r\n\r\n".encode() + request)
    answer = b""
    while len(answer) < MAX_ANSWER and (chunk := daemon.recv(MAX_ANSWER - len(answer))):
        answer += chunk
    head, body = answer.split(b"\r\n\r\n", 1)
    if not head.startswith(b"HTTP/1.1 ") or b"content-length: %d" % len(body) not in head.split(b"\r\n"):
        raise ValueError
    return head[9:12], body


if __name__ == "__main__":
    os._exit(relay(*sys.argv[1:]) if len(sys.argv) == 3 else relay("", ""))
