"""Measures detection through the product's own code, in process and with no model.

    python -m tests.bench.detection shortlist SUITE... [--seeds N]
    python -m tests.bench.detection growth [--sizes 10000 100000]

A suite is a folder as tests/bench/matcher.py describes. docs/misses.md explains the figures.
"""

import argparse
import contextlib
import json
import math
import random
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from sqlalchemy import text

from selftuned.agents.records import Activity, Batch, Prompt, Session, Use
from selftuned.catalogue.catalogue import Catalogue
from selftuned.detect.evidence import EVIDENCE, read_evidence
from selftuned.detect.examine import catch_up
from selftuned.detect.judge import BATCH
from selftuned.detect.nudges import Nudger
from selftuned.ingest.timeline import store_batch
from selftuned.reports.last import LastRequest, last_session
from selftuned.reports.misses import MissesRequest, list_misses
from selftuned.reports.status import StatusRequest, status
from selftuned.store.tables.detection import AWAITS_JUDGE
from tests.box import Bench

PROMPTS_A_DAY = 200
NEW_PROMPTS, AT_A_TIME = 1000, 5
TASKS = {
    "pptx": ("Create PowerPoint slide decks.", "make a slide deck on"),
    "pdf": ("Extract tables from PDF files.", "pull the tables from the pdf about"),
    "xlsx": ("Build Excel spreadsheets.", "build a spreadsheet of"),
    "deploy": ("Ship a service to production.", "ship to production the service for"),
}
CHORES = ["fix the failing test for", "refactor the module behind", "explain the code of", "add logging to"]
TOPICS = ["billing", "search", "login", "hiring", "pricing", "audit", "churn", "cache", "invoices", "roadmap", "email"]


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        with contextlib.closing(bench.runtime):
            yield bench


def store(bench, sessions, first, start):
    """Each session is a list of (prompt, the skill that fired or None)."""
    batch, at = Batch(), start
    for number, turns in enumerate(sessions, first):
        batch.sessions.append(Session(str(number), str(bench.project), at))
        for place, (prompt, fired) in enumerate(turns):
            ids, at = (str(number), f"{number}.{place}"), at + 86400 / PROMPTS_A_DAY
            batch.prompts.append(Prompt(*ids, at, prompt))
            batch.activities.append(Activity(*ids, at, ids[1], events=1, ended_at=at, finished=True))
            batch.uses += [Use(*ids, at, fired, "model", prompt_key=ids[1])] if fired else []
    store_batch(bench.runtime, bench.runtime.agent("claude_code"), batch)


def shortlist(suite, seed):
    """Each skill has fired five times. One in five of the later prompts needed a skill, and none fired."""
    chance, fired = random.Random(seed), Counter()
    skills, queries = (
        [*map(json.loads, (suite / f"{it}.jsonl").read_text().splitlines())] for it in ("skills", "queries")
    )
    chance.shuffle(queries)
    turns, needed, later = [], [], []
    for row in queries:
        if row["split"] == "test":
            (needed if row["skill"] else later).append((row["query"], row["skill"]))
        elif row["skill"] is None or fired[row["skill"]] < 5:
            fired[row["skill"]] += 1
            turns.append((row["query"], row["skill"]))
    planted = needed[: len(later) // 4]
    later += [(prompt, None) for prompt, _ in planted]
    chance.shuffle(later)
    turns += later
    with scratch() as bench:
        for skill in skills:
            bench.add_skill(skill["name"], skill["description"])
        store(bench, [[turn] for turn in turns], 0, bench.clock() - 20 * 86400)
        catch_up(bench.work())
        known = bench.runtime.part(Catalogue).latest.skills
        waiting = read_evidence(bench.runtime, EVIDENCE.where(text(AWAITS_JUDGE)))
    cases = {(row.text, known[row.skill_id].name) for row in waiting}
    prompts = {prompt for prompt, _ in cases}
    return {
        "misses on the shortlist": statistics.mean(prompt in prompts for prompt, _ in planted),
        "with the right skill": statistics.mean(case in cases for case in planted),
        "judge calls per 1,000 prompts": math.ceil(len(cases) / BATCH) * 1000 / len(turns),
    }


def invent(chance, count):
    def turn():
        topic, skill = " ".join(chance.sample(TOPICS, 3)), chance.choice([*TASKS, *[None] * 8])
        opening = TASKS[skill][1] if skill else chance.choice(CHORES)
        return f"{opening} {topic} {chance.randrange(1000)}", skill if chance.random() < 0.6 else None

    return [[turn() for _ in range(AT_A_TIME)] for _ in range(count // AT_A_TIME)]


def cpu_seconds(bench, action):
    """In this process and its worker."""

    def spent():
        return bench.runtime.workers.run(time.process_time) + time.process_time()

    before = spent()
    action()
    return spent() - before


def growth(size):
    chance = random.Random(size)
    with scratch() as bench:
        bench.runtime.workers.count = 1
        for name, (description, _) in TASKS.items():
            bench.add_skill(name, description)
        store(bench, invent(chance, size), 0, bench.clock() - size / PROMPTS_A_DAY * 86400)
        first, later = cpu_seconds(bench, lambda: catch_up(bench.work())), 0
        for number, session in enumerate(invent(chance, NEW_PROMPTS), size):
            store(bench, [session], number, bench.clock())
            bench.clock.advance(AT_A_TIME / PROMPTS_A_DAY * 86400)
            later += cpu_seconds(bench, lambda: catch_up(bench.work()))
        with bench.runtime.db.write() as connection:
            connection.exec_driver_sql("UPDATE findings SET judge = 1 WHERE suspect")
        bench.configure({"detect.nudges": True})
        catch_up(bench.work())
        runtime, prompt = bench.runtime, "make a slide deck on billing, pricing and churn for the board"
        quick = {
            "status": lambda: status(runtime, StatusRequest()),
            "misses": lambda: list_misses(runtime, MissesRequest()),
            "last": lambda: last_session(runtime, LastRequest()),
            "nudge": lambda: runtime.part(Nudger).suggest("claude_code", "live", "", prompt, False),
        }
        times = {name: statistics.median(cpu_seconds_here(call) for _ in range(21)) for name, call in quick.items()}
    return {"first pass, per prompt": first / size, "per new prompt": later / NEW_PROMPTS, **times}


def cpu_seconds_here(action):
    before = time.process_time()
    action()
    return time.process_time() - before


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["shortlist", "growth"])
    parser.add_argument("suites", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    given = parser.parse_args()
    for suite in given.suites:
        runs = [shortlist(suite, seed) for seed in range(100, 100 + given.seeds)]
        print(suite.name, *(f"{name}: {statistics.mean(run[name] for run in runs):.3f}" for name in runs[0]), sep="; ")
    for size in given.sizes if given.what == "growth" else []:
        figures = (f"{name}: {seconds * 1000:.2f}" for name, seconds in growth(size).items())
        print(f"{size:,} prompts, CPU ms", *figures, sep="; ", flush=True)


if __name__ == "__main__":
    main()
