"""What a default package search costs on 40 prompts, and how often noise wins one.

`python -m tests.bench.search [SEARCHES]`. Every search is the product's own, against a stand-in agent.
"""

import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from selftuned.agents.protocol import Outcome
from selftuned.package.plan import DEFAULT_CANDIDATES, SIZES
from tests.box import Bench
from tests.package.scene import CLEAR, SIGN_OFF, Scene


@contextmanager
def fresh_scene(**options):
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        try:
            yield Scene(bench, **options)
        finally:
            bench.runtime.close()


def cost(label, **options):
    with fresh_scene(**options) as scene:
        for attempt in ("first", "repeat"):
            started = time.process_time()
            report = scene.search()
            print(f"{label}, {attempt}: {report.llm_calls} calls, {time.process_time() - started:.2f} s of CPU")
        agent = scene.agent
        print(f"  {len(agent.replays)} replays, {len(agent.tasks)} tasks, {len(agent.questions)} questions")


def toss_coins(agent, seed, better):
    """Each replay and task is a coin toss. With `better`, every variant's coin lands right that much more often."""

    def right(*identity, is_variant):
        return random.Random(repr([seed, *identity])).random() < 0.4 + better * is_variant

    def replay(prompt, skills, target, call):
        fires = right(prompt, skills[0].content, is_variant=b"Use for" in skills[0].content)
        return Outcome(fired=(target,) if fires or target in prompt else ())

    def perform(prompt, skills, call):
        content = b"".join(skill.content for skill in skills)
        passes = right(prompt, content, is_variant=b"item.\n\n" in content and not content.endswith(b"item.\n\n"))
        return Outcome(f"{prompt} {SIGN_OFF}" if passes else "Sorry.", ("minutes",), tokens=1000)

    agent.replay, agent.perform = replay, perform


def wins(label, searches, better):
    counts, most = Counter(), 0
    for seed in range(searches):
        with fresh_scene(seed=seed) as scene:
            toss_coins(scene.agent, seed, better)
            report = scene.search()
        most = max(most, report.llm_calls)
        counts.update(won=report.improved, tried=report.candidates_evaluated > 0)
    print(f"{label}: {counts['won']} of {searches} won; {counts['tried']} tried candidates; at most {most} calls")


if __name__ == "__main__":
    total = int(sys.argv[1]) if sys.argv[1:] else 300
    print(f"The plan's ceiling: {SIZES[0].calls_to_search(DEFAULT_CANDIDATES)} calls")
    cost("Both faults")
    cost("The body's fault", description=CLEAR)
    wins("Noise alone", total, 0)
    wins("From 40% to 90% right", total // 8, 0.5)
