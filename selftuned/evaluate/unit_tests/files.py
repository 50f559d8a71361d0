"""Reads a file of unit tests, ours or the TypeScript selftune's, and adds to one."""

import difflib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange
from selftuned.catalogue.snapshot import Skill
from selftuned.evaluate.unit_tests.patterns import compile_pattern
from selftuned.runtime.context import Runtime

MAX_TESTS = 1000
MAX_BYTES = 5 << 20
TYPES = ("trigger_check", "output_contains", "output_matches_regex", "tool_called")
# The TypeScript selftune's. The first two are other names for ours.
_RENAMED = {"contains": "output_contains", "regex": "output_matches_regex"}
_ALSO_READ = ("not_contains", "tool_not_called", "json_path")
_FORMAT = 'Tests are a JSON list such as [{"test_id": "t1", "query": "make slides", "expected_trigger": true}].'


class Assertion(BaseModel):
    type: str
    value: str
    description: str | None = None

    @field_validator("value", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        return json.dumps(value) if isinstance(value, int | float) else value

    @model_validator(mode="after")
    def _is_clear(self) -> Self:
        kind = self.type.strip().lower()
        self.type = _RENAMED.get(kind, kind)
        if self.type not in (*TYPES, *_ALSO_READ):
            choices = difflib.get_close_matches(self.type, TYPES, n=1) or TYPES
            raise ValueError(f"`{self.type}` is no assertion type; use {' or '.join(choices)}")
        if self.type == "trigger_check":
            self.value = self.value.strip().lower()
            if self.value not in ("true", "false"):
                raise ValueError('the value of a trigger_check is "true" or "false"')
        if not self.value.strip():
            raise ValueError("the value is empty, so it checks nothing")
        if self.type == "output_matches_regex":
            compile_pattern(self.value)
        return self


class UnitTest(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    test_id: str = Field(validation_alias=AliasChoices("test_id", "id"))
    skill_name: str | None = None
    description: str | None = None
    query: str = Field(pattern=r"\S")
    expected_trigger: bool | None = None
    assertions: list[Assertion] = []
    tags: list[str] | None = None
    source: str | None = None

    @field_validator("assertions", mode="before")
    @classmethod
    def _none_is_empty(cls, value: Any) -> Any:
        return [] if value is None else value

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        checked = {it.value == "true" for it in self.assertions if it.type == "trigger_check"}
        if len((checked | {self.expected_trigger}) - {None}) > 1:
            raise ValueError("it expects the skill both to fire and not to")
        if self.expected_trigger is not None and not checked:
            self.assertions.insert(0, Assertion(type="trigger_check", value=json.dumps(self.expected_trigger)))
        if not self.assertions:
            raise ValueError("it has neither `expected_trigger` nor any `assertions`")
        self.expected_trigger = checked.pop() if checked else self.expected_trigger
        return self


def default_path(runtime: Runtime, skill: Skill) -> Path:
    return runtime.folder / "unit-tests" / (re.sub(r"[/\x00]", "-", skill.name) + ".json")


def stored_tests(runtime: Runtime, skill: Skill) -> list[UnitTest]:
    """Those at the default path; none if there is no such file."""
    path = default_path(runtime, skill)
    return read_tests(path) if path.exists() else []


def read_tests(path: Path) -> list[UnitTest]:
    return _parse(path, _entries(path, _content(path)))


def add_tests(path: Path, new: Sequence[UnitTest]) -> list[UnitTest]:
    """Append those whose query is new, each under an unused id, and return them. Every entry there stays whole."""
    before = _content(path) if path.exists() else None
    entries = [] if before is None else _entries(path, before)
    present = _parse(path, entries)
    queries, ids = {_folded(test.query) for test in present}, {test.test_id for test in present}
    added = []
    for test in new:
        if _folded(test.query) not in queries and len(ids) < MAX_TESTS:
            name = next(it for number in range(1, len(ids) + 2) if (it := f"{test.test_id}-{number}") not in ids)
            added.append(test.model_copy(update={"test_id": name}))
            queries.add(_folded(test.query))
            ids.add(name)
    if added:
        entries += [test.model_dump(exclude_none=True) for test in added]
        text = json.dumps(entries, indent=2, ensure_ascii=False) + "\n"
        FileChange(path, before, text.encode(errors="backslashreplace")).apply()
    return added


def _folded(query: str) -> str:
    return " ".join(query.casefold().split())


def _content(path: Path) -> bytes:
    if not path.is_file():
        raise SelftuneError("FILE_NOT_FOUND", f"There are no unit tests at {path}.", "Write some with --generate.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _invalid(path, f"it is over {MAX_BYTES >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise SelftuneError(
            "READ_FAILED", f"Could not read {path}: {error.strerror}.", "Check its permissions."
        ) from error


def _entries(path: Path, content: bytes) -> list[Any]:
    try:
        entries = json.loads(content, object_pairs_hook=_without_repeats) if content.strip() else []
    except UnicodeDecodeError as error:
        raise _invalid(path, "it is not UTF-8", "Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise _invalid(path, f"it is not valid JSON ({error})") from error
    if not isinstance(entries, list):
        raise _invalid(path, "it is not a list")
    if len(entries) > MAX_TESTS:
        raise _invalid(path, f"it has over {MAX_TESTS:,} tests", "Split it, and name each part with --tests.")
    return entries


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Or the first of two `assertions` lists would silently never run."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise ValueError(f"`{key}` appears twice in one object")
    return found


def _parse(path: Path, entries: list[Any]) -> list[UnitTest]:
    tests: dict[str, UnitTest] = {}
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, dict):
            raise _invalid(path, f"test {number} is not an object")
        for key in entry.keys() - {"id", *UnitTest.model_fields}:
            if meant := difflib.get_close_matches(key.lower(), ["assertions", "expected_trigger"], cutoff=0.85):
                raise _invalid(path, f"test {number} has `{key}`", f"Write it as `{meant[0]}`.")
        try:
            test = UnitTest.model_validate(entry if "id" in entry else {"test_id": f"test-{number}"} | entry)
            json.dumps(test.model_dump(), ensure_ascii=False).encode()  # as its report will be
        except ValidationError as error:
            problem = error.errors()[0]
            place = "".join(f" {part + 1}" if isinstance(part, int) else f", `{part}`" for part in problem["loc"])
            raise _invalid(path, f"test {number}{place}: {problem['msg'].removeprefix('Value error, ')}") from error
        except UnicodeEncodeError as error:
            raise _invalid(path, f"test {number} holds half of a surrogate pair") from error
        if tests.setdefault(test.test_id, test) is not test:
            raise _invalid(path, f"test {number} repeats the id `{test.test_id}`", "Give each test its own id.")
    return list(tests.values())


def _invalid(path: Path, fault: str, remedy: str = _FORMAT) -> SelftuneError:
    return SelftuneError("INVALID_TESTS", f"{path} cannot be used: {fault}.", remedy)
