"""Checksums of stored files, so that damage is an error and never a wrong value.

A checksum is kept in the file's name or beside it, so Parquet and Arrow files stay readable by other tools.
Older files have none, and are read unchecked.
"""

import re
import zlib
from collections.abc import Callable
from secrets import token_hex
from typing import Any

from rayflow.model.errors import DamagedError
from rayflow.store.storage import Storage

_IN_NAME = re.compile(r"-(?P<checksum>[0-9a-f]{8})\.parquet$")


def of(data: Any) -> int:
    return zlib.crc32(data)


def verified(data: bytes, checksum: int | None, key: str) -> bytes:
    if checksum is not None and of(data) != checksum:
        raise DamagedError(key)
    return data


def save_parquet(storage: Storage, folder: str, data: bytes) -> str:
    """Writes the file and returns its key, which ends with the checksum."""
    storage.write(key := f"{folder}/{token_hex(8)}-{of(data):08x}.parquet", data)
    return key


def load_parquet(read: Callable[[str], bytes], key: str) -> bytes:
    named = _IN_NAME.search(key)
    return verified(read(key), int(named["checksum"], 16) if named else None, key)
