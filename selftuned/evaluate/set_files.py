"""Eval-set files. Ours, the TypeScript selftune's and skill-creator's are all lists of `query` and `should_trigger`."""

import contextlib
import json
import re
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import AliasChoices, BaseModel, Field, ValidationError, field_validator

from selftuned.base.clock import from_iso
from selftuned.base.errors import SelftuneError
from selftuned.base.files import read_within
from selftuned.base.json_errors import line_and_fault
from selftuned.base.secrets import mask_secrets
from selftuned.base.text import digest
from selftuned.base.views import View
from selftuned.detect.taxonomy import classify
from selftuned.evaluate.cases import MAX_PROMPT_CHARACTERS, POSITIVE_ORIGINS, Case, Origin

FOLDER = "eval-sets"
MAX_ENTRIES = 2000
MAX_BYTES = 20 << 20
_FORMAT = 'An eval set is a JSON list such as [{"query": "make slides", "should_trigger": true}].'
_ORIGINS: dict[str, Origin] = {origin: origin for origin in get_args(Origin)}


class Entry(View):
    query: str
    should_trigger: bool
    invocation_type: str
    source: Literal["log", "synthetic", "file"]
    created_at: datetime
    origin: Origin
    split: Literal["train", "held_out"] | None
    sibling: str
    agent: str  # the one that it was typed into, if any
    digest: str  # of the query as written, so that the user's edit of it is noticed

    @classmethod
    def of(cls, case: Case, now: float) -> "Entry":
        return cls(
            query=case.text,
            should_trigger=case.should_trigger,
            invocation_type=case.type,
            source=case.origin if case.origin in ("synthetic", "file") else "log",
            created_at=case.at or now,
            origin=case.origin,
            split=None if case.held_out is None else "held_out" if case.held_out else "train",
            sibling=case.sibling,
            agent=case.agent,
            digest=digest(case.text),
        )


class _Given(BaseModel):
    query: str = Field(validation_alias=AliasChoices("query", "prompt"), pattern=r"\S")
    should_trigger: bool
    invocation_type: Literal["explicit", "implicit", "contextual", "negative"] | None = None
    source: Any = None
    origin: str | None = None
    split: Literal["train", "held_out"] | None = None
    sibling: str | None = None
    agent: str | None = None
    created_at: Any = None
    digest: Any = None

    @field_validator("invocation_type", "split", mode="before")
    @classmethod
    def _as_keyword(cls, value: Any) -> Any:
        return "_".join(re.findall(r"[^\W_]+", value.lower())) or None if isinstance(value, str) else value


def read_cases(path: Path, skill_name: str) -> list[Case]:
    cases: dict[str, Case] = {}
    for number, entry in enumerate(_entries(path), 1):
        try:
            case = _case(_Given.model_validate(entry), skill_name)
        except ValidationError as error:
            problem = error.errors()[0]
            fault = f"has no usable `{problem['loc'][0]}`" if problem["loc"] else "is not an object"
            fault += f", which is {problem['ctx']['expected']}" if problem["type"] == "literal_error" else ""
            raise _invalid(path, f"entry {number} {fault}") from error
        if cases.setdefault(case.key, case).should_trigger != case.should_trigger:
            raise _invalid(path, f"entry {number} repeats an earlier query with the opposite answer")
    return list(cases.values())


def _entries(path: Path) -> list[Any]:
    if not path.is_file():
        raise SelftuneError("FILE_NOT_FOUND", f"There is no file at {path}.", "Run `selftune eval generate`.")
    try:
        found = json.loads(read_within(path, MAX_BYTES))
    except json.JSONDecodeError as error:
        line, fault = line_and_fault(error)
        raise _invalid(path, f"line {line} is not valid JSON: {fault}") from error
    except OSError as error:
        raise _invalid(path, str(error.strerror)) from error
    except (ValueError, RecursionError) as error:
        raise _invalid(path, str(error)) from error
    if isinstance(found, dict) and isinstance(found.get("evals"), list):  # skill-creator's tasks for the skill
        found = [{"should_trigger": True} | entry if isinstance(entry, dict) else entry for entry in found["evals"]]
    if not isinstance(found, list):
        raise _invalid(path, "it holds no list of entries")
    if len(found) > MAX_ENTRIES:
        raise _invalid(path, f"it has over {MAX_ENTRIES:,} entries")
    return found


def _case(given: _Given, skill_name: str) -> Case:
    text, needed = mask_secrets(given.query.strip())[:MAX_PROMPT_CHARACTERS], given.should_trigger
    labelled = needed and given.invocation_type in ("explicit", "implicit", "contextual")
    kind = str(given.invocation_type) if labelled else classify(text, skill_name, needed)
    origin = _ORIGINS.get(given.origin or "", "synthetic" if given.source == "synthetic" else "file")
    was_needed = origin in POSITIVE_ORIGINS
    if origin == "synthetic":
        was_needed = given.invocation_type != "negative" if given.invocation_type else needed
    if needed != was_needed or given.digest not in (None, digest(given.query)):  # the user edited it
        origin = "file"
    held_out = {"train": False, "held_out": True}.get(given.split or "")
    at = None
    with contextlib.suppress(ValueError, TypeError):
        at = from_iso(given.created_at)
    return Case(text, needed, kind, origin, held_out, at, "" if needed else given.sibling or "", given.agent or "")


def _invalid(path: Path, fault: str) -> SelftuneError:
    return SelftuneError("INVALID_EVAL_SET", f"{path} cannot be used: {fault}.", _FORMAT)
