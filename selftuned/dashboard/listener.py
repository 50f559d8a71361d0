"""Opens and closes the dashboard's port. Get it with `runtime.part(Listener)`."""

import asyncio
import contextlib
import errno
import os
import socket
import threading
from collections.abc import Callable

import uvicorn
from pydantic import Field
from starlette.types import ASGIApp, Receive, Scope, Send

from selftuned.base.errors import SelftuneError
from selftuned.base.views import Request, View
from selftuned.dashboard.guard import Guard
from selftuned.dashboard.keys import Keys
from selftuned.runtime.context import Runtime
from selftuned.runtime.serving import SleepingServer

DEFAULT_PORT = 3141
_LOOPBACK = "127.0.0.1"

BuildApp = Callable[[Runtime, Keys], ASGIApp]


class OpenRequest(Request):
    port: int | None = Field(None, ge=0, le=65535, description="By default 3141 or, if that is busy, a free one.")


class Opened(View):
    url: str = Field(description="It lets one browser in.")


class Closed(View):
    stopped: bool = Field(description="False if it was not open.")


class _Site(SleepingServer):
    """It has its own thread and event loop, so that hooks never queue behind a browser."""

    def __init__(self, runtime: Runtime, build_app: BuildApp, bound: socket.socket) -> None:
        self.port: int = bound.getsockname()[1]
        self.keys = Keys(runtime.now)
        guarded = Guard(build_app(runtime, self.keys), self.keys, self.port)

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            with contextlib.suppress(asyncio.CancelledError):  # closing cuts requests short; their jobs go on
                await guarded(scope, receive, send)

        quiet = {"access_log": False, "proxy_headers": False, "server_header": False, "date_header": False}
        super().__init__(uvicorn.Config(app, lifespan="off", ws="none", log_config=None, **quiet))  # type: ignore[arg-type]
        self._thread = threading.Thread(target=self.run, args=([bound],), daemon=True)
        self._thread.start()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for connection in list(self.server_state.connections):  # or a long poll would hold the exit up
            connection.transport.close()
        self.force_exit = True
        await super().shutdown(sockets)

    def stop(self) -> None:
        self.exit_soon()
        self._thread.join()


class Listener:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._site: _Site | None = None
        self._lock = threading.RLock()
        runtime.on_close.callback(self.close)

    def open(self, request: OpenRequest, build_app: BuildApp) -> Opened:
        """One that is open stays as it is, unless another port is asked for."""
        with self._lock:
            if self._site is None or request.port not in (None, 0, self._site.port):
                bound = _bind(request.port)
                self.close()
                self._site = _Site(self._runtime, build_app, bound)
                self._runtime.dashboard_address = f"http://{_LOOPBACK}:{self._site.port}"
            # A browser sends what follows the # to no server.
            return Opened(url=f"{self._runtime.dashboard_address}/#/?ticket={self._site.keys.issue_ticket()}")

    def close(self) -> Closed:
        with self._lock:
            site, self._site = self._site, None
            self._runtime.dashboard_address = None
            if site:
                site.stop()
            return Closed(stopped=site is not None)


def _bind(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _bind(0)
        message = f"Port {port} cannot be opened: {os.strerror(error.errno or errno.EIO)}."
        raise SelftuneError("PORT_UNAVAILABLE", message, "Choose another, or leave --port out.") from error
