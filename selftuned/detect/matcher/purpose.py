"""What a skill says it does, and how close a prompt is to that. The user's history plays no part here."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from selftuned.detect.matcher.space import unit
from selftuned.detect.matcher.types import SkillProfile
from selftuned.detect.matcher.words import DIMENSIONS, TEXT_LIMIT, Floats, embed_words, split_words

_BODY_LIMIT = 2400
_BODY_SENTENCES = 12
_FEWEST_WORDS = 4
_BOILERPLATE_COPIES = 3
_SENTENCE_END = re.compile(r"(?<=[.;])\s+|(?<=。)")
_CODE = re.compile(r"```.*?(```|\Z)", re.S)
_BLOCK_START = re.compile(r"\n\s*\n|^\s*(?:[-*+|>]|\d+[.)])\s|^#.*", re.M)
_EXCLUSION = re.compile(r"\b(instead(?! of)|do not (use|trigger)|don't (use|trigger)|not for|never use)\b", re.I)


def summary(skill: SkillProfile) -> list[str]:
    """Return the name and description by sentence, less those that say what the skill is not for."""
    first, *rest = _SENTENCE_END.split(skill.description[:TEXT_LIMIT])
    return [f"{skill.name} {first}", *(sentence for sentence in rest if not _EXCLUSION.search(sentence))]


def prose(bodies: Sequence[str]) -> list[list[str]]:
    """Return each body's first sentences, less code, headings, exclusions and what several skills share."""
    found = []
    for body in bodies:
        blocks = _BLOCK_START.split(_CODE.sub("\n\n", body[:_BODY_LIMIT]))
        sentences = (" ".join(sentence.split()) for block in blocks for sentence in _SENTENCE_END.split(block))
        found.append([it for it in dict.fromkeys(sentences) if not _EXCLUSION.search(it)])
    copies = Counter(sentence for sentences in found for sentence in sentences)
    return [
        [it for it in own if copies[it] < _BOILERPLATE_COPIES and len(split_words(it)) >= _FEWEST_WORDS][
            :_BODY_SENTENCES
        ]
        for own in found
    ]


def gist(texts: Sequence[str]) -> Floats:
    rows = np.zeros((len(texts), DIMENSIONS), np.float32)
    for row, text in zip(rows, texts, strict=True):
        row += embed_words(list(dict.fromkeys(split_words(text)))).sum(0)
    return unit(rows)


class Purposes:
    def __init__(self, passages: list[list[str]]) -> None:
        self._rows = gist([passage for own in passages for passage in own])
        self._starts = np.cumsum([0, *map(len, passages[:-1])])

    def closeness(self, prompts: Sequence[str]) -> Floats:
        """Return the cosine to each skill's nearest passage, by prompt and by skill."""
        return np.maximum.reduceat(gist(prompts) @ self._rows.T, self._starts, axis=1)
