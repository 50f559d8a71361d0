"""Follows transcripts as they are written, through the system's file notifications."""

import logging
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from selftuned.ingest.sync import SyncRequest, sync, sync_sources, synced_agents
from selftuned.runtime.chores import Chore
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work

log = logging.getLogger(__name__)

_SETTLE_SECONDS = 0.5
_WRITES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
]


class Follower(events.FileSystemEventHandler):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._changed: set[str] = set()
        self._watches: dict[tuple[Path, int, bool], ObservedWatch] = {}
        self._awaited: set[Path] = set()  # folders that do not exist yet
        self._prefixes: tuple[str, ...] = ()
        self._behind = False
        self._observer = Observer()
        self._observer.start()
        runtime.on_close.callback(self._observer.stop)
        self._chore = Chore(runtime, self._catch_up, _SETTLE_SECONDS)
        runtime.settings_changed.listeners.append(self._chore.request)

    def start(self) -> None:
        """Watch from now on, and read what was written while nobody watched."""
        self._behind = True
        self._watch()
        self._chore.request()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        path = str(event.dest_path or event.src_path)
        if event.is_directory:
            if any(folder.is_relative_to(path) for folder in self._awaited):
                self._chore.request()
        elif path.startswith(self._prefixes):
            self._changed.add(path)
            self._chore.request()

    def _catch_up(self) -> None:
        work = Work(self._runtime, unattended=True, cancelled=self._chore.stopping)
        appeared = self._watch()
        changed = [self._changed.pop() for _ in range(len(self._changed))]
        behind, self._behind = synced_agents(self._runtime) if self._behind else [], False
        for agent in self._runtime.agents.values():
            folders = agent.history.folders()
            if agent.name in behind or appeared.intersection(folders):
                sync(work, SyncRequest(only=agent.name))
                continue
            prefixes = tuple(map(str, folders))
            found = {agent.history.source_at(path) for path in changed if path.startswith(prefixes)}
            if sources := sorted(filter(None, found), key=lambda source: source.path):
                sync_sources(work, agent, sources)

    def _watch(self) -> set[Path]:
        """Watch each history folder or, failing that, its nearest parent. Returns those that have just appeared."""
        places = {place for agent in self._runtime.agents.values() for place in agent.history.folders()}
        nearest = {place: next(filter(Path.is_dir, [place, *place.parents])) for place in places}
        wanted = {(folder, folder.stat().st_ino, folder == place) for place, folder in nearest.items()}
        awaited = {place for place in places if not place.exists()}
        appeared, self._awaited, self._prefixes = self._awaited & (places - awaited), awaited, tuple(map(str, places))
        for key in self._watches.keys() - wanted:
            self._observer.unschedule(self._watches.pop(key))
        for key in wanted - self._watches.keys():
            folder, _, whole = key
            try:
                self._watches[key] = self._observer.schedule(self, str(folder), recursive=whole, event_filter=_WRITES)
            except OSError as error:
                log.warning("Cannot follow %s (%s); scheduled syncs will read it.", folder, error.strerror)
            else:
                self._chore.request()  # a folder may have been made below it just now
        return appeared
