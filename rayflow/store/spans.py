"""The ledger's short form for the successes of a map in batches: one row for consecutive items of a call.

A row for each item would cost more than a vectorised function does. Readers expand spans into such rows.
"""

from collections.abc import Iterator

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.model.fanout import Segment, row_name
from rayflow.model.status import SubtaskStatus
from rayflow.store import checksums, payloads
from rayflow.store.arrow_io import (
    MOMENT,
    REPEATED_TEXT,
    numbers,
    numpy_of,
    read_parquet,
    repeated,
    take,
    texts,
    to_parquet,
)
from rayflow.store.storage import Storage

SCHEMA = pa.schema(
    {
        "id": pa.int64(),  # The first item's.
        "count": pa.int64(),
        "name": REPEATED_TEXT,
        "log": pa.string(),  # What the call printed, which is shown with its first item.
        "attempts": pa.int32(),
        "node": REPEATED_TEXT,
        "host": REPEATED_TEXT,
        "started_at": MOMENT,
        "duration_us": pa.int64(),  # Each item's share of the call.
        "payloads": REPEATED_TEXT,  # The key of the items' chunk file. Without one, they are rows of `file`.
        "file": REPEATED_TEXT,
        "row": pa.int64(),
        "part": REPEATED_TEXT,  # The key of the file of results.
        "part_types": REPEATED_TEXT,
        "part_row": pa.int64(),
    }
)
_FOLDER = "spans"
_MOST_ITEMS = 2**19
"""About as many as a file stands for, so that a reader can expand one whole."""


def is_spans(segment: Segment) -> bool:
    return segment.key.split("/")[-2] == _FOLDER


def items_in(spans: pa.Table) -> int:
    return int(numpy_of(spans["count"]).sum())


def write_segments(storage: Storage, folder: str, round_: int, spans: pa.Table) -> Iterator[Segment]:
    spans = take(spans.unify_dictionaries(), np.argsort(numpy_of(spans["id"])))
    ids, counts = numpy_of(spans["id"]), numpy_of(spans["count"])
    cuts = np.flatnonzero(np.diff((np.cumsum(counts) - counts) // _MOST_ITEMS)) + 1
    for start, stop in zip([0, *cuts], [*cuts, len(spans)], strict=True):
        key = checksums.save_parquet(storage, f"{folder}/{_FOLDER}", to_parquet(spans[start:stop]))
        items, last_id = int(counts[start:stop].sum()), int(ids[stop - 1] + counts[stop - 1] - 1)
        yield Segment(key, round_, items, items, int(ids[start]), last_id)


def read(storage: Storage, segment: Segment) -> pa.Table:
    """In order of id."""
    return read_parquet(checksums.load_parquet(storage.read, segment.key)).cast(SCHEMA).combine_chunks()


def expanded(storage: Storage, spans: pa.Table, schema: pa.Schema) -> pa.Table:
    """A row for each item, with the ledger's columns in `schema`."""
    counts = numpy_of(spans["count"])
    span, starts = np.repeat(np.arange(len(spans)), counts), np.cumsum(counts) - counts
    offsets, size = np.arange(len(span)) - starts[span], len(span)

    def column(field: pa.Field) -> pa.Array | pa.ChunkedArray:
        match field.name:
            case "id":
                return numbers(numpy_of(spans["id"])[span] + offsets)
            case "parent_id":
                return numbers(np.zeros(size, np.int64))
            case "status":
                return repeated(SubtaskStatus.SUCCEEDED, size)
            case "task":
                return _tasks(storage, spans)
            case "log":
                logs = pa.concat_arrays([*spans["log"].chunks, texts([None])])
                return logs.take(numbers(np.where(offsets, len(spans), span)))
            case name if name in SCHEMA.names:
                return spans[name].take(numbers(span))
        return pa.nulls(size, field.type)

    return pa.table(list(map(column, schema)), schema=schema)


def _tasks(storage: Storage, spans: pa.Table) -> pa.ChunkedArray:
    pieces, chunks = [], dict[str, pa.Array]()
    for span in spans.select(["payloads", "file", "row", "count"]).to_pylist():
        key, file, row, count = span.values()
        if key is None:
            pieces.append(row_names(file, np.arange(row, row + count)))
            continue
        if key not in chunks:
            chunks[key] = payloads.as_texts(payloads.read_chunk(storage, key, ["task"])["task"].chunk(0))
        pieces.append(chunks[key].slice(row, count))
    return pa.chunked_array(pieces, pa.string()).combine_chunks()


def row_names(file: str, rows: npt.NDArray[np.intp]) -> pa.Array:
    prefix, nothing = texts([row_name(file, ""), ""])
    return pc.binary_join_element_wise(prefix, numbers(rows).cast(pa.string()), nothing)
