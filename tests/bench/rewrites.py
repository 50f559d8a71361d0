"""Evolves every skill of a routing suite from its history, and scores the result on its test split.

    python -m tests.bench.rewrites FOLDER...

A folder has skills.jsonl and queries.jsonl, and perhaps near_misses.jsonl. The word-counting stand-in is the router,
the judge and the writer, so this shows what the gate lets through and nothing about a real model.
"""

import functools
import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from selftuned.demo.standin import router
from tests.box import Bench
from tests.evolve.scene import StandInAgent, run_evolve

SIBLINGS, ORDINARY = 25, 300


def read(folder, name, split=None):
    path = folder / f"{name}.jsonl"
    rows = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    return [row for row in rows if split in (None, row.get("split"))]


def eval_file(folder, name, listing):
    """What the product would draw from a history in which every prompt was labelled."""
    history, entries = read(folder, "queries", "history"), []

    def add(rows, needed, origin):
        for row in rows:
            entry = {"query": row["query"], "should_trigger": needed, "origin": origin}
            entries.append(entry | {"sibling": row["skill"] if origin == "sibling" else ""})

    own = [row for row in history if row["skill"] == name]
    add([row for row in own if router.pick(row["query"], listing) != name], True, "miss")
    add([row for row in own if router.pick(row["query"], listing) == name], True, "trigger")
    others = [row for row in history if row["skill"] not in (None, name)]
    add(sorted(others, key=lambda row: -router.similarity(row["query"], listing[name]))[:SIBLINGS], False, "sibling")
    add([row for row in read(folder, "near_misses", "history") if row["not_skill"] == name], False, "near_miss")
    nones = [row for row in history if not row["skill"]]
    add(random.Random(name).sample(nones, min(len(nones), ORDINARY)), False, "ordinary")
    return json.dumps(list({entry["query"].casefold().strip(): entry for entry in reversed(entries)}.values())[::-1])


def score(folder, listing):
    picks = [(row["skill"], router.pick(row["query"], listing)) for row in read(folder, "queries", "test")]
    right = [wanted == picked for wanted, picked in picks if wanted]
    false = [bool(picked) for wanted, picked in picks if not wanted]
    near = [router.pick(row["query"], listing) == row["not_skill"] for row in read(folder, "near_misses", "test")]
    counts = {"right": right, "false triggers": false, "near misses fired": near}
    return ", ".join(f"{name} {sum(it)}/{len(it)} ({sum(it) / len(it):.1%})" for name, it in counts.items() if it)


def run_suite(folder, bench):
    bench.env["SLASH_COMMAND_TOOL_CHAR_BUDGET"] = "1000000"
    StandInAgent().install(bench)
    before = {row["name"]: row["description"] for row in read(folder, "skills")}
    paths = {name: bench.add_skill(name, text, text) for name, text in before.items()}
    gated, ungated, outcomes, calls = dict(before), dict(before), Counter(), []
    for name, path in paths.items():
        file = bench.home / "set.json"
        file.write_text(eval_file(folder, name, gated))
        report = run_evolve(bench, skill=None, skill_path=str(path), eval_set=str(file), sync_first=False)
        outcomes[report.outcome] += 1
        calls.append(report.llm_calls)
        ungated[name] = report.description_after or before[name]
        gated[name] = report.description_after if report.deployed else before[name]
    print(f"{folder.name}: {dict(outcomes)}; calls: mean {sum(calls) / len(calls):.0f}, most {max(calls)}")
    for label, listing in (("before", before), ("what passed the gate", gated), ("every finalist", ungated)):
        print(f"  {label}: {score(folder, listing)}")


if __name__ == "__main__":
    router._stems = functools.cache(router._stems)
    for given in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(Path(scratch))
            try:
                run_suite(Path(given), bench)
            finally:
                bench.runtime.close()
