"""The state that all use cases share."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from selftuned.agents.host import Host
from selftuned.agents.protocol import Agent
from selftuned.agents.registry import build_agents
from selftuned.base.errors import SelftuneError
from selftuned.base.settings import Settings
from selftuned.base.settings_file import SettingsFile
from selftuned.base.signals import Signal
from selftuned.runtime.workers import Workers
from selftuned.store.database import Database

Part = TypeVar("Part")

DATABASE = "selftune.db"
VECTORS_PREFIX = "minilm-"  # of the sentence model's files in the cache folder


class Runtime:
    """`now` and `adapt` are the two seams: one replaces the clock, the other an agent's model."""

    def __init__(
        self,
        folder: Path,
        env: Mapping[str, str] = os.environ,
        now: Callable[[], float] = time.time,
        adapt: Callable[[Host], dict[str, Agent]] = build_agents,
        database: str = DATABASE,
    ) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder
        self.cache_folder = folder / "cache"  # derived from prompts, and safe to delete
        self.env = {"HOME": str(Path.home()), **env}
        self.now = now
        self.started_at = now()
        self.settings_file = SettingsFile(folder / "config.toml")
        self.db = Database(folder / database)
        self.workers = Workers()
        self.settings_changed = Signal()
        self.history_changed = Signal()
        self.dashboard_address: str | None = None  # while it is open
        self.history_forgotten = Signal()  # whoever keeps text from prompts in memory or in a file drops it
        self.on_close = contextlib.ExitStack()
        self._adapt = adapt
        self._adapted: tuple[Settings, Host, dict[str, Agent]] | None = None
        self._parts: dict[object, Any] = {}
        self._building = threading.RLock()

    @property
    def settings(self) -> Settings:
        return self.settings_file.current()

    @property
    def host(self) -> Host:
        return self._adapters()[1]

    @property
    def agents(self) -> dict[str, Agent]:
        """Every supported agent that the settings do not ignore, installed or not."""
        return self._adapters()[2]

    @property
    def all_agents(self) -> dict[str, Agent]:
        return self._adapt(self.host)

    def agent(self, name: str) -> Agent:
        for agent in self.agents.values():
            if name.replace("-", "_") in (agent.name, agent.command):
                return agent
        remedy = f"Choose one of: {', '.join(self.agents)}."
        raise SelftuneError("UNKNOWN_AGENT", f"`{name}` is not an agent that selftune observes.", remedy)

    def present_agents(self) -> list[Agent]:
        return [agent for agent in self.agents.values() if agent.home.is_dir() or self.host.find_program(agent.command)]

    def part(self, kind: Callable[["Runtime"], Part]) -> Part:
        """The one instance of a higher layer's in-memory state, made on first use."""
        if kind not in self._parts:
            with self._building:
                if kind not in self._parts:
                    self._parts[kind] = kind(self)
        part: Part = self._parts[kind]
        return part

    def close(self) -> None:
        self.workers.close()
        self.on_close.close()
        self.db.close()

    def _adapters(self) -> tuple[Settings, Host, dict[str, Agent]]:
        settings = self.settings
        if self._adapted is None or self._adapted[0] is not settings:
            kept = settings.agents.environment
            path = os.pathsep.join(filter(None, [kept.get("PATH"), self.env.get("PATH", os.defpath)]))
            host = Host({**self.env, **kept, "PATH": path})
            agents = {name: agent for name, agent in self._adapt(host).items() if name not in settings.agents.ignored}
            self._adapted = (settings, host, agents)
        return self._adapted
