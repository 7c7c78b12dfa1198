"""`rf.Results`: what a map in batches gives. They are Parquet files, read as they are used."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from rayflow.authoring import data_uris
from rayflow.authoring.arguments import StoredList
from rayflow.authoring.copies import Uncopied
from rayflow.authoring.failure import Failure
from rayflow.authoring.fingerprints import digest
from rayflow.authoring.rows import LISTS, VALUE, Form, Indices, Rows, parquet_file
from rayflow.model.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    _Base = list[Any]  # A step whose parameter is annotated as a list is given a real one.
else:
    _Base = Sequence

STRETCH = 2**20
"""The most rows in one chunk of a fan-out over results."""
_PUBLISHED_BYTES, _WRITERS = 2**25, 2
_ROWS_AT_ONCE = 4096
_NOTHING = pa.schema({VALUE: pa.null()})
"""That of a call whose results were all None."""


@dataclass(frozen=True, slots=True)
class Layout:
    """Where each item's result is."""

    size: int
    parts: tuple[tuple[str, str], ...]
    """Each file's key, and a digest of its types."""
    runs: bytes
    """For consecutive results in one file: the first one's index, their count, the file and its row."""
    failures: tuple[tuple[int, Failure], ...]

    @classmethod
    def of(
        cls, size: int, parts: Iterable[tuple[str, str, Indices]], failures: Iterable[tuple[int, Failure]]
    ) -> "Layout":
        """Each part comes with the indices of its rows."""
        names, found = [], []
        for number, (key, types, indices) in enumerate(parts):
            names.append((key, types))
            rows = np.concatenate([[0], np.flatnonzero(np.diff(indices) != 1) + 1])
            counts = np.diff(rows, append=len(indices))
            found.append(np.column_stack([indices[rows], counts, np.full(len(rows), number), rows]))
        return cls.of_runs(size, tuple(names), found, tuple(failures))

    @classmethod
    def of_runs(
        cls,
        size: int,
        parts: tuple[tuple[str, str], ...],
        found: Iterable[Indices],
        failures: tuple[tuple[int, Failure], ...],
    ) -> "Layout":
        """Sorts the runs, and joins those that go on from one another."""
        runs = np.concatenate([np.zeros((0, 4), np.int64), *found]).astype("<i8")
        if len(runs := runs[np.argsort(runs[:, 0])]):
            (index, count, part, row), later = runs[:-1].T, runs[1:].T
            goes_on = (later[0] == index + count) & (later[2] == part) & (later[3] == row + count)
            firsts = np.flatnonzero(np.concatenate([[True], ~goes_on]))
            counts, runs = np.add.reduceat(runs[:, 1], firsts), runs[firsts]
            runs[:, 1] = counts
        return cls(size, parts, runs.tobytes(), failures)

    @property
    def recorded(self) -> int:
        return int(np.frombuffer(self.runs, "<i8")[1::4].sum()) + len(self.failures)


def types_of(rows: Rows) -> str:
    return digest(f"{rows.form} {rows.table.schema.to_string(show_schema_metadata=False)}".encode())


class Results(_Base, StoredList, Uncopied):
    """What `map` gives for a step with `batch`: a read-only list, in the order of the items.

    A failed item's place holds a `Failure`, and counts in `len`. The tables leave those items out.

    Example:
        >>> @rf.step(batch=100, tolerance=1)
        ... def parse(texts: list):
        ...     return [int(text) for text in texts]
        >>> results = parse.map(["1", "two", "3"])
        >>> len(results), results.failed_indices, results.to_arrow().to_pydict()
        (3, [1], {'value': [1, 3]})
    """

    def __init__(self, layout: Layout, read: Callable[[str], Any] | Mapping[str, bytes]) -> None:
        self._layout, self._failures = layout, dict(layout.failures)
        self._files = read if isinstance(read, Mapping) else None
        """The files themselves, where they are in no store."""
        self._read = read.__getitem__ if isinstance(read, Mapping) else read
        self._runs = np.frombuffer(layout.runs, "<i8").reshape(-1, 4)
        self._part = lru_cache(3)(lambda number: Rows.from_parquet(self._read(layout.parts[number][0])))

    @property
    def failures(self) -> list[Failure]:
        """Those that the map tolerated, in order."""
        return list(self._failures.values())

    @property
    def failed_indices(self) -> list[int]:
        """Where each of `failures` is among the items."""
        return list(self._failures)

    def to_arrow(self) -> pa.Table:
        """All the results in one table. Those that are no rows of a table are in the column `value`."""
        schema = self._schema()
        return pa.concat_tables([schema.empty_table(), *self._tables(schema)])

    def to_pandas(self) -> "pd.DataFrame":
        """As `to_arrow`."""
        frame: pd.DataFrame = Rows(self.to_arrow(), Form.TABLE).to(Form.FRAME)
        return frame

    def to_numpy(self) -> Any:
        """All the results in one array, such as a matrix of embeddings."""
        return Rows(self.to_arrow(), Form.TABLE).to(Form.ARRAY) if len(self._runs) else np.zeros(0)

    def to_parquet(self, uri: str | Path) -> str:
        """Writes them to a folder a file at a time, and `_SUCCESS` last. Returns the folder's URI.

        It replaces what an earlier call wrote there, and refuses a folder that holds other data.
        """
        files, folder, schema = data_uris.files(), data_uris.absolute(uri), self._schema()
        found = files.listdir(folder) if files.exists(folder) else []
        earlier = [each for each in found if each.name.startswith("results-") and not each.is_dir]
        if other := next((e for e in found if e not in earlier and not e.name.startswith(("_", "."))), None):
            raise InputError(f"{folder} holds {other.name}, which readers would mix with these results")
        # Readers pass over hidden names, so what is there stays whole until all of this is written.
        hidden, names, writes = "_" if found else "", list[str](), list[Future[None]]()

        def write(name: str, table: pa.Table) -> None:
            files.write_bytes(f"{folder}/{hidden}{name}", parquet_file(table).to_pybytes())

        with ThreadPoolExecutor(_WRITERS) as pool:
            for number, table in enumerate(_gathered(self._tables(schema), schema)):
                names.append(f"results-{number:06}.parquet")
                writes.append(pool.submit(write, names[-1], table))
                if number >= _WRITERS:  # So that only a few tables are in memory.
                    writes[number - _WRITERS].result()
        for each in writes:
            each.result()
        for old in (f"{folder}/_SUCCESS", *(each.uri for each in earlier)):
            files.delete(old)
        for name in names if hidden else ():
            files.move(f"{folder}/{hidden}{name}", f"{folder}/{name}")
        files.write_bytes(f"{folder}/_SUCCESS", b"")
        return folder

    def _schema(self) -> pa.Schema:
        """One that holds them all: a column may be all null in one batch, or whole numbers in another."""
        samples = {types: number for number, (_, types) in enumerate(self._layout.parts)}
        numbers = range(len(self._layout.parts))
        has_pickles = any(self._part(number).form is Form.PICKLES for number in samples.values())
        try:
            schemas = [
                self._part(n).to(Form.TABLE).schema for n in (numbers if has_pickles else samples.values())
            ]
            schemas = [each for each in schemas if each != _NOTHING] or schemas
            return pa.unify_schemas(schemas, promote_options="permissive") if schemas else pa.schema([])
        except (pa.ArrowException, TypeError) as error:
            raise InputError(f"these results do not fit in one table: {error}") from None

    def _tables(self, schema: pa.Schema) -> Iterator[pa.Table]:
        for _, rows in self._pieces(0, len(self)):
            both = [schema.empty_table(), rows.to(Form.TABLE)]
            yield pa.concat_tables(both, promote_options="permissive").select(range(len(schema)))

    def _pieces(self, start: int, stop: int) -> Iterator[tuple[int, Rows]]:
        """The successes among those items, each run of them with its first index."""
        low, high = np.searchsorted(self._runs[:, 0], [start + 1, stop])
        for first, count, number, row in self._runs[max(0, low - 1) : high].tolist():
            if (size := min(stop, first + count) - (begin := max(start, first))) > 0:
                part = self._part(number)
                yield begin, Rows(part.table.slice(row + begin - first, size), part.form)

    def _between(self, start: int, stop: int) -> list[Any]:
        values = (value for _, rows in self._pieces(start, stop) for value in rows.to(Form.LIST))
        return [self._failures.get(index) or next(values) for index in range(start, stop)]

    # As the source of another map

    def _stretches(self) -> Iterator[tuple[str, int, int]]:
        return (("", start, min(STRETCH, len(self) - start)) for start in range(0, len(self), STRETCH))

    def _take(self, indices: Indices, room: float = math.inf, least: int = 1) -> Rows | list[Any]:
        """The first of those items, none of which has failed.

        It ends where their types change, or at a multiple of `least` items once `room` bytes are used.
        """
        pieces, count = list[Rows](), 0
        for first, rows in self._pieces(int(indices[0]), int(indices[-1]) + 1):
            end = int(np.searchsorted(indices, first + len(rows.table)))
            if end > count:
                both_are_lists = pieces and rows.form in LISTS and pieces[0].form in LISTS
                if pieces and not (both_are_lists or _are_alike(rows, pieces[0])):
                    break
                pieces.append(rows.take(indices[count:end] - first))
                room, count = room - pieces[-1].table.nbytes, end
            if room < 0 and count >= least:
                break
        places = np.arange(count if count == len(indices) or count < least else count - count % least)
        if all(_are_alike(each, pieces[0]) for each in pieces):
            return Rows(pa.concat_tables([each.table for each in pieces]), pieces[0].form).take(places)
        values = [value for each in pieces for value in each.to(Form.LIST)]
        return [values[place] for place in places.tolist()]

    # As a list

    def _in_memory(self) -> list[Any]:
        return list(self)

    def __len__(self) -> int:
        return self._layout.size

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), _ROWS_AT_ONCE):
            yield from self._between(start, min(start + _ROWS_AT_ONCE, len(self)))

    def __getitem__(self, index: Any) -> Any:
        at = range(len(self))[index]
        if isinstance(at, range):
            return self._between(at.start, at.stop) if at.step == 1 else [self[each] for each in at]
        return self._between(at, at + 1)[0]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | Results):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    def __reduce__(self) -> Any:
        return Results, (self._layout, {key: bytes(self._read(key)) for key, _ in self._layout.parts})

    def __repr__(self) -> str:
        return f"<{len(self):,} results, {len(self._failures):,} failed>"


def _are_alike(one: Rows, other: Rows) -> bool:
    return bool(one.form is other.form and one.table.schema == other.table.schema)


def _gathered(tables: Iterable[pa.Table], schema: pa.Schema) -> Iterator[pa.Table]:
    """Joins small tables. It yields one even for none, so that a reader finds the schema."""
    held, size = [schema.empty_table()], 0
    for table in tables:
        if size >= _PUBLISHED_BYTES:
            yield pa.concat_tables(held)
            held, size = [], 0
        held.append(table)
        size += table.nbytes
    yield pa.concat_tables(held)
