import os

import psutil
import pytest

pytest_plugins = [
    "tests.box",
    "tests.standin.fixture",
    "tests.wheel",
]

_PRIVATE_PREFIXES = ("ANTHROPIC_", "CLAUDE", "CLINE_", "CODEX_", "OPENAI_", "OPENCLAW_", "OPENCODE", "PI_", "XDG_")
_TEST_SWITCHES = ("SELFTUNE_REQUIRE_AGENTS",)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_configure(config):
    config.addinivalue_line("markers", "agent: runs a real agent program, so it needs tests/offline")
    config.addinivalue_line("markers", "slow: left out unless --slow is given")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_runtest_setup(item):
    if item.get_closest_marker("agent") and any(
        facts.isup and "loopback" not in facts.flags for facts in psutil.net_if_stats().values()
    ):
        stop = pytest.fail if os.environ.get("SELFTUNE_REQUIRE_AGENTS") == "1" else pytest.skip
        stop("the agent programs try outside hosts: run pytest through tests/offline")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty home folder, with none of this account's settings or keys in the environment."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    for name in list(os.environ):
        if name.startswith((*_PRIVATE_PREFIXES, "SELFTUNE_")) and name not in _TEST_SWITCHES:
            monkeypatch.delenv(name)
    return folder
