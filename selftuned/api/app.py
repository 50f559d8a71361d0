"""Puts the routes together."""

import os
import threading
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from selftune_client import __version__, locations
from selftuned.api.errors import Failure, explain_errors, refuse
from selftuned.base.views import Problem
from selftuned.runtime.context import Runtime

# FastAPI silences this about its own parameters while it builds them, but our models are built later, on first use.
warnings.filterwarnings("ignore", "The '(validation_|serialization_)?alias' attribute with value", module="pydantic")

MAX_BODY = 1 << 20
# The modules of `selftuned.api.routes`, each with a `router`, the most used first.
ROUTE_MODULES = (
    "daemon",
    "jobs",
    "history",
    "detection",
    "release",
    "evolve",
    "loop",
    "setup",
    "service",
    "guards",
    "grading",
    "workflows",
    "packages",
    "transfer",
    "dashboard",
    "team",
)


class Api(FastAPI):
    """Loads route modules as requests need them: building every route takes a fifth of the daemon's start."""

    def __init__(self, runtime: Runtime) -> None:
        failure = {"model": Failure, "description": "The cause and the next step."}
        super().__init__(
            title="selftune", version=__version__, docs_url=None, redoc_url=None, responses={"4XX": failure}
        )
        self.state.runtime = runtime
        explain_errors(self)
        self._waiting = list(ROUTE_MODULES)
        self._loaded: list[BaseRoute] = []
        self._loading = threading.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._waiting and not self._serves(scope):
            await run_in_threadpool(self._load_until, lambda: self._serves(scope))
        await super().__call__(scope, _within_limit(receive), send)

    def openapi(self) -> dict[str, Any]:
        self._load_until(lambda: False)
        return super().openapi()

    def _serves(self, scope: Scope) -> bool:
        return any(route.matches(scope)[0] == Match.FULL for route in self._loaded)

    def _load_until(self, is_enough: Callable[[], bool]) -> None:
        with self._loading:
            while self._waiting and not is_enough():
                router = import_module(f"selftuned.api.routes.{self._waiting[0]}").router
                self.include_router(router)
                self._loaded += router.routes
                del self._waiting[0]


def _within_limit(receive: Receive) -> Receive:
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY:
            raise HTTPException(413, f"The body is over {MAX_BODY >> 20} MB")
        return message

    return counted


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
