"""HDFS over its REST API, through fsspec's client. It needs no Hadoop on this host.

What fsspec lacks is added here: timeouts, failover between name nodes, and writing without an append.
"""

import io
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast
from xml.etree import ElementTree

import requests
from fsspec.implementations.webhdfs import WebHDFS
from fsspec.spec import AbstractBufferedFile
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from rayflow.files.backend import Backend, FileStatus, OpenMode, Permissions
from rayflow.files.errors import FilesError, UnreachableError
from rayflow.files.uris import Uri

T = TypeVar("T")

TOKEN_VARIABLE = "RAYFLOW_WEBHDFS_TOKEN"
"""A delegation token, for a cluster that is secured with Kerberos."""
KERBEROS_VARIABLE = "RAYFLOW_WEBHDFS_KERBEROS"
"""With `true` and no token, requests sign in by SPNEGO with the ticket that `kinit` got."""
_BLOCK = 4 * 2**20
_FAILOVER_ROUNDS = 6
"""How often all name nodes are tried, over some 15 seconds. During a failover none is active."""
_ERRORS: dict[str, type[OSError]] = {
    "FileNotFoundException": FileNotFoundError,
    "AccessControlException": PermissionError,
    "SecurityException": PermissionError,
}
_last_tried: dict[str, WebHDFS] = {}


class _NotServingError(OSError):
    """The request was not carried out, and another name node may take it."""


class WebHdfsBackend(Backend):
    def __init__(self, uri: Uri, user: str) -> None:
        token, scheme = os.environ.get(TOKEN_VARIABLE), "https" if uri.scheme == "swebhdfs" else "http"
        kerberos = not token and os.environ.get(KERBEROS_VARIABLE, "").lower() == "true"
        self._cluster = f"{scheme}://{uri.authority}"
        self._clients = [
            _client(scheme, address, None if token or kerberos else user, token or None, kerberos)
            for address in _name_nodes(uri.authority, scheme)
        ]

    def stat(self, path: str) -> FileStatus | None:
        try:
            return _to_status(self._call(WebHDFS.info, path))
        except FileNotFoundError:
            return None

    def listdir(self, path: str) -> dict[str, FileStatus]:
        listed = {each["pathSuffix"]: _to_status(each) for each in self._call(WebHDFS.ls, path, detail=True)}
        if "" in listed:
            raise NotADirectoryError("it is not a folder")
        return listed

    def open(self, path: str, mode: OpenMode) -> BinaryIO:
        if (status := self.stat(path)) and status.is_dir:
            raise IsADirectoryError("it is a folder")
        if mode == "wb":
            return cast(BinaryIO, _Upload(partial(self._call, _create, path)))
        if not status:
            raise FileNotFoundError(path)
        file = _Download(self, path, size=status.size, cache_type="none")
        return cast(BinaryIO, io.BufferedReader(file, _BLOCK))

    def mkdir(self, path: str) -> None:
        self._call(WebHDFS.mkdir, path)

    def delete(self, path: str) -> None:
        try:
            self._call(WebHDFS.rm, path, recursive=True)
        except OSError:
            if self.stat(path):  # A name node also refuses to delete what has gone already.
                raise

    def rename(self, source: str, target: str) -> None:
        self._call(WebHDFS.mv, source, target)

    def renames_atomically(self, source: str, target: str) -> bool:
        return True

    def block_size(self, path: str) -> int:
        return int(self._call(WebHDFS.info, path)["blockSize"])

    def permissions(self, paths: Sequence[str]) -> list[Permissions]:
        found = (self._call(WebHDFS.info, path) for path in paths)
        return [Permissions(int(each["permission"], 8), each["owner"], each["group"]) for each in found]

    def chmod(self, paths: Sequence[str], mode: int) -> None:
        for path in paths:
            self._call(WebHDFS.chmod, path, f"{mode & 0o1777:o}")

    def chown(self, paths: Sequence[str], owner: str | None = None, group: str | None = None) -> None:
        for path in paths:
            self._call(WebHDFS.chown, path, owner, group)

    def set_modified(self, path: str, modified: float) -> None:
        self._call(WebHDFS._call, "SETTIMES", "put", path, modificationtime=round(modified * 1000))

    def set_replication(self, path: str, copies: int) -> None:
        self._call(WebHDFS.set_replication, path, copies)

    def _call(self, method: Callable[..., T], *arguments: Any, **options: Any) -> T:
        """Calls a method of the client of whichever name node is active."""

        def try_each() -> T:
            refusals = []
            for client in sorted(self._clients, key=lambda each: each is not _last_tried.get(self._cluster)):
                _last_tried[self._cluster] = client
                try:
                    return method(client, *arguments, **options)
                except _NotServingError as error:
                    refusals.append(str(error))
            raise _NotServingError("; ".join(refusals) or "the URI names no name node")

        stop = stop_after_attempt(_FAILOVER_ROUNDS if len(self._clients) > 1 else 1)
        retry = retry_if_exception_type(_NotServingError)
        return Retrying(stop=stop, wait=wait_exponential(0.5), retry=retry, reraise=True)(try_each)


@cache
def _client(scheme: str, address: str, user: str | None, token: str | None, kerberos: bool) -> WebHDFS:
    host, _, port = address.rpartition(":")
    if not port.isdigit():
        host, port = address, "9871" if scheme == "https" else "9870"
    # Data nodes do not prove who they are, so that is only checked where it is offered.
    sign_in = {
        "user": user,
        "token": token,
        "kerberos": kerberos,
        "kerb_kwargs": {"mutual_authentication": 2},
    }
    try:
        client = WebHDFS(host, port, use_https=scheme == "https", skip_instance_cache=True, **sign_in)
    except ImportError:
        raise UnreachableError(
            "Kerberos needs the package requests-kerberos, which is not installed"
        ) from None
    client.session = _Session(client.session.auth)
    return client


class _Session(requests.Session):
    """Raises every failure as an `OSError`. Those of requests quote the URL, and the token in it."""

    def __init__(self, auth: Any) -> None:
        super().__init__()
        self.auth = auth

    def request(self, method: Any, url: Any, *arguments: Any, **options: Any) -> requests.Response:
        server = url.split("/")[2].rpartition("@")[2]
        try:
            response = super().request(method, url, *arguments, **{**options, "timeout": (20, 120)})
        except requests.RequestException as error:
            # A change that got no answer may have been made, and must not be asked of another name node.
            unconnected = getattr(next(iter(error.args), None), "reason", None)
            kind = _NotServingError if method == "GET" or unconnected else OSError
            raise kind(f"{server}: {unconnected or type(error).__name__}") from None
        if not response.ok:
            raise _refusal(response, server)
        if method != "GET" and re.fullmatch(rb'\{"boolean": ?false\}\s*', response.content):
            raise OSError(f"the name node refused the {options['params']['op']}")
        return response


def _refusal(response: requests.Response, server: str) -> OSError:
    try:
        remote = response.json()["RemoteException"]
    except (ValueError, KeyError):
        if response.status_code == 401:
            remedy = f"put a token in {TOKEN_VARIABLE}, or run kinit and set {KERBEROS_VARIABLE}=true"
            return PermissionError(f"the server wants a sign-in; {remedy}")
        return OSError(f"the server answered {response.status_code} {response.reason}")
    exception, message = remote["exception"], str(remote["message"]).partition("\n")[0]
    # A standby that is shown a token wraps its refusal in a SecurityException.
    if "StandbyException" in (message if exception == "SecurityException" else exception):
        return _NotServingError(f"{server} is a standby name node")
    if exception == "RetriableException":
        return _NotServingError(f"{server}: {message}")
    return _ERRORS.get(exception, OSError)(message)


def _to_status(info: dict[str, Any]) -> FileStatus:
    is_dir = info["type"] == "directory"
    return FileStatus(is_dir, 0 if is_dir else info["size"], info["modificationTime"] / 1000)


class _Download(AbstractBufferedFile):  # type: ignore[misc]
    def _fetch_range(self, start: int, end: int) -> bytes:
        length = min(end, self.size) - start
        data: bytes = self.fs._call(
            WebHDFS._call, "OPEN", path=self.path, offset=start, length=length
        ).content
        if len(data) != length:
            raise OSError(f"{self.path} changed while it was being read")
        return data


class _Upload(tempfile.SpooledTemporaryFile[bytes]):
    """Gathers a file on this host and sends it when it is closed, since a cluster may refuse to append."""

    def __init__(self, send: Callable[["_Upload"], None]) -> None:
        super().__init__(_BLOCK)
        self._send = send

    def close(self) -> None:
        try:
            if not self.closed:
                self._send(self)
        finally:
            super().close()

    def __exit__(self, error: Any, *_: Any) -> None:
        """A file that an error has cut short is not sent."""
        super().close() if error else self.close()


def _create(client: WebHDFS, path: str, file: _Upload) -> None:
    answer = client._call("CREATE", "put", path, redirect=False, overwrite="true")
    if not answer.is_redirect:
        raise OSError("the name node named no data node to write to")
    size, _ = file.seek(0, os.SEEK_END), file.seek(0)
    headers = {"Content-Type": "application/octet-stream"}
    client.session.put(answer.headers["Location"], data=file if size else b"", headers=headers)


def _name_nodes(authority: str, scheme: str) -> list[str]:
    """The addresses that `authority` lists, or those of the name service that it names in hdfs-site.xml."""
    words = partial(re.findall, r"[^\s,;]+")
    if len(listed := words(authority)) != 1 or ":" in authority:
        return listed
    home = os.environ.get("HADOOP_HOME")
    folder = os.environ.get("HADOOP_CONF_DIR") or (home and f"{home}/etc/hadoop")
    if not folder or not (path := Path(folder, "hdfs-site.xml")).exists():
        return listed
    try:
        entries = ElementTree.parse(path).iter("property")
    except (ElementTree.ParseError, OSError, ValueError, LookupError) as error:
        raise FilesError(f"cannot read {path}: {error}") from None
    site = {each.findtext("name", "").strip(): each.findtext("value", "").strip() for each in entries}
    ids = words(site.get(f"dfs.ha.namenodes.{authority}", ""))
    keys = [f"dfs.namenode.{scheme}-address.{authority}.{each}" for each in ids]
    if missing := [key for key in keys if not site.get(key)]:
        raise FilesError(f"hdfs-site.xml has the name service {authority}, but does not set {missing[0]}")
    return [site[key] for key in keys] or listed
