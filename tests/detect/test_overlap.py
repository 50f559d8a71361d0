import random

import numpy as np
import pytest

from selftuned.detect.matcher import overlap
from selftuned.detect.matcher.overlap import Overlap, weigh
from selftuned.detect.matcher.space import Space
from selftuned.detect.matcher.words import split_words
from tests.detect.scene import CODING


def bags(corpus, *others):
    space = Space([split_words(text) for text in corpus])
    return [weigh(space, split_words(text)) for text in (others or corpus)]


def test_a_related_word_counts_where_none_is_shared():
    corpus = ["draw a chart", "book a hotel", *CODING]
    alike = Overlap()
    alike.fit(bags(corpus))
    assert alike.compare(bags(corpus, "plot this graph", "reserve some accommodation")).argmax(1).tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(20))
def test_a_text_compares_as_it_did_in_the_corpus(seed):
    """The matcher learns from one and scores with the other."""
    chance, words = random.Random(seed), [*" ".join(CODING).split(), "幻灯片", "résumé", "!!!"]
    corpus = bags([" ".join(chance.choices(words, k=chance.choice([0, 1, 5, 200]))) for _ in range(1 + seed)])
    alike = Overlap()
    within = alike.fit(corpus)
    assert np.isfinite(within).all()
    assert within == pytest.approx(within.T, abs=0.02)
    assert within == pytest.approx(alike.compare(corpus), abs=0.02)


def test_past_the_vocabulary_limit_the_commonest_words_still_match(monkeypatch):
    monkeypatch.setattr(overlap, "_VOCABULARY", 2)
    corpus = ["chart", "hotel", "chart apples", "hotel pears", "plums"]
    alike = Overlap()
    assert np.isfinite(alike.fit(bags(corpus))).all()
    assert alike.compare(bags(corpus, "graph", "motel")).argmax(1).tolist() == [0, 1]
