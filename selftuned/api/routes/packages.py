from fastapi import APIRouter, Response

from selftuned.api.calling import CurrentRuntime, RunJob, job_route
from selftuned.evolve.report import EvolveReport
from selftuned.package.drafts import Created, CreateRequest, create_draft
from selftuned.package.improve import ImproveRequest, improve
from selftuned.package.publish import Published, PublishRequest, publish
from selftuned.package.search import SearchRequest, search
from selftuned.package.search_report import SearchReport
from selftuned.package.verify import VerifyReport, VerifyRequest, verify

router = APIRouter(tags=["packages"])


@router.post("/search-run", **job_route(SearchReport))
def post_search_run(run: RunJob, request: SearchRequest) -> Response:
    return run(search, request)


@router.post("/improve", **job_route(EvolveReport | SearchReport))
def post_improve(run: RunJob, request: ImproveRequest) -> Response:
    return run(improve, request)


@router.post("/create/init")
def post_create_init(runtime: CurrentRuntime, request: CreateRequest) -> Created:
    return create_draft(runtime, request)


@router.post("/verify", **job_route(VerifyReport))
def post_verify(run: RunJob, request: VerifyRequest) -> Response:
    return run(verify, request)


@router.post("/publish", **job_route(Published))
def post_publish(run: RunJob, request: PublishRequest) -> Response:
    return run(publish, request)
