"""Fits an evolution into the calls that it may make. The sizes are fixed before any result is seen."""

from selftuned.base.errors import SelftuneError
from selftuned.evaluate.gate import MAX_PAIRS, MIN_PAIRS, most_calls
from selftuned.evaluate.routing import Mode
from selftuned.evaluate.sets import BUILD_CALLS, CONFIRM_CALLS
from selftuned.models.calls import Models
from selftuned.runtime.work import Work

DEFAULT_CALLS = 80
DEFAULT_CANDIDATES = 3
_ROUNDS = 2
# A proof on the fewest prompts fails a real gain two times in three, and makes every later attempt stricter.
_UNATTENDED_PAIRS = 15
_WORTH_WAITING_FOR = 0.6  # of the daily calls: the loop's other work may never leave more


def calls_for(pairs: int, candidates: int, mode: Mode) -> int:
    """At worst. Each round writes and reviews; the present text, each candidate and one revision are screened."""
    return CONFIRM_CALLS + BUILD_CALLS + 2 * _ROUNDS + candidates + 2 + most_calls(pairs, mode)


def pairs_within(calls: int, candidates: int, mode: Mode) -> int:
    """How many held-out prompts can be measured, or 0 if too few for a proof."""
    sizes = range(MIN_PAIRS, MAX_PAIRS + 1)
    return max((pairs for pairs in sizes if calls_for(pairs, candidates, mode) <= calls), default=0)


def reserve(work: Work, max_calls: int, candidates: int, mode: Mode) -> int:
    """Set the calls aside, and return how many held-out prompts they allow."""
    fewest = calls_for(MIN_PAIRS, candidates, mode)
    if max_calls < fewest:
        remedy = "Allow more" + (", or use --validation-mode judge." if mode == "replay" else ".")
        raise SelftuneError("INVALID_FLAG", f"A proof can take {fewest} calls, and --max-calls is {max_calls}.", remedy)
    wanted = calls_for(pairs_within(max_calls, candidates, mode), candidates, mode)
    if work.unattended:
        likely_free = round(_WORTH_WAITING_FOR * work.runtime.settings.budget.daily_calls)
        fewest = max(fewest, min(wanted, likely_free, calls_for(_UNATTENDED_PAIRS, candidates, mode)))
    return pairs_within(work.part(Models).reserve(wanted, fewest), candidates, mode)
