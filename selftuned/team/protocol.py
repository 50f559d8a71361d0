"""All that a member can send. Both sides check it, and a field that is not named here is refused."""

import ipaddress
from datetime import UTC, date, datetime
from typing import Annotated, Literal

from pydantic import Field

from selftuned.base.views import Request, View
from selftuned.detect.diagnosis import Cause

KEPT_DAYS = 90
MAX_BODY = 8 << 20
MAX_NAME, MAX_DESCRIPTION = 200, 2000
MAX_DEPLOYS = 1000
TOKEN_PREFIX, TOKEN_BYTES = "sthub_", 32
HIDDEN = "[private]"

_PRINTABLE = r"^[^\x00-\x1f]*$"

Key = Annotated[str, Field(pattern=r"^[0-9a-f]{24}$")]
Count = Annotated[int, Field(ge=0, le=1_000_000)]
Share = Annotated[float, Field(ge=0, le=1)]
# `rolled_back` and `replaced` are for a deploy that the watch did not find to have regressed.
Outcome = Literal["watching", "stable", "regressed", "rolled_back", "replaced"]


class OfVersion(Request):
    skill: Key = Field(description="A digest of the skill's name.")
    version: Key = Field(description="A digest of its description.")


class SkillVersion(OfVersion):
    name: str = Field(max_length=MAX_NAME, pattern=_PRINTABLE)
    description: str = Field(max_length=MAX_DESCRIPTION, pattern=_PRINTABLE)
    current: bool


class Tally(OfVersion):
    triggers: Count
    false_triggers: Count
    assisted: Count
    suspected: Count
    confirmed: Count
    causes: dict[Cause, Count]


class Day(Request):
    """One session's part of a day, so that history which two machines share can be counted once."""

    day: date = Field(description="In UTC.")
    mark: Key = Field(description="The same on two machines if both hold the session.")
    tallies: list[Tally]


class Deploy(OfVersion):
    mark: Key
    day: date
    outcome: Outcome
    before: Share | None = Field(description="The pass rate on held-out prompts, if the change was tested.")
    after: Share | None


class Payload(Request):
    """Everything that one machine has to say, so it replaces what the machine sent before."""

    format: Literal[1] = 1
    versions: list[SkillVersion]
    days: list[Day]
    deploys: list[Deploy] = Field(max_length=MAX_DEPLOYS)


class Caller(View):
    member: str = Field(max_length=MAX_NAME)


def day_of(at: float) -> date:
    return datetime.fromtimestamp(at, UTC).date()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
