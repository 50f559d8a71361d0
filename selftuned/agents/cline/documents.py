"""Reads Cline's JSON files. A conversation is one document, which Cline rewrites as it grows."""

from pathlib import Path

import msgspec

from selftuned.agents.failures import unknown_format
from selftuned.agents.jsonl import Record, decode_leniently
from selftuned.base.errors import SelftuneError

MAX_DOCUMENT = 512 << 20


def read_document(path: Path, decoder: msgspec.json.Decoder[Record]) -> Record:
    if path.stat().st_size > MAX_DOCUMENT:
        message = f"{path} is over {MAX_DOCUMENT >> 20} MB, so it was not read."
        raise SelftuneError("FILE_TOO_LARGE", message, "Go on in a new Cline session.")
    try:
        return decode_leniently(decoder, path.read_bytes())
    except msgspec.ValidationError as error:
        raise unknown_format(str(error)) from error
    except (ValueError, RecursionError) as error:
        message = f"{path} is not complete JSON. Cline may be writing it."
        raise SelftuneError("FILE_INCOMPLETE", message, "It is read again at the next sync.", retryable=True) from error
