"""What routes use to reach the runtime, and to run a use case as a job."""

import re
from typing import Annotated, Any

import fastapi
from fastapi import Depends, Header
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, Response

from selftuned.base.errors import SelftuneError
from selftuned.ingest.inbox import Inbox
from selftuned.runtime.context import Runtime
from selftuned.runtime.jobs import AnyRequest, Job, Jobs, UseCase
from selftuned.runtime.memory import Tidier

MAX_WAIT_SECONDS = 60


async def _runtime(request: fastapi.Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    runtime.part(Tidier).request()
    inbox = runtime.part(Inbox)
    if not inbox.is_empty:
        await run_in_threadpool(inbox.flush)
    return runtime


CurrentRuntime = Annotated[Runtime, Depends(_runtime)]


class JobRunner:
    """The route answers with the job's result or, after `Prefer: wait=SECONDS`, with 202 and the job to follow."""

    def __init__(self, runtime: CurrentRuntime, prefer: Annotated[str, Header()] = "") -> None:
        self._jobs = runtime.part(Jobs)
        wait = re.search(r"\bwait=(\d{1,4}(\.\d{1,3})?)", prefer)
        self._patience = min(float(wait[1]), MAX_WAIT_SECONDS) if wait else None

    def __call__(self, use_case: UseCase[AnyRequest], request: AnyRequest) -> Response:
        job = self._jobs.start(use_case, request).wait(self._patience)
        if job.state == "running" or (job.notices and self._patience is not None):
            return JSONResponse(job.model_dump(mode="json"), 202, {"location": f"/jobs/{job.id}"})
        if job.error:
            raise SelftuneError(**job.error.model_dump())
        return JSONResponse(job.result)


RunJob = Annotated[JobRunner, Depends()]


def job_route(result: object) -> dict[str, Any]:
    """The arguments that document a route which runs a job."""
    return {"response_model": result, "responses": {202: {"model": Job, "description": "Follow it at /jobs/{id}."}}}
