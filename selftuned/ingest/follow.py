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
_NEW_FOLDERS: list[type[events.FileSystemEvent]] = [events.DirCreatedEvent, events.DirMovedEvent]
_WRITES = [*_NEW_FOLDERS]
_WRITES += [events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent]


class Follower(events.FileSystemEventHandler):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._changed: set[str] = set()
        self._watches: dict[tuple[Path, int, bool], ObservedWatch] = {}
        self._awaited: set[Path] = set()  # folders that do not exist yet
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
        elif any(path.startswith(f"{folder}/") for folder, _, whole in list(self._watches) if whole):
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
            prefixes = tuple(f"{folder}/" for folder in folders)
            found = {agent.history.source_at(path) for path in changed if path.startswith(prefixes)}
            if sources := sorted(filter(None, found), key=lambda source: source.path):
                sync_sources(work, agent, sources)

    def _watch(self) -> set[Path]:
        """Watch each history folder or, until it exists, its nearest parent. Returns those that have just appeared."""
        folders = {folder for agent in self._runtime.agents.values() for folder in agent.history.folders()}
        nearest = {folder: next(filter(Path.is_dir, [folder, *folder.parents])) for folder in folders}
        wanted = {(found, found.stat().st_ino, found == folder) for folder, found in nearest.items()}
        awaited = {folder for folder, found in nearest.items() if found != folder}
        appeared, self._awaited = self._awaited - awaited, awaited
        for place in self._watches.keys() - wanted:
            self._observer.unschedule(self._watches.pop(place))
        for place in wanted - self._watches.keys():
            folder, _, whole = place
            try:
                kinds = _WRITES if whole else _NEW_FOLDERS
                self._watches[place] = self._observer.schedule(self, str(folder), recursive=whole, event_filter=kinds)
            except OSError as error:
                log.warning("Cannot follow %s (%s); scheduled syncs will read it.", folder, error.strerror)
            else:
                self._chore.request()  # a folder may have been made below it just now
        return appeared
