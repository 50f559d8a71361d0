import json
from typing import Annotated

from fastapi import APIRouter, Query, Response

from selftuned.api.calling import CurrentRuntime, RunJob, job_route
from selftuned.ingest.forget import ForgetRequest, Forgotten
from selftuned.ingest.sync import SyncReport, SyncRequest, sync
from selftuned.reports.sessions import SessionList, SessionsRequest, list_sessions
from selftuned.runtime.priority import one_core_left_free
from selftuned.transfer.original.scrubbing import forget_everywhere

router = APIRouter(tags=["history"])


@router.post("/sync", **job_route(SyncReport))
def post_sync(run: RunJob, request: SyncRequest) -> Response:
    return run(sync, request)


@router.get("/sessions", response_model=SessionList)
def get_sessions(runtime: CurrentRuntime, request: Annotated[SessionsRequest, Query()]) -> Response:
    # One at a time: a whole history's objects would hold hooks up, and leave the daemon larger for good.
    found, more = list_sessions(runtime, request)
    with one_core_left_free():
        listed = ",".join(session.model_dump_json() for session in found)
    return Response(f'{{"sessions":[{listed}],"more":{json.dumps(more)}}}', media_type="application/json")


@router.post("/forget")
def post_forget(runtime: CurrentRuntime, request: ForgetRequest) -> Forgotten:
    return forget_everywhere(runtime, request)
