"""Storage for a worker that cannot reach it: the same calls, made by the runner, in bounded pieces."""

import tempfile
from collections.abc import Callable
from secrets import token_hex
from typing import IO, Any

from rayflow.store.storage import Storage

_PIECE = 8 * 2**20


class RelayedStorage(Storage):
    def __init__(self, call: Callable[..., Any]) -> None:
        """`call` takes the name of a method of `Relay`, and its arguments."""
        self._call = call

    def read(self, key: str, offset: int = 0, size: int | None = None) -> bytes:
        data = bytearray()
        while True:
            wanted = _PIECE if size is None else min(_PIECE, size - len(data))
            piece = self._call("read", key, offset + len(data), wanted)
            if piece is None:
                raise FileNotFoundError(key)
            data += piece
            if len(piece) < _PIECE:
                return bytes(data)

    def upload(self, key: str, source: IO[bytes]) -> None:
        upload, piece = token_hex(8), source.read(_PIECE)
        while following := source.read(_PIECE):
            self._call("hold", upload, piece)
            piece = following
        self._call("complete", upload, piece, key)

    def append(self, key: str, data: bytes) -> None:
        self._call("append", key, data)

    def delete(self, key: str) -> None:
        self._call("delete", key)


class Relay:
    """The runner's side."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._uploads: dict[str, IO[bytes]] = {}
        self.append, self.delete = storage.append, storage.delete

    def read(self, key: str, offset: int, size: int) -> bytes | None:
        try:
            return self._storage.read(key, offset, size)
        except FileNotFoundError:
            return None

    def hold(self, upload: str, piece: bytes) -> None:
        if upload not in self._uploads:
            self._uploads[upload] = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `complete`)
        self._uploads[upload].write(piece)

    def complete(self, upload: str, piece: bytes, key: str) -> None:
        self.hold(upload, piece)
        with self._uploads.pop(upload) as file:
            file.seek(0)
            self._storage.upload(key, file)
