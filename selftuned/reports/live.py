"""A skill's record under the description that it has now. One that it had before a rollback counts again."""

import math
from collections import defaultdict
from itertools import pairwise

from sqlalchemy import ColumnElement, func, or_, select

from selftuned.base.clock import DAY
from selftuned.detect.evidence import WINDOW_DAYS, Counts, counts, skills_loaded_at
from selftuned.runtime.context import Runtime
from selftuned.store.tables.detection import findings
from selftuned.store.tables.skills import descriptions, skills
from selftuned.store.tables.timeline import prompts, sessions

WITH_SESSIONS = findings.join(prompts).join(sessions)
_MOST_SPANS = 50  # SQLite limits how deep a condition may be


def live_counts(runtime: Runtime, days: int = WINDOW_DAYS) -> dict[int, Counts]:
    """By skill id."""
    since, kinds = runtime.now() - days * DAY, findings.c["loaded", "state", "cause"]
    found, reworded = counts(runtime, since), live_conditions(runtime, since)
    recent = (
        select(*kinds, func.count().label("total"))
        .select_from(WITH_SESSIONS)
        .where(findings.c.at >= since)
        .group_by(*kinds)
    )
    with runtime.db.read() as connection:
        for skill_id in found.keys() & reworded.keys():
            found[skill_id] = Counts()
            for row in connection.execute(recent.where(findings.c.skill_id == skill_id, reworded[skill_id])):
                found[skill_id].add(row.loaded, row.state, row.cause, row.total)
    return found


def live_conditions(runtime: Runtime, since: float) -> dict[int, ColumnElement[bool]]:
    """For each skill that was reworded since then: which rows of `WITH_SESSIONS` met its present description."""
    lately = select(descriptions.c.skill_id).where(descriptions.c.since >= since)
    query = select(descriptions, skills.c.description).join(skills).where(descriptions.c.skill_id.in_(lately))
    histories = defaultdict(list)
    with runtime.db.read() as connection:
        for row in connection.execute(query.order_by(descriptions.c.since, descriptions.c.id)):
            histories[row.skill_id].append((row.since, row.text.split() == row.description.split()))
    loaded_at = skills_loaded_at(runtime)
    return {
        skill_id: or_(*((loaded_at >= start) & (loaded_at < end) for start, end in _spans(history)))
        for skill_id, history in histories.items()
        if not all(is_live for _, is_live in history)
    }


def _spans(history: list[tuple[float, bool]]) -> list[tuple[float, float]]:
    """When the live description was in place. The first that was seen stands for all time before it."""
    edges = pairwise([-math.inf, *(since for since, _ in history[1:]), math.inf])
    spans = [span for span, (_, is_live) in zip(edges, history, strict=True) if is_live or span[1] == math.inf]
    return spans[-_MOST_SPANS:]
