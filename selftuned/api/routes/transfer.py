from fastapi import APIRouter, Response

from selftuned.api.calling import CurrentRuntime, RunJob, job_route
from selftuned.transfer.export import Exported, ExportRequest, export
from selftuned.transfer.original.damage import Repaired, RepairRequest, repair
from selftuned.transfer.restore import Imported, ImportRequest, restore

router = APIRouter(tags=["transfer"])


@router.post("/export", **job_route(Exported))
def post_export(run: RunJob, request: ExportRequest) -> Response:
    return run(export, request)


@router.post("/import", **job_route(Imported))
def post_import(run: RunJob, request: ImportRequest) -> Response:
    return run(restore, request)


@router.post("/repair-description")
def post_repair_description(runtime: CurrentRuntime, request: RepairRequest) -> Repaired:
    return repair(runtime, request)
