"""One skill among all that compete with it, with any version of its SKILL.md in its place."""

from dataclasses import dataclass, replace
from functools import cached_property

from selftuned.agents.protocol import Shown, SkillView, StagedSkill
from selftuned.base.files import read_if_present
from selftuned.catalogue.snapshot import Skill, Snapshot
from selftuned.skills.frontmatter import read_skill


@dataclass(frozen=True)
class Stage:
    snapshot: Snapshot
    skill: Skill
    agent: str

    @cached_property
    def shown(self) -> Shown | None:
        """None for a skill that this agent does not find, such as a draft."""
        return self._session.get(self.skill.id)

    @property
    def name(self) -> str:
        """As the agent lists it."""
        return self.shown.view.name if self.shown else self.skill.name

    @cached_property
    def rivals(self) -> dict[int, Shown]:
        listed = {skill_id: shown for skill_id, shown in self._session.items() if shown.text is not None}
        return {skill_id: shown for skill_id, shown in listed.items() if shown.view.name != self.name}

    def staged(self, content: bytes) -> list[StagedSkill]:
        mine = StagedSkill(self.name, content, self.skill.real_path.parent)
        return sorted([mine, *self._staged_rivals], key=lambda skill: skill.name)

    def listing(self, content: bytes) -> dict[str, str]:
        """Each name with the text that the model would see, after the listing's budget."""
        draft = SkillView(self.name, self.skill.path, "user", "")
        mine = replace(self.shown.view if self.shown else draft, description=read_skill(content).description)
        views = sorted([mine, *(shown.view for shown in self.rivals.values())], key=lambda view: view.name)
        if self.agent not in self.snapshot.agents:
            return {view.name: view.description for view in views}
        results = self.snapshot.agents[self.agent].skills.show(views)
        return dict(sorted((shown.view.name, shown.text) for shown in results if shown.text is not None))

    def crowded_out(self, content: bytes) -> list[str]:
        """The skills, this one included, that would lose text from a listing: any agent's, in any project."""
        description, losers = read_skill(content).description, set()
        for agent, cwd in self.snapshot.views:
            views = self.snapshot.views.get((agent, ""), {}) | self.snapshot.views[agent, cwd]
            if self.skill.id not in views.values():
                continue
            edited = [
                replace(view, description=description) if skill_id == self.skill.id else view
                for view, skill_id in views.items()
            ]
            rules = self.snapshot.agents[agent].skills
            before = {shown.view.path: shown for shown in rules.show(list(views))}
            for after in rules.show(edited):
                earlier = before[after.view.path]
                if earlier.text and after.fate not in (earlier.fate, "shown"):
                    losers.add(after.view.name)
        return sorted(losers)

    @cached_property
    def _session(self) -> dict[int, Shown]:
        return self.snapshot.shown(self.agent, self.snapshot.home_of(self.skill, self.agent))

    @cached_property
    def _staged_rivals(self) -> list[StagedSkill]:
        files = {shown.view: read_if_present(shown.view.path) for shown in self.rivals.values()}
        return [StagedSkill(view.name, content, view.path.parent) for view, content in files.items() if content]
