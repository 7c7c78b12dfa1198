"""The ledger: the final record of every subtask, in Parquet files that are written once."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.model.batch import EncodedSegment
from rayflow.model.fanout import CHUNK_SIZE, Chunk, Segment
from rayflow.model.status import SubtaskStatus
from rayflow.store import checksums, spans
from rayflow.store.arrow_io import (
    LABELS,
    MOMENT,
    REPEATED_TEXT,
    keep,
    numbers,
    numpy_of,
    read_parquet,
    repeated,
    take,
    texts,
    to_parquet,
    to_stream,
)
from rayflow.store.payloads import as_texts
from rayflow.store.storage import Storage

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "parent_id": pa.int64(),
        "name": REPEATED_TEXT,
        "status": REPEATED_TEXT,
        "task": pa.string(),
        "labels": LABELS,
        "result": pa.string(),
        "error": pa.string(),
        "traceback": pa.string(),
        "log": pa.string(),
        "attempts": pa.int32(),
        "node": REPEATED_TEXT,
        "host": REPEATED_TEXT,
        "started_at": MOMENT,
        "duration_us": pa.int64(),
        "value": pa.large_binary(),  # See `map_result_writer` and `result_values`.
        "cached_from": REPEATED_TEXT,
        "cache_key": pa.large_binary(),  # For this and the next, see `actions/cache/item_index.py`.
        "cache_origin": REPEATED_TEXT,
    }
)
SEGMENT_ROWS = 250_000
SEGMENT_BYTES = 48 * 2**20
_OWN_FILE_ROWS = CHUNK_SIZE // 4
_OWN_FILE_BYTES = 2**23


def rows(
    chunk: Chunk,
    payloads: pa.Table | None,
    positions: npt.NDArray[np.intp],
    attempts: int,
    columns: Mapping[str, pa.Array | str | None],
) -> pa.Table:
    """Builds ledger rows for some of a chunk's subtasks. A text fills its column; other columns are null."""
    return completed(short_rows(chunk, payloads, positions, attempts, columns))


def short_rows(
    chunk: Chunk,
    payloads: pa.Table | None,
    positions: npt.NDArray[np.intp],
    attempts: int,
    columns: Mapping[str, pa.Array | str | None],
) -> pa.Table:
    """As `rows`, but with no null columns added, and `task` as the chunk has it."""
    size = len(positions)
    if payloads is None:
        assert chunk.origin
        names = spans.row_names(chunk.origin[0], positions + chunk.origin[1])
        known = pa.table([numbers(np.zeros(size, np.int64)), names], ["parent_id", "task"])
    else:
        known = payloads.select(["parent_id", "task", "labels"])
        is_one_stretch = size and positions[-1] - positions[0] == size - 1
        known = known.slice(positions[0], size) if is_one_stretch else take(known, positions)
    given = {
        "id": numbers(positions + chunk.first_id),
        "name": chunk.name,
        "attempts": numbers(np.full(size, attempts, np.int32)),
        **dict(zip(known.column_names, known.columns, strict=True)),
        **columns,
    }
    return pa.table(
        {
            name: repeated(column, size).cast(SCHEMA.field(name).type) if isinstance(column, str) else column
            for name, column in given.items()
            if column is not None
        }
    )


def completed(table: pa.Table, columns: Sequence[str] = SCHEMA.names) -> pa.Table:
    """With `task` as text, and nulls for the columns that it lacks, such as those newer than its file."""
    found = dict(zip(table.column_names, table.columns, strict=True))
    if "task" in found:
        found["task"] = as_texts(found["task"])
    fields = list(map(SCHEMA.field, columns))
    arrays = [found[each.name] if each.name in found else pa.nulls(len(table), each.type) for each in fields]
    return pa.table(arrays, schema=pa.schema(fields))


def has_status(table: pa.Table, *statuses: str) -> pa.ChunkedArray:
    return pc.is_in(table["status"], texts(statuses))


def split_outliers(table: pa.Table) -> list[pa.Table]:
    """Splits off failures, and rows whose ids lag far behind, such as parents and retries.

    Failures can then be listed without reading the rest. For a lagging row, `merge_by_id` would have to hold
    the whole table in memory.
    """
    ids = numpy_of(table["id"])
    is_usual = numpy_of(has_status(table, SubtaskStatus.SUCCEEDED))
    is_usual = is_usual & (ids > np.median(ids[::64]) - max(len(ids), 4 * CHUNK_SIZE))
    if is_usual.all() or not is_usual.any():
        return [table]
    return [keep(table, is_usual), keep(table, ~is_usual)]


def for_runner(
    table: pa.Table, is_success: npt.NDArray[np.bool_]
) -> tuple[bytes | None, EncodedSegment | None]:
    """A report's `short_rows` as a stream, but for successes that are enough for a file of their own.

    Those are encoded by their worker, so that the one runner does nothing for each subtask of a fast fan-out.
    """
    count = int(is_success.sum())
    successes = table if count == len(table) else keep(table, is_success)
    if count < _OWN_FILE_ROWS and successes.nbytes < _OWN_FILE_BYTES:
        return to_stream(completed(table)), None
    rest = to_stream(completed(keep(table, ~is_success))) if count < len(table) else None
    return rest, _encoded(successes, count)


def write_segment(storage: Storage, folder: str, round_: int, tables: Iterable[pa.Table]) -> Segment:
    table = pa.concat_tables(tables).unify_dictionaries()
    succeeded = pc.sum(has_status(table, SubtaskStatus.SUCCEEDED)).as_py()
    return save_segment(storage, folder, round_, _encoded(table, succeeded))


def _encoded(table: pa.Table, succeeded: int) -> EncodedSegment:
    ids = pc.min_max(table["id"]).as_py()
    filled = table.select([name for name in table.column_names if table[name].null_count < len(table)])
    return EncodedSegment(to_parquet(filled), len(table), succeeded, ids["min"], ids["max"])


def save_segment(storage: Storage, folder: str, round_: int, file: EncodedSegment) -> Segment:
    key = checksums.save_parquet(storage, f"{folder}/ledger", file.data)
    return Segment(key, round_, file.rows, file.succeeded, file.first_id, file.last_id)


def read_file(storage: Storage, segment: Segment, columns: Sequence[str] = SCHEMA.names) -> pa.Table:
    """Every row of a file that has no spans."""
    return completed(read_parquet(checksums.load_parquet(storage.read, segment.key), columns), columns)


def read_segment(storage: Storage, segment: Segment, round_: int, columns: Sequence[str]) -> pa.Table:
    """Reads the rows that are still valid in `round_`: failures of earlier rounds have been rerun."""
    if spans.is_spans(segment):
        return spans.expanded(storage, spans.read(storage, segment), pa.schema(map(SCHEMA.field, columns)))
    if segment.round == round_ or segment.succeeded == segment.rows:
        return read_file(storage, segment, columns)
    table = read_file(storage, segment, list({*columns, "status"}))
    return table.filter(has_status(table, SubtaskStatus.SUCCEEDED)).select(columns)


def in_id_order(
    storage: Storage, segments: Iterable[Segment], round_: int, columns: Sequence[str]
) -> Iterator[pa.Table]:
    """Yields every valid row in order of id. `columns` must include the id."""
    return merge_by_id((s.first_id, partial(read_segment, storage, s, round_, columns)) for s in segments)


def merge_by_id(sources: Iterable[tuple[int, Callable[[], pa.Table]]]) -> Iterator[pa.Table]:
    """Merges tables by id. Each source is its lowest id and a reader, which is called as late as possible."""
    ordered = sorted(sources, key=lambda source: source[0])
    held: list[pa.Table] = []
    for number, (_, read) in enumerate(ordered):
        if len(table := read()):
            held.append(_sorted(table))
        bound = ordered[number + 1][0] if number + 1 < len(ordered) else np.iinfo(np.int64).max
        cuts = [int(np.searchsorted(numpy_of(table["id"]), bound)) for table in held]
        if due := [table[:cut] for table, cut in zip(held, cuts, strict=True) if cut]:
            yield _sorted(pa.concat_tables(due))
        # `take` copies a small rest, where a slice would keep its whole segment in memory.
        held = [take(t, np.arange(cut, len(t))) if cut else t for t, cut in zip(held, cuts, strict=True)]
        held = [table for table in held if len(table)]


def _sorted(table: pa.Table) -> pa.Table:
    ids = numpy_of(table["id"])
    return table if (ids[1:] >= ids[:-1]).all() else take(table, np.argsort(ids, kind="stable"))
