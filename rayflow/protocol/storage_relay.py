"""Storage for a worker that cannot reach it or finds it full: the runner reads and writes for it."""

import errno
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import IO, Any

from rayflow.store.storage import FolderStorage, Storage, as_file

_PIECE = 8 * 2**20
_ABANDONED = 600.0
"""Seconds after which the pieces of an upload are taken for a dead worker's."""


@dataclass(frozen=True, slots=True)
class _RelayedError:
    """An `OSError` as a value. Ray would wrap the exception, and its errno would be lost."""

    number: int | None
    text: str


StorageRequest = Callable[["StorageRelay"], Any]
"""A `partial` of one of the relay's methods."""


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def _pause() -> None:
    time.sleep(0.5)


def retry_while_disk_is_full(write: Callable[[], object], wait: Callable[[], None] = _pause) -> None:
    """Repeats a write while the disk is full. Failing would have finished work done again."""
    while True:
        try:
            write()
        except OSError as error:
            if not is_full(error):
                raise
            wait()
        else:
            return


class RelayedStorage(Storage):
    """The worker's side. `send` takes each request to `StorageRelay.handle`."""

    def __init__(self, send: Callable[[StorageRequest], Any]) -> None:
        self._send = send

    def _call(self, method: Callable[..., Any], **arguments: Any) -> Any:
        if isinstance(answer := self._send(partial(method, **arguments)), _RelayedError):
            raise OSError(answer.number, answer.text) if answer.number else OSError(answer.text)
        return answer

    def read_raw(self, key: str, offset: int = 0, size: int | None = None) -> bytes:
        pieces: list[bytes] = []
        while True:
            done = len(pieces) * _PIECE
            wanted = _PIECE if size is None else min(_PIECE, size - done)
            pieces.append(self._call(StorageRelay.read, key=key, offset=offset + done, size=wanted))
            if len(pieces[-1]) < _PIECE:
                return b"".join(pieces)

    def upload_raw(self, key: str, source: IO[bytes]) -> None:
        upload, offset, piece = token_hex(8), 0, source.read(_PIECE)

        def send(last: str | None) -> None:
            add = partial(self._call, StorageRelay.add, upload=upload, offset=offset, piece=piece, key=last)
            retry_while_disk_is_full(add)

        while following := source.read(_PIECE):
            send(None)
            offset, piece = offset + len(piece), following
        send(key)

    def append(self, key: str, data: bytes) -> None:
        self._call(StorageRelay.append, key=key, data=data)

    def delete(self, key: str) -> None:
        self._call(StorageRelay.delete, key=key)


class WorkersFolderStorage(FolderStorage):
    """A folder that the worker reaches itself. While it is full, the runner writes and shows the wait."""

    def __init__(self, root: Path, relayed: RelayedStorage) -> None:
        super().__init__(root)
        self._relayed = relayed

    def write(self, key: str, data: Any) -> None:
        self._save(key, lambda: as_file([data]))

    def upload(self, key: str, source: IO[bytes]) -> None:
        start = source.tell()

        def rewound() -> IO[bytes]:
            source.seek(start)
            return source

        self._save(key, rewound)

    def _save(self, key: str, open_source: Callable[[], IO[bytes]]) -> None:
        try:
            self.upload_raw(key, self._as_stored(open_source()))
        except OSError as error:
            if not is_full(error):
                raise
            self._relayed.upload_raw(key, self._as_stored(open_source()))


class StorageRelay:
    """The runner's side. Requests come on several threads."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._uploads: dict[str, tuple[IO[bytes], float]] = {}
        self._full_at = -_ABANDONED

    @property
    def is_full(self) -> bool:
        """Whether workers are waiting for room."""
        return time.monotonic() - self._full_at < 2

    def handle(self, request: StorageRequest) -> Any:
        try:
            return request(self)
        except OSError as error:
            if is_full(error):
                self._full_at = time.monotonic()
            number = errno.ENOENT if isinstance(error, FileNotFoundError) else error.errno
            return _RelayedError(number, f"rayflow's storage: {error.strerror or error}")

    def read(self, key: str, offset: int, size: int) -> bytes:
        return self._storage.read_raw(key, offset, size)

    def append(self, key: str, data: bytes) -> None:
        self._storage.append(key, data)

    def delete(self, key: str) -> None:
        self._storage.delete(key)

    def add(self, upload: str, offset: int, piece: bytes, key: str | None) -> None:
        """Adds a piece to an upload. The last piece comes with the key. A failed call can be repeated."""
        if key and not offset:
            return self._storage.write(key, piece)
        now = time.monotonic()
        for name, (file, used_at) in list(self._uploads.items()):
            if name != upload and now - used_at > _ABANDONED:
                self._uploads.pop(name, None)
                file.close()
        if offset and upload not in self._uploads:
            raise OSError("an upload stalled for too long, and was given up")
        file = self._uploads[upload][0] if offset else tempfile.TemporaryFile()  # noqa: SIM115
        self._uploads[upload] = file, float("inf")
        try:
            file.seek(offset)
            file.write(piece)
            if key:
                file.seek(0)
                self._storage.upload(key, file)
        finally:
            self._uploads[upload] = file, time.monotonic()
        if key:
            self._uploads.pop(upload)[0].close()
        return None
