"""Keeps the current snapshot of the skills. Get it with `runtime.part(Catalogue)`."""

import contextlib
import functools
import os
import threading
from pathlib import Path
from typing import Any

from sqlalchemy import Row, insert, select, update

from selftuned.agents.protocol import Agent, SkillView
from selftuned.base.text import is_utf8
from selftuned.catalogue.identity import Sighting, record_sightings
from selftuned.catalogue.rota import Rota
from selftuned.catalogue.snapshot import Place, Skill, Snapshot
from selftuned.runtime.context import Runtime
from selftuned.skills.walk import load
from selftuned.store.tables.skills import projects, skills

OWN_SKILL = "selftune"  # the skill that `init` installs is left out, so it is never measured or changed


class Catalogue:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lock = threading.Lock()
        self._recorded: object = None
        self._rota = Rota()
        self._rows: dict[Path, Row[Any]] = {}
        self.misnamed: set[Path] = set()  # left out, because their paths are not UTF-8
        self.latest = Snapshot()  # as of the last refresh; costs nothing, so hooks may read it
        runtime.history_forgotten.listeners.append(self._forget_projects)

    def refresh(self, cwd: str = "", also: Path | None = None, thorough: bool = False) -> Snapshot:
        """Look at the disk again. `cwd` is one more project to look in, and `also` one more SKILL.md to know.

        Unless it is `thorough`, quiet projects that had no skills take turns to be looked in.
        """
        return self._refresh(cwd, also, thorough or bool(also and also not in self._rows))

    def welcome(self, path: Path, cwd: str) -> Skill:
        """For a SKILL.md that was just made. No other project links to it yet, so only its own needs a look."""
        return self._refresh(cwd, path.resolve(), thorough=False).by_real_path[path.resolve()]

    def _refresh(self, cwd: str, also: Path | None, thorough: bool) -> Snapshot:
        with self._lock:
            agents = {agent.name: agent for agent in self._runtime.present_agents()}
            found, named = self._search(agents, cwd, also, thorough)
            real = _resolve_all({view.path for views in found.values() for view in views})
            self.misnamed = {path for path in real if not is_utf8(f"{path}{real[path]}")}
            found = {place: [it for it in views if it.path not in self.misnamed] for place, views in found.items()}
            finders: dict[Path, dict[str, SkillView]] = {path: {} for path in [*named, *filter(None, [also])]}
            for (agent, _), views in found.items():
                for view in sorted(views, key=lambda view: view.rank):
                    finders.setdefault(real[view.path], {}).setdefault(agent, view)
            known = self._identify(finders, also)
            views_by_place = {
                place: {view: known[real[view.path]].id for view in views if real[view.path] in known}
                for place, views in found.items()
            }
            self.latest = Snapshot(agents, {skill.id: skill for skill in known.values()}, views_by_place)
            return self.latest

    def forget_rows(self) -> None:
        """Call after changing the skills table, so that the next refresh reads it."""
        self._recorded = None

    def _forget_projects(self) -> None:
        with self._lock:
            self._rota = Rota()

    def _search(
        self, agents: dict[str, Agent], cwd: str, also: Path | None, thorough: bool
    ) -> tuple[dict[Place, list[SkillView]], list[Path]]:
        if self._rota.agents != agents.keys():
            self._rota = Rota(agents)
        with self._runtime.db.read() as connection:
            due = self._rota.due(connection, [cwd, *map(str, also.parents if also else ())], thorough)
            named = [Path(path) for path in connection.scalars(select(skills.c.real_path).where(skills.c.named))]
        visiting = {(agent, cwd) for agent in agents if cwd} - due
        found = {(name, ""): _find(agent, None) for name, agent in agents.items()}
        for name, folder in [*sorted(due), *sorted(visiting)]:
            if os.path.isdir(folder) and (views := _find(agents[name], Path(folder))):
                found[name, folder] = views
        for place in sorted(due):
            self._rota.note(place, has_skills=place in found)
        if new := [{"agent": name, "path": folder} for name, folder in visiting & found.keys()]:
            with self._runtime.db.write() as connection:
                connection.execute(insert(projects).prefix_with("OR IGNORE"), new)
        return found, named

    def _identify(self, finders: dict[Path, dict[str, SkillView]], also: Path | None) -> dict[Path, Skill]:
        first = {path: next(iter(views.values()), None) for path, views in finders.items()}
        seen, files = {}, {path: load(path) for path in first}
        for path, view in first.items():
            file, project = files[path], view.project if view else None
            name = view.name if view else file.name or path.parent.name
            with contextlib.suppress(OSError):
                seen[path] = Sighting(name, str(project) if project else None, file.description, path.stat().st_mtime)
        newly_named = also is not None and not finders[also]
        if seen != self._recorded or newly_named:
            with self._runtime.db.write() as connection:
                rows = record_sightings(connection, seen, self._runtime.now())
                if newly_named:
                    connection.execute(update(skills).where(skills.c.real_path == str(also)).values(named=True))
            self._recorded, self._rows = seen, rows
        return {
            path: Skill(
                id=self._rows[path].id,
                name=sighting.name,
                path=view.path if (view := first[path]) else path,
                real_path=path,
                description=sighting.description,
                purpose=sighting.description if self._rows[path].purpose is None else self._rows[path].purpose,
                body=files[path].body,
                scope=view.scope if view else None,
                project=view.project if view else None,
                offered_since=self._rows[path].offered_since,
                agents=tuple(finders[path]),
            )
            for path, sighting in seen.items()
        }


def _resolve_all(paths: set[Path]) -> dict[Path, Path]:
    """Like `resolve` on each, but a folder that many are in is examined once."""

    @functools.cache
    def real(path: str) -> str:
        folder, name = os.path.split(path)
        return (
            os.path.realpath(path) if name in ("", "..") or os.path.islink(path) else os.path.join(real(folder), name)
        )

    return {path: path if (name := real(str(path))) == str(path) else Path(name) for path in paths}


def _find(agent: Agent, cwd: Path | None) -> list[SkillView]:
    return [view for view in agent.skills.find(cwd) if view.name != OWN_SKILL]
