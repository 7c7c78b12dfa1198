"""Sorted runs of records, and their merge.

A row holds a sort key and the lines that have it, so past the first sort, a key that is repeated a million
times costs a handful of comparisons. A run is a compressed Arrow stream of small blocks of such rows.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.actions.streaming import keys
from rayflow.actions.streaming.keys import KeyFields
from rayflow.actions.streaming.lines import Offsets, Records, binary, contents, offsets_of

_SCHEMA = pa.schema({"key": pa.binary(), "lines": pa.binary()})
_BLOCK_BYTES = 2**17
_MERGE_BYTES = 2**24
"""A merge holds this much, and up to two blocks of each run."""


def sort(
    records: Records, comparator: KeyFields | None, partitioner: KeyFields | None = None, count: int = 1
) -> dict[int, pa.RecordBatch]:
    """The rows of each partition that has any. Only distinct keys are hashed and compared."""
    encoded = records.keys.dictionary_encode()
    sort_keys = keys.sort_keys(encoded.dictionary, comparator)
    partitions = keys.partitions(encoded.dictionary, partitioner, count)
    order = pc.sort_indices(sort_keys).to_numpy()
    order = order[np.argsort(partitions[order], kind="stable")]
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))

    # With the line's number in the low half, NumPy's fastest sort is a stable one.
    places = np.sort(ranks[encoded.indices.to_numpy()] << 32 | np.arange(len(encoded)))
    lines, line_ranks = records.lines.take(places & 0xFFFF_FFFF), places >> 32
    offsets = offsets_of(lines)
    is_first = np.concatenate(([True], line_ranks[1:] != line_ranks[:-1], [True]))
    is_first[_block_bounds(offsets)] = True
    firsts = np.flatnonzero(is_first)
    row_keys = order[line_ranks[firsts[:-1]]]
    rows = pa.record_batch([sort_keys.take(row_keys), binary(contents(lines), offsets[firsts])], _SCHEMA)

    numbers, starts = np.unique(partitions[row_keys], return_index=True)
    bounds = pairwise([*starts, len(rows)])
    return {int(number): rows[start:end] for number, (start, end) in zip(numbers, bounds, strict=True)}


def _block_bounds(offsets: Offsets) -> Offsets:
    inside = np.searchsorted(offsets, np.arange(0, offsets[-1], _BLOCK_BYTES))
    return np.unique(np.append(inside, len(offsets) - 1))


def pack(rows: pa.RecordBatch) -> bytes:
    """Sorted rows as a run."""
    sink = pa.BufferOutputStream()
    _write(sink, [rows])
    return bytes(sink.getvalue())


def _write(sink: pa.NativeFile, batches: Iterable[pa.RecordBatch]) -> None:
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, _SCHEMA, options=options) as writer:
        for rows in batches:
            for start, end in pairwise(_block_bounds(offsets_of(rows["lines"]))):
                writer.write_batch(rows[start:end])


def _read(run: Path) -> Iterator[pa.RecordBatch]:
    """Reads a sorted run, and deletes its file."""
    with pa.OSFile(str(run)) as file:
        run.unlink()
        yield from pa.ipc.open_stream(file, options=pa.ipc.IpcReadOptions(use_threads=False))


def merge(runs: Sequence[Path], fan_in: int, check_stop: Callable[[], None]) -> Iterator[pa.RecordBatch]:
    """The rows of all runs in order. More runs than `fan_in` are first merged into fewer, on disk."""
    runs = list(runs)
    while len(runs) > fan_in:
        count = min(fan_in, len(runs) - fan_in + 1)
        merged = runs[0].with_name(f"{runs[0].name}+")
        with pa.OSFile(str(merged), "wb") as sink:
            _write(sink, _merge(runs[:count], check_stop))
        runs = [*runs[count:], merged]
    return _merge(runs, check_stop)


def _merge(runs: Sequence[Path], check_stop: Callable[[], None]) -> Iterator[pa.RecordBatch]:
    """Blocks come in order of their first key, so no row to come stands before the next block's first."""
    held: list[pa.RecordBatch] = []
    size = 0
    for block in heapq.merge(*map(_read, runs), key=lambda block: block["key"][0].as_py()):
        if size >= _MERGE_BYTES:
            check_stop()
            rows = _sorted(held)
            due = pc.sum(pc.less_equal(rows["key"], block["key"][0])).as_py()
            yield rows[:due]
            held, size = [rows[due:]], 0
        held.append(block)
        size += block.nbytes
    if held:
        yield _sorted(held)


def _sorted(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    rows = pa.concat_batches(batches)
    return rows.take(pc.sort_indices(rows["key"]))
