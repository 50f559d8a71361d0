import contextlib
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from selftuned.agents.host import Host
from selftuned.agents.openclaw.adapter import build
from selftuned.agents.protocol import ScheduledJob
from selftuned.base.errors import SelftuneError
from selftuned.base.processes import run_program
from tests.programs import KEY, find, openclaw


@contextlib.contextmanager
def gateway(home, url):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {"mode": "local", "bind": "loopback", "port": port, "auth": {"mode": "token", "token": KEY}}
    openclaw.configure(home, url, gateway=settings, discovery={"mdns": {"mode": "off"}})
    argv, env, stop = [find("openclaw"), "gateway", "run"], openclaw.environment(home, url), threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_program, argv, env=env, cwd=home, timeout=600, cancelled=stop)
        try:
            while not is_open(port):
                assert not running.done(), running.result()
                time.sleep(0.5)
            yield
        finally:
            stop.set()


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.agent
@pytest.mark.slow
def test_a_job_is_added_once_replaced_run_without_the_model_and_removed(home, model_server):
    scheduler = build(Host(openclaw.environment(home, model_server.url))).scheduler
    argv = ("/usr/bin/touch", str(mark := home / "it ran; $HOME"))
    with gateway(home, model_server.url):
        assert scheduler.add("selftune-run", "0 */6 * * *", argv)
        assert not scheduler.add("selftune-run", "*/2 * * * * *", argv)
        assert scheduler.jobs() == [ScheduledJob("selftune-run", "*/2 * * * * *", argv)]
        assert scheduler.remove("selftune-run")
        assert not scheduler.remove("selftune-run")
    assert (mark.exists(), model_server.requests) == (True, [])
    with pytest.raises(SelftuneError, match=r"(?i)gateway"):
        scheduler.jobs()


def test_a_missing_program_is_named(home):
    with pytest.raises(SelftuneError, match="`openclaw` program was not found"):
        build(Host({"HOME": str(home), "PATH": str(home)})).scheduler.jobs()
