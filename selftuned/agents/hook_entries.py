"""Our entries in the `hooks` block that Claude Code and Codex share: event, then groups, then handlers."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from selftuned.agents.json_settings import JsonSettings
from selftuned.agents.protocol import Relay
from selftuned.base.files import FileChange

TIMEOUT_SECONDS = 5
_OURS = re.compile(r"""(?:^|/)selftune-relay(?:$|['"\s])""")

Handler = dict[str, Any]
_Place = tuple[str, int, int]


def exec_handler(relay: Relay, route: str) -> Handler:
    """For an agent that runs the program with no shell."""
    arguments = [str(relay.socket), route]
    return {"type": "command", "command": str(relay.program), "args": arguments, "timeout": TIMEOUT_SECONDS}


def shell_handler(relay: Relay, route: str) -> Handler:
    command = shlex.join([str(relay.program), str(relay.socket), route])
    return {"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}


def install_entries(
    path: Path, matchers: Mapping[str, str | None], handler: Handler, replaces: re.Pattern[str] | None = None
) -> FileChange:
    """Give each event one entry of ours, and remove the handlers whose command matches `replaces`.

    An entry is appended or updated where it stands, because Codex ties the user's trust to an entry's position.
    """
    settings = JsonSettings(path)
    for event, matcher in matchers.items():
        group = ({"matcher": matcher} if matcher else {}) | {"hooks": [handler]}
        places = [place for place in find_handlers(settings) if place[0] == event]
        if not places:
            settings.append(["hooks", event], group)
        elif _is_alone(settings, places[0]):
            settings.set(["hooks", event, places[0][1]], group)
        else:
            settings.set(["hooks", event, places[0][1], "hooks", places[0][2]], handler)
    ours = find_handlers(settings)
    first = {event: (event, group, index) for event, group, index in reversed(ours) if event in matchers}
    spare = {*ours, *(find_handlers(settings, replaces) if replaces else ())} - set(first.values())
    return _without(settings, sorted(spare))


def uninstall_entries(path: Path) -> FileChange:
    settings = JsonSettings(path)
    return _without(settings, find_handlers(settings))


def find_handlers(settings: JsonSettings, command: re.Pattern[str] = _OURS) -> list[_Place]:
    """The event, group and position of each handler that runs the relay, or another command."""
    return [
        (event, group_index, index)
        for event, groups in (settings.get(["hooks"], dict) or {}).items()
        for group_index, group in _objects(groups)
        for index, handler in _objects(group.get("hooks"))
        if command.search(str(handler.get("command")))
    ]


def _objects(items: object) -> list[tuple[int, dict[str, Any]]]:
    listed = items if isinstance(items, list) else []
    return [(index, item) for index, item in enumerate(listed) if isinstance(item, dict)]


def _is_alone(settings: JsonSettings, place: _Place) -> bool:
    return len(settings.get(["hooks", place[0], place[1], "hooks"])) == 1


def _without(settings: JsonSettings, places: list[_Place]) -> FileChange:
    for event, group, index in reversed(places):
        keys: list[str | int] = ["hooks", event, group]
        settings.remove(keys if _is_alone(settings, (event, group, index)) else [*keys, "hooks", index])
    return settings.change()
