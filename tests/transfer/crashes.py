"""Runs an action in a child process that dies, without any clean-up, just before its nth lasting step."""

import itertools
import multiprocessing
import os
import sys

from sqlalchemy import Engine, event

_LASTING = ("os.rename", "os.remove", "sqlite3.connect")
_KILLED = 9


def dies_at(step, action):
    """False if the action had fewer steps, and so finished."""

    def run():
        steps = itertools.count()

        def take_step(*_):
            if next(steps) == step:
                os._exit(_KILLED)

        sys.addaudithook(lambda name, _: name in _LASTING and take_step())
        event.listen(Engine, "commit", take_step)
        action()

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    child.join()
    assert child.exitcode in (0, _KILLED)
    return child.exitcode == _KILLED
