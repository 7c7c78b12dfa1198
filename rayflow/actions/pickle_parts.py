"""The files of a pickle that is too large to hold beside the value that it was made from."""

from collections.abc import Callable, Iterable
from secrets import token_hex
from typing import IO

from rayflow.authoring.serialization import Serialized
from rayflow.store import checksums
from rayflow.store.storage import Storage, as_file


def save(storage: Storage, folder: str, part: bytes) -> str:
    """Writes one part and returns its key, which ends with the checksum."""
    storage.write(key := f"{folder}/pickle-{token_hex(8)}-{checksums.of(part):08x}", part)
    return key


def opened(read: Callable[[str], bytes], keys: Iterable[str]) -> IO[bytes]:
    """The whole pickle, as a file that holds one part at a time."""
    return as_file(_load(read, key) for key in keys)


def copied(storage: Storage, packed: Serialized, folder: str) -> Serialized:
    """The same value with its parts in `folder`, so that it outlasts the run that made it."""
    keys = [save(storage, folder, _load(storage.read, key)) for key in packed.parts]
    return Serialized.in_parts(keys, packed.tables) if keys else packed


def _load(read: Callable[[str], bytes], key: str) -> bytes:
    return checksums.verified(read(key), int(key.rpartition("-")[2], 16), key)
