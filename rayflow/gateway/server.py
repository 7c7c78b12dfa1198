"""Runs the gateway in this process."""

import gc
import ipaddress
import logging
import os
import signal
import socket
import ssl
from contextlib import suppress
from pathlib import Path

import uvicorn

from rayflow.gateway.app import create_app
from rayflow.gateway.lifecycle import Gateway
from rayflow.model.errors import InputError
from rayflow.settings import Settings

_OBJECTS_PER_COLLECTION = 20_000
"""More than a burst has in flight, so that the objects of a request seldom live to see a collection."""
_log = logging.getLogger(__name__)


def serve(settings: Settings, host: str, port: int, certificate: Path | None, key: Path | None) -> None:
    """Serves until SIGINT or SIGTERM. The gateway's URL is in the home folder meanwhile."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("rayflow").setLevel(logging.INFO)
    for name in ("RAYFLOW_TOKEN", "RAYFLOW_SECRET_KEY"):
        os.environ.pop(name, None)  # Jobs inherit the environment, and could print it.
    _check_tls(certificate, key)
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        ip, scheme = ipaddress.ip_address(address), "https" if certificate else "http"
        url = _url(scheme, "localhost" if ip.is_unspecified else host, port)
        reached_at = _url(scheme, socket.gethostname(), port) if ip.is_unspecified else url
        gateway = Gateway(settings, settings.public_url or reached_at)
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings.url_file.write_text(f"{url}\n")
        token = "RAYFLOW_TOKEN" if settings.token else settings.token_file
        _log.info("Serving on %s. The first token is in %s", url, token)
        warn_if_exposed(address, has_tls=bool(certificate))
        config = uvicorn.Config(
            create_app(gateway),
            ssl_certfile=certificate,
            ssl_keyfile=key,
            lifespan="on",
            log_config=None,
            access_log=False,  # A callback's path is a secret.
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=5,
        )
        gc.freeze()  # What has been imported stays, and need not be searched again.
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        server = uvicorn.Server(config)
        for number in (signal.SIGINT, signal.SIGTERM):  # Uvicorn raises it again once it has stopped.
            signal.signal(number, server.handle_exit)
        try:
            server.run([listener])
        finally:
            with suppress(FileNotFoundError):
                if settings.url_file.read_text().strip() == url:  # Not another gateway's.
                    settings.url_file.unlink()


def warn_if_exposed(address: str, *, has_tls: bool) -> None:
    if not (has_tls or ipaddress.ip_address(address).is_loopback):
        _log.warning(
            "Listening beyond loopback without TLS: whoever reads a token on its way can run code here. "
            "Pass --tls-cert and --tls-key, or put a proxy with TLS in front"
        )


def _check_tls(certificate: Path | None, key: Path | None) -> None:
    if key and not certificate:
        raise InputError("--tls-key needs --tls-cert")
    try:
        if certificate:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)
    except OSError as error:
        raise InputError(
            f"--tls-cert and --tls-key must be a certificate and its key, as PEM: {error}"
        ) from None


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}:{port} ({error.strerror}); see --host and --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
