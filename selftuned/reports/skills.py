"""`selftune skills`: every skill, with how often it fires when it is needed."""

import math
from itertools import pairwise

from pydantic import Field

from selftuned.agents.protocol import Fate, Scope
from selftuned.base.clock import DAY
from selftuned.base.views import Request, View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.snapshot import Skill, Snapshot
from selftuned.detect.evidence import WINDOW_DAYS, WORST_FIRST, Counts, Health, counts
from selftuned.detect.examine import is_behind
from selftuned.reports.live import live_counts
from selftuned.runtime.context import Runtime

PERIODS = 10
_Z = 1.96


class SkillsRequest(Request):
    cwd: str = Field("", description="The caller's folder, for project skills.")
    days: int = Field(WINDOW_DAYS, ge=1, le=36_500)
    rates: bool = Field(True, description="Give each skill's trigger rate over time.")


class Rate(View):
    chances: int = Field(description="Prompts on which it could and should have fired.")
    triggers: int
    suspected: int
    confirmed: int
    trigger_rate: float | None = Field(description="Null without evidence.")
    interval: tuple[float, float] | None = Field(description="Wilson's, at 95%.")


class SkillSummary(Rate):
    """Its figures are those of its present description."""

    name: str
    path: str
    description: str
    status: Health
    scope: Scope | None
    agents: list[str]
    is_draft: bool = Field(description="No agent finds it.")
    false_triggers: int
    assisted: int = Field(description="Typed, nudged or repeated loads, which stay out of the rate.")


class ListedSkill(SkillSummary):
    rates: list[float | None] = Field(description="In equal periods, oldest first, under any description.")


class SkillList(View):
    skills: list[ListedSkill]
    days: int
    behind: bool


class Visibility(View):
    """What one agent shows its model of a skill."""

    agent: str
    fate: Fate | None = Field(description="Null: the agent does not find it.")
    note: str


def list_skills(runtime: Runtime, request: SkillsRequest) -> SkillList:
    """Those in most need of attention come first."""
    snapshot = runtime.part(Catalogue).refresh(request.cwd)
    behind = is_behind(runtime, snapshot)
    found = live_counts(runtime, request.days)
    periods = _periods(runtime, request.days) if request.rates else []
    rows = [
        ListedSkill(
            **dict(summarise(skill, found.get(skill.id, Counts()))),
            rates=[period[skill.id].rate if skill.id in period else None for period in periods],
        )
        for skill in snapshot.skills.values()
    ]
    rows.sort(key=lambda row: (WORST_FIRST.index(row.status), -row.suspected - row.confirmed, row.name, row.path))
    return SkillList(skills=rows, days=request.days, behind=behind)


def _periods(runtime: Runtime, days: int) -> list[dict[int, Counts]]:
    now, length = runtime.now(), days * DAY / PERIODS
    edges = [*(now - ago * length for ago in range(PERIODS, 0, -1)), None]
    return [counts(runtime, start, end) for start, end in pairwise(edges)]


def summarise(skill: Skill, tally: Counts) -> SkillSummary:
    return SkillSummary(
        name=skill.name,
        path=str(skill.path),
        description=skill.description,
        status=tally.health,
        scope=skill.scope,
        agents=list(skill.agents),
        is_draft=not skill.agents,
        false_triggers=tally.false_triggers,
        assisted=tally.assisted,
        **dict(rate_of(tally)),
    )


def rate_of(tally: Counts) -> Rate:
    return Rate(
        chances=tally.chances,
        triggers=tally.triggers,
        suspected=tally.suspected,
        confirmed=tally.confirmed,
        trigger_rate=tally.rate,
        interval=_wilson(tally.triggers, tally.chances) if tally.chances else None,
    )


def visibility(snapshot: Snapshot, skill: Skill, agent: str, cwd: str) -> Visibility:
    shown = snapshot.shown(agent, cwd).get(skill.id)
    return Visibility(agent=agent, fate=shown and shown.fate, note=shown.note if shown else "")


def _wilson(successes: int, trials: int) -> tuple[float, float]:
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return round(max(centre - reach, 0), 4), round(min(centre + reach, 1), 4)
