"""Sync for each agent's format at two sizes, over HTTP, with the daemon started and its worker not."""

from typing import get_args

from selftuned.base.settings import AgentName
from tests.bench.speed import histories
from tests.bench.speed.timing import median_of, print_table, scratch_box, timed


def report(options):
    rows, faults = [], []
    for agent in get_args(AgentName):
        for count in options.sessions[:2]:
            first, unchanged, prompts = _measure(agent, count)
            rows.append((agent, count, first, first / max(prompts, 1), unchanged))
            if prompts != count * histories.PROMPTS_PER_SESSION:
                faults.append(f"{agent}: {prompts:,} prompts were stored for {count:,} sessions.")
    print_table("Each agent's format", ["Agent", "Sessions", "First sync", "For each prompt", "Nothing new"], rows)
    return faults


def _measure(agent, count):
    with scratch_box() as box:
        histories.WRITERS[agent](box, count)
        box.text("daemon", "start")
        with box.http() as client:
            first = timed(client.post, "/sync", json={})
            box.text("misses")
            unchanged = median_of(5, client.post, "/sync", json={})
        return first, unchanged, sum(len(session["prompts"]) for session in box.json("sessions", "--all")["sessions"])
