"""Which skills a prompt could have loaded, and how each stood with the agent at that moment."""

import os
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from selftuned.agents.records import Listed
from selftuned.base.text import digest
from selftuned.catalogue.snapshot import Snapshot
from selftuned.detect.diagnosis import Cause, cause_from_files, cause_from_listing


@dataclass(frozen=True)
class Offer:
    causes: dict[int, Cause]  # for each skill that was there: why it would stay silent
    recorded: bool  # the transcript holds the listing

    @cached_property
    def available(self) -> frozenset[int]:
        return frozenset(it for it, cause in self.causes.items() if cause not in ("not_offered", "disabled"))

    @cached_property
    def stamp(self) -> str:
        return digest(str(sorted(self.available)))

    def cause(self, skill_id: int) -> Cause:
        return self.causes.get(skill_id, "not_offered")


class Offers:
    """Most prompts share an offer, so each is worked out once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._arrivals = sorted(skill.offered_since for skill in snapshot.skills.values())
        self._offers: dict[object, Offer] = {}
        self._names: dict[tuple[str, str], dict[str, int]] = {}

    def at(self, agent: str, cwd: str, at: float, listings: Mapping[int, list[Listed]]) -> Offer:
        """`listings`, by id, are the session's last complete one and its amendments."""
        place = cwd if (agent, cwd) in self.snapshot.views else ""
        key = (agent, place, bisect_right(self._arrivals, at), tuple(listings))
        if key not in self._offers:
            self._offers[key] = self._work_out(agent, place, at, listings)
        return self._offers[key]

    def names(self, agent: str, cwd: str) -> dict[str, int]:
        """What a user might call each skill. The one that the name loads in such a session wins."""
        place = (agent, cwd if (agent, cwd) in self.snapshot.views else "")
        if place not in self._names:
            named = [*((it.name, it.id) for it in self.snapshot.skills.values()), *self.snapshot.names(*place).items()]
            bare = {name.rpartition(":")[2].lower(): skill_id for name, skill_id in named}
            self._names[place] = bare | {name.lower(): skill_id for name, skill_id in named}
        return self._names[place]

    def _work_out(self, agent: str, cwd: str, at: float, listings: Mapping[int, list[Listed]]) -> Offer:
        skills, shown = self.snapshot.skills, self.snapshot.shown(agent, cwd)
        existing = {skill_id for skill_id in shown if skills[skill_id].offered_since <= at}
        if not listings:
            return Offer({skill_id: cause_from_files(shown[skill_id]) for skill_id in existing}, recorded=False)
        entries = [entry for listing in listings.values() for entry in listing]
        listed = {owner: entry for entry in entries if (owner := self._owner(entry, agent, cwd)) is not None}
        described = any(entry.description for entry in entries)
        causes = {it: cause_from_listing(listed.get(it), shown.get(it), described) for it in existing | listed.keys()}
        return Offer(causes, recorded=True)

    def _owner(self, entry: Listed, agent: str, cwd: str) -> int | None:
        skill = self.snapshot.by_real_path.get(Path(os.path.realpath(entry.path))) if entry.path else None
        return skill.id if skill else self.snapshot.names(agent, cwd).get(entry.name)
