from typing import Annotated

from fastapi import APIRouter, Query, Response

from selftuned.api.calling import CurrentRuntime, RunJob, job_route
from selftuned.ingest.forget import ForgetRequest, Forgotten
from selftuned.ingest.sync import SyncReport, SyncRequest, sync
from selftuned.reports.sessions import SessionList, SessionsRequest, list_sessions
from selftuned.transfer.original.scrubbing import forget_everywhere

router = APIRouter(tags=["history"])


@router.post("/sync", **job_route(SyncReport))
def post_sync(run: RunJob, request: SyncRequest) -> Response:
    return run(sync, request)


@router.get("/sessions")
def get_sessions(runtime: CurrentRuntime, request: Annotated[SessionsRequest, Query()]) -> SessionList:
    return list_sessions(runtime, request)


@router.post("/forget")
def post_forget(runtime: CurrentRuntime, request: ForgetRequest) -> Forgotten:
    return forget_everywhere(runtime, request)
