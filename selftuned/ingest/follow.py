"""Follows transcripts as they are written, through the system's file notifications."""

import contextlib
import logging
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from selftuned.agents.protocol import Agent
from selftuned.ingest.inbox import Inbox
from selftuned.ingest.sync import SyncRequest, sync, sync_sources, synced_agents
from selftuned.runtime.chores import Chore
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work

log = logging.getLogger(__name__)

_SETTLE_SECONDS = 0.5
_ON_MACOS = sys.platform == "darwin"
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
]


@dataclass(frozen=True)
class _Watch(events.FileSystemEventHandler):
    """The system does not follow links, so it watches `real`, and events get back the names that the agent uses."""

    folder: Path
    real: str
    inode: int
    whole: bool
    notify: Callable[["_Watch", str, events.FileSystemEvent], None]

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self.notify(self, f"{self.folder}{str(event.dest_path or event.src_path).removeprefix(self.real)}", event)


class Follower:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._changed: set[str] = set()
        self._heard_from: set[str] = set()
        self._watches: dict[_Watch, ObservedWatch | None] = {}  # None: the system refused
        self._dead: set[_Watch] = set()  # a folder that is made again can get the same inode
        self._inodes: dict[Path, int | None] = {}  # of each history folder, if it exists
        self._prefixes: tuple[str, ...] = ()
        self._behind = False
        self._observer = Observer()
        self._observer.start()
        runtime.on_close.callback(self._observer.stop)
        self._chore = Chore(runtime, self._catch_up, _SETTLE_SECONDS)
        runtime.settings_changed.listeners.append(self._chore.request)
        runtime.history_changed.listeners.append(self._chore.request)  # a hook's word mends what no event told of
        if _ON_MACOS:  # it reports no write until the file is closed, and several agents keep theirs open
            runtime.part(Inbox).turn_listeners.append(self._note_turn)

    def start(self) -> None:
        """Watch from now on, and read what was written while nobody watched."""
        self._behind = True
        self._renew_watches()
        self._chore.request()

    def _note_turn(self, agent: Agent) -> None:
        self._heard_from.add(agent.name)
        self._chore.request()

    def _notice(self, watch: _Watch, path: str, event: events.FileSystemEvent) -> None:
        if not event.is_directory:
            if path.startswith(self._prefixes):
                self._changed.add(path)
                self._chore.request()
        elif event.event_type == events.EVENT_TYPE_DELETED and path == str(watch.folder):
            self._dead.add(watch)
            self._chore.request()
        elif any(place.is_relative_to(path) for place in self._inodes):
            self._chore.request()

    def _catch_up(self) -> None:
        work = Work(self._runtime, unattended=True, cancelled=self._chore.stopping)
        appeared = self._renew_watches()
        changed = [self._changed.pop() for _ in range(len(self._changed))]
        refused = {watch.folder for watch, observed in self._watches.items() if observed is None and watch.whole}
        behind, self._behind = self._behind, False
        heard_from = {self._heard_from.pop() for _ in range(len(self._heard_from))}
        synced = synced_agents(self._runtime) if behind or refused or heard_from else []
        for agent in self._runtime.agents.values():
            folders = agent.history.folders()
            unwatched = behind or agent.name in heard_from or refused.intersection(folders)
            if appeared.intersection(folders) or (agent.name in synced and unwatched):
                sync(work, SyncRequest(only=agent.name))
                continue
            prefixes = tuple(map(str, folders))
            found = {agent.history.source_at(path) for path in changed if path.startswith(prefixes)}
            if sources := list(filter(None, found)):
                sync_sources(work, agent, sources)

    def _renew_watches(self) -> set[Path]:
        """Watch each history folder or, failing that, its nearest parent. Returns those that are new or replaced."""
        dead = {self._dead.pop() for _ in range(len(self._dead))}
        places = {place for agent in self._runtime.agents.values() for place in agent.history.folders()}
        inodes = {place: _inode(place) for place in places}
        earlier = self._inodes | {watch.folder: None for watch in dead if watch.whole}
        self._inodes, self._prefixes = inodes, tuple(map(str, places))
        wanted = set(filter(None, map(self._watch_for, places)))
        for watch in self._watches.keys() - (wanted - dead):
            if observed := self._watches.pop(watch):
                with contextlib.suppress(KeyError):  # two links to one folder share a watch
                    self._observer.unschedule(observed)
        for watch in wanted - self._watches.keys():
            self._watches[watch] = self._schedule(watch)
            self._chore.request()  # a folder may have been made below it just now
        return {place for place, inode in inodes.items() if inode and earlier.get(place, inode) != inode}

    def _watch_for(self, place: Path) -> _Watch | None:
        folder = next(filter(os.path.isdir, [place, *place.parents]))
        if _ON_MACOS and self._runtime.host.home.is_relative_to(folder):
            return None  # macOS would report every change anywhere below it
        return _Watch(folder, os.path.realpath(folder), _inode(folder) or 0, folder == place, self._notice)

    def _schedule(self, watch: _Watch) -> ObservedWatch | None:
        try:
            return self._observer.schedule(watch, watch.real, recursive=watch.whole, event_filter=_CHANGES)
        except OSError as error:
            log.warning("Cannot follow %s (%s); it is read after each prompt instead.", watch.folder, error.strerror)
            return None


def _inode(path: Path) -> int | None:
    with contextlib.suppress(OSError):
        return path.stat().st_ino
    return None
