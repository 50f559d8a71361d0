"""Splits a text into words, and gives each word a vector."""

import re
import unicodedata
from functools import cache, lru_cache
from hashlib import shake_128
from importlib.metadata import distribution

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

Floats = NDArray[np.float32]
Words = list[str]

TEXT_LIMIT = 1200
DIMENSIONS = 256
_TYPICAL_LENGTH = 10

# Indic scripts, Thai, Lao, kana, Chinese characters and Hangul: spaces and `\w` do not find their words.
_UNSPACED = "\u0900-\u0963\u0966-\u0eff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af"
_RUN = re.compile(f"([{_UNSPACED}]+)|([^\\W_{_UNSPACED}]+)")
_ACCENT = re.compile("[\u0300-\u036f]")
_CAMEL_HUMP = re.compile("(?<=[a-z])(?=[A-Z][a-z])")
_SERIAL = re.compile(r"^\d+$|\d\D*\d\D*\d")  # numbers and hashes: "fix issue 412" repeats "fix issue 97"
_PARTICLES = re.compile("[\u3041-\u309f的了把这那个我你请帮和与或吗呢吧]+")
# French, Spanish, Portuguese, Italian and German filler, which an English model takes for rare and telling words.
_FILLER = re.compile(
    "l[aeo]s?|el|il|gli|un[aeo]?|uma?|d[aeiu]|de[msnr]|das|della|et|en|em|ou|aux?|ces?|sur|pour|avec|dans|qu[ei]|che"
    "|por|para|con|est[aeo]?|und|eine?[mnr]?|[mi]ch|mit|fur|von|zu|ist"
)


def split_words(text: str) -> Words:
    """Return the words without case or accents. Scripts without spaces give overlapping pairs of characters."""
    if len(text) > TEXT_LIMIT:  # a request stands before or after what was pasted with it
        text = f"{text[: TEXT_LIMIT * 2 // 3]} {text[-TEXT_LIMIT // 3 :]}"
    plain = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    words = []
    for unspaced, word in _RUN.findall(_CAMEL_HUMP.sub(" ", plain).casefold()):
        if word and not _FILLER.fullmatch(word):
            words.append("0" if _SERIAL.search(word) else word)
        # Any two sentences share hiragana endings or Chinese particles, so pairs stop at those.
        for run in _PARTICLES.sub(" ", unspaced).split():
            words += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
    return words


@cache
def _model() -> tuple[Tokenizer, NDArray[np.float16]]:
    # Importing wordllama would reconfigure logging and load an HTTP client, so read its two files directly.
    folder = distribution("wordllama").locate_file("wordllama")
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizers/l2_supercat_tokenizer_config.json")
    return tokenizer, load_file(f"{folder}/weights/l2_supercat_256.safetensors")["embedding.weight"]


def _embed_english(word: str) -> Floats:
    """Point where the word's least fragmented forms do: the model may know "PDF" whole, but "pdfs" only in pieces."""
    tokenizer, table = _model()
    other_number = word[:-1] if word.endswith("s") and len(word) > 3 else f"{word}s"
    forms = (word, word.capitalize(), word.upper(), other_number)
    pieces = [table[tokenizer.encode(form, add_special_tokens=False).ids] for form in forms]
    fewest = min(map(len, pieces))
    direction = unit(np.concatenate([own for own in pieces if len(own) == fewest]).sum(0, np.float32))
    vector: Floats = direction * np.linalg.norm(pieces[0].sum(0, np.float32))
    return vector


@lru_cache(maxsize=1 << 14)
def _embed(word: str) -> Floats:
    if word.isascii():
        return _embed_english(word)
    # To an English model all words of another script look alike. This vector matches only itself.
    bits = np.unpackbits(np.frombuffer(shake_128(word.encode()).digest(DIMENSIONS // 8), np.uint8))
    return np.array((bits * 2.0 - 1) * _TYPICAL_LENGTH / DIMENSIONS**0.5, np.float32)


def embed_words(words: Words) -> Floats:
    """Return one row per word. Words that say little, such as "the", get short vectors."""
    return np.array([_embed(word) for word in words], np.float32).reshape(-1, DIMENSIONS)


def unit(rows: Floats) -> Floats:
    scaled: Floats = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9)
    return scaled
