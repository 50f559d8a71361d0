"""How often the whole gate passes a candidate of known worth: `python -m tests.bench.gate [TRIALS]`.

Each prompt has a fixed difficulty, and 5% of all answers flip at random. No model is involved.
"""

import random
import sys
from dataclasses import dataclass

from selftuned.evaluate.cases import Case, EvalSet
from selftuned.evaluate.gate import MIN_GUARDS, Exam, decide
from selftuned.evaluate.significance import level_after
from selftuned.evolve.plan import DEFAULT_CALLS, DEFAULT_CANDIDATES, pairs_within

FLIPS = 0.05
PAIRS = pairs_within(DEFAULT_CALLS, DEFAULT_CANDIDATES, "replay")
OLD = b"old"


@dataclass(frozen=True)
class Text:
    recall: float = 0.4
    false_triggers: float = 0.05
    reshuffled: bool = False  # as good as the old text, but on other prompts


class World:
    """A router. As with the cache, the same question gets the same answer."""

    def __init__(self, seed, **texts):
        self.seed = seed
        self.texts = {OLD: Text()} | {name.encode(): text for name, text in texts.items()}
        self.calls = 0

    def fires(self, content, case, sample):
        text = self.texts[content]
        variant = content if text.reshuffled and case.should_trigger else ""
        difficulty = random.Random(f"{self.seed} {case.text} {variant}").random()
        flipped = random.Random(f"{self.seed} {case.text} {content} {sample}").random() < FLIPS
        return (difficulty < (text.recall if case.should_trigger else text.false_triggers)) != flipped

    def works(self, content):
        return any(random.Random(f"{self.seed} control {sample}").random() >= FLIPS for sample in range(2))

    def measure(self, content, cases):
        self.calls += len(cases)
        return [self.fires(content, case, 0) for case in cases]

    def judge(self, content, cases, sample=0):
        self.calls += 1
        return [self.fires(content, case, sample) for case in cases]

    def needs(self, cases):
        self.calls += 1
        return [random.Random(f"{self.seed} {case.text} needed").random() < FLIPS for case in cases]


def exam(world, real=0, misses=0, synthetic=0, negatives=30):
    """Misses are prompts on which the old text was once seen to fail. The first trains, as in the product."""
    drawn = (Case(f"miss {number}", True, "implicit", "miss") for number in range(1000))
    missed = [next(case for case in drawn if not world.fires(OLD, case, "live")) for _ in range(misses)]
    cases = [Case(case.text, True, "implicit", "miss", number % 3 > 0) for number, case in enumerate(missed)]
    cases += [Case(f"real {number}", True, "implicit", "miss", True) for number in range(real)]
    cases += [Case(f"invented {number}", True, "implicit", "synthetic", True) for number in range(synthetic)]
    cases += [Case(f"other {number}", False, "negative", "ordinary", True) for number in range(negatives)]
    return Exam.of(EvalSet(tuple(cases)), PAIRS)


def pass_rate(trials, text, attempts=1, **user):
    """Whether any of the attempts, each with a new candidate, passes."""
    passed = 0
    for seed in range(trials):
        world = World(seed, **{f"new{attempt}": text for attempt in range(attempts)})
        questions = exam(world, **user)
        passed += any(
            decide(world, questions, OLD, f"new{attempt}".encode(), level_after(attempt)).outcome == "passed"
            for attempt in range(attempts)
        )
    return passed / trials


def score_went_up(trials):
    worlds = [World(seed, new=Text()) for seed in range(trials)]
    goals = [(world, exam(world, real=20).goal) for world in worlds]
    return sum(sum(world.measure(b"new", goal)) > sum(world.measure(OLD, goal)) for world, goal in goals) / trials


def main(trials):
    gain, twenty, three = Text(recall=0.8), {"real": 20, "synthetic": 28}, {"misses": 3, "synthetic": 28}
    greedy = Text(recall=0.8, false_triggers=0.25)
    rows = {
        "placebo, 20 real": pass_rate(trials, Text(), **twenty),
        "placebo, three real misses": pass_rate(trials, Text(), **three),
        "placebo that fires on other prompts": pass_rate(trials, Text(reshuffled=True), **twenty),
        "any of 20 such placebos in a row": pass_rate(trials // 4, Text(reshuffled=True), attempts=20, **twenty),
        'placebo, by "the score went up"': score_went_up(trials),
        "0.4 to 0.8, 20 real, topped up": pass_rate(trials, gain, **twenty),
        "0.4 to 0.8, 20 real alone": pass_rate(trials, gain, real=20),
        "0.4 to 0.8, three real misses": pass_rate(trials, gain, **three),
        "0.4 to 0.8, three real misses, 200 negatives": pass_rate(trials // 2, gain, negatives=200, **three),
        "0.4 to 0.8, one real miss": pass_rate(trials, gain, misses=1, synthetic=28),
        "the same gain with 20 points of false triggers, 40 negatives": pass_rate(
            trials, greedy, negatives=40, **twenty
        ),
        "the same, 30 negatives": pass_rate(trials, greedy, **twenty),
        "the same, the fewest negatives allowed": pass_rate(trials, greedy, negatives=MIN_GUARDS, **twenty),
    }
    print(f"{trials} trials, {PAIRS} pairs at most. Share that passes:")
    for name, rate in rows.items():
        print(f"{rate:7.1%}  {name}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
