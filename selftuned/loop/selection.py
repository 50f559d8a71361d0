"""Decides which skills a run works on, in what order, and why not the others. It calls no model."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from selftuned.base.clock import DAY, HOUR
from selftuned.base.text import counted, digest
from selftuned.catalogue.snapshot import Skill
from selftuned.detect import evidence, signals
from selftuned.detect.diagnosis import REWRITABLE
from selftuned.detect.evidence import Counts
from selftuned.detect.signals import ImprovementSignal
from selftuned.loop.tries import last_changed, last_try, rest_for
from selftuned.package.improve import awaits_search
from selftuned.release import proposals
from selftuned.runtime.context import Runtime

FEWEST_FAILURES = 3
TOLERATED_SHARE = 0.3  # of a skill's chances going wrong; past it, `status` too stops calling it healthy
SIGNAL_BOOST, MOST_SIGNAL_BOOST = 150, 450
_BY_HEALTH = {"critical": 300, "warning": 200}
_OTHER_HEALTH = 100
_MOST_FOR_FAILURES = 50


@dataclass
class Standing:
    """What has happened to a skill under its present description."""

    skill: Skill
    signals: list[ImprovementSignal]
    counts: Counts = field(default_factory=Counts)
    failures: set[str] = field(default_factory=set)  # digests of confirmed misses of wording, and false triggers
    awaits_search: bool = False  # its package was measured and fell short, and no failure calls for `evolve`
    skip: str = ""  # why the run leaves it alone

    @property
    def wrong_share(self) -> float:
        return len(self.failures) / max(1, len(self.failures) + self.counts.triggers)

    @property
    def priority(self) -> int:
        weakness = min(len(self.failures), _MOST_FOR_FAILURES) + round(100 * self.wrong_share)
        boost = min(SIGNAL_BOOST * len(self.signals), MOST_SIGNAL_BOOST)
        return _BY_HEALTH.get(self.counts.health, _OTHER_HEALTH) + weakness + boost

    @property
    def grounds(self) -> str:
        if self.awaits_search:
            return "Its package was measured, and has room to improve."
        wrong = f"{len(self.failures)} of {counted(len(self.failures) + self.counts.triggers, 'prompt')} went wrong"
        return wrong + (f", and you made {counted(len(self.signals), 'correction')}." if self.signals else ".")


def rank_skills(runtime: Runtime, skills: Iterable[Skill], most: int, unattended: bool) -> list[Standing]:
    """The chosen come first, the most urgent at the top."""
    corrections, active = signals.pending(runtime), evidence.counts(runtime)
    waiting = proposals.waiting(runtime)
    standings = []
    for skill in skills:
        standing = Standing(skill, corrections.get(skill.id, []))
        if skill.id in active or standing.signals:
            _gather(runtime, standing)
        lack = "" if standing.signals else _lack_of_evidence(runtime, standing)
        standing.awaits_search = bool(lack) and awaits_search(runtime, skill)
        # A search's winner can wait for long, and must not keep a failing description from being mended.
        undecided = (it.id for it in waiting if it.skill_id == skill.id and (lack or it.kind == "description"))
        standing.skip = (
            _out_of_bounds(standing, next(undecided, None))
            or _resting(runtime, skill, unattended)
            or ("" if standing.awaits_search else lack)
        )
        standings.append(standing)
    standings.sort(key=lambda it: (bool(it.skip), -it.priority, it.skill.name))
    for standing in standings[most:]:
        standing.skip = standing.skip or f"{standing.grounds} It waits its turn: a run takes {counted(most, 'skill')}."
    return standings


def _gather(runtime: Runtime, standing: Standing) -> None:
    skill = standing.skill
    with runtime.db.read() as connection:
        since = max(runtime.now() - evidence.WINDOW_DAYS * DAY, last_changed(connection, skill.id))
    standing.signals = [signal for signal in standing.signals if signal.at >= since]
    for row in [*evidence.needs(runtime, skill, since), *evidence.false_triggers(runtime, skill, since)]:
        standing.counts.add(row.loaded, row.state, row.cause)
        if row.state == "dismissed" or (row.state == "confirmed" and row.cause in REWRITABLE):
            standing.failures.add(digest(f"{row.session} {row.text}"))


def _out_of_bounds(standing: Standing, undecided: str | None) -> str:
    if standing.skill.scope == "bundled":
        return "It comes with the agent, so the loop never changes it."
    if not standing.skill.agents and not standing.awaits_search:
        return "No agent finds it."
    return f"A change waits for you: `selftune proposals approve {undecided}`." if undecided else ""


def _resting(runtime: Runtime, skill: Skill, unattended: bool) -> str:
    with runtime.db.read() as connection:
        rest = rest_for(connection, skill.id, runtime.now(), unattended)
    if rest is None:
        return ""
    hours = math.ceil((rest.until - runtime.now()) / HOUR)
    span = counted(hours, "more hour") if hours < 48 else counted(round(hours / 24), "more day")
    return f"{rest.cause}, so it rests for up to {span}."


def _lack_of_evidence(runtime: Runtime, standing: Standing) -> str:
    counts, failures = standing.counts, standing.failures
    if len(failures) < FEWEST_FAILURES:
        if counts.suspected + counts.confirmed > 2 * counts.rewritable:
            return f"Its misses are not about wording. See `selftune misses --skill {standing.skill.name}`."
        if not failures and not counts.suspected:
            return "It fired whenever it was needed." if counts.triggers else "No recent prompt needed it."
        unjudged = f" A judge has yet to see {counts.suspected} more." if counts.suspected else ""
        return f"Too little evidence: {len(failures)} of the {FEWEST_FAILURES} confirmed failures needed.{unjudged}"
    if standing.wrong_share <= TOLERATED_SHARE:
        return f"It is healthy: only {standing.grounds}"
    with runtime.db.read() as connection:
        fresh = failures - last_try(connection, standing.skill.id).seen
    if len(fresh) < FEWEST_FAILURES:
        return f"Too little is new since the last try: {len(fresh)} of the {FEWEST_FAILURES} failures needed."
    return ""
