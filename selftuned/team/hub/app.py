"""The hub's routes. The static files hold no data; everything under /api needs a member's token."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated

import fastapi
from fastapi import APIRouter, Depends, FastAPI, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from selftuned import dashboard
from selftuned.base.errors import SelftuneError
from selftuned.base.text import shorten
from selftuned.base.views import Problem
from selftuned.dashboard.guard import SECURITY_HEADERS
from selftuned.detect.evidence import WINDOW_DAYS
from selftuned.team.hub import members, receiving, totals
from selftuned.team.hub.database import HubDatabase
from selftuned.team.hub.members import Admitted
from selftuned.team.protocol import KEPT_DAYS, MAX_BODY, Caller, Key, Payload

log = logging.getLogger(__name__)

UPLOAD_COST = 15
_BODY_SECONDS = 60
_STATUSES = {"LOCKED": 401, "SKILL_NOT_FOUND": 404, "TOO_LARGE": 413, "RATE_LIMITED": 429, "DATABASE_FAILED": 503}

router = APIRouter(prefix="/api")


def build_hub(database: HubDatabase, now: Callable[[], float] = time.time) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.database, app.state.now = database, now
    for kind in (SelftuneError, RequestValidationError, ValidationError):
        app.add_exception_handler(kind, _explain)
    app.middleware("http")(_add_headers)
    app.include_router(router)
    for shared in ("kit", "app"):
        app.mount(f"/{shared}", StaticFiles(directory=Path(dashboard.__file__).with_name("static") / shared))
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


class Visit:
    """A request by a member. It is admitted before any of its body is read."""

    def __init__(self, request: Request, authorization: Annotated[str, Header()] = "") -> None:
        self.database: HubDatabase = request.app.state.database
        self.now: float = request.app.state.now()
        token, cost = authorization.removeprefix("Bearer "), 1 if request.method == "GET" else UPLOAD_COST
        with self.database.transaction() as connection:
            self.member: Admitted = members.admit(connection, token, cost, self.now)


Visitor = Annotated[Visit, Depends()]
Days = Annotated[int, Query(ge=1, le=KEPT_DAYS)]
InPath = Annotated[Key, fastapi.Path()]


@router.get("/me")
def get_me(visit: Visitor) -> Caller:
    return Caller(member=visit.member.name)


@router.put("/machines/{machine}")
async def put_machine(visit: Visitor, machine: InPath, request: Request) -> Caller:
    def store(body: bytes) -> None:
        payload = Payload.model_validate_json(body)
        with visit.database.transaction() as connection:
            receiving.drop_silent_machines(connection, visit.now)
        with visit.database.transaction() as connection:
            receiving.receive(connection, visit.member.id, machine, payload, visit.now)

    await run_in_threadpool(store, await _read_body(request))
    return get_me(visit)


@router.delete("/machines/{machine}")
def delete_machine(visit: Visitor, machine: InPath) -> Caller:
    with visit.database.transaction() as connection:
        receiving.withdraw(connection, visit.member.id, machine)
    return get_me(visit)


@router.get("/skills")
def get_skills(visit: Visitor, days: Days = WINDOW_DAYS) -> totals.TeamTotals:
    with visit.database.transaction(reading=True) as connection:
        return totals.team_totals(connection, days, visit.now)


@router.get("/skills/{skill}")
def get_skill(visit: Visitor, skill: InPath, days: Days = WINDOW_DAYS) -> totals.SkillStory:
    with visit.database.transaction(reading=True) as connection:
        return totals.skill_totals(connection, skill, days, visit.now)


@router.get("/members")
def get_members(visit: Visitor) -> members.Members:
    with visit.database.transaction(reading=True) as connection:
        return members.list_members(connection)


async def _read_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY:
                    raise SelftuneError("TOO_LARGE", f"An upload has at most {MAX_BODY:,} bytes.", "Send less.")
    except (TimeoutError, ClientDisconnect) as error:
        raise SelftuneError("CUT_SHORT", "The upload did not arrive whole.", "Try again.", retryable=True) from error
    return bytes(body)


async def _add_headers(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await answer(request)
    caching = "no-store" if request.scope["path"].startswith("/api/") else "no-cache"
    response.headers.update(SECURITY_HEADERS | {"cache-control": caching})
    return response


async def _explain(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError | ValidationError):
        fault = error.errors()[0]
        message = shorten(f"The hub cannot accept {'.'.join(map(str, fault['loc'])) or 'this'}: {fault['msg']}.", 200)
        problem = Problem(code="INVALID", message=message, suggestion="If your selftune is newer, upgrade the hub.")
    else:
        problem = Problem.model_validate(error)
    if problem.code == "DATABASE_FAILED":  # the details are for whoever runs the hub
        log.error(problem.message)
        problem.message, problem.suggestion = "The hub cannot reach its database.", "Try later. Nothing is lost."
    headers = {"retry-after": "60"} if problem.retryable else None
    return JSONResponse({"error": problem.model_dump()}, _STATUSES.get(problem.code, 422), headers)
