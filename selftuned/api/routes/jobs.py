from typing import Annotated

from fastapi import APIRouter, Path, Query

from selftuned.api.calling import MAX_WAIT_SECONDS, CurrentRuntime
from selftuned.base.views import MAX_ID, View
from selftuned.runtime.jobs import KEPT_JOBS, Job, Jobs

router = APIRouter(tags=["jobs"])

JobId = Annotated[int, Path(ge=0, le=MAX_ID)]


class JobList(View):
    jobs: list[Job]


@router.get("/jobs")
def list_jobs(runtime: CurrentRuntime, limit: Annotated[int, Query(ge=1, le=KEPT_JOBS)] = 20) -> JobList:
    return JobList(jobs=runtime.part(Jobs).recent(limit))


@router.get("/jobs/{job_id}")
def get_job(
    runtime: CurrentRuntime, job_id: JobId, wait: Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS)] = 0
) -> Job:
    """Waits up to `wait` seconds for the job to end."""
    return runtime.part(Jobs).get(job_id, wait)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(runtime: CurrentRuntime, job_id: JobId) -> Job:
    return runtime.part(Jobs).cancel(job_id)
