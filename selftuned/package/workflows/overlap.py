"""Which other skill would have taken a prompt, had the one that fired not been there."""

import uuid
from collections import Counter
from typing import NamedTuple

from sqlalchemy import exists, select

from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.snapshot import Snapshot
from selftuned.detect import scoring
from selftuned.detect.evidence import EVIDENCE, Evidence, read_evidence
from selftuned.detect.matcher.types import SUSPECT, SkillProfile
from selftuned.detect.ranking import make_vector_file
from selftuned.runtime.context import Runtime
from selftuned.store.queries import among
from selftuned.store.tables.detection import findings, rankings
from selftuned.store.tables.timeline import prompts

_MOST_PROMPTS = 2000
_CHARACTERS = 1000
_FEWEST, _SMALLEST_SHARE = 3, 0.1  # of a skill's prompts; fewer are the matcher's own mistakes


class Overlap(NamedTuple):
    prompt_id: int
    fired: int
    other: int


def overlaps(runtime: Runtime, session_ids: list[int]) -> list[Overlap]:
    """Newest first. The stored rankings cannot say: their matcher has learnt who won, and hides the runner-up."""
    snapshot, in_window = runtime.part(Catalogue).latest, among(prompts.c.session_id, session_ids)
    cache_file = make_vector_file(runtime)
    chosen = EVIDENCE.where(in_window, findings.c.loaded == "description", findings.c.type != "explicit")
    triggers = read_evidence(runtime, chosen.limit(_MOST_PROMPTS))
    loaded = {(it.prompt_id, it.skill_id) for it in triggers}
    distinct = list({(it.text, it.skill_id): it for it in reversed(triggers)}.values())[::-1]
    if not distinct:
        return []
    ordinary = (
        select(prompts.c.text).join(rankings).where(in_window, ~exists().where(findings.c.prompt_id == prompts.c.id))
    )
    dismissals = (
        select(*findings.c["prompt_id", "skill_id"]).join(prompts).where(in_window, findings.c.state == "dismissed")
    )
    with runtime.db.read() as connection:
        background = connection.scalars(ordinary.order_by(prompts.c.at.desc()).limit(_MOST_PROMPTS)).all()
        settled = loaded | {(row.prompt_id, row.skill_id) for row in connection.execute(dismissals)}
    profiles = [SkillProfile(it.id, it.name, it.description) for it in snapshot.skills.values()]
    lesson = scoring.Lesson(profiles, [text[:_CHARACTERS] for text in background], cache_file)
    texts, rivals = [it.text[:_CHARACTERS] for it in distinct], [_rivals(snapshot, it) for it in distinct]
    ranked = runtime.workers.run(scoring.rank, uuid.uuid4().hex, lesson, texts, [*rivals], 1) or []
    found = [
        Overlap(it.prompt_id, it.skill_id, match.skill_id)
        for it, matches in zip(distinct, ranked, strict=True)
        for match in matches
        if match.score >= SUSPECT and (it.prompt_id, match.skill_id) not in settled
    ]
    shared, fired = Counter((it.fired, it.other) for it in found), Counter(it.skill_id for it in distinct)
    return [it for it in found if shared[it.fired, it.other] >= max(_FEWEST, _SMALLEST_SHARE * fired[it.fired])]


def _rivals(snapshot: Snapshot, trigger: Evidence) -> frozenset[int]:
    shown = snapshot.shown(trigger.agent, trigger.cwd)
    return frozenset(skill_id for skill_id, it in shown.items() if it.text is not None) - {trigger.skill_id}
