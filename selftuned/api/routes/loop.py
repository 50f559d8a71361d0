from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from selftuned.api.calling import CurrentRuntime, RunJob, job_route
from selftuned.base.views import MAX_ID
from selftuned.loop.orchestrate import RunRequest, orchestrate
from selftuned.loop.pause import PauseReport, pause, resume
from selftuned.loop.runs import RunList, RunReport, RunsRequest, list_runs, show_run
from selftuned.loop.schedule import Timetable, run_due, timetable

router = APIRouter(tags=["loop"])


@router.post("/run", **job_route(RunReport))
def post_run(run: RunJob, request: RunRequest) -> Response:
    return run(orchestrate, request)


@router.get("/runs")
def get_runs(runtime: CurrentRuntime, request: Annotated[RunsRequest, Query()]) -> RunList:
    return list_runs(runtime, request)


@router.get("/runs/{run_id}")
def get_run(runtime: CurrentRuntime, run_id: Annotated[int, Path(ge=0, le=MAX_ID)]) -> RunReport:
    return show_run(runtime, run_id)


@router.get("/schedule/due")
def get_due(runtime: CurrentRuntime) -> Timetable:
    return timetable(runtime)


@router.post("/schedule/due")
def post_due(runtime: CurrentRuntime) -> Timetable:
    """Starts whatever is due, and does not wait for it."""
    return run_due(runtime)


@router.post("/pause")
def post_pause(runtime: CurrentRuntime) -> PauseReport:
    return pause(runtime)


@router.post("/resume")
def post_resume(runtime: CurrentRuntime) -> PauseReport:
    return resume(runtime)
