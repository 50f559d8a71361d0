"""Teaches the matcher from the history, and asks it. Get it with `runtime.part(Ranker)`."""

import contextlib
import re
import uuid
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Boolean, ColumnElement, Connection, exists, func, select

from selftuned.catalogue.snapshot import Skill, Snapshot
from selftuned.detect import scoring
from selftuned.detect.matcher.types import PLAUSIBLE, Match, SkillProfile
from selftuned.detect.offers import Offers
from selftuned.detect.remarks import read_correction
from selftuned.detect.taxonomy import names_skill
from selftuned.detect.turns import SESSIONS_IN_DOUBT, role_of
from selftuned.runtime.context import VECTORS_PREFIX, Runtime
from selftuned.store.facts import count_forgettings
from selftuned.store.tables.detection import findings
from selftuned.store.tables.timeline import prompts, uses

TEXT_LENGTH = 2400  # more than the matcher reads of any text
_EXAMPLES = 40
_LOOKED_AT_PER_SKILL = 400
_BACKGROUND, _BACKGROUND_LOOKED_AT = 2000, 4000
_FEWEST_ARGUMENT_WORDS = 6
_WORD = re.compile(r"[\u3041-\u9fff]{1,2}|[^\s\u3041-\u9fff]+")  # Chinese and Japanese have no spaces


class Learnt(NamedTuple):
    key: str
    lesson: scoring.Lesson


class Ranker:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._learnt: Learnt | None = None
        runtime.history_forgotten.listeners.append(self.unlearn)

    def unlearn(self) -> None:
        self._learnt = None

    def learn(self, snapshot: Snapshot) -> Learnt:
        """Call before reading the prompts to rank: if they are then forgotten, their vectors have nowhere to go."""
        if (learnt := self._learnt) is None:
            cache_file = make_vector_file(self._runtime)
            with self._runtime.db.read() as connection:
                learnt = self._learnt = Learnt(uuid.uuid4().hex, _read_lesson(connection, snapshot, cache_file))
        return learnt

    def rank(
        self, snapshot: Snapshot, texts: list[str], available: list[frozenset[int] | None], learnt: Learnt, top: int = 3
    ) -> list[list[Match]]:
        """Each text's best matches among the skills available to it, best first. It holds a worker meanwhile."""
        key, lesson = learnt
        clipped, run = [_clip(text) for text in texts], self._runtime.workers.run
        ranked = run(scoring.rank, key, None, clipped, available, top)
        ranked = ranked or run(scoring.rank, key, lesson, clipped, available, top) or []
        return [_named_first(snapshot, *case)[:top] for case in zip(texts, available, ranked, strict=True)]


def make_vector_file(runtime: Runtime) -> Path:
    """Call before reading the prompts. Each `forget` changes the name, so work begun earlier cannot write to it."""
    with runtime.db.read() as connection:
        path = runtime.cache_folder / f"{VECTORS_PREFIX}{count_forgettings(connection)}.db"
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.touch(mode=0o600)
    return path


def _named_first(snapshot: Snapshot, text: str, available: frozenset[int] | None, matches: list[Match]) -> list[Match]:
    """ "Use the pptx skill for this" needs no guessing."""
    start = text[:TEXT_LENGTH].lower()
    if "skill" not in start or not any(verb in start for verb in ("use ", "using ", "with ", "load ", "invoke ")):
        return matches
    offered = (skill for skill in snapshot.skills.values() if available is None or skill.id in available)
    named = [skill.id for skill in offered if names_skill(text, skill.name)]
    if len(named) != 1:
        return matches
    return [Match(named[0], 1.0), *(match for match in matches if match.skill_id != named[0])]


def _read_lesson(connection: Connection, snapshot: Snapshot, cache_file: Path) -> scoring.Lesson:
    """From the timeline rather than the findings alone, so that a history is learnt before its first examination."""
    names = Offers(snapshot).names("", "")

    def requests(texts: list[str], limit: int) -> list[str]:
        distinct = dict.fromkeys(map(_clip, texts))
        return [it for it in distinct if role_of(it, read_correction(it, names), typed=False) == "request"][:limit]

    apart = _different_namesakes(snapshot)
    profiles = []
    for skill in snapshot.skills.values():
        needed, dismissed = _examples(connection, skill)
        name = f"{skill.name} {skill.id}" if skill.id in apart else skill.name
        examples = requests(needed, _EXAMPLES), requests(dismissed, _EXAMPLES)
        profiles.append(SkillProfile(skill.id, name, skill.purpose, skill.body[:TEXT_LENGTH], *examples))
    latest = select(prompts.c.id).order_by(prompts.c.at.desc()).limit(_BACKGROUND_LOOKED_AT)
    silent = select(prompts.c.text).where(
        prompts.c.id.in_(latest),
        ~exists().where(uses.c.prompt_id == prompts.c.id, uses.c.triggered),
        ~SESSIONS_IN_DOUBT.where(uses.c.session_id == prompts.c.session_id).exists(),
        ~exists().where(findings.c.prompt_id == prompts.c.id, findings.c.state == "confirmed"),
    )
    background = requests(list(connection.scalars(silent.order_by(prompts.c.at.desc()))), _BACKGROUND)
    return scoring.Lesson(profiles, background, cache_file)


def _examples(connection: Connection, skill: Skill) -> tuple[list[str], list[str]]:
    """The prompts that needed the skill, and those that did not."""
    found = select(*findings.c["prompt_id", "state", "basis", "loaded"]).where(
        findings.c.skill_id == skill.id, ~_in_doubt()
    )
    recent = found.order_by(findings.c.at.desc()).limit(_LOOKED_AT_PER_SKILL).subquery()
    ruled = select(prompts.c.text, recent.c.state, recent.c.loaded).join(recent, recent.c.prompt_id == prompts.c.id)
    rows = connection.execute(ruled.where(recent.c.basis.not_in(["matcher", "trigger"])).order_by(prompts.c.at.desc()))
    verdicts = rows.all()
    dismissed = [row.text for row in verdicts if row.state == "dismissed"]
    missed = [row.text for row in verdicts if row.state == "confirmed" and not row.loaded]
    fired = select(prompts.c.text, uses.c.mode).select_from(uses.join(prompts, prompts.c.id == uses.c.prompt_id))
    fired = fired.where(uses.c.skill_id == skill.id, uses.c.triggered).order_by(uses.c.at.desc()).limit(2 * _EXAMPLES)
    used = [_typed_request(text) if mode == "user" else text for text, mode in connection.execute(fired)]
    return [*missed[: _EXAMPLES // 2], *(text for text in used if text not in dismissed), *missed], dismissed


def _typed_request(command: str) -> str:
    """The arguments of `/skill ...`, unless they are so few that they give only a topic, which ordinary work shares."""
    arguments = command.partition(" ")[2]
    return arguments if len(_WORD.findall(_clip(arguments))) >= _FEWEST_ARGUMENT_WORDS else ""


def _in_doubt() -> ColumnElement[bool]:
    """A correction that may have been charged to the wrong prompt: that would make suspects of all prompts like it."""
    this, earlier = prompts.alias(), prompts.alias()
    same_session = earlier.c.session_id == this.c.session_id
    has_rivals = exists().where(this.c.id == findings.c.prompt_id, same_session, earlier.c.at < this.c.at)
    fits = (findings.c.score >= PLAUSIBLE) | func.coalesce(findings.c.judge, ~has_rivals, type_=Boolean)
    return (findings.c.basis == "correction") & (findings.c.loaded == "") & ~fits


def _different_namesakes(snapshot: Snapshot) -> set[int]:
    """The matcher takes skills of one name for copies. A shadowed one that does something else must stand apart."""
    purposes = Counter((skill.name, skill.purpose) for skill in snapshot.skills.values())
    names = Counter(skill.name for skill in snapshot.skills.values())
    suspects = {it.id for it in snapshot.skills.values() if names[it.name] > 1 and purposes[it.name, it.purpose] == 1}
    return {
        skill_id
        for place in (snapshot.views if suspects else ())
        for skill_id, shown in snapshot.shown(*place).items()
        if shown.fate == "shadowed" and skill_id in suspects
    }


def _clip(text: str) -> str:
    return text if len(text) <= TEXT_LENGTH else f"{text[: TEXT_LENGTH // 2]} {text[1 - TEXT_LENGTH // 2 :]}"
