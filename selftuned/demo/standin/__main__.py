"""The stand-in as a `command` backend: a question on stdin, its answer on stdout."""

import sys

from selftuned.demo.standin.answers import answer

sys.stdout.buffer.write((answer(sys.stdin.buffer.read().decode()) or "").encode())
