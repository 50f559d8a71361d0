"""What is known of a skill, for the layers that improve and watch it. Rows come newest first.

These read what has been examined so far. Call `examine.catch_up` first to include the latest prompts.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import ColumnElement, Row, Select, case, exists, func, select, text

from selftuned.base.clock import DAY
from selftuned.catalogue.snapshot import Skill
from selftuned.detect.diagnosis import EXCUSED, REWRITABLE, Cause
from selftuned.detect.taxonomy import PromptType
from selftuned.runtime.context import Runtime
from selftuned.store.tables.detection import IS_FALSE_TRIGGER, findings, rankings
from selftuned.store.tables.timeline import prompts, sessions

State = Literal["possible", "suspected", "confirmed", "dismissed"]  # possible: worth a judge's look, and no more
Basis = Literal["trigger", "matcher", "judge", "correction", "label"]
Loaded = Literal["", "description", "typed", "nudged", "again"]  # again: the session had it already
Health = Literal["unknown", "healthy", "warning", "critical"]

WORST_FIRST: tuple[Health, ...] = ("critical", "warning", "healthy", "unknown")
WINDOW_DAYS = 30
LIMIT = 200
_FEWEST_FOR_HEALTH = 3
_CRITICAL_BELOW, _WARNING_BELOW = 0.4, 0.7
_ORDINARY_LOOKED_AT = 5000


@dataclass(frozen=True)
class Asked:
    prompt_id: int
    text: str
    agent: str
    session_id: int
    session: str  # the agent's own id for it
    at: float
    cwd: str


@dataclass(frozen=True)
class Evidence(Asked):
    skill_id: int
    type: PromptType
    loaded: Loaded
    state: State
    basis: Basis
    score: float
    cause: Cause | None  # None: the skill loaded
    rival_id: int | None  # the skill that fired in its place

    @property
    def fired(self) -> bool:
        """By its description: not typed, nudged or asked for in a correction."""
        return self.loaded == "description"


@dataclass
class Counts:
    triggers: int = 0
    assisted: int = 0  # loaded in a way that says nothing of the description
    false_triggers: int = 0
    suspected: int = 0
    confirmed: int = 0
    causes: dict[Cause, int] = field(default_factory=dict)  # of the suspected and confirmed misses

    @property
    def chances(self) -> int:
        """The prompts on which it could and should have fired."""
        return self.triggers + sum(count for cause, count in self.causes.items() if cause not in EXCUSED)

    @property
    def rewritable(self) -> int:
        return sum(count for cause, count in self.causes.items() if cause in REWRITABLE)

    @property
    def rate(self) -> float | None:
        return self.triggers / self.chances if self.chances else None

    @property
    def health(self) -> Health:
        if self.rate is None or self.chances < _FEWEST_FOR_HEALTH:
            return "unknown"
        return "critical" if self.rate < _CRITICAL_BELOW else "warning" if self.rate < _WARNING_BELOW else "healthy"

    def add(self, loaded: str, state: str, cause: Any, count: int = 1) -> None:
        if loaded == "description":
            self.false_triggers += count * (state == "dismissed")
            self.triggers += count * (state != "dismissed")
        elif loaded:
            self.assisted += count
        elif state in ("suspected", "confirmed"):
            self.suspected += count * (state == "suspected")
            self.confirmed += count * (state == "confirmed")
            self.causes[cause] = self.causes.get(cause, 0) + count


_ASKED = (
    prompts.c.id.label("prompt_id"),
    *prompts.c["text", "agent", "session_id"],
    sessions.c.external_id.label("session"),
    prompts.c.at,
    sessions.c.cwd,
)
EVIDENCE = (
    select(*_ASKED, *findings.c["skill_id", "type", "loaded", "state", "basis", "score", "cause", "rival_id"])
    .select_from(findings.join(prompts).join(sessions))
    .order_by(findings.c.at.desc(), findings.c.prompt_id.desc())
)


def needs(
    runtime: Runtime,
    skill: Skill,
    since: float | None = None,
    until: float | None = None,
    limit: int = LIMIT,
    assisted: bool = False,
) -> list[Evidence]:
    """Its triggers, and its suspected and confirmed misses. `assisted` adds the typed, nudged and repeated loads."""
    wanted: ColumnElement[bool] = findings.c.state.in_(["suspected", "confirmed"])
    if not assisted:
        wanted &= findings.c.loaded.in_(["", "description"])
    return _of_skill(runtime, skill, EVIDENCE.where(wanted), since, until, limit)


def false_triggers(
    runtime: Runtime, skill: Skill, since: float | None = None, until: float | None = None, limit: int = LIMIT
) -> list[Evidence]:
    """It fired, and the user or the judge said that it should not have."""
    return _of_skill(runtime, skill, EVIDENCE.where(text(IS_FALSE_TRIGGER)), since, until, limit)


def near_misses(
    runtime: Runtime, skill: Skill, since: float | None = None, until: float | None = None, limit: int = LIMIT
) -> list[Evidence]:
    """It stayed silent on something close. Only the `dismissed` ones are known not to have needed it."""
    close = EVIDENCE.where(findings.c.loaded == "", findings.c.state.in_(["dismissed", "possible"]))
    return _of_skill(runtime, skill, close, since, until, limit)


def ordinary(
    runtime: Runtime, skill: Skill, since: float | None = None, until: float | None = None, limit: int = LIMIT
) -> list[Asked]:
    """Requests, in the agents that have this skill, which loaded no skill and resemble none."""
    latest = _between(select(prompts.c.id), prompts.c.at, since, until).order_by(prompts.c.at.desc())
    query = (
        select(*_ASKED, rankings.c.matches)
        .select_from(prompts.join(sessions).join(rankings))
        .where(prompts.c.id.in_(latest.limit(_ORDINARY_LOOKED_AT)))
        .where(~exists().where(findings.c.prompt_id == prompts.c.id), func.json_array_length(rankings.c.matches) == 0)
        .order_by(prompts.c.at.desc())
    )
    if skill.agents:
        query = query.where(sessions.c.agent.in_(skill.agents))
    with runtime.db.read() as connection:
        return [Asked(*row[:-1]) for row in connection.execute(query.limit(limit))]


def counts(runtime: Runtime, since: float | None = None, until: float | None = None) -> dict[int, Counts]:
    """By skill id, for the skills that have any evidence. By default, over the last `WINDOW_DAYS`."""
    since = runtime.now() - WINDOW_DAYS * DAY if since is None else since
    # The sum keeps SQLite from grouping by walking the whole of a skill's index.
    kinds = ((findings.c.skill_id + 0).label("skill"), *findings.c["loaded", "state", "cause"])
    query = _between(select(*kinds, func.count()), findings.c.at, since, until).group_by(*kinds)
    found: dict[int, Counts] = {}
    with runtime.db.read() as connection:
        for skill_id, *kind in connection.execute(query):
            found.setdefault(skill_id, Counts()).add(*kind)
    return found


def read_evidence(runtime: Runtime, query: Select) -> list[Evidence]:  # type: ignore[type-arg]
    """For a narrowed `EVIDENCE`."""
    with runtime.db.read() as connection:
        return [_evidence(row) for row in connection.execute(query)]


def _evidence(row: Row[Any]) -> Evidence:
    values = row._asdict()
    values["type"] = "negative" if row.state in ("dismissed", "possible") else row.type
    values["cause"] = row.cause or None
    return Evidence(**values)


def _of_skill(
    runtime: Runtime, skill: Skill, query: Any, since: float | None, until: float | None, limit: int
) -> list[Evidence]:
    query = _between(query.where(findings.c.skill_id == skill.id), findings.c.at, since, until)
    return read_evidence(runtime, query.limit(limit))


def _between(query: Any, at: ColumnElement[float], since: float | None, until: float | None) -> Any:
    """From `since`, up to but not including `until`."""
    query = query if since is None else query.where(at >= since)
    return query if until is None else query.where(at < until)


def skills_loaded_at(runtime: Runtime) -> ColumnElement[float]:
    """For a prompt joined to its session: when its agent last read the descriptions."""
    reloading = [name for name, agent in runtime.all_agents.items() if agent.reloads_skills]
    return case((prompts.c.agent.in_(reloading), prompts.c.at), else_=sessions.c.started_at)
