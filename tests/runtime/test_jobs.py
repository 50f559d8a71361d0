import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from selftuned.agents.failures import bad_output
from selftuned.base.errors import SelftuneError
from selftuned.base.views import Request, View
from selftuned.runtime.claims import Claims
from selftuned.runtime.jobs import Jobs
from selftuned.runtime.priority import one_core_left_free
from selftuned.store.tables.daemon import jobs
from tests.box import eventually


class Numbers(Request):
    divisor: int = 1


class Quotient(View):
    value: float


def divide(work, request: Numbers):
    return Quotient(value=12 / request.divisor)


def dawdle(work, request: Numbers):
    while True:
        work.report("Dawdling", 1, 2)
        work.cancelled.wait(5)


def test_results_and_failures_outlive_the_daemon(bench):
    done, broken = (bench.runtime.part(Jobs).start(divide, Numbers(divisor=n)).wait() for n in (4, 0))
    bench.restart()
    assert bench.runtime.part(Jobs).get(done.id).result == {"value": 3}
    assert bench.runtime.part(Jobs).get(broken.id).error.code == "INTERNAL_ERROR"


def test_progress_and_cancel(bench):
    runner = bench.runtime.part(Jobs)
    job_id = runner.start(dawdle, Numbers()).job.id
    assert eventually(lambda: runner.get(job_id).progress).message == "Dawdling"
    assert runner.cancel(job_id).state == "cancelled"


def test_a_job_cut_short_by_a_crash_is_retried_once(bench):
    job_id = bench.runtime.part(Jobs).start(divide, Numbers(divisor=2)).wait().id

    def crash_and_recover():
        with bench.runtime.db.write() as connection:
            connection.execute(update(jobs).values(state="running", result=None))
        bench.restart()
        bench.runtime.part(Jobs).recover([divide])
        return bench.runtime.part(Jobs).get(job_id, wait=10)

    assert crash_and_recover().result == {"value": 6}
    assert crash_and_recover().error.code == "INTERRUPTED"


def test_two_jobs_never_hold_one_skill(bench):
    claims, first = bench.runtime.part(Claims), bench.work()
    with claims.hold(first, "pptx", bench.home):
        with claims.hold(first, "pptx", bench.home):
            pass
        with pytest.raises(SelftuneError, match="already working"), claims.hold(bench.work(), "pptx", bench.home):
            pass
    assert not claims.by_real_path


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process choose its cores")
def test_a_worker_keeps_off_one_core_whichever_thread_starts_it(bench):
    def cores_of_a_worker():
        with one_core_left_free():
            return bench.runtime.workers.run(os.sched_getaffinity, 0)

    cores = os.sched_getaffinity(0)
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(cores_of_a_worker).result() == (cores - {min(cores)} or cores)


def test_workers_have_the_lowest_priority_and_are_replaced_when_they_die(bench):
    workers = bench.runtime.workers
    with pytest.raises(SelftuneError, match="worker"):
        workers.run(os._exit, 1)
    assert workers.run(os.nice, 0) == 19


def test_what_a_model_said_stays_out_of_the_log(bench, caplog):
    def refused(work, request):
        raise bad_output("The model", "I will not discuss xyzzy.")

    job = bench.runtime.part(Jobs).start(refused, Request()).wait()

    assert "xyzzy" in job.error.message
    assert ("BAD_OUTPUT" in caplog.text, "xyzzy" in caplog.text) == (True, False)
