"""The files behind an `rf.parquet`, as they were when its map began."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from itertools import accumulate
from typing import Any, ClassVar, Self
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from rayflow.authoring import data_uris
from rayflow.authoring.failure import Failure
from rayflow.authoring.rows import Form, Indices, Rows
from rayflow.files.filesystem import Entry, Files
from rayflow.model.errors import InputError, did_you_mean

_JOINED_ROWS, _JOINED_BYTES = 2**18, 2**25
"""Small row groups are read together up to these."""
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_READERS = 16


@dataclass(frozen=True, slots=True)
class _Stretch:
    """Consecutive row groups of one file."""

    uri: str
    name: str
    """Its path below the folder that was given."""
    version: str
    groups: list[int]
    first_row: int
    size: int


class ParquetFiles:
    _failures: ClassVar[Mapping[int, Failure]] = {}

    def __init__(self, columns: list[str] | None, order: list[str], stretches: list[_Stretch]) -> None:
        """`order` has the first file's columns. In an array, only its place tells what a column is."""
        self._columns, self._order, self._all = columns, order, stretches
        self._starts = [0, *accumulate(each.size for each in stretches)]
        self._last: tuple[int, Rows] | None = None

    @classmethod
    def listed(cls, uri: str, wanted: Sequence[str] | None) -> Self:
        files, root = data_uris.files(), data_uris.absolute(uri)
        columns = None if wanted is None else list(wanted)
        with ThreadPoolExecutor(_READERS) as pool:
            found = pool.map(partial(_stretches_of, files, columns), _data_files(files, root))
            stretches = [each for of_file in found for each in of_file]
        if not stretches:
            return cls(columns, [], [])
        with _opened(files, stretches[0].uri) as first:
            return cls(columns, first.schema_arrow.names, stretches)

    def to_json(self) -> Any:
        return self._columns, self._order, list(map(asdict, self._all))

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        return cls(saved[0], saved[1], [_Stretch(**each) for each in saved[2]])

    def check_unchanged(self) -> None:
        files = data_uris.files()
        with ThreadPoolExecutor(_READERS) as pool:
            list(pool.map(partial(_check, files), {each.uri: each for each in self._all}.values()))

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for stretch in self._all:
            for batch in self._read(stretch).table.to_batches(4096):
                yield from batch.to_pylist()

    def _stretches(self) -> Iterator[tuple[str, int, int]]:
        return ((each.name, each.first_row, each.size) for each in self._all)

    def _take(self, indices: Indices) -> Rows:
        """They are all in one stretch."""
        number = bisect_right(self._starts, indices[0]) - 1
        if not self._last or self._last[0] != number:
            self._last = None  # Or two would be in memory.
            self._last = number, self._read(self._all[number])
        return self._last[1].take(indices - self._starts[number])

    def _read(self, stretch: _Stretch) -> Rows:
        files, partitions = data_uris.files(), _partitions(stretch.name)
        try:
            with _opened(files, stretch.uri) as file:
                own, ranges = file.schema_arrow.names, _range_indexes(file.schema_arrow)
                present = [*own, *ranges, *partitions]
                wanted = self._columns or [n for n in dict.fromkeys([*self._order, *present]) if n in present]
                table = file.read_row_groups(
                    stretch.groups, [n for n in wanted if n in own], use_threads=False
                )
        finally:  # Afterwards, so that a change during the read is noticed too, and explains its failure.
            _check(files, stretch)
        for name in (name for name in wanted if name not in own):
            if name in ranges:
                column = pa.array(ranges[name][stretch.first_row :][: stretch.size], pa.int64())
            else:
                column = pa.repeat(pa.scalar(partitions[name], pa.string()), stretch.size)
            table = table.append_column(name, column)
        if described := table.schema.pandas_metadata:
            described["index_columns"] = [
                each for each in described["index_columns"] if isinstance(each, str)
            ]
            table = table.replace_schema_metadata({"pandas": json.dumps(described)})
        return Rows(table.select(wanted), Form.TABLE)


def _range_indexes(schema: pa.Schema) -> dict[str, range]:
    """pandas writes an index of evenly spaced numbers as its bounds alone. One with a name is data."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", ())
    return {
        each["name"]: range(each["start"], each["stop"], each["step"])
        for each in indexes
        if isinstance(each, dict) and each["name"]
    }


def _data_files(files: Files, root: str) -> list[tuple[Entry, str]]:
    """Each with its name below the root, in order of name."""
    matches = [entry] if (entry := files.stat(root)) else files.glob(root, limit=None)
    if not matches:
        raise InputError(f"rf.parquet: {files.describe(root)} does not exist")
    fixed = files.resolve(root) if entry and entry.is_dir else re.split(r"[*?{\[]", files.resolve(root))[0]
    depth = fixed.count("/") + bool(entry and entry.is_dir)
    found = []
    for match in matches:
        for each in files.walk(match.uri) if match.is_dir else [match]:
            parts = each.uri.split("/")[depth:] or [each.name]
            is_hidden = each is not entry and any(
                p[:1] == "." or (p[:1] == "_" and "=" not in p) for p in parts
            )
            if each.is_dir and each.is_link and not is_hidden:
                raise InputError(f"rf.parquet: {each.uri} is a link to a folder; name that folder itself")
            if not (each.is_dir or is_hidden):
                found.append((each, "/".join(parts)))
    if not found:
        raise InputError(f"rf.parquet: there is no file in {files.describe(root)}")
    return found


def _stretches_of(files: Files, columns: list[str] | None, found: tuple[Entry, str]) -> list[_Stretch]:
    entry, name = found
    with _opened(files, entry.uri) as file:
        footer, known = (
            file.metadata,
            [*file.schema_arrow.names, *_range_indexes(file.schema_arrow), *_partitions(name)],
        )
    for column in (each for each in columns or () if each not in known):
        raise InputError(f"{entry.uri} has no column '{column}'{did_you_mean(column, known)}")
    groups: list[list[int]] = []
    sizes, held = list[int](), 0
    for number in range(footer.num_row_groups):
        group = footer.row_group(number)
        held += group.total_byte_size
        if not groups or sizes[-1] + group.num_rows > _JOINED_ROWS or held > _JOINED_BYTES:
            groups.append([])
            sizes.append(0)
            held = group.total_byte_size
        groups[-1].append(number)
        sizes[-1] += group.num_rows
    stretches = zip(groups, accumulate([0, *sizes]), sizes, strict=False)
    return [_Stretch(entry.uri, name, _version(entry), *each) for each in stretches if each[-1]]


@contextmanager
def _opened(files: Files, uri: str) -> Iterator[pq.ParquetFile]:
    path = files.local_path(uri)
    try:
        with pa.OSFile(str(path)) if path else files.open(uri) as file:
            yield pq.ParquetFile(file)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{files.describe(uri)} cannot be read as Parquet: {error}") from None


def _partitions(name: str) -> dict[str, str | None]:
    pairs = (unquote(part).partition("=") for part in name.split("/")[:-1] if "=" in part)
    return {column: None if value == _NULL_PARTITION else value for column, _, value in pairs}


def _version(entry: Entry) -> str:
    return f"{entry.size} {entry.modified}"


def _check(files: Files, stretch: _Stretch) -> None:
    if (entry := files.stat(stretch.uri)) is None or _version(entry) != stretch.version:
        change = "has changed since the map began" if entry else "is gone"
        raise InputError(
            f"{files.describe(stretch.uri)} {change}, so its rows no longer match their records; "
            "rerun everything, without --failed"
        )
