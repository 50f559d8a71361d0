"""Works out, away from the hook, what the rules could say. It leaves out whatever the loop will handle."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sqlalchemy import Row, func, select

from selftuned.base.clock import DAY
from selftuned.base.text import counted
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.snapshot import Skill
from selftuned.detect import evidence
from selftuned.detect.diagnosis import EXCUSED, REWRITABLE
from selftuned.loop.activation.rules import Rule, RuleId
from selftuned.loop.tries import last_changed, last_try
from selftuned.models.backends import backend_for
from selftuned.release.state import Releases
from selftuned.runtime.context import Runtime
from selftuned.store.tables.detection import findings
from selftuned.store.tables.grades import grades
from selftuned.store.tables.releases import proposals
from selftuned.store.tables.timeline import prompts, sessions

FEWEST = 3  # prompts behind a rate, or behind a claim that a skill is being missed
_SESSIONS = 30  # the latest of the last day
_POOR_GRADE = 0.5
_WORST = 3  # stale skills worth naming; with more, every session would open with one

Rules = dict[RuleId, Rule]


@dataclass(frozen=True)
class Opening:
    rule: RuleId
    line: str
    session: str = ""  # empty: worth saying in any
    skill: str = ""


def find_openings(runtime: Runtime, rules: Rules) -> list[Opening]:
    """The most urgent first."""
    skills = {skill.id: skill for skill in runtime.part(Catalogue).latest.skills.values() if skill.scope != "bundled"}
    looped = {name for name in runtime.agents if runtime.settings.loop.active and backend_for(runtime, name)}
    found = list(_regressions(runtime))
    for session, rows in _recent_findings(runtime).items():
        present = [row for row in rows if row.skill_id in skills]
        found += _low_pass_rate(session, present, skills, looped, rules["grading-threshold-breach"].threshold)
        found += _many_misses(session, present, looped, rules["post-session-diagnostic"].threshold)
    if rules["stale-evolution"].enabled:
        neglected = [skill for skill in skills.values() if not looped.intersection(skill.agents)]
        found += islice(_stale_skills(runtime, neglected, rules["stale-evolution"].threshold), _WORST)
    return [opening for opening in found if rules[opening.rule].enabled]


def _regressions(runtime: Runtime) -> Iterator[Opening]:
    for change in () if runtime.settings.loop.active else runtime.part(Releases).live.values():
        if change.watch and change.watch.verdict == "regressed":
            line = f"{change.skill} got worse after its last change. {_run('evolve rollback', change.skill)}"
            yield Opening("regression-detected", line, skill=change.skill)


def _recent_findings(runtime: Runtime) -> dict[str, list[Row[Any]]]:
    since, found = runtime.now() - DAY, defaultdict(list)
    latest = select(sessions.c.id).where(sessions.c.ended_at > since).order_by(sessions.c.ended_at.desc())
    graded = (grades.c.skill_id == findings.c.skill_id) & (grades.c.prompt_id == findings.c.prompt_id)
    query = (
        select(*sessions.c["external_id", "agent"], *findings.c["prompt_id", "skill_id", "loaded", "state", "cause"])
        .add_columns(*grades.c["process", "quality"])
        .select_from(prompts.join(sessions).join(findings).outerjoin(grades, graded))
        .where(prompts.c.session_id.in_(latest.limit(_SESSIONS)), prompts.c.at > since)
        .where(findings.c.state.in_(["suspected", "confirmed"]), findings.c.cause.not_in(EXCUSED))
    )
    with runtime.db.read() as connection:
        for row in connection.execute(query):
            found[row.external_id].append(row)
    return found


def _many_misses(session: str, rows: Sequence[Row[Any]], looped: set[str], most: float) -> Iterator[Opening]:
    missed = {row.prompt_id for row in rows if not row.loaded and not (row.agent in looped and row.cause in REWRITABLE)}
    if len(missed) > most:
        line = f"A skill seems to have stayed silent on {counted(len(missed), 'prompt')} in this session."
        yield Opening("post-session-diagnostic", f"{line} Run `selftune last` to see why.", session)


def _low_pass_rate(
    session: str, rows: Sequence[Row[Any]], skills: dict[int, Skill], looped: set[str], least: float
) -> Iterator[Opening]:
    """A prompt that surely needed a skill passes if the skill loaded, and was not graded as poor."""
    needed = [row for row in rows if row.state == "confirmed"]
    failed = [row for row in needed if not row.loaded or _is_poor(row)]
    remedies = Counter(
        ("grade" if row.loaded else "evolve", row.skill_id)
        for row in failed
        if row.loaded or (row.cause in REWRITABLE and row.agent not in looped)
    )
    passed = len(needed) - len(failed)
    if remedies and len(needed) >= FEWEST and passed / len(needed) < least:
        command, skill_id = remedies.most_common(1)[0][0]
        line = f"Skills served {passed} of the {len(needed)} prompts that needed one in this session."
        name = skills[skill_id].name
        yield Opening("grading-threshold-breach", f"{line} {_run(command, name)}", session, name)


def _is_poor(row: Row[Any]) -> bool:
    return any(score is not None and score < _POOR_GRADE for score in (row.process, row.quality))


def _stale_skills(runtime: Runtime, skills: list[Skill], days: float) -> Iterator[Opening]:
    """The most missed first."""
    counts = evidence.counts(runtime) if skills else {}
    weak = [skill for skill in skills if skill.id in counts and counts[skill.id].rewritable >= FEWEST]
    for skill in sorted(weak, key=lambda skill: -counts[skill.id].rewritable):
        with runtime.db.read() as connection:
            proposed = connection.scalar(
                select(func.max(proposals.c.created_at)).where(proposals.c.skill_id == skill.id)
            )
            changed, tried = last_changed(connection, skill.id), last_try(connection, skill.id).at
        if runtime.now() - max(proposed or 0, tried, changed, skill.offered_since) <= days * DAY:
            continue
        since = max(changed, runtime.now() - evidence.WINDOW_DAYS * DAY)
        if (missed := sum(row.cause in REWRITABLE for row in evidence.needs(runtime, skill, since))) >= FEWEST:
            line = f"{skill.name} seems to have missed {missed} recent prompts, and no rewrite was tried lately."
            yield Opening("stale-evolution", f"{line} {_run('evolve', skill.name)}", skill=skill.name)


def _run(command: str, skill: str) -> str:
    return f"Run `selftune {command} --skill {shlex.quote(skill)}`."
