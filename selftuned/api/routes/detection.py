from typing import Annotated

from fastapi import APIRouter, Query, Response

from selftuned.api.calling import CurrentRuntime, RunJob, job_route
from selftuned.detect.confirm import Confirmation
from selftuned.detect.labels import LabelRequest, Labels, label
from selftuned.reports import misses
from selftuned.reports.last import LastRequest, LastSession, last_session
from selftuned.reports.skill import SkillReport, SkillRequest, describe_skill
from selftuned.reports.skills import SkillList, SkillsRequest, list_skills
from selftuned.reports.status import Status, StatusRequest, status
from selftuned.reports.why import Explanation, WhyRequest, why

router = APIRouter(tags=["detection"])


@router.get("/status")
def get_status(runtime: CurrentRuntime, request: Annotated[StatusRequest, Query()]) -> Status:
    return status(runtime, request)


@router.get("/last")
def get_last(runtime: CurrentRuntime, request: Annotated[LastRequest, Query()]) -> LastSession:
    return last_session(runtime, request)


@router.get("/skills")
def get_skills(runtime: CurrentRuntime, request: Annotated[SkillsRequest, Query()]) -> SkillList:
    return list_skills(runtime, request)


@router.get("/skill")
def get_skill(runtime: CurrentRuntime, request: Annotated[SkillRequest, Query()]) -> SkillReport:
    return describe_skill(runtime, request)


@router.get("/misses")
def get_misses(runtime: CurrentRuntime, request: Annotated[misses.MissesRequest, Query()]) -> misses.MissList:
    return misses.list_misses(runtime, request)


@router.post("/detection", **job_route(misses.Detected))
def post_detection(run: RunJob) -> Response:
    return run(misses.detect, misses.DetectRequest())


@router.post("/misses/confirm", **job_route(Confirmation))
def post_confirm(run: RunJob, request: misses.ConfirmRequest) -> Response:
    return run(misses.confirm_misses, request)


@router.post("/labels")
def post_labels(runtime: CurrentRuntime, request: LabelRequest) -> Labels:
    return label(runtime, request)


@router.post("/why")
def post_why(runtime: CurrentRuntime, request: WhyRequest) -> Explanation:
    return why(runtime, request)
