"""The base classes of what use cases take and give. They are also the HTTP API's models."""

import re
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator

MAX_ID = 2**63 - 1  # what SQLite can look up
_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")  # JSON can spell these, but no path or column can hold them


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    @field_validator("*")
    @classmethod
    def _can_be_stored(cls, value: Any) -> Any:
        parts = [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else [value]
        if any(isinstance(part, str) and _NOT_TEXT.search(part) for part in parts):
            raise ValueError("it holds a NUL character or half of a surrogate pair")
        if isinstance(value, datetime) and value.year == 1:  # it has no timestamp in every zone
            raise ValueError("the date is too early")
        return value


class View(BaseModel):
    """A `datetime` field accepts seconds since the epoch."""

    model_config = ConfigDict(defer_build=True, serialize_by_alias=True, validate_by_name=True, from_attributes=True)


class Problem(View):
    code: str
    message: str
    suggestion: str
    retryable: bool = False
