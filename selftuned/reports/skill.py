"""`selftune skills NAME`: all that is known of how one skill fires."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Row, select, text, true

from selftuned.agents.protocol import Shown
from selftuned.base.clock import DAY
from selftuned.base.text import shorten
from selftuned.base.views import View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.catalogue.snapshot import Skill, Snapshot
from selftuned.detect.diagnosis import Cause, remedy
from selftuned.detect.evidence import EVIDENCE, WINDOW_DAYS, Counts, Evidence, read_evidence
from selftuned.detect.examine import is_behind
from selftuned.detect.matcher.types import Theme
from selftuned.detect.scoring import group_by_theme
from selftuned.reports.live import WITH_SESSIONS, live_conditions
from selftuned.reports.skills import PERIODS, Rate, SkillSummary, Visibility, rate_of, summarise, visibility
from selftuned.runtime.context import Runtime
from selftuned.store.tables.detection import IS_MISS, findings
from selftuned.store.tables.skills import skills

Trend = Literal["up", "down", "stable", "unknown"]

_FEWEST_PER_HALF = 5
_THEMED_MISSES = 200
_EXAMPLES, _EXAMPLE_LENGTH = 3, 200


class SkillRequest(SkillChoice):
    days: int = Field(WINDOW_DAYS, ge=1, le=36_500)
    themes: bool = Field(True, description="Group its misses by theme, which can take a second.")


class Period(Rate):
    start: datetime


class CauseCount(View):
    cause: Cause
    misses: int
    remedy: str


class MissTheme(View):
    label: str
    misses: int
    examples: list[str]


class Rival(View):
    skill: str
    took: int = Field(0, description="Prompts of this skill on which the rival fired.")
    lost: int = Field(0, description="The rival's prompts on which this skill fired.")


class ListingCost(Visibility):
    characters: int
    budget: int | None


class SkillReport(View):
    skill: SkillSummary
    days: int
    earlier_chances: int = Field(description="Under other descriptions. The trend, periods and rivals count them.")
    by_type: dict[str, Rate]
    trend: Trend = Field(description="The later half of its prompts against the earlier, beyond what chance explains.")
    periods: list[Period]
    causes: list[CauseCount]
    themes: list[MissTheme] = Field(description=f"Of the latest {_THEMED_MISSES} misses.")
    rivals: list[Rival]
    listings: list[ListingCost]
    behind: bool


def describe_skill(runtime: Runtime, request: SkillRequest) -> SkillReport:
    skill, snapshot = find_skill(runtime, request), runtime.part(Catalogue).latest
    behind, since = is_behind(runtime, snapshot), runtime.now() - request.days * DAY
    its_own = (findings.c.skill_id == skill.id) & (findings.c.at >= since)
    is_live = live_conditions(runtime, since).get(skill.id, true())
    columns = [*findings.c["at", "type", "loaded", "state", "cause"], is_live.label("is_live")]
    query = select(*columns)
    with runtime.db.read() as connection:
        rows = connection.execute(query.select_from(WITH_SESSIONS).where(its_own).order_by(findings.c.at)).all()
    missed = read_evidence(runtime, EVIDENCE.where(its_own, is_live, text(IS_MISS)).limit(_THEMED_MISSES))
    live = [row for row in rows if row.is_live]
    whole = _tally(live)
    return SkillReport(
        skill=summarise(skill, whole),
        days=request.days,
        earlier_chances=_tally(rows).chances - whole.chances,
        by_type={
            kind: rate_of(_tally([row for row in live if row.type == kind]))
            for kind in ("explicit", "implicit", "contextual")
        },
        trend=_trend([row for row in rows if _tally([row]).chances]),
        periods=_periods(rows, since, request.days * DAY / PERIODS),
        causes=_causes(snapshot, skill, whole, missed),
        # While detection is behind, the worker is busy.
        themes=_themes(runtime, [row.text for row in missed]) if request.themes and not behind else [],
        rivals=_rivals(runtime, skill, since),
        listings=[_listing_cost(snapshot, skill, agent, request.cwd) for agent in skill.agents],
        behind=behind,
    )


def _tally(rows: Sequence[Row[Any]]) -> Counts:
    tally = Counts()
    for row in rows:
        tally.add(row.loaded, row.state, row.cause)
    return tally


def _trend(chances: list[Row[Any]]) -> Trend:
    half = len(chances) // 2
    if half < _FEWEST_PER_HALF:
        return "unknown"
    earlier, later, both = (_tally(part).rate or 0 for part in (chances[:half], chances[-half:], chances))
    noise = 2 * (2 * both * (1 - both) / half) ** 0.5
    return "up" if later - earlier > noise else "down" if earlier - later > noise else "stable"


def _periods(rows: Sequence[Row[Any]], since: float, length: float) -> list[Period]:
    within = defaultdict(list)
    for row in rows:
        within[min(int((row.at - since) // length), PERIODS - 1)].append(row)
    return [Period(start=since + it * length, **dict(rate_of(_tally(within[it])))) for it in range(PERIODS)]


def _causes(snapshot: Snapshot, skill: Skill, tally: Counts, missed: list[Evidence]) -> list[CauseCount]:
    places = {row.cause: (row.agent, row.cwd) for row in reversed(missed)}
    return [
        CauseCount(cause=cause, misses=count, remedy=remedy(snapshot, skill, cause, *places.get(cause, ("", ""))))
        for cause, count in Counter(tally.causes).most_common()
    ]


def _themes(runtime: Runtime, prompts: list[str]) -> list[MissTheme]:
    lines = [shorten(prompt, _EXAMPLE_LENGTH) for prompt in prompts]
    few = [Theme(line, [at]) for at, line in enumerate(lines)]
    themes = few if len(lines) <= _EXAMPLES else runtime.workers.run(group_by_theme, lines)
    return [
        MissTheme(label=it.label, misses=len(it.members), examples=[lines[at] for at in it.members[:_EXAMPLES]])
        for it in themes
    ]


def _rivals(runtime: Runtime, skill: Skill, since: float) -> list[Rival]:
    contested = select(*findings.c["skill_id", "rival_id"]).where(text(IS_MISS), findings.c.at >= since)
    with runtime.db.read() as connection:
        pairs = connection.execute(contested.where(findings.c.rival_id.is_not(None))).all()
        names = {row.id: row.name for row in connection.execute(select(*skills.c["id", "name"]))}
    took = Counter(winner for loser, winner in pairs if loser == skill.id)
    lost = Counter(loser for loser, winner in pairs if winner == skill.id)
    return [Rival(skill=names[it], took=took[it], lost=lost[it]) for it, _ in (took + lost).most_common()]


def listed_characters(shown: Shown) -> int:
    return 0 if shown.text is None else len(shown.view.name) + len(shown.text)


def _listing_cost(snapshot: Snapshot, skill: Skill, agent: str, cwd: str) -> ListingCost:
    place = cwd if skill.id in snapshot.shown(agent, cwd) else snapshot.home_of(skill, agent)
    shown = snapshot.shown(agent, place).get(skill.id)
    characters = listed_characters(shown) if shown else 0
    budget = snapshot.agents[agent].skills.budget()
    return ListingCost(characters=characters, budget=budget, **dict(visibility(snapshot, skill, agent, place)))
