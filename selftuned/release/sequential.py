"""Whether a success rate fell, by a test that may be repeated after every prompt.

Each look is an exact test of the two samples, so a short baseline counts for as little as it should. The evidence
that a look needs follows O'Brien and Fleming: much at first, least at the last look, and a fixed risk in all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, sqrt
from statistics import NormalDist, fmean

HORIZON = 60  # prompts after a deploy; the risk is spread over that many looks
FEWEST = 3  # on each side, for any verdict
FEWEST_FOR_STABLE = 8
LAST_LOOK = 2.15  # standard deviations
BEYOND_DOUBT = 0.001  # a chance so small that any look may act on it
_LIKELY = 0.84  # standard deviations: four times in five
_NORMAL = NormalDist()


@dataclass(frozen=True)
class Tally:
    hits: int
    count: int

    @classmethod
    def of(cls, outcomes: Sequence[bool]) -> "Tally":
        return cls(sum(outcomes), len(outcomes))

    @property
    def rate(self) -> float | None:
        return self.hits / self.count if self.count else None


Baseline = Tally | float  # measured, or given as known


def fell(before: Baseline, after: Tally, threshold: float) -> bool:
    """By at least the threshold, and by more than chance."""
    if not _comparable(before, after) or _drop(before, after) < threshold - 1e-9:
        return False
    return chance_of_so_few(before, after) <= max(BEYOND_DOUBT, _NORMAL.cdf(-_boundary(before, after)))


def likely_held(before: Baseline, after: Tally, threshold: float) -> bool:
    return _margin(before, after, threshold) >= _LIKELY


def surely_held(before: Baseline, after: Tally, threshold: float) -> bool:
    return _comparable(before, after) and _margin(before, after, threshold) >= max(3, _boundary(before, after))


def chance_of_so_few(before: Baseline, after: Tally) -> float:
    """If nothing had changed. The observed count weighs half (mid-p), or small samples would be judged too timidly."""
    counts = range(after.hits + 1)
    if isinstance(before, Tally):
        hits, total = before.hits + after.hits, before.count + after.count
        ways, counts = comb(total, hits), counts[max(0, hits - before.count) :]
        chances = [comb(after.count, some) * comb(before.count, hits - some) / ways for some in counts]
    else:
        chances = [comb(after.count, some) * before**some * (1 - before) ** (after.count - some) for some in counts]
    return sum(chances) - chances[-1] / 2


def chance_of_so_low(before: Sequence[float], after: Sequence[float], threshold: float) -> float:
    """Scores are split at the middle of them all, which makes no assumption about how a grader spreads them."""
    if min(len(before), len(after)) < FEWEST or fmean(before) - fmean(after) < threshold - 1e-9:
        return 1
    both = [*before, *after]
    cut = min(set(both), key=lambda cut: (abs(2 * sum(score >= cut for score in both) - len(both)), cut))
    tallies = (Tally.of([score >= cut for score in scores]) for scores in (before, after))
    return chance_of_so_few(*tallies)


def _comparable(before: Baseline, after: Tally) -> bool:
    return after.count >= FEWEST and (not isinstance(before, Tally) or before.count >= FEWEST)


def _drop(before: Baseline, after: Tally) -> float:
    return (before.hits / before.count if isinstance(before, Tally) else before) - after.hits / after.count


def _boundary(before: Baseline, after: Tally) -> float:
    floor = 1 / before.count if isinstance(before, Tally) else 0
    return LAST_LOOK * sqrt((floor + 1 / after.count) / (floor + 1 / HORIZON))


def _margin(before: Baseline, after: Tally, threshold: float) -> float:
    """By how many standard deviations the drop is under the threshold."""
    if not _comparable(before, after) or after.count < FEWEST_FOR_STABLE:
        return 0
    tallies = [after, before] if isinstance(before, Tally) else [after]
    smoothed = [((tally.hits + 0.5) / (tally.count + 1), tally.count) for tally in tallies]
    return (threshold - _drop(before, after)) / sqrt(sum(rate * (1 - rate) / count for rate, count in smoothed))
