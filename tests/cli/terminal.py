"""Runs a program on a pseudo-terminal."""

import contextlib
import os
import pty
import subprocess
import termios


def on_terminal(box, *words, columns=80, **environment):
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    env = box.env | {"TERM": "xterm"} | environment
    chunks = []
    with subprocess.Popen([box.program, *words], env=env, cwd=box.project, stdin=terminal, stdout=terminal):
        os.close(terminal)
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error
            chunks.extend(iter(lambda: os.read(reader, 65536), b""))
    os.close(reader)
    return b"".join(chunks).decode().replace("\r\n", "\n")
