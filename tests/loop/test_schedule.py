import threading
import time
from types import SimpleNamespace

from selftuned.base.clock import DAY, HOUR
from selftuned.loop import schedule
from selftuned.loop.pause import pause, resume
from selftuned.loop.schedule import Scheduler, run_due
from selftuned.models.budget import UNKNOWN_RESET
from selftuned.runtime.jobs import Jobs
from tests.box import eventually


def started(loop):
    tasks = run_due(loop.bench.runtime).tasks
    loop.finish_jobs()
    return {task.name for task in tasks if task.job_id} & {"sync", "run"}


def test_nothing_starts_before_init(bench):
    bench.add_session(["hello"])
    assert not {task.name for task in run_due(bench.runtime).tasks if task.job_id} & {"sync", "run", "watch"}


def test_runs_slept_through_happen_once_on_waking_and_restarts_add_none(loop, bench):
    loop.add("pptx")
    bench.sync()
    assert started(loop) == {"sync", "run"}
    bench.restart()
    assert started(loop) == set()
    bench.clock.advance(HOUR)
    assert started(loop) == {"sync"}
    for jump in (3 * DAY, -30 * DAY):
        bench.clock.advance(jump)
        assert [started(loop), started(loop)] == [{"sync", "run"}, set()]


def test_the_timer_notices_that_the_clock_jumped(loop, bench, monkeypatch):
    monkeypatch.setattr(schedule, "LOOK_SECONDS", 0.05)
    bench.runtime.part(Scheduler).start()

    def runs():
        return sum((job.kind, job.state) == ("orchestrate", "done") for job in bench.runtime.part(Jobs).recent(50))

    eventually(lambda: runs() == 1)
    bench.clock.advance(DAY)
    eventually(lambda: runs() == 2)


def test_cron_and_the_timer_together_start_one_run(loop, bench):
    askers = [threading.Thread(target=run_due, args=(bench.runtime,)) for _ in range(8)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, askers))
    assert [job.kind for job in bench.runtime.part(Jobs).recent(50)].count("orchestrate") == 1


def test_a_pause_cancels_the_run_under_way_and_holds_the_next(loop, bench):
    loop.add("pptx", 4)
    bench.sync()
    loop.server.fail("hang")
    run_due(bench.runtime)
    eventually(lambda: loop.server.requests)
    assert pause(bench.runtime).cancelled_jobs
    assert bench.runtime.part(Jobs).running() == []
    bench.clock.advance(DAY)
    assert started(loop) == {"sync"}
    loop.server.recover()
    resume(bench.runtime)
    assert started(loop) == {"run"}


def test_a_usage_limit_holds_the_loop_until_it_resets(loop, bench):
    loop.add("pptx", 4)
    loop.server.fail("usage_limit", times=1)
    loop.run(max_skills=0)
    assert "run" not in started(loop)
    bench.clock.advance(UNKNOWN_RESET)
    assert "run" in started(loop)


def test_a_prompt_restarts_the_timer_after_the_clock_was_set_back(bench, monkeypatch):
    looked = threading.Event()
    monkeypatch.setattr(schedule, "run_due", lambda _: looked.set())
    bench.runtime.part(Scheduler).start()
    monkeypatch.setattr(schedule, "time", SimpleNamespace(time=lambda: time.time() - DAY))
    bench.add_session(["hello"])
    bench.sync()
    assert looked.wait(30)
