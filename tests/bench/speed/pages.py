"""Each dashboard page on two histories. The daemons take turns, so that the machine's drift touches all alike."""

import contextlib
import random
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.bench.speed import cases
from tests.bench.speed.scene import staged
from tests.bench.speed.timing import figure, print_table, timed
from tests.dashboard.site import log_in
from tests.standin import ModelServer
from tests.team.hubs import Hub

ROUNDS, MAX_GROWTH = 200, 1.05


def report(options):
    _, usual, long = options.sessions
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model, contextlib.ExitStack() as stack:
        hub = Hub(Path(folder, "hub.db"), folder).start()
        stack.callback(hub.stop)
        # One session more makes a second daemon on what is all but the same history, to show what chance does.
        scenes = [stack.enter_context(staged(size, options.skills[0], model, hub)) for size in (usual, long, usual + 1)]
        visitors = [(stack.enter_context(contextlib.closing(log_in(it.box))), _pages(it)) for it in scenes]
        for scene in scenes:
            scene.settle()
        medians = take_turns(visitors)
    rows = [(name, short, slow, slow / short, twin / short) for name, (short, slow, twin) in medians.items()]
    print_table("Pages", ["Page", f"{usual:,} sessions", f"{long:,}", "By history", "By chance"], rows)
    return [f"`{name}` grows {figure(growth)} times." for name, _, _, growth, _ in rows if growth > MAX_GROWTH]


def take_turns(visitors):
    """Each visitor is a client and its paths by page. Return each page's median time for each visitor."""
    times, order = defaultdict(lambda: [[] for _ in visitors]), random.Random(0)
    for page in visitors[0][1]:
        for _ in range(ROUNDS):
            for at in order.sample(range(len(visitors)), len(visitors)):
                client, paths = visitors[at]
                times[page][at].append(timed(_load, client, paths[page]))
    return {page: [statistics.median(it) for it in found] for page, found in times.items()}


def _load(client, paths):
    for path in paths:
        client.get(path).raise_for_status()


def _pages(scene):
    return {
        page: [scene.fill(case.text).removeprefix("GET ") for case in requests]
        for page, requests in cases.DASHBOARD.items()
        if all(case.text.startswith("GET ") for case in requests)
    }
