"""What a text means as a whole, by the sentence model that the wheel carries."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from selftuned.base.bundled import SENTENCE_MODEL
from selftuned.detect.matcher.vector_cache import cached
from selftuned.detect.matcher.words import Floats, Words, unit

SENTENCE_DIMENSIONS = 384
_FIRST_WORDS, _LAST_WORDS, _MOST_TOKENS = 32, 16, 128
_FOREIGN, _ENGLISH = 0.45, 0.7  # shares of a text's words that the model knows whole


@cache
def _tokenizer() -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(SENTENCE_MODEL / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    return tokenizer


@cache
def _session() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import, which otherwise stores a device id and reports usage
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    model = SENTENCE_MODEL / "onnx/model_quantized.onnx"
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _vector(text: str) -> bytes:
    """One text at a time: an int8 model scales by the batch, so a text's vector would depend on its company."""
    ids = np.array([_tokenizer().encode(text).ids], np.int64)
    given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    mean: Floats = _session().run(None, given)[0][0].mean(0)
    return bytes((mean * (127 / np.abs(mean).max())).round().astype(np.int8))


def _ends(words: Words) -> Words:
    return words if len(words) <= _FIRST_WORDS + _LAST_WORDS else [*words[:_FIRST_WORDS], *words[-_LAST_WORDS:]]


def _trust(words: Words) -> float:
    """To an English model, any two texts in another language look alike."""
    known = sum(_tokenizer().token_to_id(word) is not None for word in words) / max(len(words), 1)
    return min(max((known - _FOREIGN) / (_ENGLISH - _FOREIGN), 0), 1)


class Sentences:
    def __init__(self, cache_file: Path | None = None) -> None:
        self._cache_file = cache_file
        self._installed = SENTENCE_MODEL.is_dir()

    def embed(self, texts: Sequence[Words]) -> tuple[Floats, Floats]:
        """Return a row for each text, and how far to trust it, from 0 to 1. A row with no trust is zeros."""
        read = [_ends(words) for words in texts]
        trust = np.array([_trust(words) if self._installed else 0 for words in read], np.float32)
        trusted = np.flatnonzero(trust)
        vectors = cached(self._cache_file, [" ".join(read[at]) for at in trusted], _vector, SENTENCE_DIMENSIONS)
        rows = np.zeros((len(texts), SENTENCE_DIMENSIONS), np.float32)
        rows[trusted] = np.frombuffer(b"".join(vectors), np.int8).reshape(-1, SENTENCE_DIMENSIONS)
        return unit(rows), trust
