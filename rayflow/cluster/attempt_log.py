"""An attempt's log on its way to storage."""

import os
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

from rayflow.model.masking import Masker
from rayflow.store.storage import FolderStorage, Storage

_PIECE = 2**22


class AttemptLog:
    """`file` is a real file, so that C code and child processes can write to it.

    Where it can be, it is the log in storage itself. Where storage is remote, or there are secrets to mask,
    it is a file without a name, and `send` passes on what it holds.
    """

    def __init__(self, storage: Storage, key: str, masker: Callable[[], Masker]) -> None:
        self._storage, self._key, self._masker = storage, key, masker
        self._sent: int | None = None
        self._turn = threading.RLock()
        self.file: BinaryIO
        if isinstance(storage, FolderStorage) and not masker().secrets:
            (path := storage.root / key).parent.mkdir(parents=True, exist_ok=True)
            self.file = path.open("ab", buffering=0)
        else:
            self.file, self._sent = _nameless(), 0

    def start_masking(self) -> None:
        """Whatever in this process writes to the log goes on doing so, by the same descriptors."""
        with self._turn:
            if self._sent is None and not self.file.closed:
                direct = os.fstat(self.file.fileno())
                with _nameless() as held:
                    for descriptor in (self.file.fileno(), 1, 2):
                        with suppress(OSError):
                            if os.path.samestat(os.fstat(descriptor), direct):
                                os.dup2(held.fileno(), descriptor, inheritable=descriptor in (1, 2))
                self._sent = 0

    def send(self, *, is_last: bool = False) -> None:
        """Whole lines until the last time, so that no secret is cut in two."""
        with self._turn:
            while self._sent is not None and not self.file.closed:
                data = os.pread(self.file.fileno(), _PIECE, self._sent)
                if self._masker().secrets and (len(data) == _PIECE or not is_last):
                    lines = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
                    data = data[:lines] if lines or len(data) < _PIECE else data
                if not data:
                    return
                self._storage.append(self._key, self._masker().data(data))
                self._sent += len(data)

    def close(self) -> None:
        with self._turn:
            self.send(is_last=True)
            self.file.close()


def _nameless() -> BinaryIO:
    return tempfile.TemporaryFile("a+b", buffering=0)
