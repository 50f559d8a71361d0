"""Thirty days unattended, with a fake clock and the stand-in model."""

import itertools
import random

import psutil
from sqlalchemy import select

from selftuned.base.clock import DAY, HOUR
from selftuned.demo.standin.router import pick
from selftuned.loop.runs import RunsRequest, list_runs
from selftuned.loop.schedule import run_due
from selftuned.runtime.claims import Claims
from selftuned.runtime.jobs import Jobs
from selftuned.skills.frontmatter import read_skill
from selftuned.store.tables.daemon import model_calls
from tests.loop import topics

CALLS, TOKENS = 50, 300_000
CONTRARY = "lens"  # the agent half likes its first description and hates any other, whatever the proof said
ASLEEP = {5, 6, 12, 13, 19, 20, 21, 22}
FAILURES = {2: 500, 3: 500, 9: "nonsense", 15: "usage_limit", 25: 401}


def work_a_while(bench, paths, chance):
    listing = {name: read_skill(path.read_bytes()).description for name, path in paths.items()}
    for name in [*[CONTRARY] * 3, *chance.sample(list(topics.TOPICS), 4)]:
        (prompt,) = topics.prompts(name, 1, chance.random())
        fired = pick(prompt, listing)
        if name == CONTRARY:
            fired = name if listing[name] == topics.vague(CONTRARY) and chance.random() < 0.65 else None
        complaint = [f"why didn't you use the {name} skill?"] if not fired and chance.random() < 0.1 else []
        bench.add_session([(prompt, fired), *complaint])


def test_a_month_keeps_the_caps_and_flips_no_skill(loop, bench):
    chance = random.Random(1)
    bench.configure({"budget.daily_calls": CALLS, "budget.daily_tokens": TOKENS})
    paths = {name: loop.add(name) for name in topics.TOPICS}
    for number in range(30):
        bench.add_skill(f"team-{number}", f"Checklist number {number} of the release rota.")
    for prompt in topics.prompts(CONTRARY, 15):
        bench.add_session([(prompt, CONTRARY)])
    for seed in range(3):
        loop.correct(CONTRARY, seed)
    bench.sync()
    for day in range(30):
        loop.server.recover()
        if day in FAILURES:
            loop.server.fail(FAILURES[day])
        bench.clock.advance(chance.uniform(20, 28) * HOUR)
        if day not in ASLEEP:
            work_a_while(bench, paths, chance)
            run_due(bench.runtime)
            if day % 10 == 7:
                bench.restart()  # in the middle of the run
            loop.finish_jobs()

    with bench.runtime.db.read() as connection:
        calls = connection.execute(select(model_calls)).all()
    days = [[other for other in calls if call.at - DAY < other.at <= call.at] for call in calls]
    assert len(loop.server.requests) <= len(calls)
    assert max(map(len, days)) <= CALLS
    assert max(sum(call.tokens for call in day) for day in days) <= TOKENS

    account = list_runs(bench.runtime, RunsRequest(limit=1000))
    assert any("Put off" in run.summary for run in account.runs)  # there was more to do than the cap allowed
    changes = account.changes[::-1]
    of_skill = {name: [it for it in changes if it.skill_name == name] for name in paths}
    assert [it.action for it in of_skill.pop(CONTRARY)] == ["deployed", "rolled_back"]
    assert read_skill(paths[CONTRARY].read_bytes()).description == topics.vague(CONTRARY)
    assert {it.action for it in itertools.chain(*of_skill.values())} == {"deployed"}
    assert sum(map(bool, of_skill.values())) >= 8
    assert {it.skill_name for it in changes} <= paths.keys()

    assert {job.state for job in bench.runtime.part(Jobs).recent(500)} <= {"done", "cancelled"}
    assert not bench.runtime.part(Claims).by_real_path
    bench.restart()
    assert [it for it in psutil.Process().children() if "resource_tracker" not in " ".join(it.cmdline())] == []
