"""Weighs the samples around a deploy: its trigger rate, its false triggers and its grades."""

from dataclasses import dataclass
from statistics import fmean

from selftuned.base.text import counted
from selftuned.base.views import View
from selftuned.release import sequential
from selftuned.release.ledger import Look
from selftuned.release.samples import Samples, Sides
from selftuned.release.sequential import BEYOND_DOUBT, FEWEST, HORIZON, Baseline, Tally

_SUSPICIOUS = 0.1  # a chance that proves nothing yet, but keeps the watch open


@dataclass(frozen=True)
class Limits:
    threshold: float
    grade_threshold: float | None  # None: grades are not watched
    baseline: float | None


class Measure(View):
    name: str
    before: float | None
    before_count: int | None  # None: the rate was given
    after: float | None
    after_count: int
    regressed: bool = False
    suspicious: bool = False

    @property
    def summary(self) -> str:
        counts = f"{self.before_count or 'given'} before, {self.after_count} after"
        return f"The {self.name} went from {self.before or 0:.0%} to {self.after or 0:.0%} (prompts: {counts})."


def measures(samples: Samples, limits: Limits) -> list[Measure]:
    """The trigger rate, then false triggers, then each tier of grades."""
    before, after = _trigger_tallies(samples, limits)
    rate = Measure(
        name="trigger rate",
        before=before.rate if isinstance(before, Tally) else before,
        before_count=before.count if isinstance(before, Tally) else None,
        after=after.rate,
        after_count=after.count,
        regressed=sequential.fell(before, after, limits.threshold),
    )
    found = [rate, _false_triggers(samples.quiet, after.hits, limits.threshold)]
    if limits.grade_threshold is not None:
        found += [_grades(tier, scores, limits.grade_threshold) for tier, scores in samples.grades.items()]
    return found


def weigh(samples: Samples, limits: Limits, changes_body: bool) -> Look:
    found = measures(samples, limits)
    before, after = _trigger_tallies(samples, limits)
    if harmed := [measure.summary for measure in found if measure.regressed]:
        return Look(verdict="regressed", final=False, summary=" ".join(harmed))
    if isinstance(before, Tally) and before.count < FEWEST:
        lack = f"Only {counted(before.count, 'earlier prompt')} needed it, too few to compare with."
        return Look(verdict="not_enough_data", final=after.count >= HORIZON, summary=lack)
    if after.count >= HORIZON:
        return Look(verdict="stable", final=True, summary=found[0].summary)
    if sequential.likely_held(before, after, limits.threshold) and not any(it.suspicious for it in found):
        # Triggers say little of what a new body does, so its grades get the whole watch.
        final = sequential.surely_held(before, after, limits.threshold) and not changes_body
        return Look(verdict="stable", final=final, summary=found[0].summary)
    so_far = found[0].summary if after.count else "No prompt has needed it under the new text yet."
    return Look(verdict="not_enough_data", final=False, summary=so_far)


def _trigger_tallies(samples: Samples, limits: Limits) -> tuple[Baseline, Tally]:
    fired = samples.fired
    return Tally.of(fired.before) if limits.baseline is None else limits.baseline, Tally.of(fired.after)


def _false_triggers(quiet: Sides, true_triggers: int, threshold: float) -> Measure:
    """Out of all the prompts that did not need the skill. A rise matters once it is that share of its triggers."""
    before, after = Tally.of(quiet.before), Tally.of(quiet.after)
    rates = [None if tally.rate is None else 1 - tally.rate for tally in (before, after)]
    chance = 1.0
    if min(before.count, after.count) >= FEWEST:
        false_triggers = after.count - after.hits
        added = false_triggers - after.count * (1 - before.hits / before.count)
        if added > 0 and added >= threshold * (false_triggers + true_triggers):
            chance = sequential.chance_of_so_few(before, after)
    return Measure(
        name="false trigger rate",
        before=rates[0],
        before_count=before.count,
        after=rates[1],
        after_count=after.count,
        regressed=chance <= BEYOND_DOUBT and after.count - after.hits >= FEWEST,
        suspicious=chance <= _SUSPICIOUS,
    )


def _grades(tier: str, scores: Sides, threshold: float) -> Measure:
    chance = sequential.chance_of_so_low(scores.before, scores.after, threshold)
    return Measure(
        name=f"{tier} grade",
        before=fmean(scores.before) if scores.before else None,
        before_count=len(scores.before),
        after=fmean(scores.after) if scores.after else None,
        after_count=len(scores.after),
        regressed=chance <= BEYOND_DOUBT,
        suspicious=chance <= _SUSPICIOUS,
    )
