"""The list of skills, and one skill's page."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from sqlalchemy import text

from selftuned.base.clock import DAY
from selftuned.base.text import shorten
from selftuned.base.views import View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.dashboard.asking import Page, PageRequest, WindowRequest, page_of, skill_by_key, skill_keys
from selftuned.dashboard.versions import MarkedVersion, marked_versions
from selftuned.detect.evidence import EVIDENCE, Health, read_evidence
from selftuned.reports.misses import Miss, describe_miss
from selftuned.reports.skill import SkillReport, SkillRequest, describe_skill
from selftuned.reports.skills import ListedSkill, SkillsRequest, SkillSummary, list_skills
from selftuned.runtime.context import Runtime
from selftuned.store.tables.detection import IS_MISS, findings
from selftuned.store.tables.releases import proposals

_VERSIONS_SHOWN = 5
_MISSES_SHOWN, _LINE = 6, 200
_ORDERS: dict[str, Callable[[SkillSummary], str | float]] = {
    "status": lambda row: 0,  # as they come
    "name": lambda row: row.name.casefold(),
    "rate": lambda row: 2 if row.trigger_rate is None else row.trigger_rate,
    "triggers": lambda row: -row.triggers,
    "confirmed": lambda row: -row.confirmed,
    "suspected": lambda row: -row.suspected,
}


class SkillPageRequest(PageRequest, WindowRequest):
    status: Health | None = None
    sort: Literal["status", "name", "rate", "triggers", "confirmed", "suspected"] = "status"


class SkillRow(ListedSkill):
    key: str


class SkillPage(Page[SkillRow]):
    counts: dict[Health, int]  # of those that match the words
    total: int


class SkillStoryRequest(WindowRequest):
    skill: str


class SkillStory(View):
    report: SkillReport
    misses: list[Miss]
    versions: list[MarkedVersion]
    more_versions: bool
    namesakes: dict[str, str]  # keys, by path


def page_skills(runtime: Runtime, request: SkillPageRequest) -> SkillPage:
    every = list_skills(runtime, SkillsRequest(days=request.days, rates=False)).skills
    keys = skill_keys(runtime.part(Catalogue).latest)
    found = [row for row in every if request.matches(f"{row.name} {row.description}")]
    found.sort(key=lambda row: (not request.matches(row.name), _ORDERS[request.sort](row)))
    rows = [SkillRow(**dict(it), key=keys.get(it.path, it.name)) for it in found if request.status in (None, it.status)]
    return SkillPage(**page_of(rows, request), counts=Counter(row.status for row in found), total=len(every))


def tell_skill(runtime: Runtime, request: SkillStoryRequest) -> SkillStory:
    skill = skill_by_key(runtime, request.skill)
    report = describe_skill(runtime, SkillRequest(skill_path=str(skill.path), days=request.days, themes=False))
    since = runtime.now() - request.days * DAY
    missed = EVIDENCE.where(findings.c.skill_id == skill.id, findings.c.at >= since, text(IS_MISS))
    misses = read_evidence(runtime, missed.limit(_MISSES_SHOWN))
    versions = marked_versions(runtime, proposals.c.skill_id == skill.id, limit=_VERSIONS_SHOWN + 1)
    snapshot = runtime.part(Catalogue).latest
    others = {str(it.path) for it in snapshot.skills.values() if it.name == skill.name and it.id != skill.id}
    return SkillStory(
        report=report,
        misses=[describe_miss(snapshot, replace(miss, text=shorten(miss.text, _LINE))) for miss in misses],
        versions=versions[:_VERSIONS_SHOWN],
        more_versions=len(versions) > _VERSIONS_SHOWN,
        namesakes={path: key for path, key in skill_keys(snapshot).items() if path in others},
    )
