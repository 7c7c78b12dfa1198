"""The backend for any URI scheme that has none of its own: whatever fsspec has a package for."""

import posixpath
from datetime import datetime
from typing import Any, BinaryIO, cast

import fsspec

from rayflow.files.backend import Backend, FileStatus, OpenMode
from rayflow.files.errors import UnreachableError
from rayflow.files.uris import Uri

_TRANSPORT_ERRORS = {"ClientConnectionError", "ClientPayloadError", "TransportError", "error_temp"}


class FsspecBackend(Backend):
    """fsspec's `rm` and `mv` read a path as a glob, so they are not used."""

    def __init__(self, uri: Uri) -> None:
        try:
            self.fs, root = fsspec.core.url_to_fs(f"{uri.scheme}://{uri.authority}/")
        except (ImportError, ValueError) as error:
            raise UnreachableError(f"there is no client for {uri.scheme}:// ({error})") from None
        self.root: str = root.rstrip("/")

    def stat(self, path: str) -> FileStatus | None:
        self.fs.invalidate_cache()
        try:
            return _to_status(self.fs.info(self.root + path))
        except FileNotFoundError as error:
            if failure := _failure_behind(error):
                raise OSError(str(failure) or type(failure).__name__) from error
            return None

    def listdir(self, path: str) -> dict[str, FileStatus]:
        self.fs.invalidate_cache()
        listing = {info["name"].rstrip("/"): info for info in self.fs.ls(self.root + path, detail=True)}
        listing.pop((self.root + path).rstrip("/"), None)
        return {posixpath.basename(name): _to_status(info) for name, info in listing.items()}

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
        return bool((status := self.stat(path)) and status.is_dir)


def _failure_behind(error: FileNotFoundError) -> BaseException | None:
    """Returns the real cause, if any: some clients, such as HTTP's, report every failure as "not found"."""
    if (cause := error.__cause__) is None or isinstance(cause, FileNotFoundError | NotADirectoryError):
        return None
    status = getattr(cause, "status", None) or getattr(cause, "status_code", None)
    if isinstance(status, int):
        return None if status in (404, 410) else cause
    # By name, since the packages of those errors need not be installed.
    is_transport_error = any(kind.__name__ in _TRANSPORT_ERRORS for kind in type(cause).__mro__)
    return cause if is_transport_error or isinstance(cause, OSError | EOFError) else None


def _to_status(info: dict[str, Any]) -> FileStatus:
    is_dir = info["type"] == "directory"
    modified = info.get("mtime") or info.get("last_modified") or 0
    seconds = modified.timestamp() if isinstance(modified, datetime) else float(modified)
    return FileStatus(is_dir, 0 if is_dir else info["size"], seconds)
