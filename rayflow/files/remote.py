"""Filesystems beyond the local disk, through fsspec."""

import os
import posixpath
import shutil
from datetime import datetime
from typing import Any, BinaryIO, cast

import fsspec

from rayflow.files.disks import Disk, Facts, OpenMode
from rayflow.files.errors import UnreachableError
from rayflow.files.uris import Uri


def connect(uri: Uri, user: str) -> Disk:
    """The filesystem of a URI that no mount covers, or that a mount points to."""
    try:
        match uri.store:
            case "hdfs" | "viewfs":
                return _hdfs(uri)
            case _:
                fs, root = fsspec.core.url_to_fs(f"{uri.scheme}://{uri.authority}/")
                return RemoteDisk(fs, root.rstrip("/"))
    except (ImportError, ValueError) as error:
        raise UnreachableError(f"there is no client for {uri.scheme}:// ({error})") from None


def _hdfs(uri: Uri) -> Disk:
    if not (os.environ.get("HADOOP_HOME") or os.environ.get("ARROW_LIBHDFS_DIR") or shutil.which("hadoop")):
        raise UnreachableError("there is no Hadoop client (HADOOP_HOME is not set)")
    return RemoteDisk(fsspec.filesystem("hdfs", host=uri.authority or "default"))


class RemoteDisk:
    def __init__(self, fs: Any, root: str = "") -> None:
        self.fs = fs
        self.root = root

    def stat(self, path: str) -> Facts | None:
        self.fs.invalidate_cache()
        try:
            return _facts(self.fs.info(self.root + path))
        except FileNotFoundError:
            return None

    def listdir(self, path: str) -> dict[str, Facts]:
        self.fs.invalidate_cache()
        listing = self.fs.ls(self.root + path, detail=True)
        return {posixpath.basename(info["name"].rstrip("/")): _facts(info) for info in listing}

    def open(self, path: str, mode: OpenMode) -> BinaryIO:
        return cast(BinaryIO, self.fs.open(self.root + path, mode))

    def mkdir(self, path: str) -> None:
        self.fs.makedirs(self.root + path, exist_ok=True)

    def delete(self, path: str) -> None:
        self.fs.rm(self.root + path, recursive=True)

    def rename(self, source: str, target: str) -> None:
        self.fs.mv(self.root + source, self.root + target, recursive=True)

    def chmod(self, path: str, mode: int) -> None:
        """Object stores have no permissions, groups or replication, and Hadoop ignores them there too."""

    def chgrp(self, path: str, group: str) -> None:
        """See `chmod`."""

    def set_replication(self, path: str, copies: int) -> None:
        """See `chmod`."""


def _facts(info: dict[str, Any]) -> Facts:
    is_dir = info["type"] == "directory"
    modified = info.get("LastModified") or info.get("mtime") or info.get("modificationTime", 0) / 1000
    return Facts(
        is_dir,
        0 if is_dir else info["size"],
        modified.timestamp() if isinstance(modified, datetime) else float(modified),
        info.get("blockSize"),
    )
