"""The cached values of a map's items, as files: one of keys, and parts that have a row for each key.

A ledger row of a cached map has its item's key, and its value's `Origin` as JSON, with a second line for
any files that this item alone has found. When the map ends, those rows become a new index among the run's
own files. It takes the place of the indexes before it, and takes over what they had for other items.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from rayflow.model.cache import CachedItems
from rayflow.model.errors import RayflowError
from rayflow.model.fanout import CHUNK_SIZE
from rayflow.store import checksums
from rayflow.store.arrow_io import REPEATED_TEXT, numbers, numpy_of, read_parquet, take, to_parquet
from rayflow.store.storage import Storage

Keys = npt.NDArray[np.int64]
"""A row of two numbers for each."""
Indices = npt.NDArray[np.intp]

PART = pa.schema(
    {
        "value": pa.large_binary(),  # As in the ledger.
        "result": pa.string(),
        "cache_origin": REPEATED_TEXT,
        "folder": REPEATED_TEXT,  # That of the values of the last run to use it, which has its pack.
    }
)
UNREADABLE = (OSError, RayflowError, pa.ArrowException)
_PARTS_BYTES = 2**27


def keys_of(data: bytes | pa.Buffer) -> Keys:
    return np.frombuffer(data, "<i8").reshape(-1, 2)


class KeySet:
    def __init__(self, keys: Keys) -> None:
        self._keys, self._order = keys, np.argsort(keys[:, 0])
        self._sorted = keys[self._order, 0]

    def places_of(self, wanted: Keys) -> Indices:
        """Where each is among the keys, or -1."""
        places = np.full(len(wanted), -1, np.intp)
        if len(self._sorted):
            order = np.argsort(wanted[:, 0])  # A search in order is several times as fast.
            nearest = np.searchsorted(self._sorted, wanted[order, 0]).clip(max=len(self._sorted) - 1)
            places[order] = self._order[nearest]
            places[(self._keys[places] != wanted).any(axis=1)] = -1
        return places


class ItemIndex:
    def __init__(self, storage: Storage, stored: CachedItems) -> None:
        """Raises one of `UNREADABLE` if it is damaged or purged."""
        table = read_parquet(checksums.load_parquet(storage.read, stored.keys))
        self.keys: Keys = np.column_stack([numpy_of(table["high"]), numpy_of(table["low"])])
        self._starts = np.searchsorted(numpy_of(table["part"]), np.arange(len(stored.parts) + 1))
        self._names, self._parts = stored.parts, dict[int, pa.Table | None]()

    def rows_at(self, storage: Storage, places: Indices) -> Iterator[tuple[Indices, pa.Table]]:
        """A part at a time: which of `places` it has, and their rows. One that is damaged is left out."""
        parts = np.searchsorted(self._starts, places, "right") - 1
        for number in np.flatnonzero(np.bincount(parts)).tolist():
            if (part := self._part(storage, number)) is not None:
                chosen = np.flatnonzero(parts == number)
                yield chosen, take(part, places[chosen] - self._starts[number])

    def _part(self, storage: Storage, number: int) -> pa.Table | None:
        if number not in self._parts:
            if sum(each.nbytes for each in self._parts.values() if each is not None) > _PARTS_BYTES:
                self._parts.clear()
            self._parts[number] = None
            with suppress(*UNREADABLE):
                data = checksums.load_parquet(storage.read, self._names[number])
                self._parts[number] = read_parquet(data).cast(PART).combine_chunks()
        return self._parts[number]


class IndexWriter:
    def __init__(self, storage: Storage, folder: str) -> None:
        self._storage, self._folder = storage, folder
        self._keys = [np.zeros((0, 2), np.int64)]
        self._held: list[pa.Table] = []
        self._parts: dict[str, int] = {}
        self.size = 0

    @property
    def keys(self) -> Keys:
        return np.concatenate(self._keys)

    def add(self, keys: Keys, rows: pa.Table) -> None:
        self._keys.append(keys)
        self._held.append(rows)
        self.size += len(rows)
        while sum(map(len, self._held)) >= CHUNK_SIZE:
            self._write_part()

    def _write_part(self) -> None:
        held = pa.concat_tables(self._held)
        part, self._held = held[:CHUNK_SIZE].unify_dictionaries(), [held[CHUNK_SIZE:]]
        self._parts[checksums.save_parquet(self._storage, self._folder, to_parquet(part))] = len(part)

    def close(self) -> CachedItems:
        if any(map(len, self._held)):
            self._write_part()
        keys, parts = self.keys, np.repeat(np.arange(len(self._parts)), list(self._parts.values()))
        table = pa.table({"high": numbers(keys[:, 0]), "low": numbers(keys[:, 1]), "part": numbers(parts)})
        name = checksums.save_parquet(self._storage, self._folder, to_parquet(table))
        return CachedItems(name, tuple(self._parts))


def distinct(column: pa.ChunkedArray) -> tuple[list[str], Indices]:
    """The texts of a column of `REPEATED_TEXT` that has no nulls, and which of them each row has."""
    array = column.combine_chunks()
    used, codes = np.unique(numpy_of(array.indices), return_inverse=True)
    return array.dictionary.take(numbers(used)).to_pylist(), codes
