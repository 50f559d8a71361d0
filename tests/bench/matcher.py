"""Measures the local matcher on routing suites, with no daemon and no backend.

    python tests/bench/matcher.py SUITE... [--seeds N] [--fit] [--no-sentence-model]

A suite is a folder with skills.jsonl (name, description), queries.jsonl (query, skill or null, split) and,
optionally, near_misses.jsonl (query, not_skill). docs/matcher.md explains the figures.
"""

import argparse
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from matcher_histories import SHAPES, make_history, read

from selftuned.detect.matcher import matcher as scoring
from selftuned.detect.matcher import sentences
from selftuned.detect.matcher.matcher import Matcher
from selftuned.detect.matcher.types import SHORTLIST, SUSPECT, SkillProfile

MAIN_SHAPE_WEIGHT = 3
CACHE = tempfile.NamedTemporaryFile()  # noqa: SIM115 - lasts as long as the run


def learn(skills, background):
    return Matcher(skills, background, Path(CACHE.name))


def draws(suite, seeds, split, name):
    shape, per_seed = SHAPES[name]
    return [make_history(suite, f"{split} {name} {seed}", shape, split) for seed in range(seeds * per_seed)]


def accuracy(histories):
    outcomes, forbidden = [], []
    for history in histories:
        matcher = learn(history.skills, history.background)
        for wanted, matches in zip(history.later.values(), matcher.rank(list(history.later)), strict=True):
            named = [match.skill_id for match in matches if match.score >= SHORTLIST]
            first = matches[0].skill_id == wanted
            outcomes.append((matches[0].score, history.weight, wanted is not None, first, wanted in named))
        for banned, (best, *_) in zip(history.near.values(), matcher.rank(list(history.near)), strict=True):
            forbidden.append(best.skill_id == banned and best.score >= SUSPECT)
    scores, weights, *flags = np.array(outcomes).T
    miss, first, among = (flag.astype(bool) for flag in flags)
    weights[miss] = 1
    shown, listed = scores >= SUSPECT, scores >= SHORTLIST
    right, claimed = (shown & first).sum(), weights @ shown
    return (
        f"F1 {2 * right / (claimed + miss.sum()):.3f} (P {right / claimed:.2f}, R {right / miss.sum():.2f}), "
        f"ordinary flagged {shown[~miss].mean():.1%}, near misses {np.mean(forbidden or [0]):.0%}; "
        f"shortlist has {listed[miss].mean():.0%} of misses ({among[miss].mean():.0%} with the skill) "
        f"and {listed[~miss].mean():.0%} of ordinary"
    )


def cases(histories, importance):
    """Return the evidence, label (-1: no skill) and weight of each scored prompt of one shape."""
    terms = np.concatenate([learn(it.skills, it.background).evidence(list(it.later)) for it in histories])
    wanted = np.array([-1 if at is None else at for it in histories for at in it.later.values()])
    counts = np.array([it.weight if at is None else 1 for it in histories for at in it.later.values()])
    return terms, wanted, counts * importance / (wanted >= 0).sum()


def newton_step(weights, batches):
    slope, curvature = np.zeros_like(weights), 1e-6 * np.eye(len(weights))
    for terms, wanted, counts in batches:
        odds = np.exp(terms @ weights)
        chance = odds / (1 + odds.sum(1, keepdims=True))
        mean, misses = (chance[:, None] @ terms)[:, 0], np.flatnonzero(wanted >= 0)
        slope += counts @ mean - counts[misses] @ terms[misses, wanted[misses]]
        flat = terms.reshape(-1, len(weights))
        curvature += (flat.T * (chance * counts[:, None]).ravel()) @ flat - (mean.T * counts) @ mean
    step = np.linalg.solve(curvature, slope)
    return step / (1 + (step @ slope / len(batches)) ** 0.5)  # a full step from far away overshoots


def fit(groups):
    """Maximise the likelihood of the labels. The evidence depends on the weights, so repeat until they settle."""
    for _ in range(3):
        batches = [cases(histories, importance) for histories, importance in groups]
        weights = np.array(scoring.WEIGHTS)
        for _ in range(12):
            weights -= newton_step(weights, batches)
        scoring.WEIGHTS = tuple(((weights + scoring.WEIGHTS) / 2).round(2).tolist())  # a whole step swings to and fro
        print(scoring.WEIGHTS, flush=True)


def cost(suite):
    """Time the largest build, and a prompt against samples of two sizes of history."""
    rng, catalogue = random.Random(0), read(suite / "skills.jsonl")
    words = " ".join(row["query"] for row in read(suite / "queries.jsonl")).split()

    def prompts(count, length=25):
        return [" ".join(rng.choices(words, k=length)) for _ in range(count)]

    skills = [
        SkillProfile(at, f"skill-{at}", rng.choice(catalogue)["description"], prompts(1, 400)[0], prompts(5))
        for at in range(500)
    ]
    for stored in (10_000, 100_000):
        history, fresh = prompts(stored), prompts(1000)
        times = [time.process_time()]
        learn(skills, history)
        times.append(time.process_time())
        matcher = learn(skills, history)
        times.append(time.process_time())
        matcher.rank(fresh)
        first, again, each = np.diff([*times, time.process_time()])
        print(f"500 skills, {stored:,} prompts: build {first:.1f} s, again {again:.1f} s, {each:.2f} ms a new prompt")
        del matcher
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    print(f"peak memory {peak} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--split", choices=["test", "history"], default="test", help="whose ordinary prompts to score")
    parser.add_argument("--fit", action="store_true", help="print WEIGHTS fitted on the history split")
    parser.add_argument("--no-sentence-model", action="store_true", help="as in a build without it")
    args = parser.parse_args()
    if args.no_sentence_model:
        sentences.SENTENCE_MODEL /= "absent"
    if args.fit:
        importance = dict.fromkeys(SHAPES, 1) | {next(iter(SHAPES)): MAIN_SHAPE_WEIGHT}
        fit([(draws(it, args.seeds, "history", name), importance[name]) for it in args.suites for name in SHAPES])
        return
    for suite in args.suites:
        for name in SHAPES:
            print(f"{suite.name}, {name}: {accuracy(draws(suite, args.seeds, args.split, name))}", flush=True)
    cost(args.suites[0])


if __name__ == "__main__":
    main()
