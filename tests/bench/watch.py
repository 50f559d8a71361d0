"""How often the watch rolls back, with a look after each prompt: `python -m tests.bench.watch [RUNS]`.

The outcomes are drawn at random and weighed by the product's own verdict, with all its measures on. Each prompt that
needs the skill comes with four that do not, and each trigger is graded in two tiers.
"""

import random
import statistics
import sys
from dataclasses import dataclass

from selftuned.release.samples import TIERS, Case, Samples, Sides
from selftuned.release.sequential import HORIZON
from selftuned.release.verdict import Limits, weigh
from selftuned.release.watch import WatchRequest

OTHERS_PER_NEED = 4


@dataclass(frozen=True)
class Text:
    fires: float
    misfires: float = 0.02
    grade: float = 0.8


SCENARIOS = {
    "unchanged at 0.8": (40, Text(0.8), Text(0.8)),
    "unchanged at 0.5": (40, Text(0.5), Text(0.5)),
    "unchanged at 0.95": (40, Text(0.95), Text(0.95)),
    "unchanged at 0.6, 8 prompts before": (8, Text(0.6), Text(0.6)),
    "0.8 to 0.5": (40, Text(0.8), Text(0.5)),
    "0.8 to 0": (40, Text(0.8), Text(0)),
    "0.8 to 0.1": (40, Text(0.8), Text(0.1)),
    "0.95 to 0, 8 prompts before": (8, Text(0.95), Text(0)),
    "false triggers 2% to 20%": (40, Text(0.8), Text(0.8, misfires=0.2)),
    "0.3 to 0.9, false triggers 2% to 20%": (40, Text(0.3), Text(0.9, misfires=0.2)),
    "grades 0.8 to 0.5": (40, Text(0.8), Text(0.8, grade=0.5)),
}


def add_prompt(samples, side, text, chance):
    fired = chance.random() < text.fires
    getattr(samples.cases, side).append(Case(0, 0, "agent", 0, "implicit", fired, None, True, False))
    getattr(samples.quiet, side).extend(chance.random() >= text.misfires for _ in range(OTHERS_PER_NEED))
    for scores in samples.grades.values() if fired else ():
        getattr(scores, side).append(sum(chance.random() < text.grade for _ in range(4)) / 4)


def prompts_until_rollback(earlier, old, new, chance):
    usual = WatchRequest()
    limits = Limits(usual.threshold, usual.grade_threshold, usual.baseline)
    samples = Samples(Sides(), [], grades={tier: Sides() for tier in TIERS})
    for _ in range(earlier):
        add_prompt(samples, "before", old, chance)
    for count in range(1, HORIZON + 1):
        add_prompt(samples, "after", new, chance)
        look = weigh(samples, limits, changes_body=False)
        if look.verdict == "regressed" or look.final:
            return None if look.final else count
    raise AssertionError("the watch never ended")


def rollbacks(name, runs):
    chance = random.Random(name)
    return [count for _ in range(runs) if (count := prompts_until_rollback(*SCENARIOS[name], chance))]


def main(runs=1000):
    print(f"{'':40}rolled back  within 10  median prompts")
    for name in SCENARIOS:
        counts = rollbacks(name, runs)
        early = sum(count <= 10 for count in counts)
        print(f"{name:40}{len(counts) / runs:11.1%}{early / runs:11.1%}{statistics.median(counts or [0]):16.0f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
