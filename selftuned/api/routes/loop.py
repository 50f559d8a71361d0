from fastapi import APIRouter

from selftuned.api.calling import CurrentRuntime
from selftuned.loop.pause import PauseReport, pause, resume
from selftuned.loop.schedule import Timetable, run_due, timetable

router = APIRouter(tags=["loop"])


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
