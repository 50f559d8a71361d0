"""Most of the projects in a long history have no skills of their own. They take turns to be searched again."""

from itertools import islice

from sqlalchemy import Connection, select

from selftuned.catalogue.snapshot import Place
from selftuned.store.facts import get_fact
from selftuned.store.tables.timeline import sessions

TURNS = 20  # for each refresh


class Rota:
    def __init__(self) -> None:
        self._bare: dict[Place, None] = {}  # the one that has waited longest comes first
        self._revision = 0

    def resting(self, connection: Connection, cwd: str, file: str, thorough: bool) -> set[Place]:
        """The projects to pass over: never the caller's, the file's, or one where a session has just gone on."""
        active = select(sessions.c.agent, sessions.c.cwd).where(sessions.c.revision > self._revision).distinct()
        due = set(islice(self._bare, None if thorough else TURNS))
        due.update((agent, folder) for agent, folder in (connection.execute(active) if self._bare else ()))
        due.update(place for place in (self._bare if file else ()) if file.startswith(f"{place[1]}/"))
        self._revision = get_fact(connection, "revision", 0)
        self._bare = {place: None for place in self._bare if place not in due and place[1] != cwd}
        return set(self._bare)

    def note_bare(self, searched: list[Place]) -> None:
        self._bare |= dict.fromkeys(searched)
