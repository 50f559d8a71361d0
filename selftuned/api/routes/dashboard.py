from typing import Annotated

from fastapi import APIRouter, Query

from selftuned.api.calling import CurrentRuntime
from selftuned.catalogue.lookup import SkillChoice
from selftuned.dashboard.listener import Closed, Listener, Opened, OpenRequest
from selftuned.reports.badge import Badge, make_badge

router = APIRouter(tags=["dashboard"])


@router.post("/dashboard")
def open_dashboard(runtime: CurrentRuntime, request: OpenRequest) -> Opened:
    from selftuned.api.dashboard_app import build_dashboard  # most daemons never open it

    return runtime.part(Listener).open(request, build_dashboard)


@router.post("/dashboard/stop")
def stop_dashboard(runtime: CurrentRuntime) -> Closed:
    return runtime.part(Listener).close()


@router.get("/badge")
def get_badge(runtime: CurrentRuntime, request: Annotated[SkillChoice, Query()]) -> Badge:
    return make_badge(runtime, request)
