"""The part of a sync that runs in a worker: reading sources, and masking what they hold."""

import json
import os

import msgspec

from selftuned.agents.protocol import History
from selftuned.agents.records import Batch, Listed, Source
from selftuned.base.errors import SelftuneError
from selftuned.base.secrets import mask_secrets
from selftuned.ingest.soundness import drop_unsound

MAX_PROMPT_LENGTH = 100_000
_MASKED_AHEAD = 4_000  # so that a secret which straddles the cut is still recognised


class Reading(msgspec.Struct):
    source: Source
    batch: Batch
    from_start: bool
    problem: str | None = None


def read_sources(history: History, sources: list[tuple[Source, bytes]]) -> list[Reading]:
    readings = [_read(history, source, cursor) for source, cursor in sources]
    masked: dict[tuple[Listed, ...], tuple[Listed, ...]] = {}
    for listing in (listing for reading in readings for listing in reading.batch.listings):
        # Most sessions repeat one long listing. As one object it is masked, sent and stored once.
        if listing.entries not in masked:
            masked[listing.entries] = tuple(map(_mask_entry, listing.entries))
        listing.entries = masked[listing.entries]
    return readings


def mask_prompts(batch: Batch) -> Batch:
    for prompt in batch.prompts:
        prompt.text = mask_secrets(prompt.text.strip()[: MAX_PROMPT_LENGTH + _MASKED_AHEAD])[:MAX_PROMPT_LENGTH]
    return batch


def without_excerpts(cursor: bytes) -> bytes:
    """A cursor may hold the `Activity` of the turn in progress, with its steps and its answer."""

    def blanked(fields: dict[str, object]) -> dict[str, object]:
        return fields | {"steps": [], "answer": ""} if {"steps", "answer"} <= fields.keys() else fields

    try:
        return msgspec.json.encode(json.loads(cursor, object_hook=blanked))
    except ValueError:  # one that is not JSON is a bare position
        return cursor


def _read(history: History, source: Source, cursor: bytes) -> Reading:
    try:
        return Reading(source, mask_prompts(drop_unsound(history.read(source, cursor))), not cursor)
    except SelftuneError as error:
        problem = f"{error.message} {error.suggestion}"
    except OSError as error:
        problem = f"It could not be read: {error.strerror}. Check its permissions."
    except Exception as error:  # noqa: BLE001 (one odd file must not stop the rest; it is reported)
        problem = f"It could not be read ({type(error).__name__}). Please report this."
    return Reading(source, Batch(cursor=cursor), False, problem if os.path.exists(source.path) else None)


def _mask_entry(entry: Listed) -> Listed:
    return Listed(entry.name, entry.description and mask_secrets(entry.description), entry.path)
