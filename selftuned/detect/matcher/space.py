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

from selftuned.detect.matcher.words import DIMENSIONS, Floats, embed_words, split_words

BATCH = 256
_ANCHORS = 2048
_RELATED = 0.25
_SLOTS = 1 << 18
_SPELLING_WIDTH = 2048
_MEANING_SHARE, _RELATED_SHARE, _SPELLING_SHARE = 0.28, 0.40, 0.32


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """Keep BLAS off the core that answers hooks."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1)
    return limit


def unit(rows: Floats) -> Floats:
    scaled: Floats = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9)
    return scaled


@lru_cache(maxsize=1 << 14)
def _piece_slots(word: str) -> tuple[int, ...]:
    return tuple(crc32(f" {word} "[at : at + 4].encode()) % _SLOTS for at in range(max(len(word) - 1, 1)))


def _spelling_slots(words: list[str]) -> NDArray[np.intp]:
    """Hash each four-letter piece of a word, and each pair of neighbouring stems."""
    pairs = [crc32(f"{a[:5]}+{b[:5]}".encode()) % _SLOTS for a, b in pairwise(["", *words])]
    return np.fromiter(chain(*map(_piece_slots, words), pairs, pairs), np.intp)


class Space:
    """Joins three views of a text: its overall meaning, the words related to its words, and its spelling."""

    def __init__(self, corpus: Sequence[str]) -> None:
        texts = [split_words(text) for text in corpus]
        self._size = len(texts)
        self._texts_with = Counter(word for words in texts for word in dict.fromkeys(words))
        self._anchors = unit(embed_words([word for word, _ in self._texts_with.most_common(_ANCHORS)]))
        slot_counts = np.zeros(_SLOTS, np.float32)
        for words in texts:
            slot_counts[_spelling_slots(words)] += 1
        self._slot_weights = self._rarity(slot_counts)
        self._slot_weights[_SLOTS // 2 :] *= -1  # with opposite signs, collisions cancel on average
        self._centre = np.zeros(DIMENSIONS, np.float32)
        sample = texts[:: len(texts) // BATCH + 1]
        # The added count keeps a few texts from defining what is usual.
        self._centre = self._word_views(sample)[0].sum(0) / (len(sample) + 10)

    def encode(self, texts: Sequence[str]) -> Floats:
        """Return one row per text, of length 1 at most. A text without words gives zeros."""
        rows = np.empty((len(texts), DIMENSIONS + len(self._anchors) + _SPELLING_WIDTH), np.float32)
        for start in range(0, len(texts), BATCH):
            batch = [split_words(text) for text in texts[start : start + BATCH]]
            meaning, related = self._word_views(batch)
            spelling = unit(np.array([self._spelling(words) for words in batch]))
            views = meaning * _MEANING_SHARE**0.5, related * _RELATED_SHARE**0.5, spelling * _SPELLING_SHARE**0.5
            rows[start : start + BATCH] = np.hstack(views)
        return rows

    def _rarity(self, counts: Floats) -> Floats:
        rarity: Floats = 1 + np.log((self._size + 1) / (counts + 1))
        return rarity

    def _spelling(self, words: list[str]) -> Floats:
        slots, counts = np.unique(_spelling_slots(words), return_counts=True)
        weights = self._slot_weights[slots] * (1 + np.log(counts))
        return np.bincount(slots % _SPELLING_WIDTH, weights, _SPELLING_WIDTH).astype(np.float32)

    def _word_views(self, texts: list[list[str]]) -> tuple[Floats, Floats]:
        columns = {word: at for at, word in enumerate(dict.fromkeys(chain(*texts)))}
        vectors = embed_words(list(columns))
        rarity = np.sqrt(self._rarity(np.array([self._texts_with[word] for word in columns], np.float32)))
        salience = np.minimum(np.linalg.norm(vectors, axis=1), 12) ** 0.3
        links = unit(vectors) @ self._anchors.T
        links *= links * (links > _RELATED)
        reach = np.einsum("ij,ij->i", links, links)
        links /= np.sqrt(np.maximum(reach, 1))[:, None]
        meaning = np.zeros((len(texts), DIMENSIONS), np.float32)
        nearby = np.zeros((len(texts), len(self._anchors)), np.float32)
        for row, words in enumerate(texts):
            if not words:
                continue
            at, counts = np.unique([columns[word] for word in words], return_counts=True)
            weights = rarity[at] * (1 + np.log(counts, dtype=np.float32))
            meaning[row] = unit(weights @ vectors[at]) - self._centre
            weights *= salience[at]
            spread = weights @ links[at]
            # Words far from every anchor still count towards the length, or the few known ones would dominate.
            nearby[row] = spread / np.sqrt(spread @ spread + weights**2 @ np.maximum(1 - reach[at], 0))
        return unit(meaning), nearby
