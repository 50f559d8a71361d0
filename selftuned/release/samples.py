"""The prompts on each side of a deploy, measured by one instrument that the deployed text does not move.

An agent's prompts count by the judge's verdicts only if it has ruled on all of them, on both sides. Otherwise they
count by the matcher on both sides. Both go by the skill's purpose, and the user's own word overrides either.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection, Select, select

from selftuned.base.clock import DAY
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.snapshot import Skill
from selftuned.detect.confirm import MOST_TRIES
from selftuned.detect.diagnosis import EXCUSED
from selftuned.release.exposure import Exposure, Seen
from selftuned.release.ledger import Version
from selftuned.release.sequential import FEWEST, HORIZON
from selftuned.runtime.context import Runtime
from selftuned.store.tables.detection import findings, rankings
from selftuned.store.tables.grades import grades
from selftuned.store.tables.timeline import prompts, sessions

TIERS = ("process", "quality")
_CANDIDATES = 4 * HORIZON  # many turn out not to have needed the skill
_OTHER_PROMPTS = 1000
_REACH = 60 * DAY  # or finding those of a quiet project would read the whole history


@dataclass(frozen=True)
class Case:
    prompt_id: int
    session_id: int
    agent: str
    at: float
    type: str
    fired: bool
    said: bool | None  # whether it needed the skill, by the user's label or correction
    judged: bool | None
    suspect: bool

    @property
    def awaits_judge(self) -> bool:
        return self.said is None and self.judged is None


@dataclass
class Sides:
    """Oldest first."""

    before: list[Any] = field(default_factory=list)
    after: list[Any] = field(default_factory=list)


@dataclass
class Samples:
    cases: Sides  # of Case
    latest: list[Case]  # under the present text, however long ago the deploy was
    quiet: Sides = field(default_factory=Sides)  # of prompts that did not need the skill: whether it kept quiet
    grades: dict[str, Sides] = field(default_factory=dict)
    unjudged_agents: set[str] = field(default_factory=set)

    @property
    def awaiting_judge(self) -> list[Case]:
        return [case for case in (*self.cases.before, *self.cases.after) if case.awaits_judge]

    def needed(self, case: Case) -> bool:
        if case.said is not None:
            return case.said
        if case.judged is not None and case.agent not in self.unjudged_agents:
            return case.judged
        return case.fired or case.suspect

    def at_worst(self) -> "Samples":
        """Supposing that the judge confirmed every later silence that it has not seen."""
        after = [replace(case, judged=True) if case.awaits_judge else case for case in self.cases.after]
        return replace(self, cases=Sides(self.cases.before, after), unjudged_agents=set())

    @property
    def fired(self) -> Sides:
        """Of prompts that needed the skill: whether it fired."""
        before, after = ([it.fired for it in side if self.needed(it)] for side in (self.cases.before, self.cases.after))
        return Sides(before[-HORIZON:], after[:HORIZON])


def gather(runtime: Runtime, skill: Skill, version: Version | None) -> Samples:
    """With no deploy, the skill's latest prompts stand on the later side."""
    with runtime.db.read() as connection:
        newest = _newest(connection, _candidates(skill), findings.c.at, _CANDIDATES)
        if version is None:
            latest = [_case(row) for row in reversed(newest)]
            samples = Samples(Sides([], latest[-HORIZON:]), latest)
            samples.unjudged_agents = {case.agent for case in samples.awaiting_judge}
            return samples
        views = runtime.part(Catalogue).latest.views.values()
        listed = (view for found in views for view, skill_id in found.items() if skill_id == skill.id)
        exposure = Exposure(runtime, connection, version, {skill.name, *(view.name for view in listed)})
        around = _around(connection, exposure, _candidates(skill), findings.c.at, _CANDIDATES)
        samples = Samples(
            Sides([_case(row) for row in around.before[-2 * HORIZON :]], [_case(row) for row in around.after]),
            [_case(row) for row in _split(newest, exposure.sides(row.prompt_id for row in newest)).after],
        )
        samples.unjudged_agents = {case.agent for case in samples.awaiting_judge}
        requests = _requests(skill, exposure.deployed_at)
        samples.quiet = _quiet(samples, _around(connection, exposure, requests, prompts.c.at, _OTHER_PROMPTS))
        samples.grades = _grades(connection, exposure, skill)
    return samples


def _grades(connection: Connection, exposure: Exposure, skill: Skill) -> dict[str, Sides]:
    """Free checks alone score differently from a model, so only grades made the way of the latest are compared."""
    by_model, own = grades.c.quality.is_not(None), grades.c.skill_id == skill.id
    latest = connection.scalar(select(by_model).where(own).order_by(grades.c.at.desc()).limit(1))
    found = {}
    for tier in TIERS:
        graded = select(grades.c.prompt_id, grades.c[tier].label("score")).where(own, grades.c[tier].is_not(None))
        rows = _around(connection, exposure, graded.where(by_model if latest else ~by_model), grades.c.at, HORIZON)
        found[tier] = Sides([row.score for row in rows.before], [row.score for row in rows.after])
    return found


def _candidates(skill: Skill) -> Select[Any]:
    """Only a finished turn has a ranking. A trigger shows sooner than a miss could, so it waits for that too."""
    return (
        select(findings, prompts.c.session_id, prompts.c.agent)
        .select_from(findings.join(prompts).join(rankings))
        .where(findings.c.skill_id == skill.id, findings.c.loaded.in_(["", "description"]))
        .where(findings.c.cause.not_in(sorted(EXCUSED)))
        # Or one prompt that the judge refuses would put all the others under the matcher.
        .where((findings.c.unanswered < MOST_TRIES) | findings.c.basis.in_(["label", "correction"]))
    )


def _requests(skill: Skill, deployed_at: float) -> Select[Any]:
    """Every finished request on which the skill could have fired."""
    query = select(prompts.c.id.label("prompt_id"), prompts.c.at).select_from(prompts.join(sessions).join(rankings))
    query = query.where(
        sessions.c.agent.in_(skill.agents), prompts.c.at.between(deployed_at - _REACH, deployed_at + _REACH)
    )
    inside = (sessions.c.cwd + "/").startswith(f"{skill.project}/", autoescape=True)
    return query.where(inside) if skill.project else query


def _case(row: Any) -> Case:
    said = row.correction if row.label is None else row.label
    facts = row.prompt_id, row.session_id, row.agent, row.at, row.type
    return Case(*facts, fired=bool(row.loaded), said=said, judged=row.judge, suspect=row.suspect)


def _newest(connection: Connection, query: Select[Any], at: Any, limit: int) -> list[Any]:
    return list(connection.execute(query.order_by(at.desc()).limit(limit)))


def _around(connection: Connection, exposure: Exposure, query: Select[Any], at: Any, limit: int) -> Sides:
    """The rows nearest to the deploy on each side."""
    rows = _newest(connection, query.where(at < exposure.deployed_at), at, limit)
    rows += connection.execute(query.where(at >= exposure.deployed_at).order_by(at).limit(limit))
    return _split(rows, exposure.sides(row.prompt_id for row in rows))


def _split(rows: list[Any], seen: dict[int, Seen]) -> Sides:
    """A prompt typed again in its session counts once. A text that was barely used borrows the history before it."""
    sides: dict[str, dict[object, Any]] = defaultdict(dict)
    for row in sorted((row for row in rows if row.prompt_id in seen), key=lambda row: seen[row.prompt_id].at):
        sides[seen[row.prompt_id].side].setdefault(seen[row.prompt_id].repeats, row)
    before = sides["before"] if len(sides["before"]) >= FEWEST else sides["earlier"] | sides["before"]
    return Sides(list(before.values()), list(sides["after"].values()))


def _quiet(samples: Samples, requests: Sides) -> Sides:
    """Only over the time that the cases cover: beyond it, a false trigger would go unseen."""
    cases = {case.prompt_id: case for case in (*samples.cases.before, *samples.cases.after)}
    start = samples.cases.before[0].at if len(samples.cases.before) >= 2 * HORIZON else 0
    sides = Sides()
    for rows, outcomes in ((requests.before, sides.before), (requests.after, sides.after)):
        for row in rows:
            case = cases.get(row.prompt_id)
            if row.at >= start and (case is None or not samples.needed(case)):
                outcomes.append(case is None or not case.fired)
    return sides
