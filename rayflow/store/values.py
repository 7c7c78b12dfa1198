"""Where the values of a Python workflow are kept. To the store they are only bytes."""

import io
import re
from collections.abc import Callable, Sequence
from typing import Any

from rayflow.store.storage import Storage, node_folder

_KEY = re.compile(r"runs/(?P<run>[\w-]+)/[\w%-]+/values/[\w-]+(\.arrow)?", re.ASCII)


def folder_of(run_id: str, node: str) -> str:
    return f"{node_folder(run_id, node)}/values"


def result_folder(run_id: str) -> str:
    return folder_of(run_id, "return")


def run_of(key: str) -> str | None:
    """The run that a key belongs to, if it is the key of a value."""
    return match["run"] if (match := _KEY.fullmatch(key)) else None


def save(storage: Storage, folder: str, pickled: bytes, tables: Sequence[Any]) -> None:
    """The pickle comes last, after a line that says how many Arrow files go with it."""
    for number, table in enumerate(tables):
        storage.upload(f"{folder}/{number}.arrow", io.BufferedReader(_Reader(table)))
    storage.write(f"{folder}/value", b"%d\n%b" % (len(tables), pickled))


def load(read: Callable[[str], bytes], folder: str) -> tuple[bytes, tuple[bytes, ...]]:
    count, _, pickled = read(f"{folder}/value").partition(b"\n")
    return pickled, tuple(read(f"{folder}/{number}.arrow") for number in range(int(count)))


class _Reader(io.RawIOBase):
    """Unlike `BytesIO`, it does not copy its buffer."""

    def __init__(self, buffer: Any) -> None:
        self._rest = memoryview(buffer).cast("B")

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        size = min(len(target), len(self._rest))
        target[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
