"""The base classes of what use cases take and give. They are also the HTTP API's models."""

from pydantic import BaseModel, ConfigDict

MAX_ID = 2**63 - 1  # what SQLite can look up


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class View(BaseModel):
    """A `datetime` field accepts seconds since the epoch."""

    model_config = ConfigDict(defer_build=True, serialize_by_alias=True, validate_by_name=True, from_attributes=True)


class Problem(View):
    code: str
    message: str
    suggestion: str
    retryable: bool = False
