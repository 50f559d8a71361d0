from fastapi import APIRouter, Response

from selftuned.api.calling import CurrentRuntime, RunJob, job_route
from selftuned.team.membership import (
    JoinRequest,
    Left,
    Membership,
    Uploaded,
    UploadRequest,
    join,
    leave,
    membership,
    upload,
)

router = APIRouter(tags=["team"])


@router.get("/team")
def get_team(runtime: CurrentRuntime) -> Membership:
    return membership(runtime)


@router.post("/team/join")
def post_join(runtime: CurrentRuntime, request: JoinRequest) -> Membership:
    return join(runtime, request)


@router.post("/team/leave")
def post_leave(runtime: CurrentRuntime) -> Left:
    return leave(runtime)


@router.post("/team/upload", **job_route(Uploaded))
def post_upload(run: RunJob, request: UploadRequest) -> Response:
    return run(upload, request)
