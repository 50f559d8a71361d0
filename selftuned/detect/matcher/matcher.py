"""Scores prompts against skills. docs/matcher.md explains the method."""

from collections import defaultdict
from itertools import chain, islice, zip_longest

import numpy as np

from selftuned.detect.matcher.purpose import Purposes, prose, summary
from selftuned.detect.matcher.ridge import Ridge
from selftuned.detect.matcher.space import BATCH, Space, one_thread, unit
from selftuned.detect.matcher.types import SHORTLIST, Match, SkillProfile
from selftuned.detect.matcher.words import Floats
from selftuned.detect.taxonomy import names_skill

BACKGROUND_LIMIT = 2000
EXAMPLES_PER_SKILL = 40
EXAMPLES_IN_ALL = 1000

WEIGHTS = (18.4, 2.5, -27.4, -3.7, -0.9, -3.5)
"""Of the terms in `Matcher.evidence`. `tests/bench/matcher.py --fit` computes them."""

_DESCRIPTION_TARGET = 2.5
_BODY_SHARE = 0.3
_LABELLED_DOUBT, _BACKGROUND_DOUBT = 0.5, 5.0
_LIKELY_MISS = 0.45
_REPEAT = 0.6
_NEIGHBOURS = 8
_CLOSE = 0.35


def _share_out(prompts: list[list[str]]) -> list[tuple[int, str]]:
    """Take distinct prompts from each skill in turn, up to the limits, as (skill's position, prompt)."""
    own = [
        [(at, text) for text in islice(dict.fromkeys(texts), EXAMPLES_PER_SKILL)] for at, texts in enumerate(prompts)
    ]
    return list(islice(filter(None, chain(*zip_longest(*own))), EXAMPLES_IN_ALL))


def _without_repeats(similarity: Floats, start: int) -> list[int]:
    """Keep one row of each set of near-identical ones, from `start` on."""
    kept, covered = [], np.zeros(len(similarity), bool)
    for at in range(start, len(similarity)):
        if not covered[at]:
            kept.append(at)
            covered |= similarity[at] >= _REPEAT
    return kept


def _chances(evidence: Floats, offered: Floats | float = 1.0) -> Floats:
    """Share the probability among the offered skills and "none of them"."""
    odds = np.exp(np.minimum(evidence @ np.array(WEIGHTS, np.float32), 50)) * offered
    chances: Floats = odds / (1 + odds.sum(1, keepdims=True))
    return chances


class Matcher:
    """`background` is an unlabelled sample of the prompts on which no skill fired. It may hold the misses."""

    def __init__(self, skills: list[SkillProfile], background: list[str]) -> None:
        # Copies of a skill in several projects or agents share a name. As rivals they would split one score.
        copies = defaultdict(list)
        for skill in skills:
            copies[skill.name].append(skill)
        self._ids = [[skill.id for skill in group] for group in copies.values()]
        if skills:
            with one_thread():
                self._learn(list(copies.values()), list(islice(dict.fromkeys(background), BACKGROUND_LIMIT)))

    def rank(
        self, prompts: list[str], available: list[frozenset[int] | None] | None = None, top: int = 3
    ) -> list[list[Match]]:
        """Return each prompt's best matches, best first, among the skills available to it (None: all)."""
        if available is None:
            available = [None] * len(prompts)
        if len(available) != len(prompts):
            raise ValueError("`available` needs one entry per prompt")
        if not self._ids:
            return [[] for _ in prompts]
        ranked = []
        with one_thread():
            for start in range(0, len(prompts), BATCH):
                ranked += self._rank_batch(prompts[start : start + BATCH], available[start : start + BATCH], top)
        return ranked

    def evidence(self, prompts: list[str]) -> Floats:
        """Return the terms that `WEIGHTS` combines, by prompt and by skill name."""
        return self._evidence(self._space.encode(prompts) @ self._rows.T)

    def _learn(self, groups: list[list[SkillProfile]], background: list[str]) -> None:
        # A prompt that names the skill need not say what the skill does, so its other words would mislead.
        needed = _share_out(
            [
                [text for skill in group for text in skill.needed if not names_skill(text, skill.name)]
                for group in groups
            ]
        )
        dismissed = _share_out([[text for skill in group for text in skill.not_needed] for group in groups])
        described = [list(dict.fromkeys(chain(*map(summary, group)))) for group in groups]
        explained = prose([group[0].body for group in groups])
        self._purposes = Purposes([[*a, *b] for a, b in zip(described, explained, strict=True)])
        summaries = [" ".join(sentences) for sentences in described]
        texts = [*summaries, *(text for _, text in needed), *background]
        self._space = Space(texts)
        self._dismissed = self._space.encode([text for _, text in dismissed])
        self._dismissed_for = np.array([at for at, _ in dismissed], np.intp)
        self._owners = np.array([*range(len(groups)), *(at for at, _ in needed)])
        self._examples = np.bincount(self._owners).astype(np.float32) - 1
        labelled = len(self._owners)

        rows = self._space.encode(texts)
        bodies = self._space.encode([" ".join(sentences) for sentences in explained])
        # The less a description says, the more the body must.
        shares = np.array([[max(_BODY_SHARE, 1.5 - len(text) / 100)] for text in summaries], np.float32)
        rows[: len(groups)] = unit(rows[: len(groups)] + shares * bodies)
        similarity = rows @ rows.T
        kept = [*range(labelled), *_without_repeats(similarity, labelled)]
        self._rows, similarity = rows[kept], similarity[np.ix_(kept, kept)]
        del rows
        self._fit(similarity)

    def _fit(self, similarity: Floats) -> None:
        labelled, skills = len(self._owners), len(self._ids)
        targets = np.zeros((len(similarity), skills), np.float32)
        targets[range(labelled), self._owners] = 1
        targets[:skills] *= _DESCRIPTION_TARGET
        doubt = np.full(len(similarity), _LABELLED_DOUBT, np.float32)
        # Misses must not vouch for each other, so a model that never saw the background says which of it is ordinary.
        blind = Ridge(similarity[:labelled, :labelled], targets[:labelled], doubt[:labelled])
        likeness = blind.predict(similarity[labelled:, :labelled], np.full(len(similarity) - labelled, -1)).max(1)
        self._ordinary = 0.5 - np.tanh(10 * (likeness - _LIKELY_MISS)) / 2
        doubt[labelled:] = _BACKGROUND_DOUBT / np.maximum(self._ordinary, 0.01)
        self._ridge = Ridge(similarity, targets, doubt)
        # The full model then finds the subtler misses among the rest.
        self._ordinary *= 1 - _chances(self._evidence(similarity[labelled:])).sum(1)

    def _evidence(self, similarity: Floats) -> Floats:
        labelled = len(self._owners)
        # A prompt's own copy in the background says nothing about it. The padding stands for "no such copy".
        nearness = np.pad(similarity[:, labelled:], ((0, 0), (0, _NEIGHBOURS)))
        twin = np.where(nearness.max(1) >= _REPEAT, nearness.argmax(1), -1)
        nearness[range(len(twin)), twin] = 0
        nearness[:, :-_NEIGHBOURS] *= self._ordinary
        usualness = np.partition(nearness, -_NEIGHBOURS)[:, -_NEIGHBOURS:].mean(1, keepdims=True)
        fit = self._ridge.predict(similarity, np.where(twin < 0, -1, twin + labelled))
        # Few background prompts make everything look unusual, and many examples make everything look close.
        sizes = (1 + len(self._ordinary) / _NEIGHBOURS) ** -0.5, np.log1p(self._examples)
        terms = np.sqrt(np.maximum(fit, 0) + 0.01), fit.sum(1, keepdims=True), usualness, *sizes, 1
        return np.stack(np.broadcast_arrays(*terms), axis=-1, dtype=np.float32)

    def _undismissed(self, rows: Floats, similarity: Floats) -> Floats:
        """Return a factor that falls to 0 as a prompt gets nearer to a skill's dismissals than to its examples."""
        factor = np.ones((len(rows), len(self._ids)), np.float32)
        nearness = rows @ self._dismissed.T
        for skill in np.unique(self._dismissed_for):
            against = nearness[:, self._dismissed_for == skill].max(1)
            support = similarity[:, np.flatnonzero(self._owners == skill)].max(1)
            factor[:, skill] = np.clip(1 - 4 * (against - support), 0, 1)
        return factor

    def _rank_batch(self, prompts: list[str], available: list[frozenset[int] | None], top: int) -> list[list[Match]]:
        listed = {
            offer: [[at for at in ids if offer is None or at in offer] for ids in self._ids] for offer in set(available)
        }
        masks = {offer: np.array([bool(ids) for ids in groups], np.float32) for offer, groups in listed.items()}
        rows = self._space.encode(prompts)
        similarity = rows @ self._rows.T
        offered = np.array([masks[offer] for offer in available])
        scores = _chances(self._evidence(similarity), offered)
        # However usual such prompts are, a judge must see one that is close to what a skill says it does.
        closeness = self._purposes.closeness(prompts) * offered
        is_close = (closeness >= _CLOSE) & (closeness == closeness.max(1, keepdims=True))
        scores = np.maximum(scores, is_close * SHORTLIST * closeness / _CLOSE)
        scores *= self._undismissed(rows, similarity)
        ranked = []
        for row, offer in zip(scores, available, strict=True):
            order = np.argsort(-row, kind="stable")
            matches = (Match(skill, round(float(row[at]), 4)) for at in order for skill in listed[offer][at])
            ranked.append(list(islice(matches, top)))
        return ranked
