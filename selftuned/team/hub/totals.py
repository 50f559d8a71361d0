"""Adds up the members' counts by skill and version. No answer ties a count to a member."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal, get_args

from pydantic import Field
from sqlalchemy import Connection, Row, Select, Table, func, select

from selftuned.base.clock import DAY
from selftuned.base.errors import SelftuneError
from selftuned.base.views import View
from selftuned.detect.diagnosis import Cause
from selftuned.detect.evidence import WORST_FIRST, Counts, Health
from selftuned.reports.skills import Rate, rate_of
from selftuned.team.hub.database import counts, deploys, machines, versions
from selftuned.team.protocol import HIDDEN, KEPT_DAYS, Outcome, day_of

Standing = Literal["proved", "mixed", "failed", "unproven"]

_CAUSES = get_args(Cause)


class Figures(Rate):
    status: Health
    false_triggers: int
    assisted: int
    causes: dict[str, int] = Field(description="Of the misses, the commonest first.")
    members: int = Field(description="How many have counts in this period.")
    outcomes: dict[Outcome, int] = Field(description="Of the deploys.")


class VersionTotals(Figures):
    version: str
    description: str
    in_use_by: int
    standing: Standing | None = Field(description="Null: nobody deployed it through selftune.")
    deployed_on: date | None = Field(description="First.")
    held_out: tuple[float, float] | None = Field(description="Pass rates before and after, in its first test.")


class SkillTotals(Figures):
    skill: str
    name: str
    description: str = Field(description="The one that most members use.")
    versions: int
    proved: int


class TeamTotals(Figures):
    skills: list[SkillTotals]


class SkillStory(View):
    skill: SkillTotals
    versions: list[VersionTotals]


@dataclass
class _Heap:
    """What the members sent about one version."""

    amounts: Counter[str] = field(default_factory=Counter)
    members: set[int] = field(default_factory=set)
    labels: list[Row[Any]] = field(default_factory=list)
    deploys: list[Row[Any]] = field(default_factory=list)  # oldest first


def team_totals(connection: Connection, days: int, now: float) -> TeamTotals:
    """The skills in most need of attention come first."""
    found = _gather(connection, days, now)
    skills = [_story(skill, heaps).skill for skill, heaps in found.items()]
    skills.sort(key=lambda it: (WORST_FIRST.index(it.status), -it.suspected - it.confirmed, it.name))
    return TeamTotals(**_figures([heap for heaps in found.values() for heap in heaps.values()]), skills=skills)


def skill_totals(connection: Connection, skill: str, days: int, now: float) -> SkillStory:
    if heaps := _gather(connection, days, now, skill).get(skill):
        return _story(skill, heaps)
    raise SelftuneError("SKILL_NOT_FOUND", "No member has uploaded this skill lately.", "Choose one from the list.")


def _gather(connection: Connection, days: int, now: float, skill: str = "") -> dict[str, dict[str, _Heap]]:
    def about(table: Table, *columns: Any) -> Select[Any]:
        query = select(table.c.skill, table.c.version, machines.c.member_id, *columns).join_from(table, machines)
        query = query.where(machines.c.uploaded_at >= now - KEPT_DAYS * DAY)
        return query.where(table.c.skill == skill) if skill else query

    heaps: dict[tuple[str, str], _Heap] = defaultdict(_Heap)
    sums = about(counts, counts.c.kind).where(counts.c.day > day_of(now - days * DAY))
    sums = sums.group_by(*sums.selected_columns).add_columns(func.sum(counts.c.amount).label("total"))
    for row in connection.execute(sums):
        heap = heaps[row.skill, row.version]
        heap.amounts[row.kind] += row.total
        heap.members.add(row.member_id)
    deployed = about(deploys, *deploys.c["day", "outcome", "before", "after"])
    for row in connection.execute(deployed.order_by(deploys.c.day, deploys.c.mark)):
        heaps[row.skill, row.version].deploys.append(row)
    for row in connection.execute(about(versions, *versions.c["name", "description", "current"])):
        heaps[row.skill, row.version].labels.append(row)
    found: dict[str, dict[str, _Heap]] = defaultdict(dict)
    for (key, version), heap in heaps.items():
        if heap.labels and (heap.amounts or heap.deploys or any(row.current for row in heap.labels)):
            found[key][version] = heap
    return found


def _story(skill: str, heaps: dict[str, _Heap]) -> SkillStory:
    rows = [_version(version, heap) for version, heap in heaps.items()]
    rows.sort(key=lambda it: (-it.in_use_by, -it.chances, it.version))
    totals = SkillTotals(
        **_figures(list(heaps.values())),
        skill=skill,
        name=_agreed((row.member_id, row.name) for heap in heaps.values() for row in heap.labels),
        description=rows[0].description,
        versions=len(rows),
        proved=sum(row.standing == "proved" for row in rows),
    )
    return SkillStory(skill=totals, versions=rows)


def _version(version: str, heap: _Heap) -> VersionTotals:
    tests = ((row.before, row.after) for row in heap.deploys if row.before is not None and row.after is not None)
    return VersionTotals(
        **_figures([heap]),
        version=version,
        description=_agreed((row.member_id, row.description) for row in heap.labels),
        in_use_by=len({row.member_id for row in heap.labels if row.current}),
        standing=_standing({row.outcome for row in heap.deploys}),
        deployed_on=heap.deploys[0].day if heap.deploys else None,
        held_out=next(tests, None),
    )


def _figures(heaps: list[_Heap]) -> dict[str, Any]:
    amounts: Counter[Any] = Counter()
    for heap in heaps:
        amounts.update(heap.amounts)
    causes = {kind: amounts.pop(kind) for kind in sorted(amounts, key=lambda it: (-amounts[it], it)) if kind in _CAUSES}
    tally = Counts(**amounts, causes=causes)
    return dict(rate_of(tally)) | {
        "status": tally.health,
        "false_triggers": tally.false_triggers,
        "assisted": tally.assisted,
        "causes": causes,
        "members": len({member for heap in heaps for member in heap.members}),
        "outcomes": Counter(row.outcome for heap in heaps for row in heap.deploys),
    }


def _standing(outcomes: set[Outcome]) -> Standing | None:
    undone = bool(outcomes & {"regressed", "rolled_back"})
    if "stable" in outcomes:
        return "mixed" if undone else "proved"
    return "failed" if undone else "unproven" if outcomes else None


def _agreed(sent: Iterable[tuple[int, str]]) -> str:
    """Members hide different words of one text. Each has one vote, and a tie goes to the more complete."""
    votes = Counter(text for _, text in set(sent))
    return min(votes, key=lambda text: (-votes[text], text == HIDDEN, text.count(HIDDEN), text))
