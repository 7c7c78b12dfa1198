"""Reads saved values back, on a worker or in the process that asks for a run's result."""

import pickle
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import accumulate
from operator import getitem
from typing import Any

from rayflow.authoring import parcels
from rayflow.authoring.parcels import Parcel
from rayflow.store import values

POINTER = b"@"
"""Begins an item's entry that names a part of a file, in place of holding the value."""
_READ_AHEAD = 2**22


class Shelf:
    """Follows the links in saved values."""

    def __init__(self, read: Callable[..., bytes]) -> None:
        self.read = read
        """As `Storage.read`."""

    def load(self, folder: str) -> Any:
        return parcels.unwrap(Parcel(*values.load(self.read, folder)), self.follow)

    def follow(self, kind: str, *address: Any) -> Any:
        if kind == "results":
            return Results(self, *address)
        folder, path = address
        return reduce(getitem, path, self.load(folder))


class Results(Sequence[Any]):
    """The values of a `map` in the order of its items, read a page at a time."""

    def __init__(self, shelf: Shelf, folder: str, sizes: Sequence[int]) -> None:
        self._shelf, self._folder, self._sizes = shelf, folder, tuple(sizes)
        self._starts = [0, *accumulate(sizes)]
        self._page: tuple[int, list[bytes]] = (-1, [])
        self._block = (b"", 0, b"")

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Any]:
        for number in range(len(self._sizes)):
            yield from map(self._value_of, self._entries(number))

    def __getitem__(self, index: Any) -> Any:
        try:
            at = range(len(self))[index]
        except IndexError:
            raise IndexError(f"the map has {len(self):,} results, and none at {index}") from None
        if isinstance(at, range):
            return [self[each] for each in at]
        number = bisect_right(self._starts, at) - 1
        return self._value_of(self._entries(number)[at - self._starts[number]])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Results) and list(self) == list(other)

    def __add__(self, other: Sequence[Any]) -> list[Any]:
        return [*self, *other]

    def __radd__(self, other: Sequence[Any]) -> list[Any]:
        return [*other, *self]

    def __repr__(self) -> str:
        return f"<{len(self):,} results of a map>"

    def __reduce__(self) -> Any:
        return list, (list(self),)

    def _entries(self, number: int) -> list[bytes]:
        if (page := self._page)[0] != number:
            self._page = page = number, pickle.loads(self._shelf.read(f"{self._folder}/page-{number}"))
        return page[1]

    def _value_of(self, entry: bytes) -> Any:
        if entry[:1] == POINTER:
            name, offset, size = entry[1:].split()
            entry = self._part(name, int(offset), int(size))
        if entry[:1] == pickle.PROTO:
            return pickle.loads(entry)
        return parcels.unwrap(parcels.unflatten(entry), self._shelf.follow)

    def _part(self, name: bytes, offset: int, size: int) -> bytes:
        held, start, data = self._block
        if held != name or not start <= offset <= start + len(data) - size:
            start = offset
            data = self._shelf.read(f"{self._folder}/{name.decode()}", offset, max(size, _READ_AHEAD))
            self._block = name, start, data
        return data[offset - start : offset - start + size]


def by_link(thing: Any) -> Any:
    """For `parcels.wrap`: the results of a map are saved already, so they are not copied."""
    return (parcels.link, ("results", thing._folder, thing._sizes)) if type(thing) is Results else None


class WholeShelf(Shelf):
    """Gives the results of a map as a list."""

    def follow(self, kind: str, *address: Any) -> Any:
        value = super().follow(kind, *address)
        return list(value) if kind == "results" else value
