"""This machine's link to a hub: where it is kept, and how the hub is called."""

import contextlib
import re
import ssl
from http import HTTPStatus
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from selftuned.base.errors import SelftuneError
from selftuned.base.files import read_if_present
from selftuned.base.secrets import mask_secrets
from selftuned.base.text import shorten
from selftuned.base.views import Problem
from selftuned.runtime.context import Runtime
from selftuned.team.protocol import TOKEN_BYTES, TOKEN_PREFIX, Caller, is_loopback

TIMEOUT_SECONDS = 20
_LONGEST_ANSWER = 16 << 10
_LONGEST_MESSAGE = 300


class _Refusal(BaseModel, defer_build=True):
    error: Problem


class Link(BaseModel, defer_build=True):
    """Kept apart from the settings and the database, so that `config`, exports and backups never hold the token."""

    url: str
    token: str = Field(repr=False)
    authority: str  # PEM; empty for the public ones
    machine: str  # random
    member: str = ""

    def call(self, method: str, path: str, body: bytes | None = None) -> Caller:
        import httpx  # here, because it would slow every start of the daemon

        url = httpx.URL(hub_address(self.url))
        headers = {"authorization": f"Bearer {self.token}", "content-type": "application/json"}
        verify = ssl.create_default_context(cadata=self.authority) if self.authority else url.scheme == "https"
        try:
            # A proxy would see a plain request's token. Redirects are not followed, for the same reason.
            with (
                httpx.Client(verify=verify, trust_env=not is_loopback(url.host), timeout=TIMEOUT_SECONDS) as client,
                client.stream(method, f"{url}/api{path}", content=body, headers=headers) as response,
            ):
                answer = next(response.iter_bytes(_LONGEST_ANSWER), b"")
        except httpx.RequestError as error:
            raise self._unreachable(error) from error
        return self._understand(response.status_code, answer)

    def _unreachable(self, error: Exception) -> SelftuneError:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            remedy = "If your team has its own certificate authority, run `selftune alpha join URL --ca FILE`."
            return SelftuneError("HUB_UNTRUSTED", f"The certificate of {self.url} was not accepted: {error}.", remedy)
        message = f"Could not reach the hub at {self.url}: {str(error).rstrip('.') or 'timed out'}."
        return SelftuneError("HUB_UNREACHABLE", message, "Check the address, or try later. Nothing is lost.", True)

    def _understand(self, status: int, answer: bytes) -> Caller:
        with contextlib.suppress(ValidationError):
            if status == HTTPStatus.OK:
                return Caller.model_validate_json(answer)
            problem = _Refusal.model_validate_json(answer).error
            said = (shorten(mask_secrets(it), _LONGEST_MESSAGE) for it in (problem.message, problem.suggestion))
            raise SelftuneError("HUB_REFUSED", next(said), next(said), problem.retryable)
        message = f"{self.url} did not answer as a selftune hub does (HTTP {status})."
        raise SelftuneError("HUB_UNREACHABLE", message, "Check the address, or try later. Nothing is lost.", True)


def link_path(runtime: Runtime) -> Path:
    return runtime.folder / "team.json"


def read_link(runtime: Runtime) -> Link | None:
    content = read_if_present(link_path(runtime))
    try:
        return None if content is None else Link.model_validate_json(content)
    except ValidationError:  # which would quote the token
        remedy = "Run `selftune alpha leave`, then join again."
        raise SelftuneError("LINK_DAMAGED", f"{link_path(runtime)} is damaged.", remedy) from None


def hub_address(typed: str) -> str:
    """With no scheme it is https, or http on loopback. The address of any of the hub's pages will do."""
    import httpx

    typed = typed.strip()
    try:
        url = httpx.URL(typed if "://" in typed else f"https://{typed}")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or TOKEN_PREFIX in typed:
        remedy = "Give it as https://hub.example.com:7843. The token is asked for separately."
        raise SelftuneError("INVALID_FLAG", "That is not a hub's address.", remedy)
    if url.scheme == "http" and not is_loopback(url.host):
        message = f"Without TLS, your token would travel to {url.host} in the clear."
        raise SelftuneError("TLS_REQUIRED", message, "Use the hub's https:// address.")
    scheme = "http" if "://" not in typed and is_loopback(url.host) else url.scheme
    return str(url.copy_with(scheme=scheme, fragment=None)).rstrip("/")


def token_in(typed: str) -> str:
    """People paste it with quotes, line ends or the words around it."""
    if found := re.search(rf"{TOKEN_PREFIX}[0-9a-f]{{{2 * TOKEN_BYTES}}}\b", typed):
        return found[0]
    remedy = f"Paste all of it, from `{TOKEN_PREFIX}` on. Whoever runs the hub makes one with `selftuned hub add NAME`."
    raise SelftuneError("INVALID_FLAG", "That is not a hub's token.", remedy)


def read_authority(path: str) -> str:
    """Only the certificates, should the file hold a key too."""
    try:
        pattern = r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----"
        certificates = "\n".join(re.findall(pattern, Path(path).read_text("latin-1")))
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificates)
    except (OSError, ValueError) as error:
        message = f"Could not read a certificate from {path}."
        raise SelftuneError("INVALID_FLAG", message, "Give --ca a PEM file that you can read.") from error
    return certificates
