"""HTTP to a gateway, with its errors as rayflow's own."""

import ipaddress
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

import httpx

from rayflow.model import errors
from rayflow.model.errors import InputError, RayflowError
from rayflow.settings import Settings
from rayflow.store import snapshots

_ERRORS = {
    401: errors.UnauthorizedError,
    403: errors.ForbiddenError,
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.TooLargeError,
}
_TIMEOUT = httpx.Timeout(120, connect=5)
_RETRY_SECONDS = 60.0
"""How long to wait for a gateway that has answered before, and may be restarting."""
_PAGE = 1000


class GatewayUnavailableError(RayflowError):
    """The same request may succeed later."""


class HttpTransport:
    def __init__(self, settings: Settings) -> None:
        url = _checked(settings.url or "")
        self.url = str(url.copy_with(userinfo=b"")).rstrip("/")
        is_local = _is_loopback(url.host)
        token = settings.token or url.password or _home_token(settings, self.url, is_local)
        if not (token.isascii() and token.isprintable()):
            raise InputError("the token has characters that no token has; was it copied whole?")
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {token.strip()}"} if token.strip() else {},
            timeout=_TIMEOUT,
            mounts={"all://": httpx.HTTPTransport()} if is_local else None,  # Not through a proxy.
        )
        self._has_answered = False

    def call(self, method: str, path: str, *, repeatable: bool = False, **options: Any) -> Any:
        """Gives the answer's JSON. A GET, and what is `repeatable`, waits for a gateway that is away."""
        deadline = time.monotonic() + _RETRY_SECONDS
        while True:
            try:
                with self.stream(method, path, **options) as response:
                    return response.json() if response.read() else None
            except GatewayUnavailableError:
                may_repeat = self._has_answered and (repeatable or method == "GET")
                if not may_repeat or time.monotonic() > deadline:
                    raise
                time.sleep(0.5)
            except InputError:
                raise
            except ValueError:
                raise RayflowError(f"{self.url} does not answer as a rayflow gateway does") from None

    def upload(self, contents: snapshots.Contents) -> str:
        # Checks the token first, since a refusal in mid-upload would show only as a broken pipe.
        self.call("GET", "/tokens", params={"limit": 1})
        with tempfile.TemporaryFile() as file:
            snapshots.pack(contents, file)
            headers = {"Content-Type": "application/zip"}
            return str(self.call("POST", "/uploads", content=file, headers=headers)["snapshot"])

    def pages(self, path: str, limit: int, offset: int, **filters: Any) -> list[Any]:
        found: list[Any] = []
        while size := min(limit - len(found), _PAGE):
            page = self.call("GET", path, params={**filters, "limit": size, "offset": offset + len(found)})
            found += page
            if len(page) < size:
                break
        return found

    @contextmanager
    def stream(
        self, method: str, path: str, params: Mapping[str, Any] | None = None, **options: Any
    ) -> Iterator[httpx.Response]:
        given = {name: value for name, value in (params or {}).items() if value is not None}
        try:
            with self._http.stream(method, path, params=given, **options) as response:
                if not response.is_success:
                    raise self._error_in(response)
                self._has_answered = True
                yield response
        except httpx.TransportError as error:
            cause = str(error) or type(error).__name__
            advice = "Is `rayflow serve` running there?"
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                advice = "SSL_CERT_FILE can name the certificate to trust"
            raise GatewayUnavailableError(
                f"cannot reach the gateway at {self.url}: {cause}. {advice}"
            ) from None
        except UnicodeEncodeError as error:
            raise InputError(f"a text is not UTF-8, and cannot be sent: {error}") from None

    def _error_in(self, response: httpx.Response) -> RayflowError:
        status = response.status_code
        try:
            response.read()
            message = response.json()["error"]["message"]
        except (ValueError, LookupError, TypeError):
            kind = GatewayUnavailableError if status in (502, 503, 504) else RayflowError
            return kind(
                f"{self.url} does not answer as a rayflow gateway does: {status} {response.reason_phrase}"
            )
        if status >= 500:
            return (GatewayUnavailableError if status == 503 else RayflowError)(message)
        return _ERRORS.get(status, InputError)(message)

    def close(self) -> None:
        self._http.close()


def part(name: str) -> str:
    """A name as one part of a path. Dots are escaped too, since `.` and `..` are steps in a path."""
    return quote(name, safe="", errors="backslashreplace").replace(".", "%2E") or "%20"


def _checked(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        if (url := httpx.URL(text.strip())).scheme in ("http", "https") and url.host:
            return url
    raise InputError("write a gateway's URL like http://127.0.0.1:11000")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _home_token(settings: Settings, url: str, is_local: bool) -> str:
    """The token in the home folder belongs to this host's gateway, and is sent to no other."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if is_local or settings.url_file.read_text().strip() == url:
            return settings.token_file.read_text().strip()
    return ""
