"""Texts as vectors: static embeddings for meaning, and TF-IDF for wording."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

Floats = NDArray[np.float32]

TEXT_LIMIT = 1000
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(f"[{_UNSPACED}]+|[^\\W_{_UNSPACED}]+")


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text[:TEXT_LIMIT]).casefold())


@cache
def _model() -> tuple[Tokenizer, NDArray[np.float16]]:
    folder = distribution("wordllama").locate_file("wordllama")
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizers/l2_supercat_tokenizer_config.json")
    return tokenizer, load_file(f"{folder}/weights/l2_supercat_256.safetensors")["embedding.weight"]


def unit(rows: Floats) -> Floats:
    scaled: Floats = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9)
    return scaled


def embed(texts: Sequence[str]) -> Floats:
    tokenizer, table = _model()
    rows = np.zeros((len(texts), table.shape[1]), np.float32)
    for row, text in zip(rows, texts, strict=True):
        row[:] = table[tokenizer.encode(" ".join(words(text)), add_special_tokens=False).ids].sum(0, np.float32)
    return unit(rows)


def terms(text: str) -> Counter[str]:
    return Counter(f" {word} "[at : at + 4] for word in words(text) for at in range(max(len(word) - 1, 1)))
