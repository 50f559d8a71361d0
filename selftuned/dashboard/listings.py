"""How much of each agent's skill list is used, and by which skills."""

from collections import Counter

from selftuned.agents.protocol import Fate
from selftuned.base.views import View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.snapshot import Snapshot
from selftuned.dashboard.asking import Page, PageRequest, page_of, skill_keys
from selftuned.reports.skill import listed_characters
from selftuned.runtime.context import Runtime


class ListingsRequest(PageRequest):
    agent: str | None = None
    fate: Fate | None = None
    project: int = 0  # its place among the agent's projects; 0 is everywhere else


class Entry(View):
    skill: str
    skill_key: str
    fate: Fate
    note: str
    characters: int


class Listing(View):
    agent: str
    characters: int
    budget: int | None
    short: bool  # the budget has cost some skill its description
    fates: dict[Fate, int]


class Listings(Page[Entry]):
    """The rows are those of one agent: those that take the most room first."""

    agents: list[Listing]
    agent: str | None
    projects: list[str]  # those that add skills of their own, after an empty one
    project: int
    longest: int
    troubles: list[Entry]  # for each fate with a remedy, one skill that meets it


def page_listings(runtime: Runtime, request: ListingsRequest) -> Listings:
    snapshot = runtime.part(Catalogue).refresh()
    agent = request.agent if request.agent in snapshot.agents else next(iter(snapshot.agents), None)
    projects = sorted({"", *(cwd for name, cwd in snapshot.views if name == agent)})
    project = request.project if 0 <= request.project < len(projects) else 0
    entries = {name: _entries(snapshot, name, projects[project] if name == agent else "") for name in snapshot.agents}
    totals = [
        Listing(
            agent=name,
            characters=sum(entry.characters for entry in listed),
            budget=snapshot.agents[name].skills.budget(),
            short=any(entry.fate in ("dropped", "left_out") for entry in listed),
            fates=Counter(entry.fate for entry in listed),
        )
        for name, listed in entries.items()
    ]
    chosen = entries[agent] if agent else []
    found = [entry for entry in chosen if request.fate in (None, entry.fate) and request.matches(entry.skill)]
    return Listings(
        **page_of(found, request),
        agents=totals,
        agent=agent,
        projects=projects,
        project=project,
        longest=max((entry.characters for entry in chosen), default=0),
        troubles=list({entry.fate: entry for entry in chosen if entry.note}.values()),
    )


def _entries(snapshot: Snapshot, agent: str, cwd: str) -> list[Entry]:
    keys = skill_keys(snapshot)
    entries = [
        Entry(
            skill=snapshot.skills[skill_id].name,
            skill_key=keys[str(snapshot.skills[skill_id].path)],
            fate=shown.fate,
            note=shown.note,
            characters=listed_characters(shown),
        )
        for skill_id, shown in snapshot.shown(agent, cwd).items()
    ]
    return sorted(entries, key=lambda entry: (-entry.characters, entry.skill))
