"""Puts the routes together."""

import os
from importlib import import_module

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from selftune_client import __version__, locations
from selftuned.api.errors import Failure, explain_errors, refuse
from selftuned.base.views import Problem
from selftuned.runtime.context import Runtime

# The modules of `selftuned.api.routes`, each with a `router`.
ROUTE_MODULES = (
    "daemon",
    "jobs",
    "setup",
    "service",
    "guards",
    "history",
    "detection",
    "grading",
    "workflows",
    "transfer",
    "loop",
    "release",
    "evolve",
    "dashboard",
)


def build_api(runtime: Runtime) -> FastAPI:
    failures = {"4XX": {"model": Failure, "description": "The cause and the next step."}}
    app = FastAPI(title="selftune", version=__version__, docs_url=None, redoc_url=None, responses=failures)  # type: ignore[arg-type]
    app.state.runtime = runtime
    explain_errors(app)
    for name in ROUTE_MODULES:
        app.include_router(import_module(f"selftuned.api.routes.{name}").router)
    return app


class BuildCheck:
    """Asks a newer CLI to restart this daemon. An older one is served as it is, so the two never take turns."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._build = _numbers(locations.build())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        theirs = _numbers(Headers(scope=scope).get("selftune-build", ""))
        if theirs > self._build or (theirs and not os.path.exists(__file__)):  # or the package has moved
            problem = Problem(code="OUTDATED", message="The daemon is outdated.", suggestion="selftune daemon restart")
            return await refuse(problem, 426, {"selftune-pid": str(os.getpid())})(scope, receive, send)
        return await self._app(scope, receive, send)


def _numbers(build: str) -> list[int]:
    return [int(part) for part in build[:100].split(".") if part.isdecimal()]
