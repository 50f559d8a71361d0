"""What `workflows` costs as history grows: `python -m tests.bench.workflows [SESSIONS...]`.

Each session has four prompts, a third of which load one of 30 skills; one session in eight starts with a planted chain.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

from selftuned.agents.records import Activity, Batch, Prompt, Session, Use
from selftuned.ingest.attribution import attach_uses
from selftuned.ingest.timeline import store_batch
from selftuned.package.workflows.discovery import WorkflowsRequest, discover_workflows
from tests.box import Bench

SKILLS = [f"skill-{number}" for number in range(30)]


def add_sessions(bench, numbers):
    batch = Batch()
    for number in numbers:
        chance, session, at = random.Random(number), f"s{number}", 1.7e9 + 1000 * number
        plan = [chance.choice(SKILLS) if chance.random() < 1 / 3 else None for _ in range(4)]
        batch.sessions.append(Session(session, "/work", at))
        for step, name in enumerate(SKILLS[:2] + plan[2:] if number % 8 == 0 else plan):
            key = f"{session}-{step}"
            batch.prompts.append(Prompt(session, key, at + step, f"request {chance.randrange(500)}"))
            batch.activities.append(
                Activity(session, key, at + step, key, errors=chance.randrange(3), answer="x" * 400)
            )
            batch.uses += [Use(session, key, at + step, name, "model", prompt_key=key)] if name else []
    store_batch(bench.runtime, bench.runtime.agent("claude_code"), batch)
    attach_uses(bench.runtime)


def cost(bench):
    started = time.process_time()
    report = discover_workflows(bench.runtime, WorkflowsRequest())
    report.model_dump_json()
    assert report.workflows[0].skills == SKILLS[:2]
    return f"{1000 * (time.process_time() - started):5.0f} ms"


def main(sizes):
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(Path(folder))
            add_sessions(bench, range(size))
            first = cost(bench)
            add_sessions(bench, [size])
            print(f"{size:6} sessions: first {first}, after one more session {cost(bench)} of CPU")
            bench.runtime.close()


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [200, 2000, 20_000])
