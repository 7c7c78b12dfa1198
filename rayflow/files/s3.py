"""S3, with folders as Hadoop's s3a shows them: a prefix that has objects, or a marker named `prefix/`."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from posixpath import dirname
from typing import Any, BinaryIO, cast

import fsspec

from rayflow.files.backend import Backend, FileStatus, OpenMode
from rayflow.files.errors import UnreachableError

_FOLDER = FileStatus(True, 0, 0.0)
_PAGE = 1000
_COPIES_AT_ONCE = 16


class S3Backend(Backend):
    """Calls S3 directly, since s3fs reads `*` and `[` in a key as a glob, and keeps no empty folders."""

    def __init__(self, bucket: str) -> None:
        self.bucket = bucket
        try:
            self.fs = fsspec.filesystem("s3", use_listings_cache=False)
        except ImportError:
            raise UnreachableError("S3 needs the package s3fs, which is not installed") from None

    def stat(self, path: str) -> FileStatus | None:
        if key := path.strip("/"):
            try:
                head = self._call("head_object", Key=key)
                return FileStatus(False, head["ContentLength"], head["LastModified"].timestamp())
            except FileNotFoundError:
                pass
        # A page can be empty and still not be the last, as after many deletes in a versioned bucket.
        has_objects = any(page.get("Contents") for page in self._pages(_prefix(path), MaxKeys=1))
        return _FOLDER if has_objects or not key else None

    def listdir(self, path: str) -> dict[str, FileStatus]:
        prefix = _prefix(path)
        found: dict[str, FileStatus] = {}
        for page in self._pages(prefix, Delimiter="/"):
            found |= {each["Prefix"][len(prefix) : -1]: _FOLDER for each in page.get("CommonPrefixes", ())}
            for each in page.get("Contents", ()):
                name = each["Key"].removeprefix(prefix)
                found[name] = FileStatus(False, each["Size"], each["LastModified"].timestamp())
        if not found and prefix:
            raise NotADirectoryError("it is not a folder") if self.stat(path) else FileNotFoundError(path)
        # No path can name these.
        return {name: status for name, status in found.items() if name not in ("", ".", "..")}

    def open(self, path: str, mode: OpenMode) -> BinaryIO:
        if self.stat(path) == _FOLDER:
            raise IsADirectoryError("it is a folder")
        return cast(BinaryIO, self.fs.open(self.bucket + path, mode, block_size=8 * 2**20))

    def mkdir(self, path: str) -> None:
        if not (status := self.stat(path)):
            self._call("put_object", Key=_prefix(path), Body=b"")
        elif not status.is_dir:
            raise FileExistsError("a file has that name")

    def delete(self, path: str) -> None:
        self._remove(self._keys(path), path)

    def rename(self, source: str, target: str) -> None:
        """Not atomic, but nothing is removed until everything is copied, and `_SUCCESS` comes last."""

        def copy(key: str) -> None:
            new = target.strip("/") + key[len(source.strip("/")) :]
            if key.endswith("/"):
                self._call("put_object", Key=new, Body=b"")
            else:
                self.fs.cp_file(f"{self.bucket}/{key}", f"{self.bucket}/{new}")

        keys = list(self._keys(source))
        with ThreadPoolExecutor(_COPIES_AT_ONCE) as pool:
            for flags in (False, True):
                list(pool.map(copy, [key for key in keys if key.endswith("/_SUCCESS") == flags]))
        self._remove(iter(keys), source)

    def _remove(self, keys: Iterator[str], path: str) -> None:
        while batch := [{"Key": key} for key in islice(keys, _PAGE)]:
            answer = self._call("delete_objects", Delete={"Objects": batch, "Quiet": True})
            for refusal in answer.get("Errors", ()):
                kind = PermissionError if refusal["Code"] == "AccessDenied" else OSError
                raise kind(f"{refusal['Key']}: {refusal['Message']}")
        # A folder outlives its last file.
        self.mkdir(dirname(path))

    def _keys(self, path: str) -> Iterator[str]:
        if self.stat(path) != _FOLDER:
            yield path.strip("/")
        for page in self._pages(_prefix(path)):
            yield from (each["Key"] for each in page.get("Contents", ()))

    def _pages(self, prefix: str, **options: str | int) -> Iterator[dict[str, Any]]:
        while True:
            try:
                page = self._call("list_objects_v2", **{"Prefix": prefix, "MaxKeys": _PAGE, **options})
            except FileNotFoundError:
                raise OSError(f"there is no bucket {self.bucket}") from None
            yield page
            if not page.get("IsTruncated"):
                return
            options |= {"ContinuationToken": page["NextContinuationToken"], "MaxKeys": _PAGE}

    def _call(self, method: str, **arguments: Any) -> dict[str, Any]:
        return cast(dict[str, Any], self.fs.call_s3(method, Bucket=self.bucket, **arguments))


def _prefix(path: str) -> str:
    return f"{path.strip('/')}/".lstrip("/")
