"""How the stand-in picks a skill: by the words that a prompt and a description share.

It has nothing in common with the product's matcher, so that neither can flatter the other.
"""

import re
from collections.abc import Mapping

THRESHOLD = 0.35  # two shared words, or one when the prompt has no more than two
_FEWEST_WORDS, _MOST_WORDS = 2, 5
_FOCUSED_LENGTH = 30  # a description with more words than this matches by chance, so each counts for less

_WORD = re.compile(r"[^\W_]{2,}")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ings?|ies|ied|ed|es|e|y|(?<!s)s)$")
_FILLER = """
    about add after again all also an and any anything are as ask asks at be been before build but by can code could
    create do does each file fix for from get give had has have help her here his how if in into is it its just let
    like make me more my need new no not now of on one only or other our out please put run set should skill so some
    something than thank that the their them then there these they thing this those to turn up us use used user using
    via want was we were what when whenever where which while who why will with work would write you your
"""
# As skill names, these are too ordinary to be a mention unless the prompt marks them as one.
_ORDINARY_NAMES = frozenset({"batch", "debug", "init", "loop", "review", "run", "schedule", "simplify", "verify"})


def _stems(text: str) -> set[str]:
    return {_ENDING.sub("", word) for word in _WORD.findall(text.lower())}


_FILLER_STEMS = _stems(_FILLER)


def content_stems(text: str) -> set[str]:
    return _stems(text) - _FILLER_STEMS


def similarity(prompt: str, text: str) -> float:
    """From 0 to 1: how much of the prompt the text covers."""
    asked, offered = content_stems(prompt), content_stems(text)
    covered = len(asked & offered) / min(max(len(asked), _FEWEST_WORDS), _MOST_WORDS)
    return min(1.0, covered * _FOCUSED_LENGTH / max(len(offered), _FOCUSED_LENGTH))


def pick(prompt: str, listing: Mapping[str, str]) -> str | None:
    """The skill that the prompt names, else the closest one if it is close enough. `listing` is name to description."""
    scores = {name: similarity(prompt, f"{name} {listing[name]}") for name in sorted(listing)}
    named = [name for name in scores if _is_named(prompt, name)]
    close = [name for name, score in scores.items() if score >= THRESHOLD]
    return max(named or close, key=scores.__getitem__, default=None)


def _is_named(prompt: str, name: str) -> bool:
    bare = name.rpartition(":")[2].lower()
    word = re.escape(bare)
    if bare in _ORDINARY_NAMES:
        word = rf"(?:[/$]{word}|{word}\W? skill|skill \W?{word})"
    return re.search(rf"(?<![\w.-]){word}(?![\w/-]|\.\w)", prompt.lower()) is not None
