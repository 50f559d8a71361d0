"""Runs the real agent programs against the stand-in model, in a scratch home.

Each module here is named after its agent, and has:

    COMMAND                  the program's name
    SKILLS                   a folder under the home folder where it finds the user's skills
    MARKS                    the marks for a test that runs it
    configure(home, url)     write the settings that point it at the server
    environment(home, url)   the whole environment to run it in
    run(home, url, prompt, cwd)   one prompt in a new session; returns what `run_program` does
"""

import os
import pkgutil
import shutil
from importlib import import_module

import pytest

from selftuned.base.processes import run_program

KEY = "made-up-key"
TIMEOUT = 120


def every_program():
    """One pytest parameter for each module."""
    modules = {found.name: import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)}
    return [pytest.param(module, id=name, marks=module.MARKS) for name, module in modules.items()]


def find(command):
    if found := shutil.which(command):
        return found
    stop = pytest.fail if os.environ.get("SELFTUNE_REQUIRE_AGENTS") == "1" else pytest.skip
    return stop(f"the `{command}` program is not on PATH")


def bare_environment(home, command):
    """Nothing of this account but its PATH. Skips the test if the program is not there."""
    find(command)
    return {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "SHELL": "/bin/bash"}


def execute(argv, env, cwd, stdin=""):
    return run_program([find(argv[0]), *argv[1:]], env=env, cwd=cwd, stdin=stdin, timeout=TIMEOUT)
