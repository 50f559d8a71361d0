"""The skills at one moment."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from selftuned.agents.protocol import Agent, Scope, Shown, SkillView

Place = tuple[str, str]  # an agent's name, and a session's folder or "" for everywhere


@dataclass(frozen=True)
class Skill:
    id: int
    name: str
    path: Path  # of SKILL.md, as found
    real_path: Path
    description: str
    purpose: str  # the description before any deploy: what measures a change must not be moved by it
    body: str
    scope: Scope | None  # None: no agent finds it, as with a draft
    project: Path | None
    offered_since: float
    agents: tuple[str, ...]


@dataclass(frozen=True)
class Snapshot:
    agents: dict[str, Agent] = field(default_factory=dict)
    skills: dict[int, Skill] = field(default_factory=dict)
    views: dict[Place, dict[SkillView, int]] = field(default_factory=dict)  # each with its skill's id
    _shown: dict[Place, dict[int, Shown]] = field(default_factory=dict)
    _names: dict[Place, dict[str, int]] = field(default_factory=dict)

    @cached_property
    def by_real_path(self) -> dict[Path, Skill]:
        return {skill.real_path: skill for skill in self.skills.values()}

    def shown(self, agent: str, cwd: str = "") -> dict[int, Shown]:
        """By skill id, what the model of a session in this folder would see of each skill that its agent finds."""
        place = self._place(agent, cwd)
        if place not in self._shown:
            views = self.views.get((agent, ""), {}) | self.views.get(place, {})
            results = self.agents[agent].skills.show(list(views)) if views else []
            # A file found under two names counts by the better one.
            results.sort(key=lambda shown: bool(shown.text))
            self._shown[place] = {views[shown.view]: shown for shown in results}
        return self._shown[place]

    def names(self, agent: str, cwd: str = "") -> dict[str, int]:
        """The skill that each name or alias loads in such a session."""
        place = self._place(agent, cwd)
        if place not in self._names:
            views = self.views.get((agent, ""), {}) | self.views.get(place, {})
            losers_first = sorted(views, key=lambda view: -view.rank)
            aliases = {alias: views[view] for view in losers_first for alias in view.aliases}
            self._names[place] = aliases | {view.name: views[view] for view in losers_first}
        return self._names[place]

    def home_of(self, skill: Skill, agent: str) -> str:
        """A session folder in which the agent finds the skill."""
        return next(
            (cwd for (name, cwd), views in self.views.items() if name == agent and skill.id in views.values()), ""
        )

    def _place(self, agent: str, cwd: str) -> Place:
        return (agent, cwd if (agent, cwd) in self.views else "")
