"""Listens: with TLS, or on loopback alone."""

import contextlib
import logging
import socket
import ssl

import uvicorn

from selftuned.base.errors import SelftuneError
from selftuned.team.hub.app import build_hub
from selftuned.team.hub.database import HubDatabase
from selftuned.team.protocol import is_loopback

log = logging.getLogger(__name__)

_MAX_CONNECTIONS = 500


def check_transport(host: str, cert: str | None, key: str | None) -> None:
    if cert is None and (key or not is_loopback(host)):
        remedy = "Give --cert and --key, or stay on 127.0.0.1 behind a proxy that has TLS."
        raise SelftuneError("TLS_REQUIRED", f"Without a certificate, tokens would reach {host} in the clear.", remedy)
    if cert is not None:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
        except OSError as error:
            remedy = "Give --cert and --key a matching pair of readable PEM files, the key without a passphrase."
            raise SelftuneError("INVALID_FLAG", f"Could not use the certificate: {error.strerror}.", remedy) from error


def serve(location: str, host: str, port: int, cert: str | None, key: str | None) -> None:
    check_transport(host, cert, key)
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    log.setLevel(logging.INFO)
    with contextlib.closing(HubDatabase(location)) as database, _bind(host, port) as listener:
        config = uvicorn.Config(
            build_hub(database),
            ssl_certfile=cert,
            ssl_keyfile=key,
            http="h11",  # which limits the size of headers
            limit_concurrency=_MAX_CONNECTIONS,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=10,
        )
        address = f"{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        log.info("The hub is listening at %s://%s", "https" if cert else "http", address)
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _bind(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise SelftuneError("PORT_FAILED", f"Could not listen: {error}.", "Choose another --port or --host.") from error
