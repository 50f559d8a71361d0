"""Runs long use cases in threads, with a record that outlives the daemon."""

import errno
import logging
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeVar, get_type_hints

from pydantic import ValidationError
from sqlalchemy import Row, delete, insert, select, update

from selftuned.agents.failures import ModelError
from selftuned.base.errors import Cancelled, SelftuneError
from selftuned.base.views import Problem, Request, View
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Progress, Work
from selftuned.store.tables.daemon import jobs

log = logging.getLogger(__name__)

AnyRequest = TypeVar("AnyRequest", bound=Request)
UseCase = Callable[[Work, AnyRequest], View]

KEPT_JOBS = 500
MAX_ATTEMPTS = 2
_STOP_SECONDS = 10
_CANCELLED = Problem(code="CANCELLED", message="The job was cancelled.", suggestion="Run the command again to resume.")
_INTERRUPTED = Problem(code="INTERRUPTED", message="The daemon died during the job.", suggestion="Run it again.")
_NAME_TOO_LONG = Problem(code="INVALID_FLAG", message="A path is too long for the system.", suggestion="Check it.")
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Job(View):
    id: int
    kind: str
    state: Literal["running", "done", "failed", "cancelled"]
    unattended: bool
    started_at: datetime
    ended_at: datetime | None = None
    progress: Progress | None = None
    notices: list[str] = []
    result: dict[str, Any] | None = None
    error: Problem | None = None


@dataclass
class RunningJob:
    job: Job
    work: Work
    ended: threading.Event = field(default_factory=threading.Event)

    def wait(self, seconds: float | None = None) -> Job:
        self.ended.wait(seconds)
        return self.job.model_copy(update={"progress": self.work.progress, "notices": list(self.work.notices)})


def describe_failure(error: Exception) -> Problem:
    if isinstance(error, SelftuneError):
        return Problem.model_validate(error)
    if isinstance(error, Cancelled):
        return _CANCELLED
    if isinstance(error, OSError) and error.errno == errno.ENAMETOOLONG:
        return _NAME_TOO_LONG
    if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
        message = f"Could not write {error.filename or 'a file'}: {error.strerror}."
        return Problem(code="STORAGE_FAILED", message=message, suggestion="Free some disk space.", retryable=True)
    log.error("Unexpected failure", exc_info=error)
    message = f"selftune failed unexpectedly ({type(error).__name__})."
    return Problem(code="INTERNAL_ERROR", message=message, suggestion="See `selftune daemon logs`, and report it.")


class Jobs:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._running: dict[int, RunningJob] = {}
        self._unrecorded: dict[int, dict[str, Any]] = {}  # endings that a full disk kept out of the database
        self._stopping = False
        runtime.on_close.callback(self._record_endings)
        runtime.on_close.callback(self.cancel_all)

    def start(self, use_case: UseCase[AnyRequest], request: AnyRequest, unattended: bool = False) -> RunningJob:
        """The job's kind is the use case's name."""
        if self._stopping:
            raise Cancelled
        facts = {"kind": use_case.__name__, "unattended": unattended, "started_at": self._runtime.now()}
        with self._runtime.db.write() as connection:
            row = insert(jobs).values(**facts, state="running", request=request.model_dump(mode="json"))
            job_id = connection.execute(row.returning(jobs.c.id)).scalar_one()
            connection.execute(delete(jobs).where(jobs.c.id <= job_id - KEPT_JOBS, jobs.c.state != "running"))
        return self._launch(Job(id=job_id, state="running", **facts), use_case, request)

    def running(self) -> list[Job]:
        return [running.wait(0) for running in list(self._running.values())]

    def get(self, job_id: int, wait: float = 0) -> Job:
        if running := self._running.get(job_id):
            return running.wait(wait)
        with self._runtime.db.read() as connection:
            row = connection.execute(select(jobs).where(jobs.c.id == job_id)).first()
        if row is None:
            raise SelftuneError("JOB_NOT_FOUND", f"There is no job {job_id}.", "Run `selftune jobs`.")
        return self._with_ending(row)

    def recent(self, limit: int) -> list[Job]:
        """Newest first, without their results."""
        columns = [column for column in jobs.c if column is not jobs.c.result]
        with self._runtime.db.read() as connection:
            rows = connection.execute(select(*columns).order_by(jobs.c.id.desc()).limit(limit)).all()
        live = {job.id: job for job in self.running()}
        return [live.get(row.id) or self._with_ending(row) for row in rows]

    def cancel(self, job_id: int) -> Job:
        if running := self._running.get(job_id):
            running.work.cancelled.set()
        return self.get(job_id, _STOP_SECONDS)

    def cancel_all(self) -> None:
        self._stopping = True
        for running in list(self._running.values()):
            running.work.cancelled.set()
        for running in list(self._running.values()):
            running.ended.wait(_STOP_SECONDS)

    def recover(self, resumable: Iterable[UseCase[Any]]) -> None:
        """Restart, once, what a crash cut short. Cursors and cached answers make the repeated part cheap."""
        by_kind = {use_case.__name__: use_case for use_case in resumable}
        with self._runtime.db.read() as connection:
            rows = connection.execute(select(jobs).where(jobs.c.state == "running")).all()
        try:
            with self._runtime.db.write() as connection:
                connection.execute(update(jobs).where(jobs.c.state == "running").values(attempts=jobs.c.attempts + 1))
        except SelftuneError:  # on a full disk nothing is resumed, but the daemon starts, so the guards hold
            by_kind = {}
        for row in rows:
            use_case = by_kind.get(row.kind) if row.attempts < MAX_ATTEMPTS else None
            if use_case and (request := _stored_request(use_case, row.request)):
                self._launch(Job.model_validate(row), use_case, request)
            else:
                self._record(Job.model_validate(row), "failed", error=_INTERRUPTED)

    def _launch(self, job: Job, use_case: UseCase[AnyRequest], request: AnyRequest) -> RunningJob:
        running = self._running[job.id] = RunningJob(job, Work(self._runtime, job.id, job.unattended))
        threading.Thread(target=self._run, args=(running, use_case, request), daemon=True).start()
        return running

    def _run(self, running: RunningJob, use_case: UseCase[AnyRequest], request: AnyRequest) -> None:
        try:
            result = use_case(running.work, request).model_dump(mode="json")
            running.job = self._record(running.job, "done", result=result)
        except Exception as error:  # noqa: BLE001 (a job's failure is recorded, whatever it is)
            problem = describe_failure(error)
            # A model's failure may quote a prompt, and `forget` does not reach the log.
            said = problem.code if isinstance(error, ModelError) else problem.message
            log.warning("Job %d (%s) ended: %s", running.job.id, running.job.kind, said)
            running.job = self._record(running.job, "cancelled" if problem is _CANCELLED else "failed", error=problem)
        finally:
            for release in running.work.on_end:
                release()
            del self._running[running.job.id]
            running.ended.set()

    def _record(self, job: Job, state: str, result: dict[str, Any] | None = None, error: Problem | None = None) -> Job:
        ending = {"state": state, "ended_at": self._runtime.now(), "result": result}
        ending["error"] = error and error.model_dump()
        self._unrecorded[job.id] = ending
        self._record_endings()
        return Job.model_validate(job.model_dump() | ending)

    def _record_endings(self) -> None:
        for job_id, ending in list(self._unrecorded.items()):
            try:
                with self._runtime.db.write() as connection:
                    connection.execute(update(jobs).where(jobs.c.id == job_id).values(**ending))
            except SelftuneError as failure:
                log.warning("Job %d could not be recorded yet: %s", job_id, failure.message)
                return
            self._unrecorded.pop(job_id, None)

    def _with_ending(self, row: Row[Any]) -> Job:
        return Job.model_validate({**row._mapping, **self._unrecorded.get(row.id, {})})


def _stored_request(use_case: UseCase[Any], stored: dict[str, Any]) -> Request | None:
    kind: type[Request] = get_type_hints(use_case)["request"]
    try:
        return kind.model_validate(stored)
    except ValidationError:  # an earlier release wrote it
        return None
