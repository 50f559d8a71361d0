"""What a skill says it does, and how close a prompt is to that. The user's history plays no part here."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np

from selftuned.detect.matcher.types import SkillProfile
from selftuned.detect.matcher.words import DIMENSIONS, TEXT_LIMIT, Floats, Words, embed_words, split_words, unit

_BODY_LIMIT = 2400
_BODY_SENTENCES = 12
_FEWEST_WORDS = 4
_BOILERPLATE_COPIES = 3
_SENTENCE_END = re.compile(r"(?<=[.;])\s+|(?<=。)")
_CODE = re.compile(r"```.*?(```|\Z)", re.S)
_NOT_FOR_SECTION = re.compile(r"^#[^\n]*(not (to )?use|don't use|not for|out of scope).*?(?=^#|\Z)", re.I | re.M | re.S)
_BLOCK_START = re.compile(r"\n\s*\n|^[ \t]*(?:[-*+|>]|\d+[.)])\s|^#.*", re.M)
_EXCLUSION = re.compile(r"\b(instead(?! of)|do not (use|trigger)|don't (use|trigger)|not for|never use)\b", re.I)


def summary(copies: list[SkillProfile]) -> list[Words]:
    """Return the name and description by sentence, less those that say what the skill is not for."""
    sentences = []
    for skill in copies:
        first, *rest = _SENTENCE_END.split(skill.description[:TEXT_LIMIT])
        sentences += [f"{skill.name} {first}", *(sentence for sentence in rest if not _EXCLUSION.search(sentence))]
    return [split_words(sentence) for sentence in dict.fromkeys(sentences)]


def prose(bodies: Sequence[str]) -> list[list[Words]]:
    """Return each body's first sentences, less code, headings, exclusions and what several skills share."""
    found = []
    for body in bodies:
        blocks = _BLOCK_START.split(_NOT_FOR_SECTION.sub("", _CODE.sub("\n\n", body[:_BODY_LIMIT])))
        sentences = (" ".join(sentence.split()) for block in blocks for sentence in _SENTENCE_END.split(block))
        found.append([sentence for sentence in dict.fromkeys(sentences) if not _EXCLUSION.search(sentence)])
    copies = Counter(sentence for sentences in found for sentence in sentences)
    own = ((split_words(it) for it in sentences if copies[it] < _BOILERPLATE_COPIES) for sentences in found)
    return [list(islice((it for it in sentences if len(it) >= _FEWEST_WORDS), _BODY_SENTENCES)) for sentences in own]


def _gist(texts: Sequence[Words]) -> Floats:
    sums = [embed_words(list(dict.fromkeys(words))).sum(0) for words in texts]
    return unit(np.array(sums, np.float32).reshape(-1, DIMENSIONS))


class Purposes:
    def __init__(self, sentences: list[list[Words]]) -> None:
        self._rows = _gist([sentence for own in sentences for sentence in own])
        self._starts = np.cumsum([0, *map(len, sentences[:-1])])

    def closeness(self, prompts: Sequence[Words]) -> Floats:
        """Return the cosine to each skill's nearest sentence, by prompt and by skill."""
        return np.maximum.reduceat(_gist(prompts) @ self._rows.T, self._starts, axis=1)
