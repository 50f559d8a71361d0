"""Points a skill out to the model when a prompt is much like one that it is known to have missed.

`suggest` runs inside the prompt hook, so it only looks words up in an index that was built beforehand.
"""

import math
import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from sqlalchemy import insert, select, text

from selftuned.base.text import shorten
from selftuned.catalogue.snapshot import Place, Skill, Snapshot
from selftuned.detect.remarks import is_follow_up
from selftuned.runtime.context import Runtime
from selftuned.skills.intent import is_about_skill_file
from selftuned.store.tables.detection import IS_MISS, findings, nudges
from selftuned.store.tables.timeline import prompts

CLOSE = 0.5  # cosine of the two prompts' weighted words
_MISSES, _MISSES_LOOKED_AT, _PER_SKILL = 300, 3000, 30
_USUAL_PROMPTS = 1000
_LOOKED_AT = 400
_SESSIONS_REMEMBERED = 1000
_DESCRIPTION_LENGTH = 300
_UNSPACED = "\u0e00-\u0eff\u3041-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"(?=([{_UNSPACED}]{{2}}))|([^\\W_{_UNSPACED}]{{2,}})")
_COMMON = """an and are as at be by can could do for from how in into is it me my need of on or our please so that the
    this to up us want we what with would you your"""
_COMMON_WORDS = frozenset(_COMMON.split())


def _words(prompt: str) -> set[str]:
    found = (pair or word for pair, word in _WORD.findall(prompt[:_LOOKED_AT].casefold()))
    return {word.removesuffix("s")[:6] for word in found if word not in _COMMON_WORDS}


@dataclass
class _Index:
    skills: list[Skill] = field(default_factory=list)  # of each miss
    postings: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    rarity: dict[str, float] = field(default_factory=dict)
    rarest: float = 1.0
    loadable: dict[Place, dict[int, str]] = field(default_factory=dict)  # each skill's name in that place

    def weigh(self, words: set[str]) -> dict[str, float]:
        weights = {word: self.rarity.get(word, self.rarest) for word in words}
        length = math.hypot(*weights.values())
        return {word: weight / length for word, weight in weights.items()}


class Nudger:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._index = _Index()
        self._told: dict[tuple[str, str], set[int]] = {}
        self._unsaved: deque[dict[str, object]] = deque()
        runtime.history_forgotten.listeners.append(self._clear)
        runtime.on_close.callback(self.flush)

    def suggest(self, agent: str, session: str, cwd: str, prompt: str, by_reading: bool) -> str:
        """What to tell the model, or nothing. A session hears of each skill once."""
        index = self._index
        if not index.skills or prompt.startswith("/") or is_follow_up(prompt) or is_about_skill_file(prompt):
            return ""
        closeness: dict[int, float] = defaultdict(float)
        for word, weight in index.weigh(_words(prompt)).items():
            for miss, its_weight in index.postings.get(word, ()):
                closeness[miss] += weight * its_weight
        names = index.loadable.get((agent, cwd), index.loadable.get((agent, ""), {}))
        close = [miss for miss, value in closeness.items() if value >= CLOSE and index.skills[miss].id in names]
        if not close:
            return ""
        skill = index.skills[max(close, key=closeness.__getitem__)]
        if not self._remember(agent, session, skill.id):
            return ""
        where = f" ({skill.path})" if by_reading else ""
        summary = shorten(skill.description, _DESCRIPTION_LENGTH)
        return f'The skill "{names[skill.id]}"{where} may fit this request. Load it if so. Its description: {summary}'

    def flush(self) -> None:
        if self._unsaved:
            with self._runtime.db.write() as connection:
                rows = [self._unsaved.popleft() for _ in range(len(self._unsaved))]
                if rows:
                    connection.execute(insert(nudges).prefix_with("OR IGNORE"), rows)

    def rebuild(self, snapshot: Snapshot) -> None:
        if not self._runtime.settings.detect.nudges:
            return self._clear()
        missed = select(findings.c.skill_id, findings.c.state, prompts.c.text).join(prompts).where(text(IS_MISS))
        with self._runtime.db.read() as connection:
            rows = connection.execute(missed.order_by(findings.c.at.desc()).limit(_MISSES_LOOKED_AT)).all()
            usual = connection.scalars(select(prompts.c.text).order_by(prompts.c.at.desc()).limit(_USUAL_PROMPTS)).all()
        seen_in = Counter(word for prompt in usual for word in _words(prompt))
        rarity = {word: 1 + math.log((len(usual) + 1) / (count + 1)) for word, count in seen_in.items() if count > 1}
        index = _Index(rarity=rarity, rarest=1 + math.log((len(usual) + 2) / 2))
        taken: Counter[int] = Counter()
        for skill_id, state, prompt in rows:
            has_room = taken[skill_id] < _PER_SKILL and len(index.skills) < _MISSES
            if state == "confirmed" and skill_id in snapshot.skills and has_room:
                taken[skill_id] += 1
                for word, weight in index.weigh(_words(prompt)).items():
                    index.postings.setdefault(word, []).append((len(index.skills), weight))
                index.skills.append(snapshot.skills[skill_id])
        for place in snapshot.views if taken else ():
            listed = snapshot.shown(*place).items()
            index.loadable[place] = {it: shown.view.name for it, shown in listed if shown.text is not None}
        self._index = index
        return None

    def _remember(self, agent: str, session: str, skill_id: int) -> bool:
        told = self._told.setdefault((agent, session), set())
        if skill_id in told:
            return False
        told.add(skill_id)
        if len(self._told) > _SESSIONS_REMEMBERED:
            del self._told[next(iter(self._told))]
        self._unsaved.append({"agent": agent, "external_id": session, "skill_id": skill_id, "at": self._runtime.now()})
        return True

    def _clear(self) -> None:
        self._index = _Index()
