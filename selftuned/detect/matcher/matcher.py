"""Scores prompts against skills. docs/matcher.md explains the method."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np

from selftuned.detect.matcher.centres import Centres
from selftuned.detect.matcher.coverage import Coverage
from selftuned.detect.matcher.overlap import Bag, Overlap, weigh
from selftuned.detect.matcher.purpose import Purposes, prose, summary
from selftuned.detect.matcher.ridge import Ridge
from selftuned.detect.matcher.sentences import Sentences
from selftuned.detect.matcher.space import BATCH, Space, one_thread, spelt_alike
from selftuned.detect.matcher.types import SHORTLIST, WEIGHTS, Match, SkillProfile
from selftuned.detect.matcher.words import Floats, Words, split_words, unit
from selftuned.detect.taxonomy import names_skill

BACKGROUND_LIMIT = 2000
EXAMPLES_PER_SKILL = 40
EXAMPLES_IN_ALL = 1000

_OVERLAP_SHARE = 0.4
_DESCRIPTION_TARGET = 2
_LABELLED_DOUBT, _BACKGROUND_DOUBT = 0.5, 1
_CLEAR, _CERTAIN = 0.75, 0.875  # fits of 0.3 and 0.7, saturated
_ROUNDS = 3
_REPEAT = 0.63
_NEIGHBOURS = 30
_SEED, _CLOSE = 0.4, 0.45  # of `Purposes.closeness`: starts as an example; is always shortlisted

Terms = list[Floats | float]


def _share_out(prompts: Iterable[Iterable[str]]) -> list[tuple[int, Words]]:
    """Take distinct prompts from each skill in turn, up to the limits, as (skill's position, words)."""
    own = [
        [(at, text) for text in islice(dict.fromkeys(texts), EXAMPLES_PER_SKILL)] for at, texts in enumerate(prompts)
    ]
    return [(at, split_words(text)) for at, text in islice(filter(None, chain(*zip_longest(*own))), EXAMPLES_IN_ALL)]


def _examples(copies: list[SkillProfile]) -> list[str]:
    """A prompt that names the skill need not say what the skill does, so its other words would mislead."""
    return [text for skill in copies for text in skill.needed if not names_skill(text, skill.name)]


def _without_repeats(similarity: Floats, start: int) -> list[int]:
    """Keep one row of each set of near-identical ones, from `start` on."""
    kept, covered = [], np.zeros(len(similarity), bool)
    for at in range(start, len(similarity)):
        if not covered[at]:
            kept.append(at)
            covered |= similarity[at] >= _REPEAT
    return kept


def _nearest_only(closeness: Floats) -> Floats:
    nearest: Floats = closeness * (np.arange(closeness.shape[1]) == closeness.argmax(1, keepdims=True))
    return nearest


def _blend(likeness: Floats, overlap: Floats) -> Floats:
    """In the place of `overlap`, since both may be large."""
    overlap -= likeness
    overlap *= _OVERLAP_SHARE
    overlap += likeness
    return overlap


def _saturated(fit: Floats) -> Floats:
    """The first tenth of a perfect fit says as much as the rest."""
    return np.asarray(1 - 0.1 / (np.maximum(fit, 0) + 0.1), np.float32)


def _chances(terms: Terms, offered: Floats | float = 1.0) -> Floats:
    """Share the probability among the offered skills and "none of them". The first term is the saturated fit."""
    odds = np.exp(np.minimum(sum(weight * term for weight, term in zip(WEIGHTS, terms, strict=True)), 50)) * offered
    # Where a user repeats a few topics, everything is close to ordinary work. A high fit has allowed for that already.
    floor = np.clip((terms[0] - _CLEAR) / (_CERTAIN - _CLEAR), 0, 1) * offered
    chances = np.maximum(odds / (1 + odds.sum(1, keepdims=True)), floor)
    return np.asarray(chances / np.maximum(chances.sum(1, keepdims=True), 1), np.float32)


class Matcher:
    """`background` is an unlabelled sample of the prompts on which no skill fired. It may hold the misses."""

    def __init__(self, skills: list[SkillProfile], background: list[str], cache_file: Path | None = None) -> None:
        self._sentences = Sentences(cache_file)
        # Copies of a skill in several projects or agents share a name. As rivals they would split one score.
        copies = defaultdict(list)
        for skill in skills:
            copies[skill.name].append(skill)
        self._ids = [[skill.id for skill in group] for group in copies.values()]
        if skills:
            texts = map(split_words, islice(dict.fromkeys(background), BACKGROUND_LIMIT))
            silent = list({tuple(words): words for words in texts}.values())  # or one habit would define what is usual
            with one_thread():
                self._learn(silent, self._read(list(copies.values()), silent))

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
        texts = [split_words(prompt) for prompt in prompts]
        rows = self._space.encode(texts)
        terms = self._evidence(texts, rows, rows @ self._rows.T)
        return np.stack(np.broadcast_arrays(*terms), axis=-1, dtype=np.float32)

    def _read(self, groups: list[list[SkillProfile]], background: list[Words]) -> list[Bag]:
        """Make one row and one bag for each skill, then for each example, then for each background prompt."""
        needed = _share_out(map(_examples, groups))
        dismissed = _share_out(chain(*(skill.not_needed for skill in group)) for group in groups)
        described, explained = [summary(group) for group in groups], prose([group[0].body for group in groups])
        self._purposes = Purposes([[*a, *b] for a, b in zip(described, explained, strict=True)])
        summaries, bodies = ([list(chain(*sentences)) for sentences in part] for part in (described, explained))
        texts = [*summaries, *(words for _, words in needed), *background]
        self._space = Space(texts, self._sentences)
        self._rows, bags = self._space.encode(texts), [weigh(self._space, words) for words in texts]
        for at, (body, row) in enumerate(zip(bodies, self._space.encode(bodies), strict=True)):
            share = max(0.3, 1.5 - len(summaries[at]) / 15)  # the less a description says, the more the body must
            self._rows[at] = unit(self._rows[at] + share * row)
            bags[at] = weigh(self._space, body, share) | bags[at]
        self._owners = np.array([*range(len(groups)), *(at for at, _ in needed)])
        vocabularies = [[*a, *b] for a, b in zip(summaries, bodies, strict=True)]
        for at, words in needed:
            vocabularies[at] += words
        self._coverage = Coverage(self._space, vocabularies)
        self._dismissed = self._space.encode([words for _, words in dismissed])
        self._dismissed_for = np.array([at for at, _ in dismissed], np.intp)
        return bags

    def _learn(self, background: list[Words], bags: list[Bag]) -> None:
        labelled, skills = len(self._owners), len(self._ids)
        similarity = self._rows @ self._rows.T
        distinct = _without_repeats(similarity, labelled)
        kept = [*range(labelled), *distinct]
        self._rows, similarity = self._rows[kept], similarity[np.ix_(kept, kept)]
        self._overlap = Overlap()
        similarity = _blend(similarity, self._overlap.fit([bags[at] for at in kept]))
        doubt = np.array([_LABELLED_DOUBT] * labelled + [_BACKGROUND_DOUBT] * len(distinct), np.float32)
        self._ridge = Ridge(similarity, doubt)
        nearness = similarity[labelled:, labelled:].copy()
        np.fill_diagonal(nearness, 0)
        background = [background[at - labelled] for at in distinct]
        wording = self._wording(background, self._rows[labelled:])
        targets = np.zeros((len(kept), skills), np.float32)
        targets[range(labelled), self._owners] = 1
        targets[:skills] *= _DESCRIPTION_TARGET
        # Misses must not vouch for each other as ordinary. So the closest prompts start as examples, and each round
        # makes every background prompt an example in proportion to its score.
        targets[labelled:] = _nearest_only(self._purposes.closeness(background)) >= _SEED
        for _ in range(_ROUNDS):
            fit = self._fit(similarity, targets)
            central = self._centres.measure(similarity[labelled:], np.arange(labelled, len(kept)))
            targets[labelled:] = _chances(self._terms(fit, central, nearness, wording))
        self._fit(similarity, targets)

    def _fit(self, similarity: Floats, targets: Floats) -> Floats:
        """Return each background prompt's fit to each skill, then the same with only the labelled rows as examples."""
        labelled = len(self._owners)
        self._ordinary = 1 - targets[labelled:].sum(1)
        self._example_counts = np.bincount(self._owners).astype(np.float32) + targets[labelled:].sum(0)
        self._centres = Centres(similarity, targets)
        only_labelled = targets * (np.arange(len(targets)) < labelled)[:, None]
        return self._ridge.fit(np.hstack([targets, only_labelled]))[labelled:]

    def _wording(self, prompts: list[Words], rows: Floats) -> Terms:
        """Return the terms that the background's labels do not change."""
        quoted = np.maximum(spelt_alike(rows, self._rows[: len(self._ids)]), 0)
        return [np.sqrt(share + 0.01) for share in (self._coverage.measure(prompts), quoted)]

    def _terms(self, fit: Floats, central: Floats, nearness: Floats, wording: Terms) -> Terms:
        ordinary = np.pad(nearness * self._ordinary, ((0, 0), (0, _NEIGHBOURS)))
        ordinary.partition(-_NEIGHBOURS)
        support, labels_support = np.hsplit(_saturated(fit), 2)
        any_skill, size = fit[:, : len(self._ids)].sum(1, keepdims=True), float(np.log(len(self._ordinary) + 8))
        return [
            support,
            support * np.log(np.bincount(self._owners), dtype=np.float32),  # a fit to more labels is worth more
            support - labels_support,  # what other likely misses add
            any_skill,
            any_skill * size,
            ordinary[:, -_NEIGHBOURS:].mean(1, keepdims=True),
            central,
            *wording,
            # Many examples make everything look close, and few background prompts make everything look unusual.
            np.log(self._example_counts),
            size,
            float(np.log(max(len(self._ids), 2))),  # the weights were fitted on two skills and more
            1.0,
        ]

    def _evidence(self, prompts: list[Words], rows: Floats, likeness: Floats) -> Terms:
        labelled = len(self._owners)
        # A prompt's own copy in the background says nothing about it. The padding stands for "no such copy".
        copies = np.pad(likeness[:, labelled:], ((0, 0), (0, 1)))
        twin = np.where(copies.max(1) >= _REPEAT, copies.argmax(1), -1)
        without = np.where(twin < 0, -1, twin + labelled)
        similarity = _blend(likeness, self._overlap.compare([weigh(self._space, words) for words in prompts]))
        nearness = np.pad(similarity[:, labelled:], ((0, 0), (0, 1)))
        nearness[range(len(twin)), twin] = 0
        fit, central = self._ridge.predict(similarity, without), self._centres.measure(similarity, without)
        return self._terms(fit, central, nearness[:, :-1], self._wording(prompts, rows))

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
        texts = [split_words(prompt) for prompt in prompts]
        rows = self._space.encode(texts)
        similarity = rows @ self._rows.T
        offered = np.array([masks[offer] for offer in available])
        scores = _chances(self._evidence(texts, rows, similarity), offered)
        # However usual such prompts are, a judge must see one that is close to what a skill says it does.
        closeness = _nearest_only(self._purposes.closeness(texts) * offered)
        scores = np.maximum(scores, (closeness >= _CLOSE) * SHORTLIST * closeness / _CLOSE)
        scores *= self._undismissed(rows, similarity)
        ranked = []
        for row, offer in zip(scores, available, strict=True):
            order = np.argsort(-row, kind="stable")
            matches = (Match(skill, round(float(row[at]), 4)) for at in order for skill in listed[offer][at])
            ranked.append(list(islice(matches, top)))
        return ranked
