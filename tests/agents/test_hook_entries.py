import json
from pathlib import Path

import pytest

from selftuned.agents.hook_entries import exec_handler, install_entries, shell_handler, uninstall_entries
from selftuned.agents.protocol import Relay

MATCHERS = {"Stop": None, "PreToolUse": "Edit"}
THEIRS = {"hooks": [{"type": "command", "command": "my-selftune-relay-wrapper"}]}


def relay(folder):
    return Relay(Path(folder, "selftune-relay"), Path(folder, "socket"))


@pytest.fixture(params=[exec_handler, shell_handler])
def handler(request):
    return lambda folder: request.param(relay(folder), "agent")


def test_installing_twice_changes_nothing_and_uninstalling_restores_the_bytes(tmp_path, handler):
    path, content = tmp_path / "hooks.json", json.dumps({"hooks": {"Stop": [THEIRS], "Odd": [1]}}, indent=3)
    path.write_text(content)

    install_entries(path, MATCHERS, handler("/it's mine")).apply()

    assert json.loads(path.read_text())["hooks"]["Stop"] == [THEIRS, {"hooks": [handler("/it's mine")]}]
    assert not install_entries(path, MATCHERS, handler("/it's mine")).needed
    uninstall_entries(path).apply()
    assert path.read_text() == content


def test_a_moved_relay_is_updated_where_it_stands(tmp_path, handler):
    path, old = tmp_path / "hooks.json", {"hooks": [handler("/old")]}
    shared = {"hooks": THEIRS["hooks"] + old["hooks"]}
    path.write_text(
        json.dumps({"hooks": {"Stop": [old, THEIRS, old], "PreToolUse": [shared], "Gone": [old]}}, indent=2)
    )

    install_entries(path, MATCHERS, handler("/new")).apply()

    assert json.loads(path.read_text())["hooks"] == {
        "Stop": [{"hooks": [handler("/new")]}, THEIRS],
        "PreToolUse": [{"hooks": [*THEIRS["hooks"], handler("/new")]}],
    }
