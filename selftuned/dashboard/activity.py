"""What the daemon is doing, and what it has done."""

from selftuned.base.views import View
from selftuned.dashboard.asking import Page, PageRequest, page_of
from selftuned.loop.runs import RunsRequest, RunSummary, list_runs
from selftuned.loop.schedule import Timetable, timetable
from selftuned.models.billing import Bill, describe_bill
from selftuned.runtime.context import Runtime
from selftuned.runtime.jobs import Job, Jobs

_RUNS_LISTED = 250
_JOBS_SHOWN = 10


class Activity(View):
    bill: Bill
    timetable: Timetable
    runs: Page[RunSummary]
    jobs: list[Job]


def activity(runtime: Runtime, request: PageRequest) -> Activity:
    runs = list_runs(runtime, RunsRequest(all=True, limit=_RUNS_LISTED)).runs
    jobs = runtime.part(Jobs)
    running = [job for job in jobs.running() if job.state == "running"]
    return Activity(
        bill=describe_bill(runtime),
        timetable=timetable(runtime),
        runs=Page[RunSummary](**page_of(runs, request)),
        jobs=running + [job for job in jobs.recent(_JOBS_SHOWN) if job.state != "running"],
    )
