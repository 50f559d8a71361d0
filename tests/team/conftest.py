import contextlib
import socket
import threading

import pytest
import uvicorn

from selftuned.runtime.workers import Workers
from selftuned.team.hub import members
from selftuned.team.hub.app import build_hub
from selftuned.team.hub.database import HubDatabase
from tests.box import Clock
from tests.team.hubs import MACHINE, Hub


class TrialHub(Hub):
    """On SQLite and in this process, so that it starts at once and its clock can move."""

    def __init__(self, folder):
        self.path, self.clock = folder / "hub.db", Clock()
        super().__init__(self.path, folder)
        self.database = HubDatabase(str(self.path))

    @contextlib.contextmanager
    def serving(self):
        server = uvicorn.Server(uvicorn.Config(build_hub(self.database, self.clock), log_config=None, ws="none"))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            yield self
            server.should_exit = True
            thread.join()
        self.database.close()

    def add(self, name):
        with self.database.transaction() as connection:
            return members.add(connection, name).token

    def revoke(self, name, erase=False):
        with self.database.transaction() as connection:
            members.revoke(connection, name, erase)

    def put(self, token, payload, machine=MACHINE):
        return self.call(token, "PUT", f"/machines/{machine}", json=payload)

    def totals(self, token, **query):
        return self.call(token, "GET", "/skills", params=query).json()


@pytest.fixture
def hub(tmp_path):
    with TrialHub(tmp_path).serving() as hub:
        yield hub


@pytest.fixture(scope="package")
def team_workers():
    shared = Workers()
    yield shared
    shared.close()


@pytest.fixture
def bench(bench, team_workers):
    own, bench.runtime.workers = bench.runtime.workers, team_workers
    yield bench
    bench.runtime.workers = own
