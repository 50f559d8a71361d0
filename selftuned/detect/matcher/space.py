"""Turns texts into vectors whose dot product is their similarity, weighted for one user's vocabulary."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from itertools import chain, pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from selftuned.detect.matcher.sentences import SENTENCE_DIMENSIONS, Sentences
from selftuned.detect.matcher.words import DIMENSIONS, Floats, Words, embed_words, unit

BATCH = 256
_SLOTS = 1 << 18
_SPELLING_WIDTH = 4096
_MEANING_SHARE = 0.6
_SENTENCE_SHARE = 0.8  # of the meaning, where the sentence model is trusted
_WORDS, _SENTENCE = slice(DIMENSIONS), slice(DIMENSIONS, DIMENSIONS + SENTENCE_DIMENSIONS)
_SPELLING = slice(_SENTENCE.stop, _SENTENCE.stop + _SPELLING_WIDTH)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """Keep BLAS off the core that answers hooks."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1)
    return limit


@lru_cache(maxsize=1 << 14)
def _piece_slots(word: str) -> tuple[int, ...]:
    return tuple(crc32(f" {word} "[at : at + 4].encode()) % _SLOTS for at in range(max(len(word) - 1, 1)))


def _spelling_slots(words: Words) -> NDArray[np.intp]:
    """Hash each four-letter piece of a word, and each pair of neighbouring stems."""
    pairs = [crc32(f"{a[:5]}+{b[:5]}".encode()) % _SLOTS for a, b in pairwise(["", *words])]
    return np.fromiter(chain(*map(_piece_slots, words), pairs), np.intp)


def spelt_alike(rows: Floats, others: Floats) -> Floats:
    """Return the cosines by spelling alone. `rows` are as `encode` gave them, and `others` may be sums of such."""
    cosines: Floats = rows[:, _SPELLING] @ unit(others[:, _SPELLING]).T / (1 - _MEANING_SHARE) ** 0.5
    return cosines


class Space:
    """Joins three views of a text: what its words mean, what it means as a whole, and its spelling."""

    def __init__(self, corpus: Sequence[Words], sentences: Sentences | None = None) -> None:
        self._sentences = sentences
        self._size = len(corpus)
        self._texts_with = Counter(word for words in corpus for word in set(words))
        slot_counts = np.zeros(_SLOTS, np.float32)
        for words in corpus:
            slot_counts[_spelling_slots(words)] += 1
        self._slot_weights = self._rarity(slot_counts)
        self._slot_weights[_SLOTS // 2 :] *= -1  # with opposite signs, collisions cancel on average
        sample = corpus[:: len(corpus) // (4 * BATCH) + 1]
        # The added count keeps a few texts from defining what is usual.
        self._centre = np.sum([self._meaning(words) for words in sample], axis=0) / (len(sample) + 10)
        if sentences:
            vectors, trust = sentences.embed(sample)
            self._sentence_centre = trust @ vectors / (trust.sum() + 10)

    def encode(self, texts: Sequence[Words]) -> Floats:
        """Return one row per text, of length 1. A text without words gives zeros."""
        rows = np.zeros((len(texts), _SPELLING.stop), np.float32)
        for row, words in zip(rows, texts, strict=True):
            if words:
                row[_WORDS] = unit(self._meaning(words) - self._centre) * _MEANING_SHARE**0.5
                row[_SPELLING] = self._spelling(words) * (1 - _MEANING_SHARE) ** 0.5
        if self._sentences:
            vectors, trust = self._sentences.embed(texts)
            share = _SENTENCE_SHARE * trust[:, None]
            rows[:, _WORDS] *= np.sqrt(1 - share)
            rows[:, _SENTENCE] = unit(vectors - self._sentence_centre) * np.sqrt(_MEANING_SHARE * share)
        return rows

    def rarity(self, words: Words) -> Floats:
        """Return 1 for a word that the user has never used, and less for a common one."""
        counts = np.array([self._texts_with[word] for word in words], np.float32)
        return self._rarity(counts)

    def _rarity(self, counts: Floats) -> Floats:
        return np.array(1 - np.log1p(counts) / (1 + np.log1p(self._size)), np.float32)

    def _meaning(self, words: Words) -> Floats:
        distinct = list(dict.fromkeys(words))
        return unit(np.sqrt(self.rarity(distinct)) @ embed_words(distinct))

    def _spelling(self, words: Words) -> Floats:
        slots, counts = np.unique(_spelling_slots(words), return_counts=True)
        weights = self._slot_weights[slots] * (1 + np.log(counts))
        return unit(np.bincount(slots % _SPELLING_WIDTH, weights, _SPELLING_WIDTH).astype(np.float32))
