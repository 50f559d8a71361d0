"""`eval composability`: which skills compete for the same prompts, and which go badly together."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from statistics import fmean, median_low
from typing import Literal

from pydantic import Field
from sqlalchemy import Connection, func, select

from selftuned.base.text import counted, shorten
from selftuned.base.views import View
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.detect.examine import catch_up
from selftuned.evaluate.significance import CHANCE
from selftuned.package.workflows.overlap import Overlap, overlaps
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work
from selftuned.store.queries import among
from selftuned.store.tables.detection import findings
from selftuned.store.tables.skills import skills
from selftuned.store.tables.timeline import activities, prompts, sessions, uses

Kind = Literal["took", "suspected", "both_fit", "errors"]

_FEWEST_CONTESTED = 3
_FEWEST_TURNS = 5
_EXAMPLES = 5
_QUOTED_CHARACTERS = 300


class ComposabilityRequest(SkillChoice):
    window: int = Field(1000, ge=1, le=100_000, description="How many of the latest sessions.")


class Example(View):
    kind: Kind
    prompt_id: int
    prompt: str = ""
    note: str


class Pair(View):
    skill_a: str
    skill_b: str
    competes: bool
    contested_prompts: int = Field(description="One fired where the other may have been needed, or both fit.")
    co_occurrence_count: int = Field(description="Sessions that used both.")
    conflict_detected: bool = Field(description="One has more errors beside the other than chance explains.")
    avg_errors_together: float | None = Field(description="In a turn of the one that suffers more.")
    avg_errors_alone: float | None
    conflict_reason: str
    evidence: list[Example]


class ComposabilityReport(View):
    pairs: list[Pair]
    conflict_count: int
    competing_count: int
    total_sessions_analyzed: int
    generated_at: datetime


@dataclass
class _Meeting:
    contested: dict[int, Example] = field(default_factory=dict)  # by prompt, the strongest evidence first
    sessions: set[int] = field(default_factory=set)
    beside: dict[int, list[int]] = field(default_factory=dict)  # by skill: its prompts with the other one loaded


@dataclass(frozen=True)
class _Friction:
    chance: float
    skill_id: int
    together: float
    alone: float


class _Survey:
    def __init__(self, connection: Connection, session_ids: list[int]) -> None:
        self.names = {row.id: row.name for row in connection.execute(select(*skills.c["id", "name"]))}
        self.meetings: dict[frozenset[int], _Meeting] = defaultdict(_Meeting)
        self._errors: dict[int, dict[int, int]] = defaultdict(dict)  # by skill, then by prompt
        self._read_losses(connection, session_ids)
        self._read_uses(connection, session_ids)

    def pairs(self, skill_id: int | None) -> list[Pair]:
        chosen = {ids: it for ids, it in self.meetings.items() if len(ids) == 2 and skill_id in (None, *ids)}
        frictions = {
            ids: [found for one, turns in it.beside.items() if (found := self._friction(one, turns))]
            for ids, it in chosen.items()
        }
        level = CHANCE / max(1, sum(map(len, frictions.values())))  # with many pairs, some look bad by luck
        pairs = [self._pair(ids, meeting, frictions[ids], level) for ids, meeting in chosen.items()]
        return sorted(
            pairs,
            key=lambda it: (not it.conflict_detected, not it.competes, -it.contested_prompts, -it.co_occurrence_count),
        )

    def _pair(self, ids: frozenset[int], meeting: _Meeting, frictions: list[_Friction], level: float) -> Pair:
        first, second = sorted(self.names[it] for it in ids)
        worst = min(frictions, key=lambda it: it.chance, default=None)
        evidence, reason = list(meeting.contested.values())[:_EXAMPLES], ""
        if worst and worst.chance <= level and worst.together > worst.alone:
            name, errors = self.names[worst.skill_id], self._errors[worst.skill_id]
            reason = f"{name} has {worst.together:.1f} errors a turn beside the other, and {worst.alone:.1f} without."
            roughest = sorted(meeting.beside[worst.skill_id], key=lambda it: -errors[it])[:_EXAMPLES]
            evidence += [
                Example(kind="errors", prompt_id=it, note=f"{name}: {counted(errors[it], 'error')}") for it in roughest
            ]
        return Pair(
            skill_a=first,
            skill_b=second,
            competes=len(meeting.contested) >= _FEWEST_CONTESTED or any(it.kind == "took" for it in evidence),
            contested_prompts=len(meeting.contested),
            co_occurrence_count=len(meeting.sessions),
            conflict_detected=bool(reason),
            avg_errors_together=worst.together if worst else None,
            avg_errors_alone=worst.alone if worst else None,
            conflict_reason=reason,
            evidence=evidence,
        )

    def _friction(self, skill_id: int, beside: list[int]) -> _Friction | None:
        """A median test, on turns and not on sessions: one with two skills is longer, and so has more errors."""
        errors = self._errors[skill_id]
        together = [errors[it] for it in beside]
        alone = [errors[it] for it in errors.keys() - beside]
        if min(len(together), len(alone)) < _FEWEST_TURNS:
            return None
        usual = min(median_low(errors.values()), max(errors.values()) - 1)
        rough, seen = (sum(count > usual for count in counts) for counts in (errors.values(), together))
        return _Friction(_at_least(seen, len(together), rough, len(errors)), skill_id, fmean(together), fmean(alone))

    def _read_losses(self, connection: Connection, session_ids: list[int]) -> None:
        query = (
            select(*findings.c["prompt_id", "skill_id", "rival_id", "state"])
            .select_from(findings.join(prompts))
            .where(among(prompts.c.session_id, session_ids), findings.c.rival_id.is_not(None))
            .where(findings.c.state.in_(["confirmed", "suspected"]))
            .order_by(findings.c.state, findings.c.at.desc())
        )
        for prompt_id, loser, winner, state in connection.execute(query):
            sure = state == "confirmed"
            note = f"{self.names[winner]} fired, and {self.names[loser]} {'was needed' if sure else 'fits better'}"
            example = Example(kind="took" if sure else "suspected", prompt_id=prompt_id, note=note)
            self.meetings[frozenset((loser, winner))].contested.setdefault(prompt_id, example)

    def note_overlap(self, overlap: Overlap) -> None:
        note = f"{self.names[overlap.fired]} fired, and {self.names[overlap.other]} fits too"
        example = Example(kind="both_fit", prompt_id=overlap.prompt_id, note=note)
        self.meetings[frozenset((overlap.fired, overlap.other))].contested.setdefault(overlap.prompt_id, example)

    def _read_uses(self, connection: Connection, session_ids: list[int]) -> None:
        errors = select(func.sum(activities.c.errors)).where(activities.c.prompt_id == uses.c.prompt_id)
        query = (
            select(*uses.c["session_id", "prompt_id", "skill_id"], errors.scalar_subquery().label("errors"))
            .where(among(uses.c.session_id, session_ids), uses.c.triggered, uses.c.skill_id + 0 > 0)
            .order_by(*uses.c["session_id", "at"])
        )
        rows = [row for row in connection.execute(query) if row.errors is not None]
        for session_id, in_session in groupby(rows, lambda row: row.session_id):
            loaded: set[int] = set()
            for prompt_id, in_turn in groupby(in_session, lambda row: row.prompt_id):
                used = {row.skill_id: row.errors for row in in_turn}
                loaded |= used.keys()
                for skill_id, count in used.items():
                    self._errors[skill_id][prompt_id] = count
                    for other in loaded - {skill_id}:
                        meeting = self.meetings[frozenset((skill_id, other))]
                        meeting.sessions.add(session_id)
                        meeting.beside.setdefault(skill_id, []).append(prompt_id)


def composability(work: Work, request: ComposabilityRequest) -> ComposabilityReport:
    """For every skill, unless one is named. It calls no model."""
    runtime = work.runtime
    skill = find_skill(runtime, request) if request.skill or request.skill_path else None
    catch_up(work)
    return compare_skills(runtime, request.window, skill.id if skill else None)


def compare_skills(runtime: Runtime, window: int, skill_id: int | None = None) -> ComposabilityReport:
    """From what has been examined so far."""
    with runtime.db.read() as connection:
        latest = select(sessions.c.id).order_by(sessions.c.ended_at.desc()).limit(window)
        session_ids = list(connection.scalars(latest))
        survey = _Survey(connection, session_ids)
    for overlap in overlaps(runtime, session_ids):
        survey.note_overlap(overlap)
    pairs = survey.pairs(skill_id)
    examples = [example for pair in pairs for example in pair.evidence]
    with runtime.db.read() as connection:
        quoted = select(*prompts.c["id", "text"]).where(among(prompts.c.id, [it.prompt_id for it in examples]))
        texts = {row.id: shorten(row.text, _QUOTED_CHARACTERS) for row in connection.execute(quoted)}
    for example in examples:
        example.prompt = texts.get(example.prompt_id, "")
    return ComposabilityReport(
        pairs=pairs,
        conflict_count=sum(pair.conflict_detected for pair in pairs),
        competing_count=sum(pair.competes for pair in pairs),
        total_sessions_analyzed=len(session_ids),
        generated_at=runtime.now(),
    )


def _at_least(seen: int, drawn: int, marked: int, total: int) -> float:
    """The chance that so many marked items are among those drawn: Fisher's exact test, one-sided."""

    def log_ways(of: int, taken: int) -> float:
        return math.lgamma(of + 1) - math.lgamma(taken + 1) - math.lgamma(of - taken + 1)

    return sum(
        math.exp(log_ways(marked, count) + log_ways(total - marked, drawn - count) - log_ways(total, drawn))
        for count in range(seen, min(drawn, marked) + 1)
    )
