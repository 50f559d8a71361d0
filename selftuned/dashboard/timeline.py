"""The trigger rate over time, of one skill or of all, with the deploys and rollbacks among it."""

from datetime import datetime, time, timedelta
from itertools import pairwise

from pydantic import Field

from selftuned.base.views import View
from selftuned.dashboard.asking import WindowRequest, known_skills, skill_by_key
from selftuned.dashboard.drawing import Mark, Point, Shape, day, draw_rate
from selftuned.detect.evidence import Counts, counts
from selftuned.release.history import audit_trail
from selftuned.reports.skills import Rate, rate_of
from selftuned.runtime.context import Runtime
from selftuned.store.tables.releases import proposal_events, proposals

_MOST_PERIODS = 13
_MOST_MARKS = 40
_MARKS = {"deployed": ("good", "Deployed"), "rolled_back": ("bad", "Rolled back")}


class TimelineRequest(WindowRequest):
    skill: str | None = None
    width: int = Field(800, ge=200, le=4000, description="In pixels.")


class Timeline(View):
    drawing: Shape | None = Field(description="Null without evidence.")
    caption: str = Field("", description="The drawing in words.")


def rate_timeline(runtime: Runtime, request: TimelineRequest) -> Timeline:
    ids = [skill_by_key(runtime, request.skill).id] if request.skill else list(known_skills(runtime).skills)
    edges, points = _edges(runtime.now(), request.days), []
    for start, end in pairwise(edges):
        found = counts(runtime, start, end)
        rate = combined_rate([found[skill_id] for skill_id in ids if skill_id in found])
        if rate.trigger_rate is not None and rate.interval:
            span = " to ".join(dict.fromkeys([day(start), day(end - 1)]))
            note = f"{span}: {rate.trigger_rate:.0%}, {rate.triggers:,} of {rate.chances:,}"
            points.append(Point(start, end, rate.trigger_rate, rate.interval, note))
    if not points:
        return Timeline(drawing=None)
    marks = _marks(runtime, ids[0] if request.skill else None, edges[0])
    caption = ". ".join(it.note for it in points + marks)
    return Timeline(drawing=draw_rate(tuple(points), tuple(marks), tuple(edges), request.width), caption=caption)


def combined_rate(tallies: list[Counts]) -> Rate:
    whole = Counts()
    for tally in tallies:
        whole.triggers += tally.triggers
        whole.suspected += tally.suspected
        whole.confirmed += tally.confirmed
        whole.causes |= {cause: whole.causes.get(cause, 0) + count for cause, count in tally.causes.items()}
    return rate_of(whole)


def _edges(now: float, days: int) -> list[float]:
    """Local midnights, ending with the next."""
    today, length = datetime.fromtimestamp(now).astimezone().date(), -(-days // _MOST_PERIODS)
    back = range(-(-days // length) * length, -1, -length)
    return [datetime.combine(today + timedelta(days=1 - ago), time()).timestamp() for ago in back]


def _marks(runtime: Runtime, skill_id: int | None, since: float) -> list[Mark]:
    wanted = [proposal_events.c.action.in_(_MARKS), proposal_events.c.at >= since]
    wanted += [] if skill_id is None else [proposals.c.skill_id == skill_id]
    with runtime.db.read() as connection:
        events = audit_trail(connection, *wanted, limit=_MOST_MARKS)
    marks = []
    for event in reversed(events):
        (tone, verb), at = _MARKS[event.action], event.at.timestamp()
        marks.append(Mark(at, tone, f"{day(at)}: {verb} {event.skill_name}"))
    return marks
