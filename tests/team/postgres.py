"""A throw-away PostgreSQL server, which listens only on a socket in its own folder."""

import glob
import importlib.util
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.box import eventually


class Postgres:
    def __init__(self):
        initdb = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
        if not initdb or not importlib.util.find_spec("psycopg"):
            stop = pytest.fail if os.environ.get("SELFTUNE_REQUIRE_AGENTS") == "1" else pytest.skip
            stop("needs PostgreSQL's `initdb` and the `hub` extra")
        self._programs = Path(initdb).resolve().parent
        self._folder = Path(tempfile.mkdtemp(prefix="hub-", dir="/tmp"))  # a socket's path must be short
        self._prefix, self._account = _unprivileged()
        os.chown(self._folder, self._account.get("user", -1), -1)
        self.url = f"postgresql://hub@/postgres?host={self._folder}"
        assert self._run("initdb", "-D", "data", "-U", "hub", "-A", "trust", "-E", "UTF8", "--no-sync").wait() == 0

    def start(self):
        self._server = self._run("postgres", "-D", "data", "-k", self._folder, "-h", "", "-F")
        eventually(lambda: self._run("pg_isready", "-h", self._folder, "-U", "hub", "-d", "postgres").wait() == 0)

    def stop(self):
        self._server.send_signal(signal.SIGINT)
        self._server.wait(30)

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def _run(self, program, *words):
        command = [*self._prefix, self._programs / program, *words]
        return subprocess.Popen(command, cwd=self._folder, env={"PATH": os.environ["PATH"]}, **self._account)


def _unprivileged():
    """PostgreSQL refuses to run as root: a prefix for its commands, and the account to run them under."""
    if os.geteuid() != 0:
        return [], {}
    nobody = pwd.getpwnam("nobody")
    mapping = Path("/proc/self/uid_map")
    if mapping.exists() and mapping.read_text().split()[2:] == ["1"]:  # tests/offline only calls its user root
        return ["unshare", f"--map-user={nobody.pw_uid}", f"--map-group={nobody.pw_gid}"], {}
    return [], {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
