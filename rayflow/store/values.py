"""Where the values of a Python workflow are kept. To the store they are only bytes.

A step's small value is a text in its record, and so is durable with the commit that ends the step. A file
would take several syncs of its own. Where a record has a value, a file is only what an earlier round left.
"""

import base64
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from rayflow.model.errors import DamagedError, RayflowError
from rayflow.store import checksums
from rayflow.store.storage import Storage, node_folder

SMALL = 2**12
"""Bytes up to which a pickle is kept in its step's record."""
_KEY = re.compile(r"runs/(?P<run>[\w-]+)/[\w%-]+/values/[\w-]+(\.arrow|\.parquet)?", re.ASCII)


def folder_of(run_id: str, node: str) -> str:
    return f"{node_folder(run_id, node)}/values"


def result_folder(run_id: str) -> str:
    return folder_of(run_id, "return")


def run_of(key: str) -> str | None:
    """The run that a key belongs to, if it is the key of a value."""
    return match["run"] if (match := _KEY.fullmatch(key)) else None


def save(storage: Storage, folder: str, pickled: bytes, tables: Sequence[Any]) -> None:
    """Writes the Arrow files, then `value`: its checksum, a line of the Arrow files' checksums, a pickle."""
    for number, table in enumerate(tables):
        storage.write(f"{folder}/{number}.arrow", table)
    rest = b"%b\n%b" % (b" ".join(b"%08x" % checksums.of(table) for table in tables), pickled)
    storage.write(f"{folder}/value", b"crc32 %08x\n%b" % (checksums.of(rest), rest))


def load(read: Callable[[str], bytes], folder: str) -> tuple[bytes, tuple[bytes, ...]]:
    head, _, pickled = read(key := f"{folder}/value").partition(b"\n")
    sums: Sequence[int | None]
    if own := re.fullmatch(rb"crc32 ([0-9a-f]{8})", head):
        line, _, pickled = checksums.verified(pickled, int(own[1], 16), key).partition(b"\n")
        sums = [int(each, 16) for each in line.split()]
    elif head.isdigit():  # Before there were checksums, it began with the number of Arrow files.
        sums = [None] * int(head)
    else:
        raise DamagedError(key)
    keys = (f"{folder}/{number}.arrow" for number in range(len(sums)))
    return pickled, tuple(
        checksums.verified(read(key), each, key) for key, each in zip(keys, sums, strict=True)
    )


def as_text(pickled: bytes) -> str:
    return f"{checksums.of(pickled):08x} {base64.b64encode(pickled).decode()}"


def from_text(text: str, step: str) -> bytes:
    checksum, _, encoded = text.partition(" ")
    with suppress(ValueError):
        if checksums.of(pickled := base64.b64decode(encoded)) == int(checksum, 16):
            return pickled
    raise RayflowError(
        f"the value of '{step}' in rayflow's database is damaged; "
        "restore it from a backup, or rerun the whole run"
    )


def save_constant(storage: Storage, run_id: str, name: str, data: bytes) -> str:
    """Stores an argument of the run's sub-workflows under a name made from it, and returns its key."""
    key = f"{folder_of(run_id, '.constants')}/{name}"
    if not storage.exists(key) or storage.read(key) != data:
        storage.write(key, data)
    return key
