"""What an upload costs a member, and what uploads and pages cost a hub on PostgreSQL."""

import contextlib
import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from selftuned.base.text import digest
from selftuned.team.payload import build_payload
from tests.box import Bench
from tests.detect.scene import CODING, SLIDES, TABLES, examine, install
from tests.team.hubs import MACHINE, Hub, payload, together
from tests.team.postgres import Postgres

SKILLS, DAYS, SKILLS_A_DAY = 30, 90, 8


def milliseconds(action, clock=time.perf_counter):
    spans = []
    for _ in range(5):
        start = clock()
        action()
        spans.append(clock() - start)
    return f"{statistics.median(spans) * 1000:.0f} ms"


def member(folder):
    bench, chance, made = Bench(folder), random.Random(1), 0
    install(bench)
    turns = [(SLIDES, "pptx"), (TABLES, None), (CODING, None), (CODING, None)]
    with contextlib.closing(bench.runtime):
        for prompts in (1000, 20_000):
            for _ in range((prompts - made) // 10):
                bench.add_session(chance.choices(turns, k=10), hours_ago=chance.uniform(1, 24 * (DAYS - 1)))
            made = prompts
            examine(bench)
            size = len(build_payload(bench.runtime).model_dump_json())
            spent = milliseconds(lambda: build_payload(bench.runtime), time.thread_time)
            print(f"{prompts:,} prompts: {size:,} bytes, counted in {spent} of CPU")


def upload_of(chance):
    sent = together(*(payload(f"skill-{number}") for number in range(SKILLS))) | {"days": []}
    for ago in range(DAYS):
        used = [
            payload(f"skill-{it}", triggers=3, causes={"wording": 1}, days_ago=ago)
            for it in chance.sample(range(SKILLS), SKILLS_A_DAY)
        ]
        sent["days"].append(used[0]["days"][0] | {"tallies": [it["days"][0]["tallies"][0] for it in used]})
    return json.dumps(sent)


def team(folder):
    postgres, chance = Postgres(), random.Random(1)
    postgres.start()
    with contextlib.ExitStack() as stack:
        stack.callback(postgres.remove)
        hub = Hub(postgres.url, folder).start()
        stack.callback(hub.stop)
        for size in range(1, 51):
            token, body = hub.json("add", f"member-{size}")["token"], upload_of(chance)
            calls = [
                ("PUT", f"/machines/{MACHINE}", body),
                ("GET", "/skills", None),
                ("GET", f"/skills/{digest('skill-1')}", None),
            ]
            hub.call(token, *calls[0][:2], content=body).raise_for_status()
            if size in (5, 50):
                times = [
                    milliseconds(lambda it=it, token=token: hub.call(token, *it[:2], content=it[2]).raise_for_status())
                    for it in calls
                ]
                print("{} members: upload {}, all skills {}, one skill {}".format(size, *times))


if __name__ == "__main__":
    for part in (member, team):
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch))
