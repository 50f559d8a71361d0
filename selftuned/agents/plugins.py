"""What the agents with in-process plugins have in common: one generated file, and one shape of reply."""

import json
from pathlib import Path

from selftuned.agents.protocol import Relay
from selftuned.agents.records import HookEvent
from selftuned.base.bundled import bundled
from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange, read_if_present

_HEADER = b"// Written by selftune. `selftune uninstall` removes it, and `selftune init` replaces any edit.\n"


class PluginHooks:
    """The part of `Hooks` that does not depend on the agent's events. The plugin is `hooks/plugins/<agent>.js`."""

    next_step = ""

    def __init__(self, agent: str, path: Path) -> None:
        self.agent = agent
        self.path = path

    def install(self, relay: Relay) -> list[FileChange]:
        address = f'const SOCKET = {json.dumps(str(relay.socket))};\nconst ROUTE = "/hooks/{self.agent}";\n'
        parts = [bundled(f"hooks/plugins/{name}.js").read_bytes() for name in ("post", self.agent)]
        change = FileChange.to(self.path, b"\n".join([_HEADER + address.encode(), *parts]))
        if change.before is not None and not change.before.startswith(_HEADER):
            message = f"{self.path} exists, and selftune did not write it."
            raise SelftuneError("FILE_IN_THE_WAY", message, "Move it away and try again.")
        return [change]

    def uninstall(self) -> list[FileChange]:
        content = read_if_present(self.path)
        return [FileChange(self.path, content, None)] if content and content.startswith(_HEADER) else []

    def obstacle(self) -> str | None:
        return None

    def reply(self, event: HookEvent, to_user: str, to_model: str) -> bytes:
        return json.dumps({"toUser": to_user, "toModel": to_model}).encode()
