"""`selftune status`: health in one line, what needs attention, and the bill. It never waits for detection."""

from datetime import datetime

from pydantic import Field

from selftuned.base.text import counted
from selftuned.base.views import Request, View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.detect.evidence import WINDOW_DAYS, WORST_FIRST, Counts, Health
from selftuned.detect.examine import is_behind
from selftuned.models.billing import Bill, describe_bill
from selftuned.release.watch import watched
from selftuned.reports.attention import Attention, Situation, needs_attention
from selftuned.reports.live import live_counts
from selftuned.runtime.context import Runtime


class StatusRequest(Request):
    cwd: str = Field("", description="The caller's folder, for project skills.")


class Watched(View):
    skill: str
    proposal_id: str
    deployed_at: datetime | None
    summary: str = Field(description="What the latest look saw. Empty before the first.")


class Status(View):
    health: Health = Field(description="The worst among the skills that have evidence.")
    summary: str
    skills: dict[Health, int]
    days: int = WINDOW_DAYS
    triggers: int = Field(description="Like the other counts, under each skill's present description.")
    suspected: int
    confirmed: int
    false_triggers: int
    attention: list[Attention]
    watching: list[Watched] = Field(description="Live deploys with no final verdict yet.")
    behind: bool = Field(description="Detection has work left, so the figures may still change.")
    bill: Bill


def status(runtime: Runtime, request: StatusRequest) -> Status:
    return status_of(survey(runtime, request.cwd))


def survey(runtime: Runtime, cwd: str = "") -> Situation:
    snapshot = runtime.part(Catalogue).refresh(cwd)
    behind = is_behind(runtime, snapshot)  # first: if it is not, the counts are whole
    found = {skill_id: tally for skill_id, tally in live_counts(runtime).items() if skill_id in snapshot.skills}
    return Situation(runtime, snapshot, found, behind)


def status_of(now: Situation) -> Status:
    runtime, snapshot, found = now.runtime, now.snapshot, now.counts
    healths = [found.get(skill_id, Counts()).health for skill_id in snapshot.skills]
    skills = {health: healths.count(health) for health in WORST_FIRST}
    totals = {
        name: sum(getattr(tally, name) for tally in found.values())
        for name in ("triggers", "suspected", "confirmed", "false_triggers")
    }
    return Status(
        health=next((health for health, count in skills.items() if count), "unknown"),
        summary=_summary(skills, totals),
        skills=skills,
        attention=needs_attention(now),
        watching=[
            Watched(
                skill=it.skill,
                proposal_id=it.id,
                deployed_at=it.deployed_at,
                summary=it.watch.summary if it.watch else "",
            )
            for it in watched(runtime)
        ],
        behind=now.behind,
        bill=describe_bill(runtime),
        **totals,
    )


def _summary(skills: dict[Health, int], totals: dict[str, int]) -> str:
    if not any(skills.values()):
        return "No skill was found."
    parts = ", ".join(f"{count:,} {health}" for health, count in skills.items() if count)
    misses = (
        f"{totals['confirmed']:,} confirmed and {counted(totals['suspected'], 'suspected miss', 'suspected misses')}"
    )
    seen = f"{counted(totals['triggers'], 'trigger')}, {misses}" if any(totals.values()) else "no evidence"
    return f"{counted(sum(skills.values()), 'skill')} ({parts}); {seen} in {WINDOW_DAYS} days."
