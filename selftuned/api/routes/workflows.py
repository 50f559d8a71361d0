from typing import Annotated

from fastapi import APIRouter, Query, Response

from selftuned.api.calling import CurrentRuntime, RunJob, job_route
from selftuned.package.workflows.composability import ComposabilityReport, ComposabilityRequest, composability
from selftuned.package.workflows.discovery import WorkflowDiscoveryReport, WorkflowsRequest, discover_workflows
from selftuned.package.workflows.saving import SavedWorkflow, SaveWorkflowRequest, save_workflow

router = APIRouter(tags=["workflows"])


@router.get("/workflows")
def get_workflows(runtime: CurrentRuntime, request: Annotated[WorkflowsRequest, Query()]) -> WorkflowDiscoveryReport:
    return discover_workflows(runtime, request)


@router.post("/workflows/save", **job_route(SavedWorkflow))
def post_save_workflow(run: RunJob, request: SaveWorkflowRequest) -> Response:
    return run(save_workflow, request)


@router.post("/eval/composability", **job_route(ComposabilityReport))
def post_composability(run: RunJob, request: ComposabilityRequest) -> Response:
    return run(composability, request)
