"""The values of a `map` in storage, in the order of its items.

Each has an entry: its pickle if that is small, or else a pointer into a pack that its batch wrote. Entries
are kept in pages, and a file holds the pages of 65,536 items.
"""

import pickle
import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, islice
from typing import Any

from rayflow.authoring import serialization, unpickling
from rayflow.model.fanout import CHUNK_SIZE
from rayflow.store import checksums
from rayflow.store.storage import Storage

POINTER = b"@"
_PAGE_ITEMS = 256
_PLACE = struct.Struct("<III")
"""A page's offset in its file, its size and its checksum."""
_PAGES_KEPT = 512
_MOST_READ_AHEAD = 2**22
_OBJECT = 50
"""About the bytes that any value takes in a list."""


def pointer(pack: str, offset: int, data: bytes) -> bytes:
    return POINTER + f"{pack} {offset} {len(data)} {checksums.of(data)}".encode()


def encode(serialized: serialization.Serialized) -> bytes:
    has_links = serialization.link.__module__.encode() in serialized.pickled
    return serialization.to_bytes(serialized) if has_links else serialized.pickled


def write(storage: Storage, folder: str, entries: Iterator[bytes]) -> tuple[tuple[int, ...], bytes]:
    """Returns how many entries each page has, and where the pages are."""
    sizes, places, number = list[int](), bytearray(), 0
    while part := list(islice(entries, CHUNK_SIZE)):
        file = bytearray()
        for start in range(0, len(part), _PAGE_ITEMS):
            data = pickle.dumps(page := part[start : start + _PAGE_ITEMS])
            sizes.append(len(page))
            places += _PLACE.pack(len(file), len(data), checksums.of(data))
            file += data
        storage.write(f"{folder}/page-{number}", bytes(file))
        number += 1
    return tuple(sizes), bytes(places)


class Pages:
    """Reads a map's values. Older runs have no `places`, and there each file is one page."""

    def __init__(
        self,
        read: Callable[..., bytes],
        follow: Callable[..., Any],
        folder: str,
        sizes: Sequence[int],
        places: bytes | None = None,
    ) -> None:
        self.address = folder, tuple(sizes), places
        self._read, self._follow, self._folder, self._places = read, follow, folder, places
        self._starts = [0, *accumulate(sizes)]
        self._page_reader, self._pack_reader = _ReadAhead(read), _ReadAhead(read)
        self._entries = lru_cache(_PAGES_KEPT if places else 2)(self._read_page)

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Any]:
        return map(self.decode, map(self.resolve, self._all_entries()))

    def size_within(self, limit: int) -> int | None:
        """About the memory that all the values take. None if that is over the limit."""
        size = len(self) * _OBJECT
        for entry in self._all_entries() if size <= limit else ():
            size += int(entry.split()[2]) if entry[:1] == POINTER else len(entry)
            if size > limit:
                break
        return size if size <= limit else None

    def data_at(self, index: int) -> bytes:
        number = bisect_right(self._starts, index) - 1
        return self.resolve(self._entries(number)[index - self._starts[number]])

    def decode(self, data: bytes) -> Any:
        if data[:1] == pickle.PROTO:
            return unpickling.loads(data)
        return serialization.deserialize(serialization.from_bytes(data), self._follow)

    def _all_entries(self) -> Iterator[bytes]:
        return chain.from_iterable(map(self._entries, range(len(self._starts) - 1)))

    def _read_page(self, number: int) -> list[bytes]:
        key = f"{self._folder}/page-{self._starts[number] // CHUNK_SIZE}"
        if self._places is None:
            data = self._read(key)
        else:
            data = self._page_reader.read(key, *_PLACE.unpack_from(self._places, number * _PLACE.size))
        entries: list[bytes] = pickle.loads(data)  # Only bytes, so it names nothing.
        return entries

    def resolve(self, entry: bytes) -> bytes:
        if entry[:1] != POINTER:
            return entry
        pack, *numbers = entry[1:].decode().split()
        return self._pack_reader.read(f"{self._folder}/{pack}", *map(int, numbers))


class _ReadAhead:
    """Reads parts of files. It reads ahead, either way, only as far as earlier reads have proved useful."""

    def __init__(self, read: Callable[..., bytes]) -> None:
        self._read = read
        self._held = ("", 0, b"")
        self._used = 0
        """The bytes that were wanted of those that are held."""

    def read(self, key: str, offset: int, size: int, checksum: int | None = None) -> bytes:
        held, start, data = self._held
        if held != key or not start <= offset <= start + len(data) - size:
            is_near = held == key and start - 4 * size <= offset <= start + len(data) + 4 * size
            wanted = max(size, min(4 * self._used, _MOST_READ_AHEAD)) if is_near else size
            start = max(0, offset + size - wanted) if offset < start else offset
            self._held, self._used = (key, start, data := self._read(key, start, wanted)), 0
        self._used += size
        return checksums.verified(data[offset - start : offset - start + size], checksum, key)
