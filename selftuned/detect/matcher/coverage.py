"""How much of a prompt a skill's vocabulary accounts for, word by word."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from selftuned.detect.matcher.space import BATCH, Space
from selftuned.detect.matcher.words import Floats, Words, embed_words, unit

_WORDS_PER_SKILL = 400
_TELLING_LENGTH = 14  # of a word's vector: shorter ones, such as that of "the", count for less
_UNEXPLAINED = 2  # the weight added to each prompt, so that one word alone proves little


def _positions(words: Words) -> dict[str, int]:
    return {word: at for at, word in enumerate(dict.fromkeys(words))}


class Coverage:
    def __init__(self, space: Space, vocabularies: list[Words]) -> None:
        vocabularies = [list(dict.fromkeys(words))[:_WORDS_PER_SKILL] for words in vocabularies]
        known = _positions(list(chain(*vocabularies)))
        self._space, self._vectors = space, unit(embed_words(list(known)))
        self._vocabularies = [np.array([known[word] for word in words], np.intp) for words in vocabularies]

    def measure(self, prompts: Sequence[Words]) -> Floats:
        """Return a share from 0 to 1, by prompt and by skill."""
        positions = _positions(list(chain(*prompts)))
        words = list(positions)
        matches = np.empty((len(words), len(self._vocabularies)), np.float32)
        weights = self._space.rarity(words)
        for start in range(0, len(words), BATCH):
            vectors = embed_words(words[start : start + BATCH])
            matches[start : start + BATCH] = self._matches(unit(vectors))
            weights[start : start + BATCH] *= np.minimum(np.linalg.norm(vectors, axis=1) / _TELLING_LENGTH, 1) ** 2
        shares = np.empty((len(prompts), len(self._vocabularies)), np.float32)
        for share, prompt in zip(shares, prompts, strict=True):
            own = [positions[word] for word in dict.fromkeys(prompt)]
            share[:] = weights[own] @ matches[own] / (weights[own].sum() + _UNEXPLAINED)
        return shares

    def _matches(self, vectors: Floats) -> Floats:
        """Match each word to its nearest in each vocabulary. A word that suits every skill speaks for none."""
        cosines = self._vectors @ vectors.T
        best = np.array([cosines[own].max(0, initial=0) for own in self._vocabularies]) ** 2
        matches: Floats = np.maximum(best - best.sum(0) / (len(best) + 3), 0).T
        return matches
