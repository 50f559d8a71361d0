"""POST /hooks/AGENT[/NAME], answered ahead of FastAPI: its routing would double the time of a hook."""

import logging

import msgspec
from starlette.types import ASGIApp, Receive, Scope, Send

from selftuned.base.errors import SelftuneError
from selftuned.loop.hooks import HookAnswer, answer_hook
from selftuned.runtime.context import Runtime

log = logging.getLogger(__name__)

MAX_BODY = 16 << 20
_PREFIX = "/hooks/"


class HookRoute:
    def __init__(self, runtime: Runtime, others: ASGIApp) -> None:
        self._runtime = runtime
        self._others = others

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or not scope["path"].startswith(_PREFIX):
            return await self._others(scope, receive, send)
        body, more = b"", True
        chunks, size = [], 0
        while more and size <= MAX_BODY:
            message = await receive()
            chunks.append(message.get("body", b""))
            size, more = size + len(chunks[-1]), message.get("more_body", False)
        if size > MAX_BODY:
            status = 413
        else:
            answer = self._answer(scope["path"].removeprefix(_PREFIX), b"".join(chunks))
            status, body = 423 if answer.blocked else 200, answer.body
        headers = [(b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    def _answer(self, route: str, payload: bytes) -> HookAnswer:
        agent, _, only = route.partition("/")
        try:
            return answer_hook(self._runtime, agent, payload, only)
        except (msgspec.DecodeError, RecursionError):
            log.warning("A hook for %.30r sent something that is not one of its events.", agent)
        except SelftuneError as error:
            log.warning("A hook was ignored: %s", error.message)
        except Exception:
            log.exception("A hook failed")
        return HookAnswer()
