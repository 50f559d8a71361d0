"""Sends every request to the daemon, starting it if need be, and follows the jobs that requests begin."""

import contextlib
import functools
import os
from typing import Any

import httpx

from selftune_client import locations
from selftune_client.errors import Failure
from selftune_client.progress import ProgressLine

ANSWER_SECONDS = 120
_POLL_SECONDS = 0.3


def get(path: str, /, **query: Any) -> Any:
    return _request("GET", path, params={name: value for name, value in query.items() if value is not None})


def post(path: str, /, **fields: Any) -> Any:
    """Fields that are None are left to the daemon's defaults. If a job starts, this returns its result."""
    return _request("POST", path, json={name: value for name, value in fields.items() if value is not None})


def peek(path: str, seconds: float) -> Any:
    """Ask a daemon that is already running, whatever its build. None if it does not answer."""
    with contextlib.suppress(httpx.TransportError, OSError):
        return _client().get(path, timeout=seconds).json()
    return None


def follow(job: dict[str, Any], cancel_on_interrupt: bool = True) -> Any:
    """Show a job's progress until it ends, and return its result."""
    try:
        with ProgressLine() as line:
            line.show(job)
            while job["state"] == "running":
                job = get(f"/jobs/{job['id']}", wait=_POLL_SECONDS)
                line.show(job)
    except KeyboardInterrupt:
        if cancel_on_interrupt:
            post(f"/jobs/{job['id']}/cancel")
        raise
    if job["error"]:
        raise Failure(**job["error"])
    return job["result"]


def _request(method: str, path: str, **content: Any) -> Any:
    headers = {"selftune-build": locations.build(), "prefer": f"wait={_POLL_SECONDS}"}
    try:
        response = _deliver(_client().build_request(method, path, headers=headers, **content))
    except UnicodeEncodeError as error:
        raise Failure("INVALID_FLAG", "An argument is not valid UTF-8.", "Check your terminal's encoding.") from error
    except httpx.TimeoutException as error:
        raise Failure("DAEMON_STUCK", "The daemon does not answer.", "Run `selftune daemon restart`.", True) from error
    except httpx.TransportError as error:
        remedy = "Run the command again; `selftune daemon logs` may say why."
        raise Failure("DAEMON_LOST", "The daemon stopped before it answered.", remedy, True) from error
    answer = response.json()
    if response.is_error:
        raise Failure(**answer["error"])
    return follow(answer) if response.status_code == httpx.codes.ACCEPTED else answer


def _deliver(request: httpx.Request) -> httpx.Response:
    try:
        response = _client().send(request)
    except httpx.ConnectError:
        from selftune_client import lifecycle

        lifecycle.start()
        response = _client().send(request)
    if response.status_code == httpx.codes.UPGRADE_REQUIRED:
        from selftune_client import lifecycle

        lifecycle.restart(only_pid=int(response.headers["selftune-pid"]))
        del request.headers["selftune-build"]
        response = _client().send(request)
    return response


@functools.cache
def _client() -> httpx.Client:
    path = locations.socket_path(locations.state_folder())
    with contextlib.suppress(OSError):
        if path.stat().st_uid != os.geteuid():
            raise Failure("UNSAFE_FOLDER", f"{path} belongs to another user.", "Run selftune as that user.")
    # There is no TLS on a Unix socket, and loading the certificates would take longer than most requests.
    transport = httpx.HTTPTransport(uds=str(path), verify=False, limits=httpx.Limits(max_keepalive_connections=0))
    return httpx.Client(transport=transport, base_url="http://selftune", timeout=ANSWER_SECONDS, trust_env=False)
