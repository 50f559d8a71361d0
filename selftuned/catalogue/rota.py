"""Most of the projects in a long history have no skills of their own. They take turns to be searched again."""

from collections import OrderedDict
from collections.abc import Iterable
from itertools import islice

from sqlalchemy import Connection, Integer, column, select

from selftuned.catalogue.snapshot import Place
from selftuned.store.facts import get_fact
from selftuned.store.tables.skills import projects
from selftuned.store.tables.timeline import sessions

TURNS = 20  # for each refresh


class Rota:
    """Reads only the projects that are new, so make another once any is deleted."""

    def __init__(self, agents: Iterable[str] = ()) -> None:
        self.agents = set(agents)
        self._always: set[Place] = set()  # those with skills, and those never searched
        self._bare: OrderedDict[Place, None] = OrderedDict()  # the one that has waited longest comes first
        self._last_row = self._revision = 0

    def due(self, connection: Connection, folders: Iterable[str], thorough: bool) -> set[Place]:
        """The known projects to search: always those in `folders`, and those where a session has just gone on."""
        rowid = column("rowid", Integer)
        for row, agent, path in connection.execute(select(rowid, projects).where(rowid > self._last_row)):
            self._last_row = max(self._last_row, row)
            if agent in self.agents:
                self._always.add((agent, path))
        active = select(sessions.c.agent, sessions.c.cwd).where(sessions.c.revision > self._revision)
        called = {(agent, folder) for folder in folders for agent in self.agents}
        called.update((agent, folder) for agent, folder in (connection.execute(active) if self._bare else ()))
        self._revision = get_fact(connection, "revision", 0)
        turns = islice(self._bare, None if thorough else TURNS)
        return {*self._always, *turns, *(place for place in called if place in self._bare)}

    def note(self, place: Place, has_skills: bool) -> None:
        self._bare.pop(place, None)
        if has_skills:
            self._always.add(place)
        else:
            self._always.discard(place)
            self._bare[place] = None
