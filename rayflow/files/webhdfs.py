"""HDFS over its REST API, as a name node or an HttpFS gateway serves it. It needs no Hadoop on this host."""

import io
import os
import tempfile
from collections.abc import Iterator
from functools import cache
from typing import Any, BinaryIO, cast
from urllib.parse import quote

import httpx

from rayflow.files.disks import Facts, OpenMode
from rayflow.files.uris import Uri

TOKEN_VARIABLE = "RAYFLOW_WEBHDFS_TOKEN"
"""A delegation token, for a cluster that is secured with Kerberos."""

_BLOCK = 4 * 2**20
_ERRORS: dict[str, type[OSError]] = {
    "FileNotFoundException": FileNotFoundError,
    "AccessControlException": PermissionError,
    "SecurityException": PermissionError,
}


@cache
def _client() -> httpx.Client:
    return httpx.Client(timeout=httpx.Timeout(120, connect=20))


class WebHdfsDisk:
    def __init__(self, uri: Uri, user: str) -> None:
        scheme, port = ("https", 9871) if uri.scheme == "swebhdfs" else ("http", 9870)
        address = uri.authority if uri.authority.rpartition(":")[2].isdigit() else f"{uri.authority}:{port}"
        self.url = f"{scheme}://{address}/webhdfs/v1"
        token = os.environ.get(TOKEN_VARIABLE)
        self.identity = {"delegation": token} if token else {"user.name": user}

    def stat(self, path: str) -> Facts | None:
        try:
            return _facts(self.ask("GET", path, "GETFILESTATUS").json()["FileStatus"])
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
        self.ask("DELETE", path, "DELETE", recursive="true")

    def rename(self, source: str, target: str) -> None:
        self._do("PUT", source, "RENAME", destination=target)

    def chmod(self, path: str, mode: int) -> None:
        self.ask("PUT", path, "SETPERMISSION", permission=f"{mode:o}")

    def chgrp(self, path: str, group: str) -> None:
        self.ask("PUT", path, "SETOWNER", group=group)

    def set_replication(self, path: str, copies: int) -> None:
        self._do("PUT", path, "SETREPLICATION", replication=copies)

    def ask(self, method: str, path: str, operation: str, **options: str | int) -> httpx.Response:
        query = httpx.QueryParams({"op": operation, **self.identity, **options})
        return _send(method, f"{self.url}{quote(path)}?{query}", follow_redirects=method == "GET")

    def _do(self, method: str, path: str, operation: str, **options: str | int) -> None:
        if not self.ask(method, path, operation, **options).json()["boolean"]:
            raise OSError(f"the name node refused the {operation}")


def _send(method: str, url: str, **options: Any) -> httpx.Response:
    try:
        response = _client().request(method, url, **options)
    except httpx.HTTPError as error:
        raise OSError(f"{httpx.URL(url).netloc.decode()}: {error or type(error).__name__}") from error
    if not response.is_error:
        return response
    try:
        remote = response.json()["RemoteException"]
    except (ValueError, KeyError):
        if response.status_code == 401:
            raise PermissionError(f"the server wants a sign-in; put a token in {TOKEN_VARIABLE}") from None
        raise OSError(f"the server answered {response.status_code} {response.reason_phrase}") from None
    raise _ERRORS.get(remote["exception"], OSError)(str(remote["message"]).partition("\n")[0])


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
