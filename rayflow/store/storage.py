"""Where rayflow keeps its own files: ledgers, payloads, logs, values and code. Keys are relative paths."""

import copy
import os
import re
import shutil
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader, BytesIO, RawIOBase
from pathlib import Path
from secrets import token_hex
from typing import IO, Any, Self
from urllib.parse import quote

from rayflow.files import syncing
from rayflow.model.errors import InputError, RayflowError
from rayflow.store import encryption

_BLOCK = 2**24
_LOG_PIECE = 2**22


class StorageError(RayflowError, OSError):
    """The storage cannot be reached, or refuses. The same request may succeed later."""


class _Concatenation(RawIOBase):
    def __init__(self, buffers: Iterable[Any]) -> None:
        self._buffers, self._rest = iter(buffers), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        self._rest = self._rest or memoryview(next(self._buffers, b"")).cast("B")
        size = min(len(target), len(self._rest))
        target[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def as_file(buffers: Iterable[Any]) -> IO[bytes]:
    """A file that reads these buffers in turn. Unlike `BytesIO`, it does not copy them first."""
    return BufferedReader(_Concatenation(buffers))


class Storage(ABC):
    """The operations that workers have too. A missing key raises `FileNotFoundError`."""

    find_key: Callable[[str | None], encryption.Key]
    """Returns a key by id, or for None the key to encrypt with. Set when the storage is opened."""
    _must_encrypt: Callable[[], bool] | None = None

    @abstractmethod
    def read_raw(self, key: str, offset: int = 0, size: int | None = None) -> bytes: ...

    @abstractmethod
    def upload_raw(self, key: str, source: IO[bytes]) -> None: ...

    def encrypting(self, when: Callable[[], bool] = lambda: True) -> Self:
        """Returns a view of this storage that encrypts files while `when()` is true, but never logs."""
        other = copy.copy(self)
        other._must_encrypt = when
        return other

    def read(self, key: str, offset: int = 0, size: int | None = None) -> bytes:
        """Reads a file or a range of it, and decrypts it if it is encrypted."""
        if not offset and size is None:
            if not (data := self.read_raw(key)).startswith(encryption.FILE_MARK):
                return data
            header, body = data[: encryption.HEADER], memoryview(data)[encryption.HEADER :]
            return encryption.decrypt_range(self.find_key, header, body, key, 0, None)
        header, earlier = self.read_raw(key, 0, encryption.HEADER), None
        while header != earlier:  # The file may be encrypted in place between the two reads.
            is_encrypted = header.startswith(encryption.FILE_MARK)
            data = self.read_raw(
                key, *(encryption.stored_range(offset, size) if is_encrypted else (offset, size))
            )
            header, earlier = self.read_raw(key, 0, encryption.HEADER), header
        return (
            encryption.decrypt_range(self.find_key, header, data, key, offset, size) if is_encrypted else data
        )

    def blocks(self, key: str) -> Iterator[bytes]:
        """Reads a file of any size, a piece at a time."""
        offset = 0
        while block := self.read(key, offset, _BLOCK):
            yield block
            offset += len(block)

    def upload(self, key: str, source: IO[bytes]) -> None:
        """The file is whole and durable when this returns, and never visible before."""
        self.upload_raw(key, self._as_stored(source))

    def _as_stored(self, source: IO[bytes]) -> IO[bytes]:
        if self._must_encrypt and self._must_encrypt():
            return as_file(encryption.encrypt_file(self.find_key(None), source))
        return source

    def is_encrypted(self, key: str) -> bool:
        return self.read_raw(key, 0, len(encryption.FILE_MARK)) == encryption.FILE_MARK

    def encrypt(self, key: str) -> None:
        """Encrypts a file in place. Others may be reading or encrypting it, but not writing it."""
        if not self.is_encrypted(key):
            with tempfile.TemporaryFile() as buffer:
                buffer.writelines(self.blocks(key))
                buffer.seek(0)
                self.encrypting().upload(key, buffer)

    @abstractmethod
    def append(self, key: str, data: bytes) -> None:
        """Adds to a log. Read it with `read_log`."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Removes a file, or a folder with all in it. A missing one is fine."""

    def write(self, key: str, data: Any) -> None:
        """Like `upload`, for bytes or any other buffer."""
        self.upload(key, as_file([data]))

    def exists(self, key: str) -> bool:
        try:
            self.read_raw(key, size=1)
        except FileNotFoundError:
            return False
        return True


class DirectStorage(Storage):
    """Storage that this process reaches directly, and not through the runner."""

    @abstractmethod
    def listing(self, folder: str) -> dict[str, float]:
        """The names directly in a folder, each with the time that it was written."""

    @abstractmethod
    def written_at(self, key: str) -> float:
        """Zero for a file that is not there."""

    @abstractmethod
    def files(self, folder: str, parts: Collection[str] | None = None) -> list[str]:
        """The keys under a run's folder. With `parts`, only each node's logs of these names."""

    @abstractmethod
    def change_log(self, key: str, change: Callable[[bytes], bytes]) -> None:
        """Rewrites a log from `files` in place. `change` gets a piece at a time, and keeps its size."""

    @abstractmethod
    def log_size(self, key: str) -> int:
        """Zero for a log that nothing was written to."""

    @abstractmethod
    def read_log(self, key: str, offset: int, size: int) -> bytes: ...


class FolderStorage(DirectStorage):
    def __init__(self, root: Path) -> None:
        self.root = root

    def read_raw(self, key: str, offset: int = 0, size: int | None = None) -> bytes:
        with (self.root / key).open("rb") as file:
            file.seek(offset)
            return file.read(size)

    def upload_raw(self, key: str, source: IO[bytes]) -> None:
        path = self.root / key
        syncing.make_folder(path.parent)
        draft = path.with_name(f".{token_hex(8)}.partial")
        try:
            with draft.open("wb") as file:
                shutil.copyfileobj(source, file, 2**20)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        syncing.sync_names(path.parent)

    def append(self, key: str, data: bytes) -> None:
        path = self.root / key
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(data)

    def delete(self, key: str) -> None:
        path = self.root / key
        with suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def exists(self, key: str) -> bool:
        return (self.root / key).exists()

    def listing(self, folder: str) -> dict[str, float]:
        found = {}
        for path in (self.root / folder).glob("*"):
            with suppress(FileNotFoundError):
                found[path.name] = path.stat().st_mtime
        return found

    def written_at(self, key: str) -> float:
        with suppress(FileNotFoundError):
            return (self.root / key).stat().st_mtime
        return 0.0

    def files(self, folder: str, parts: Collection[str] | None = None) -> list[str]:
        patterns = ["**/*"] if parts is None else [f"[!.]*/{part}" for part in parts]
        paths = (path for pattern in patterns for path in (self.root / folder).glob(pattern))
        return [path.relative_to(self.root).as_posix() for path in paths if path.is_file()]

    def change_log(self, key: str, change: Callable[[bytes], bytes]) -> None:
        with (self.root / key).open("r+b") as file:
            while piece := file.read(_LOG_PIECE) + file.readline(_LOG_PIECE):
                if (changed := change(piece)) != piece:
                    file.seek(-len(piece), os.SEEK_CUR)
                    file.write(changed)

    def log_size(self, key: str) -> int:
        return (self.root / key).stat().st_size if self.exists(key) else 0

    def read_log(self, key: str, offset: int, size: int) -> bytes:
        return self.read_raw(key, offset, size) if self.exists(key) else b""


class ObjectStorage(DirectStorage):
    """Anything that fsspec reaches. Objects cannot grow, so a log is a folder of parts."""

    def __init__(self, url: str) -> None:
        import fsspec

        self._url = url
        try:
            self._fs, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(f"cannot use {url} as storage: {error}") from None

    @contextmanager
    def _at(self, key: str) -> Iterator[str]:
        """Yields the key's path, and turns each client's own errors into an `OSError`."""
        try:
            yield f"{self._root.rstrip('/')}/{key}"
        except FileNotFoundError:
            raise
        except Exception as error:
            raise StorageError(f"the storage {self._url} is unavailable: {error}") from error

    def read_raw(self, key: str, offset: int = 0, size: int | None = None) -> bytes:
        with self._at(key) as path:
            if not offset and size is None:
                return bytes(self._fs.cat_file(path))
            with self._fs.open(path, "rb", cache_type="none") as file:
                file.seek(offset)
                return bytes(file.read(-1 if size is None else size))

    def upload_raw(self, key: str, source: IO[bytes]) -> None:
        with self._at(key) as path:
            file = self._fs.open(path, "wb")
        try:
            while block := source.read(2**20):
                with self._at(key):
                    file.write(block)
        except BaseException:
            with suppress(Exception):  # The first error is the one to report.
                file.discard()
            file.closed = True  # Closing it, as its finaliser would, publishes the part that was written.
            raise
        with self._at(key):
            file.close()

    def append(self, key: str, data: bytes) -> None:
        self.upload_raw(f"{key}/{time.time_ns():020}-{token_hex(4)}", BytesIO(data))

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError), self._at(key) as path:
            self._fs.rm(path, recursive=True)

    def exists(self, key: str) -> bool:
        with self._at(key) as path:
            return bool(self._fs.exists(path))

    def listing(self, folder: str) -> dict[str, float]:
        found = {}
        with suppress(FileNotFoundError), self._at(folder) as path:
            for entry in self._fs.ls(path, detail=True):
                written = self._fs.modified(entry["name"]).timestamp() if entry["type"] == "file" else 0.0
                found[entry["name"].rstrip("/").rpartition("/")[2]] = written
        return found

    def written_at(self, key: str) -> float:
        with suppress(FileNotFoundError), self._at(key) as path:
            return float(self._fs.modified(path).timestamp())
        return 0.0

    def _parts(self, key: str) -> list[tuple[str, int]]:
        with self._at(key) as path:
            found: dict[str, Any] = self._fs.find(path, detail=True)
        return sorted((path, details["size"]) for path, details in found.items())

    def files(self, folder: str, parts: Collection[str] | None = None) -> list[str]:
        inside = (path.partition(f"{folder}/")[2] for path, _ in self._parts(folder))
        return [f"{folder}/{name}" for name in inside if parts is None or f"{name}/".split("/")[1] in parts]

    def change_log(self, key: str, change: Callable[[bytes], bytes]) -> None:
        if (changed := change(piece := self.read_raw(key))) != piece:
            self.upload_raw(key, BytesIO(changed))

    def log_size(self, key: str) -> int:
        return sum(size for _, size in self._parts(key))

    def read_log(self, key: str, offset: int, size: int) -> bytes:
        data = bytearray()
        for path, length in self._parts(key):
            if offset < length and len(data) < size:
                with self._at(key):
                    data += self._fs.cat_file(path)[offset:]
            offset = max(0, offset - length)
        return bytes(data[:size])


def open_storage(url: str) -> DirectStorage:
    path = url.removeprefix("file://")
    return ObjectStorage(url) if "://" in path else FolderStorage(Path(path))


def run_folder(run_id: str) -> str:
    return f"runs/{run_id}"


def node_folder(run_id: str, node: str) -> str:
    return f"{run_folder(run_id)}/{quote(node, safe='').replace('.', '%2E')}"


def log_of(key: str) -> str | None:
    """If the key is that of a file which grows by `append`, or of a part of one, that file's key."""
    found = re.match(r"runs/[^/]+/[^/.]+/(log|bodies)(?=/|$)", key)
    return found[0] if found else None


def log_key(run_id: str, node: str) -> str:
    return f"{node_folder(run_id, node)}/log"
