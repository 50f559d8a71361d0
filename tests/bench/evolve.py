"""What a default `evolve` costs on 40 prompts, and on a long history: `python -m tests.bench.evolve`."""

import random
import string
import tempfile
import time
from collections import Counter
from pathlib import Path

from selftuned.detect.examine import catch_up
from tests.box import Bench
from tests.evolve.scene import MISSES, ORDINARY, SHEETS, TRIGGERS, StandInAgent, run_evolve, set_scene


def measure(bench, prompts):
    agent, chance = StandInAgent().install(bench), random.Random(0)
    set_scene(bench)
    words = ["".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(3000)]
    filler = prompts - len([*MISSES, *ORDINARY, *SHEETS, *TRIGGERS])
    texts = [f"refactor {' '.join(chance.choices(words, k=chance.randint(3, 60)))}" for _ in range(filler)]
    for start in range(0, filler, 20):
        bench.add_session(texts[start : start + 20], hours_ago=2 + start / 20)
    bench.sync()
    catch_up(bench.work())
    for label in ("first", "repeat"):
        started = time.process_time()
        report = run_evolve(bench, dry_run=True, sync_first=False)
        cost = f"{report.llm_calls} calls, {time.process_time() - started:.2f} s of CPU with the stand-in's own"
        print(f"{prompts:,} prompts, {label}: {report.outcome}, {cost}")
    print(f"  {len(agent.replays)} replays, {dict(Counter(question['task'] for question in agent.questions))}")


if __name__ == "__main__":
    for size in (40, 2000, 10_000):
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(Path(scratch))
            try:
                measure(bench, size)
            finally:
                bench.runtime.close()
