"""Compares two texts word by word. A text's mean vector blurs the one word that says what it is about."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from selftuned.detect.matcher.space import BATCH, Space
from selftuned.detect.matcher.words import Floats, Words, embed_words, unit

Bag = dict[str, float]
"""A text's words, each with its weight."""

_Placed = tuple[NDArray[np.intp], Floats]  # a bag, as positions in a vocabulary and weights that add up to 1
_Cosines = NDArray[np.uint8]  # a byte each, since there is one for every pair of words

_WORDS_PER_TEXT = 64
_VOCABULARY = 6000  # the corpus's commonest words: the cost is its square
_LENIENCY = 0.7  # the power of a cosine: under 1, a word that is only related counts for more


def weigh(space: Space, words: Words, share: float = 1) -> Bag:
    """Rare words weigh more, and so do those that say more."""
    distinct = list(dict.fromkeys(words))
    weights = share * space.rarity(distinct) * np.sqrt(np.linalg.norm(embed_words(distinct), axis=1))
    return dict(zip(distinct, weights.tolist(), strict=True))


class Overlap:
    """Each word is matched to its nearest in the other text. Two texts are alike if each accounts for the other."""

    def fit(self, corpus: Sequence[Bag]) -> Floats:
        """Return the similarity of every two texts of the corpus."""
        self._vectors, self._corpus = _place(corpus, _VOCABULARY)
        shares = _accounted_for(self._corpus, self._corpus, _cosines(self._vectors, self._vectors))
        shares *= shares.T
        alike = np.sqrt(shares, out=shares)
        self._usual = self._mean(alike)
        self._mean_usual = float(self._usual.mean())
        self._lengths = self._length(self._usual)
        return self._centred(alike)

    def compare(self, texts: Sequence[Bag]) -> Floats:
        """Return the similarity of each text to each of the corpus."""
        vectors, placed = _place(texts, None)
        cosines = _cosines(vectors, self._vectors)
        theirs = _accounted_for(self._corpus, placed, cosines)
        return self._centred(np.sqrt(_accounted_for(placed, self._corpus, cosines.T.copy()) * theirs.T))

    def _centred(self, alike: Floats) -> Floats:
        """Take away what a text shares with texts in general: a long one has a near word for everything."""
        usual = self._mean(alike)[:, None]
        alike -= usual
        alike -= self._usual - self._mean_usual
        alike /= self._length(usual)
        alike /= self._lengths
        return alike

    def _mean(self, alike: Floats) -> Floats:
        # The added count keeps a few texts from defining what is usual.
        mean: Floats = alike.sum(1) / (len(self._corpus) + 10)
        return mean

    def _length(self, usual: Floats) -> Floats:
        length: Floats = np.sqrt(np.maximum(1 - 2 * usual + self._mean_usual, 0.1))
        return length


def _place(bags: Sequence[Bag], most_words: int | None) -> tuple[Floats, list[_Placed]]:
    """Return the vectors of the bags' vocabulary, and each bag's heaviest words in it."""
    heaviest = [sorted(bag, key=bag.__getitem__, reverse=True)[:_WORDS_PER_TEXT] for bag in bags]
    counts = Counter(word for words in heaviest for word in words)
    positions = {word: at for at, (word, _) in enumerate(counts.most_common(most_words))}
    placed = []
    for bag, words in zip(bags, heaviest, strict=True):
        known = [word for word in words if word in positions]
        weights = np.array([bag[word] for word in known], np.float32)
        placed.append((np.array([positions[word] for word in known], np.intp), weights / (weights.sum() + 1e-9)))
    return unit(embed_words(list(positions))), placed


def _cosines(rows: Floats, columns: Floats) -> _Cosines:
    cosines = np.empty((len(rows), len(columns)), np.uint8)
    for start in range(0, len(rows), BATCH):
        cosines[start : start + BATCH] = np.maximum(rows[start : start + BATCH] @ columns.T, 0) ** _LENIENCY * 255
    return cosines


def _accounted_for(texts: list[_Placed], others: list[_Placed], cosines: _Cosines) -> Floats:
    """Return how much of each text each other one accounts for. `cosines` has a row for each of the others' words."""
    nearest = np.array([cosines[words].max(0, initial=0) for words, _ in others]).T.copy()
    shares = np.empty((len(texts), len(others)), np.float32)
    for row, (words, weights) in zip(shares, texts, strict=True):
        row[:] = weights / 255 @ nearest[words].astype(np.float32)
    return shares
