"""Measures the local matcher on routing suites, with no daemon and no model.

    python tests/bench/matcher.py SUITE... [--seeds N] [--fit]

A suite is a folder with skills.jsonl (name, description), queries.jsonl (query, skill or null, split) and,
optionally, near_misses.jsonl (query, not_skill). docs/matcher.md explains the figures.
"""

import argparse
import json
import random
import resource
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from selftuned.detect.matcher import matcher as scoring
from selftuned.detect.matcher.matcher import Matcher
from selftuned.detect.matcher.types import SHORTLIST, SUSPECT, SkillProfile

PROMPTS_PER_CALL = 30
ENDINGS = [f", {how} {when}" for how in ("please", "if you can", "I need it") for when in ("now", "today", "by Friday")]
SHAPES = {
    "5 triggers each": {},
    "20 skills, no triggers": {"skills": 20, "triggers": 0, "ordinary": 400},
    "20 skills, up to 25 triggers": {"skills": 20, "triggers": 25},
    "6 skills, 2 triggers each": {"skills": 6, "triggers": 2, "ordinary": 150},
    "day one: 2 skills, 10 prompts": {"skills": 2, "triggers": 0, "ordinary": 8},
    "each miss repeated 6 times": {"repeats": 6},
}
UNFITTED_SHAPES = {"3 skills, 3 triggers, many varied misses": {"skills": 3, "triggers": 3}}


@dataclass
class History:
    skills: list
    background: list
    later: dict  # prompt: the id of the skill that it needed, or None
    near: dict  # prompt: the id of the skill that must not fire


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def make_history(suite, seed, scored="test", skills=None, triggers=5, ordinary=None, repeats=1):
    """Draw a history in which one in five of the later prompts, all from the `scored` split, is a silent miss."""
    rng, catalogue, queries = random.Random(seed), read(suite / "skills.jsonl"), read(suite / "queries.jsonl")
    rng.shuffle(queries)
    profiles, needed, spare = [], [], []
    for at, skill in enumerate(rng.sample(catalogue, min(skills or len(catalogue), len(catalogue)))):
        own = [row for row in queries if row["skill"] == skill["name"]]
        earlier = [row["query"] for row in own if row["split"] != scored]
        fired = earlier[:triggers]
        spare += earlier[triggers:]
        profiles.append(SkillProfile(at, skill["name"], skill["description"], f"# {skill['name']}", fired))
        needed += [(row["query"], at) for row in own if row["split"] == scored]
    plain = [
        row for row in queries if row["skill"] is None and (not ordinary or ordinary > 50 or row["split"] == scored)
    ]
    plain = plain[:ordinary]
    later = dict.fromkeys(row["query"] for row in plain if row["split"] == scored)
    misses = rng.sample(needed, min(len(needed), len(later) // 4 // repeats))
    for text, at in misses:
        later |= {text + ending: at for ending in ["", *rng.sample(ENDINGS, repeats - 1)]}
    ids, known = {skill.name: skill.id for skill in profiles}, {row["query"] for row in queries}
    rows = [row for row in read(suite / "near_misses.jsonl") if row["not_skill"] in ids and row["query"] not in known]
    near = {row["query"]: ids[row["not_skill"]] for row in rng.sample(rows, min(len(rows), len(later) // 8))}
    background = [*(row["query"] for row in plain if row["split"] != scored), *later, *near]
    if scored == "history":  # the smaller split: add unscored misses, so that the background holds as many as in a test
        spare += [text for text, _ in needed if text not in later]
        background += rng.sample(spare, min(len(spare), max(len(plain) * 3 // 16 - len(misses) * repeats, 0)))
    rng.shuffle(background)
    return History(profiles, background, later, near)


def draws(suite, seeds, scored, shape):
    """Small histories are drawn more often, so that each shape scores enough prompts."""
    count = seeds * (20 if shape.get("skills") == 2 else 3 if shape.get("skills") == 6 else 1)
    return [make_history(suite, 100 + seed, scored, **shape) for seed in range(count)]


def accuracy(histories):
    outcomes, forbidden = [], []
    for history in histories:
        matcher = Matcher(history.skills, history.background)
        for wanted, matches in zip(history.later.values(), matcher.rank(list(history.later)), strict=True):
            named = [match.skill_id for match in matches]
            outcomes.append((matches[0].score, wanted is not None, named[0] == wanted, wanted in named))
        for banned, (best, *_) in zip(history.near.values(), matcher.rank(list(history.near)), strict=True):
            forbidden.append(best.skill_id == banned and best.score >= SUSPECT)
    scores, *flags = np.array(outcomes).T
    miss, first, among = (flag.astype(bool) for flag in flags)
    shown, listed = scores >= SUSPECT, scores >= SHORTLIST
    right = (shown & first).sum()
    return (
        f"F1 {2 * right / (shown.sum() + miss.sum()):.3f} (P {right / shown.sum():.2f}, R {right / miss.sum():.2f}), "
        f"ordinary flagged {shown[~miss].mean():.1%}, near misses {np.mean(forbidden or [0]):.0%}; "
        f"shortlist has {listed[miss].mean():.0%} of misses ({(listed & among)[miss].mean():.0%} with the skill) "
        f"and {listed[~miss].mean():.0%} of ordinary, {1000 * listed.mean() / PROMPTS_PER_CALL:.1f} calls per 1,000"
    )


def fit(histories):
    """Fit the weights by Newton's method on the likelihood of each prompt's label."""
    batches = [
        (Matcher(history.skills, history.background).evidence(list(history.later)), list(history.later.values()))
        for history in histories
    ]
    weights = np.array(scoring.WEIGHTS)
    for _ in range(20):
        slope, curvature = np.zeros_like(weights), 1e-3 * np.eye(len(weights))
        for terms, wanted in batches:
            odds = np.exp(terms @ weights)
            chance = odds / (1 + odds.sum(1, keepdims=True))
            mean = np.einsum("ps,pst->pt", chance, terms)
            slope += mean.sum(0) - sum(terms[row, at] for row, at in enumerate(wanted) if at is not None)
            curvature += np.einsum("ps,pst,psu->tu", chance, terms, terms, optimize=True) - mean.T @ mean
        weights -= np.linalg.solve(curvature, slope) / 2
    return tuple(weights.round(1).tolist())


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
        start = time.process_time()
        matcher = Matcher(skills, history)
        built = time.process_time()
        matcher.rank(fresh)
        print(f"500 skills, {stored:,} prompts: build {built - start:.1f} s, {time.process_time() - built:.2f} ms each")
        del matcher
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    print(f"peak memory {peak} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--fit", action="store_true", help="print WEIGHTS fitted on the history splits")
    args = parser.parse_args()
    if args.fit:
        shapes = [(suite, shape) for suite in args.suites for shape in SHAPES.values()]
        print(fit([history for suite, shape in shapes for history in draws(suite, args.seeds, "history", shape)]))
        return
    for suite in args.suites:
        for name, shape in (SHAPES | UNFITTED_SHAPES).items():
            print(f"{suite.name}, {name}: {accuracy(draws(suite, args.seeds, 'test', shape))}", flush=True)
    cost(args.suites[0])


if __name__ == "__main__":
    main()
