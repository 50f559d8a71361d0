"""Decides who may use the TCP listener. Any program on the machine, and any site in a browser, can reach its port."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from selftuned.base.views import Problem
from selftuned.dashboard.keys import Keys

MAX_BODY = 64 << 10
SECURITY_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}
_OPEN_IT = "Run `selftune dashboard`, and use the link that it gives."


class Guard:
    """The static files hold no data, so they need no token. Everything under /api does."""

    def __init__(self, app: ASGIApp, keys: Keys, port: int) -> None:
        self._app = app
        self._keys = keys
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        private = scope["path"].startswith("/api/")

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = {"cache-control": "no-store" if private else "no-cache"}
                MutableHeaders(scope=message).update(SECURITY_HEADERS | caching)
            await send(message)

        app = self._refusal(Headers(scope=scope), needs_token=private and scope["path"] != "/api/login") or self._app
        await app(scope, receive, send_guarded)

    def _refusal(self, headers: Headers, needs_token: bool) -> JSONResponse | None:
        host = headers.get("host", "")
        if host not in self._hosts:  # a site that has pointed its own name at this machine
            return _refuse(403, "FOREIGN_HOST", "The dashboard does not answer under this name.")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return _refuse(403, "FOREIGN_ORIGIN", "The dashboard does not answer other sites.")
        shown = headers.get("authorization", "").encode()
        if needs_token and not secrets.compare_digest(shown, f"Bearer {self._keys.token}".encode()):
            return _refuse(401, "LOCKED", "This browser has no key to the dashboard.")
        if "transfer-encoding" in headers or int(headers.get("content-length", "0")) > MAX_BODY:
            return _refuse(413, "TOO_LARGE", f"A request must state its length, which is at most {MAX_BODY:,} bytes.")
        return None


def _refuse(status: int, code: str, message: str) -> JSONResponse:
    return JSONResponse({"error": Problem(code=code, message=message, suggestion=_OPEN_IT).model_dump()}, status)
