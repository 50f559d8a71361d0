"""Every failure leaves as `{"error": {"code", "message", "suggestion", "retryable"}}`."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from selftuned.base.errors import Cancelled, SelftuneError
from selftuned.base.views import Problem, View
from selftuned.runtime.jobs import describe_failure

_STATUSES = {"INTERNAL_ERROR": 500, "STORAGE_FAILED": 507, "DATABASE_DAMAGED": 500, "INVALID_FLAG": 422}


class Failure(View):
    error: Problem


def refuse(problem: Problem, status: int, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse(Failure(error=problem).model_dump(), status, headers)


async def _explain(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        message = f"{error.detail}: {request.method} {request.url.path}."
        problem = Problem(code="BAD_REQUEST", message=message, suggestion="The routes are listed at /openapi.json.")
        return refuse(problem, error.status_code, dict(error.headers or {}))
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        name = "-".join(part for part in fault["loc"][1:] if isinstance(part, str)).replace("_", "-") or "The request"
        message = f"{name}: {fault['msg'].removeprefix('Value error, ')}."
        problem = Problem(code="INVALID_FLAG", message=message, suggestion="Correct it; --help lists the options.")
    else:
        problem = describe_failure(error)
    return refuse(problem, 404 if problem.code.endswith("NOT_FOUND") else _STATUSES.get(problem.code, 409))


def explain_errors(app: FastAPI) -> None:
    for kind in (SelftuneError, Cancelled, RequestValidationError, HTTPException, OSError, Exception):
        app.add_exception_handler(kind, _explain)
