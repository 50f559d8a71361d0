"""The plain words and sentences of a text, for variants that are made by rule."""

import re

_CODE = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|`[^`\n]*`|^(?: {4}|\t|[#|]).*?$", re.MULTILINE | re.DOTALL)
_WORD = re.compile(r"(?<![\w@./\\-])[^\W\d_]{4,}(?![\w@/\\-]|\.\w)")
_BREAK = re.compile(r"\n\s*\n|\n\s*(?:[-*+]|\d+[.)])\s+|(?<=[.!?])\s+(?=[^\Wa-z])")
_FILLER = """
    about after also always anything before could does each every from give have help into just like make more must
    need never only other over please read should skill some than that their them then there these they this those
    used user users using want wants what when where which while will with would your
"""
_FILLER_WORDS = frozenset(_FILLER.split())


def words(text: str) -> list[str]:
    """Distinct, in order, and in lower case."""
    return [word for word in dict.fromkeys(_WORD.findall(text.casefold())) if word not in _FILLER_WORDS]


def sentences(markdown: str) -> list[str]:
    """Those with no code in them. Headings and tables are left out."""
    prose = _CODE.sub(lambda code: "\0" if re.fullmatch("`[^`]*`", code[0]) else "\n\n", markdown)
    found = (" ".join(part.split()) for part in _BREAK.split(f"\n{prose}"))
    return [sentence for sentence in found if sentence and "\0" not in sentence]
