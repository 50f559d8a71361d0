from typing import Annotated

from fastapi import APIRouter, Query

from selftuned.api.calling import CurrentRuntime
from selftuned.setup.service import schedule
from selftuned.setup.service.schedule import Schedule, ScheduleRequest

router = APIRouter(tags=["service"])


@router.get("/service")
def get_service(runtime: CurrentRuntime, request: Annotated[ScheduleRequest, Query()]) -> Schedule:
    return schedule.list_schedule(runtime, request)


@router.post("/service/examples")
def post_examples(runtime: CurrentRuntime, request: ScheduleRequest) -> Schedule:
    return schedule.show_examples(runtime, request)


@router.post("/service/install")
def post_install(runtime: CurrentRuntime, request: ScheduleRequest) -> Schedule:
    return schedule.install_schedule(runtime, request)


@router.post("/service/remove")
def post_remove(runtime: CurrentRuntime, request: ScheduleRequest) -> Schedule:
    return schedule.remove_schedule(runtime, request)
