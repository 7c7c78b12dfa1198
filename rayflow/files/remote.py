"""Filesystems beyond the local disk. Each client is imported only when a path asks for it."""

import posixpath
from datetime import datetime
from typing import Any, BinaryIO, cast

from rayflow.files.disks import Disk, Facts, ObjectStore, OpenMode
from rayflow.files.errors import UnreachableError
from rayflow.files.uris import Uri

_TRANSPORT_ERRORS = {"ClientConnectionError", "ClientPayloadError", "TransportError", "error_temp"}


def connect(uri: Uri, user: str) -> Disk:
    """The filesystem of a URI that no mount covers, or that a mount points to."""
    match uri.store:
        case "hdfs" | "viewfs":
            from rayflow.files import hdfs

            return hdfs.connect(uri.scheme, uri.authority, user)
        case "s3":
            from rayflow.files.s3 import S3Disk

            return S3Disk(uri.authority)
        case "webhdfs" | "swebhdfs":
            from rayflow.files.webhdfs import WebHdfsDisk

            return WebHdfsDisk(uri, user)
        case _:
            return FsspecDisk(uri)


class FsspecDisk(ObjectStore):
    """Whatever else fsspec has a package for. Its `rm` and `mv` read a path as a glob, so are not used."""

    def __init__(self, uri: Uri) -> None:
        import fsspec

        try:
            self.fs, root = fsspec.core.url_to_fs(f"{uri.scheme}://{uri.authority}/")
        except (ImportError, ValueError) as error:
            raise UnreachableError(f"there is no client for {uri.scheme}:// ({error})") from None
        self.root: str = root.rstrip("/")

    def stat(self, path: str) -> Facts | None:
        self.fs.invalidate_cache()
        try:
            return _facts(self.fs.info(self.root + path))
        except FileNotFoundError as error:
            if failure := _failure_behind(error):
                raise OSError(str(failure) or type(failure).__name__) from error
            return None

    def listdir(self, path: str) -> dict[str, Facts]:
        self.fs.invalidate_cache()
        listing = {info["name"].rstrip("/"): info for info in self.fs.ls(self.root + path, detail=True)}
        listing.pop((self.root + path).rstrip("/"), None)
        return {posixpath.basename(name): _facts(info) for name, info in listing.items()}

    def open(self, path: str, mode: OpenMode) -> BinaryIO:
        if mode == "wb":
            self.mkdir(posixpath.dirname(path))
        return cast(BinaryIO, self.fs.open(self.root + path, mode))

    def mkdir(self, path: str) -> None:
        self.fs.makedirs(self.root + path, exist_ok=True)

    def delete(self, path: str) -> None:
        if not self._is_dir(path):
            self.fs.rm_file(self.root + path)
            return
        for name in self.listdir(path):
            self.delete(f"{path}/{name}")
        if self._is_dir(path):
            self.fs.rmdir(self.root + path)

    def rename(self, source: str, target: str) -> None:
        self._copy(source, target)
        self.delete(source)

    def _copy(self, source: str, target: str) -> None:
        if not self._is_dir(source):
            self.fs.cp_file(self.root + source, self.root + target)
            return
        self.mkdir(target)
        for name in self.listdir(source):
            self._copy(f"{source}/{name}", f"{target}/{name}")

    def _is_dir(self, path: str) -> bool:
        return bool((facts := self.stat(path)) and facts.is_dir)


def _failure_behind(error: FileNotFoundError) -> BaseException | None:
    """Some clients, as HTTP's and FTP's, raise "not found" from whatever went wrong."""
    if (cause := error.__cause__) is None or isinstance(cause, FileNotFoundError | NotADirectoryError):
        return None
    status = getattr(cause, "status", None) or getattr(cause, "status_code", None)
    if isinstance(status, int):
        return None if status in (404, 410) else cause
    return cause if isinstance(cause, OSError | EOFError) or _is_transport_error(cause) else None


def _is_transport_error(error: BaseException) -> bool:
    """By name, since their packages need not be installed."""
    return any(kind.__name__ in _TRANSPORT_ERRORS for kind in type(error).__mro__)


def _facts(info: dict[str, Any]) -> Facts:
    is_dir = info["type"] == "directory"
    modified = info.get("mtime") or info.get("last_modified") or 0
    seconds = modified.timestamp() if isinstance(modified, datetime) else float(modified)
    return Facts(is_dir, 0 if is_dir else info["size"], seconds)
