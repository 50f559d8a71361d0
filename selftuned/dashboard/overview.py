"""The first page: what needs the user, what improved, and what it cost."""

from sqlalchemy import func, select

from selftuned.base.clock import DAY
from selftuned.base.views import View
from selftuned.dashboard.asking import known_skills
from selftuned.dashboard.timeline import combined_rate
from selftuned.dashboard.versions import MarkedVersion, marked_versions
from selftuned.detect.evidence import WINDOW_DAYS, counts
from selftuned.detect.examine import is_behind
from selftuned.release.proposals import waiting
from selftuned.reports.skills import Rate
from selftuned.reports.status import Status, status_of, survey
from selftuned.runtime.context import Runtime
from selftuned.store.tables.daemon import model_calls
from selftuned.store.tables.releases import proposals

_CONCERNS_SHOWN = 6
_CHANGES_SHOWN = 4


class Cost(View):
    calls: int
    tokens: int


class Overview(View):
    status: Status
    more_concerns: int
    rate: Rate
    changes: list[MarkedVersion]
    cost: Cost  # over the same days as the status


class Frame(View):
    """What the sidebar counts, and what every page needs to name things."""

    misses: int
    proposals: int
    behind: bool  # detection has work left
    agents: dict[str, str]  # each one's title, by name
    home: str


def overview(runtime: Runtime) -> Overview:
    situation = survey(runtime)
    now = status_of(situation)
    spent = select(func.count().label("calls"), func.coalesce(func.sum(model_calls.c.tokens), 0).label("tokens"))
    with runtime.db.read() as connection:
        cost = connection.execute(spent.where(model_calls.c.at >= runtime.now() - WINDOW_DAYS * DAY)).one()
    return Overview(
        status=now.model_copy(update={"attention": now.attention[:_CONCERNS_SHOWN]}),
        more_concerns=len(now.attention[_CONCERNS_SHOWN:]),
        rate=combined_rate(list(situation.counts.values())),
        changes=marked_versions(runtime, proposals.c.deployed_at.is_not(None), limit=_CHANGES_SHOWN),
        cost=Cost.model_validate(cost),
    )


def frame(runtime: Runtime) -> Frame:
    snapshot = known_skills(runtime)
    return Frame(
        misses=sum(tally.suspected for skill_id, tally in counts(runtime).items() if skill_id in snapshot.skills),
        proposals=len(waiting(runtime)),
        behind=is_behind(runtime, snapshot),
        agents={name: agent.title for name, agent in runtime.agents.items()},
        home=runtime.env["HOME"],
    )
