"""HDFS over its REST API, as a name node or an HttpFS gateway serves it. It needs no Hadoop on this host."""

import io
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, BinaryIO, cast
from urllib.parse import quote

import httpx

from rayflow.files.disks import Access, Facts, OpenMode
from rayflow.files.name_services import name_nodes
from rayflow.files.uris import Uri

TOKEN_VARIABLE = "RAYFLOW_WEBHDFS_TOKEN"
"""A delegation token, for a cluster that is secured with Kerberos."""

_BLOCK = 4 * 2**20
_FAILOVER_WAITS = (0.5, 1.0, 2.0, 4.0, 8.0)
"""Seconds between the rounds over all name nodes. During a failover none is active."""
_ERRORS: dict[str, type[OSError]] = {
    "FileNotFoundException": FileNotFoundError,
    "AccessControlException": PermissionError,
    "SecurityException": PermissionError,
}


_last_asked: dict[str, str] = {}


class _NotServingError(OSError):
    """The request was not carried out, and another name node may take it."""


@cache
def _client() -> httpx.Client:
    return httpx.Client(timeout=httpx.Timeout(120, connect=20))


class WebHdfsDisk:
    def __init__(self, uri: Uri, user: str) -> None:
        scheme, port = ("https", 9871) if uri.scheme == "swebhdfs" else ("http", 9870)
        self.name = f"{scheme}://{uri.authority}"
        self.urls = [
            f"{scheme}://{each if each.rpartition(':')[2].isdigit() else f'{each}:{port}'}/webhdfs/v1"
            for each in name_nodes(uri.authority, scheme)
        ]
        token = os.environ.get(TOKEN_VARIABLE)
        self.identity = {"delegation": token} if token else {"user.name": user}

    def stat(self, path: str) -> Facts | None:
        try:
            return _facts(self._status(path))
        except FileNotFoundError:
            return None

    def listdir(self, path: str) -> dict[str, Facts]:
        listed = self.ask("GET", path, "LISTSTATUS").json()["FileStatuses"]["FileStatus"]
        if any(not each["pathSuffix"] for each in listed):
            raise NotADirectoryError("it is not a folder")
        return {each["pathSuffix"]: _facts(each) for each in listed}

    def open(self, path: str, mode: OpenMode) -> BinaryIO:
        facts = self.stat(path)
        if facts and facts.is_dir:
            raise IsADirectoryError("it is a folder")
        if mode == "wb":
            return cast(BinaryIO, _Writer(self, path))
        if not facts:
            raise FileNotFoundError(path)
        return cast(BinaryIO, io.BufferedReader(_Reader(self, path, facts.size), _BLOCK))

    def mkdir(self, path: str) -> None:
        self._do("PUT", path, "MKDIRS")

    def delete(self, path: str) -> None:
        is_deleted = self.ask("DELETE", path, "DELETE", recursive="true").json()["boolean"]
        if not is_deleted and self.stat(path):
            raise OSError("the name node refused the DELETE")

    def rename(self, source: str, target: str) -> None:
        self._do("PUT", source, "RENAME", destination=target)

    def renames_at_once(self, source: str, target: str) -> bool:
        return True

    def block_size(self, path: str) -> int:
        return int(self._status(path)["blockSize"])

    def access(self, paths: Sequence[str]) -> list[Access]:
        found = map(self._status, paths)
        return [Access(int(each["permission"], 8), each["owner"], each["group"]) for each in found]

    def chmod(self, paths: Sequence[str], mode: int) -> None:
        for path in paths:
            self.ask("PUT", path, "SETPERMISSION", permission=f"{mode & 0o1777:o}")

    def chown(self, paths: Sequence[str], owner: str) -> None:
        for path in paths:
            self.ask("PUT", path, "SETOWNER", owner=owner)

    def chgrp(self, paths: Sequence[str], group: str) -> None:
        for path in paths:
            self.ask("PUT", path, "SETOWNER", group=group)

    def set_modified(self, path: str, modified: float) -> None:
        self.ask("PUT", path, "SETTIMES", modificationtime=round(modified * 1000))

    def set_replication(self, path: str, copies: int) -> None:
        self._do("PUT", path, "SETREPLICATION", replication=copies)

    def ask(self, method: str, path: str, operation: str, **options: str | int) -> httpx.Response:
        query = httpx.QueryParams({"op": operation, **self.identity, **options})
        refusals: dict[str, OSError] = {}
        for wait in (0, *_FAILOVER_WAITS) if len(self.urls) > 1 else (0,):
            time.sleep(wait)
            for url in sorted(self.urls, key=lambda url: url != _last_asked.get(self.name)):
                _last_asked[self.name] = url
                try:
                    return _send(method, f"{url}{quote(path)}?{query}", redirects=operation == "CREATE")
                except _NotServingError as error:
                    refusals[url] = error
        raise OSError("; ".join(map(str, refusals.values())) or "the URI names no name node")

    def _status(self, path: str) -> dict[str, Any]:
        return cast(dict[str, Any], self.ask("GET", path, "GETFILESTATUS").json()["FileStatus"])

    def _do(self, method: str, path: str, operation: str, **options: str | int) -> None:
        if not self.ask(method, path, operation, **options).json()["boolean"]:
            raise OSError(f"the name node refused the {operation}")


def _send(method: str, url: str, *, redirects: bool = False, **options: Any) -> httpx.Response:
    """With `redirects`, a redirection is the answer that is expected."""
    server = httpx.URL(url).netloc.decode()
    try:
        response = _client().request(method, url, follow_redirects=method == "GET", **options)
    except httpx.HTTPError as error:
        # A change that got no answer may have been made, and must not be asked of another name node.
        is_harmless = method == "GET" or isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        kind = _NotServingError if is_harmless else OSError
        raise kind(f"{server}: {str(error) or type(error).__name__}") from error
    if response.is_success or (redirects and response.has_redirect_location):
        return response
    try:
        remote = response.json()["RemoteException"]
    except (ValueError, KeyError):
        if response.status_code == 401:
            raise PermissionError(f"the server wants a sign-in; put a token in {TOKEN_VARIABLE}") from None
        raise OSError(f"the server answered {response.status_code} {response.reason_phrase}") from None
    exception, message = remote["exception"], str(remote["message"]).partition("\n")[0]
    # A standby that is shown a token wraps its refusal in a SecurityException.
    if exception == "StandbyException" or (
        exception == "SecurityException" and "StandbyException" in message
    ):
        raise _NotServingError(f"{server} is a standby name node")
    if exception == "RetriableException":
        raise _NotServingError(f"{server}: {message}")
    raise _ERRORS.get(exception, OSError)(message)


def _facts(status: dict[str, Any]) -> Facts:
    is_dir = status["type"] == "DIRECTORY"
    return Facts(
        is_dir, 0 if is_dir else status["length"], status["modificationTime"] / 1000, status["blockSize"]
    )


class _Reader(io.RawIOBase):
    def __init__(self, disk: WebHdfsDisk, path: str, size: int) -> None:
        self.disk, self.path, self.size, self.position = disk, path, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = (0, self.position, self.size)[whence] + offset
        return self.position

    def readall(self) -> bytes:
        return self._take(self.size)

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _take(self, most: int) -> bytes:
        if (length := min(most, self.size - self.position)) <= 0:
            return b""
        data = self.disk.ask("GET", self.path, "OPEN", offset=self.position, length=length).content
        if len(data) != length:
            raise OSError(f"{self.path} changed while it was being read")
        self.position += length
        return data


class _Writer(io.RawIOBase):
    """Gathers the file on this host and sends it once, since a cluster may refuse to append."""

    def __init__(self, disk: WebHdfsDisk, path: str) -> None:
        self.disk, self.path = disk, path
        self.spool = tempfile.SpooledTemporaryFile(_BLOCK)  # noqa: SIM115 (closed with the writer)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return self.spool.write(data)

    def close(self) -> None:
        if self.closed:
            return
        super().close()
        with self.spool:
            answer = self.disk.ask("PUT", self.path, "CREATE", overwrite="true")
            if not answer.has_redirect_location:
                raise OSError("the name node named no data node to write to")
            headers = {"Content-Type": "application/octet-stream", "Content-Length": str(self.spool.tell())}
            _send("PUT", answer.headers["Location"], content=self._blocks(), headers=headers)

    def __exit__(self, kind: Any, *_: object) -> None:
        """What an error has cut short is not sent."""
        if kind is None:
            self.close()
        else:
            self.spool.close()
            super().close()

    def _blocks(self) -> Iterator[bytes]:
        self.spool.seek(0)
        while block := self.spool.read(_BLOCK):
            yield block
