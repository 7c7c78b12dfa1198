"""An attempt's log on its way to storage."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from rayflow import limits
from rayflow.model.growing_text import LOOK_BACK, next_piece
from rayflow.model.secret_masking import Masker
from rayflow.store.storage import FolderStorage, Storage

_PIECE = 2**22
_LOCAL, _SENT = "log", "log.sent"


class AttemptLog:
    """A real file, so that C code and child processes can write to it.

    If storage is a local folder and the run has no secrets, this is the log in storage itself. Otherwise it
    is a file in the task's `folder`, which `send` masks and copies to storage.
    """

    def __init__(self, storage: Storage, key: str, folder: Path, masker: Callable[[], Masker]) -> None:
        self._storage, self._key, self._folder, self._masker = storage, key, folder, masker
        self._sent: int | None = None
        self._lock = threading.RLock()
        self._file: BinaryIO | None = None
        self._earlier_bytes = 0

    def open(self) -> BinaryIO:
        if isinstance(self._storage, FolderStorage) and not self._masker().secrets:
            (path := self._storage.root / self._key).parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("ab", buffering=0)
            self._earlier_bytes = self._file.tell()
        else:
            self._file, self._sent = self._open_local(), 0
        return self._file

    @property
    def is_too_long(self) -> bool:
        with self._lock:
            size = os.fstat(self._file.fileno()).st_size if self._file else 0
        return size - self._earlier_bytes > limits.current().log

    def _open_local(self) -> BinaryIO:
        return (self._folder / _LOCAL).open("a+b", buffering=0)

    def start_masking(self) -> None:
        """Switches to the local file, under the same descriptors, so that every writer follows."""
        with self._lock:
            if self._sent is None and self._file:
                direct = os.fstat(self._file.fileno())
                with self._open_local() as local:
                    for descriptor in (self._file.fileno(), 1, 2):
                        with suppress(OSError):
                            if os.path.samestat(os.fstat(descriptor), direct):
                                os.dup2(local.fileno(), descriptor, inheritable=descriptor in (1, 2))
                self._sent = self._earlier_bytes = 0

    def send(self, *, is_last: bool = False) -> None:
        """Copies new output to storage. What could be the start of a secret waits for the next call."""
        with self._lock:
            while self._sent is not None and self._file and (is_last or not self.is_too_long):
                data = os.pread(self._file.fileno(), _PIECE, self._sent)
                if not data or self._sent > limits.current().log:
                    return
                start = max(0, self._sent - LOOK_BACK)
                before = os.pread(self._file.fileno(), self._sent - start, start)
                piece, size = next_piece(self._masker(), before, data, is_last=is_last and len(data) < _PIECE)
                if not size:
                    return
                self._storage.append(self._key, piece)
                self._sent += size
                with suppress(OSError):
                    (self._folder / _SENT).write_text(str(self._sent))

    def close(self) -> None:
        with self._lock:
            self.send(is_last=True)
            if self._file:
                self._file.close()
                self._file = None


def unsent(folder: Path) -> bytes:
    """The output that a dead worker had not sent, which often says why it died. It is not masked."""
    sent = 0
    with suppress(OSError, ValueError):
        sent = int((folder / _SENT).read_text())
    with suppress(OSError), (folder / _LOCAL).open("rb") as file:
        file.seek(max(sent, file.seek(0, os.SEEK_END) - _PIECE))
        return file.read()
    return b""
