"""The activation rules: the defaults that the agent skill carries, with the user's own file laid over them."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from selftuned.base.bundled import bundled
from selftuned.base.errors import SelftuneError

RuleId = Literal["post-session-diagnostic", "grading-threshold-breach", "stale-evolution", "regression-detected"]

FILE_NAME = "activation-rules.json"
DEFAULTS = bundled("deploy/skill/assets/activation-rules-default.json")
MAX_BYTES = 64 << 10


class Rule(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    id: RuleId
    enabled: bool = True
    threshold: float = Field(0, ge=0, allow_inf_nan=False)
    description: str = ""

    @model_validator(mode="after")
    def _rate_is_a_share(self) -> Self:
        if self.id == "grading-threshold-breach" and self.threshold > 1:
            raise ValueError("the threshold is from 0 to 1, so 60% is 0.6")
        return self


class _File(BaseModel):
    model_config = ConfigDict(defer_build=True)

    rules: list[Rule]


def read_rules(state: Path) -> dict[RuleId, Rule]:
    rules = {rule.id: rule for rule in _read(DEFAULTS)}
    for own in _read(state / FILE_NAME):
        rules[own.id] = rules[own.id].model_copy(update=own.model_dump(exclude_unset=True))
    return rules


def _read(path: Path) -> list[Rule]:
    try:
        if path.stat().st_size <= MAX_BYTES:
            content = path.read_bytes()
            return _File.model_validate(json.loads(content)).rules if content.strip() else []
        cause = f"it is over {MAX_BYTES >> 10} kB"
    except FileNotFoundError:
        return []
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        cause = f"`{place}`: {first['msg']}" if place else 'it must be an object with a list named "rules"'
    except (OSError, ValueError, RecursionError) as error:
        cause = str(error)
    remedy = "Mend or delete it. Until then, no suggestion is made."
    raise SelftuneError("INVALID_ACTIVATION_RULES", f"{path} cannot be used: {cause}.", remedy)
