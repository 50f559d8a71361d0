"""Fits a search into the calls that it may make, and shares its candidates between the surfaces."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from selftuned.base.errors import SelftuneError
from selftuned.evaluate import lift
from selftuned.evaluate.gate import most_calls
from selftuned.evaluate.routing import Mode
from selftuned.evaluate.sets import BUILD_CALLS, CONFIRM_CALLS
from selftuned.models.calls import Models

Surface = Literal["routing", "body"]

DEFAULT_CALLS = 200
DEFAULT_CANDIDATES = 5
_WRITING_CALLS = 4  # each surface's variants are written in one call, and reviewed in another
_VERSIONS_TRIED = 4  # on the held-out tasks: no skill, the parent, a finalist, and the merged or other finalist


@dataclass(frozen=True)
class Size:
    """Fixed before any result is seen."""

    mode: Mode
    prompts: int  # held out, for routing
    tasks: int  # held out, for the body
    training_tasks: int

    def calls_to_evaluate(self) -> int:
        """At worst, for one version and for no skill."""
        return CONFIRM_CALLS + BUILD_CALLS + 1 + most_calls(self.prompts, self.mode) // 2 + 2 * _run(self.tasks)

    def calls_to_search(self, candidates: int) -> int:
        """At worst."""
        screening = 1 + (1 + candidates) * _run(self.training_tasks)
        proving = most_calls(self.prompts, self.mode) + _VERSIONS_TRIED * _run(self.tasks)
        return CONFIRM_CALLS + BUILD_CALLS + _WRITING_CALLS + screening + proving


SIZES = (
    Size("replay", 24, 12, 4),
    Size("replay", 16, 10, 3),
    Size("replay", 10, 6, 2),
    Size("judge", 24, 12, 4),
    Size("judge", 24, 8, 3),
    Size("judge", 20, 6, 2),
)


def reserve(models: Models, max_calls: int, candidates: int, modes: set[Mode]) -> Size:
    """Set the calls aside for the fullest search that they allow."""
    costs = {size: size.calls_to_search(candidates) for size in SIZES if size.mode in modes}
    if max_calls < (fewest := min(costs.values())):
        message = f"This search can take {fewest} calls, and --max-calls is {max_calls}."
        raise SelftuneError("INVALID_FLAG", message, "Allow more, or try fewer candidates.")
    granted = models.reserve(next(cost for cost in costs.values() if cost <= max_calls), fewest)
    return next(size for size, cost in costs.items() if cost <= granted)


def share_out(candidates: int, weakness: Mapping[Surface, float]) -> dict[Surface, int]:
    """The weakest comes first. Each gets one, and the rest go by how often each fails."""
    order = sorted(weakness, key=lambda surface: -weakness[surface])
    if len(order) < 2 or candidates < 2:
        return dict.fromkeys(order[:1], candidates)
    weaker, other = order
    fewer = 1 + int((candidates - 2) * weakness[other] / sum(weakness.values()))
    return {weaker: candidates - fewer, other: fewer}


def _run(tasks: int) -> int:
    return tasks + -(-tasks // lift.BATCH)
