"""A run's subtasks as one table: the ledger's records, and those that have none yet."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rayflow.model.batch import OpenAttempt
from rayflow.model.fanout import ChunkState, Segment
from rayflow.model.status import SubtaskStatus
from rayflow.model.units import format_epoch
from rayflow.queries import unfinished_subtasks
from rayflow.queries.error_groups import has_cause
from rayflow.queries.result_previews import MOST_PREVIEWS, with_previews
from rayflow.queries.saved_fan_outs import SavedFanOut, fan_outs_of, reload_after_merge
from rayflow.queries.subtask_filter import SubtaskFilter
from rayflow.queries.subtask_search import Flags, deciding_columns, masked, matches
from rayflow.store import checksums, ledger, open_attempts, spans
from rayflow.store.arrow_io import keep, numbers, numpy_of, repeated
from rayflow.store.storage import Storage
from rayflow.store.store import Store

if TYPE_CHECKING:
    from rayflow.queries.responses import SubtaskView

SCHEMA = pa.schema(
    [
        *(f.with_type(pa.string()) if pa.types.is_dictionary(f.type) else f for f in ledger.SCHEMA),
        pa.field("action", pa.string()),
    ]
)
SCHEMA = pa.schema(each for each in SCHEMA if each.name not in ("value", "cache_key", "cache_origin"))
SCHEMA = SCHEMA.set(SCHEMA.get_field_index("duration_us"), pa.field("duration_ms", pa.float64()))

_READERS = ThreadPoolExecutor(4, "rayflow-ledger")
_MICROS_PER_MS = numbers(np.array([1000.0]))[0]


def select(store: Store, run_id: str, wanted: SubtaskFilter) -> Iterator[pa.Table]:
    """The subtasks that fit, by action and id, in tables of `SCHEMA`. Reads only what the limit needs."""
    skip, room = wanted.offset, wanted.limit
    for fan_out in fan_outs_of(store, run_id, wanted.action, wanted.round):
        for table in _pieces(store, run_id, fan_out, wanted) if room != 0 else ():
            table, skip = table[skip:][:room], max(0, skip - len(table))
            if len(table):
                if (wanted.limit or math.inf) <= MOST_PREVIEWS or wanted.id is not None:
                    table = with_previews(store.storage, fan_out.saved.added, table, fan_out.masker)
                yield _presented(table, fan_out)
            if room is not None and (room := room - len(table)) == 0:
                return


def _pieces(store: Store, run_id: str, fan_out: SavedFanOut, wanted: SubtaskFilter) -> Iterator[pa.Table]:
    last = 0
    while True:
        try:
            for table in ledger.merge_by_id(_sources(store.storage, fan_out, wanted)):
                table = table.slice(np.searchsorted(numpy_of(table["id"]), last, "right"))
                if len(table):
                    last = table["id"][-1].as_py()
                    yield table
            return
        except FileNotFoundError:
            fan_out = reload_after_merge(store, run_id, fan_out)


def _sources(
    storage: Storage, fan_out: SavedFanOut, wanted: SubtaskFilter
) -> Iterator[tuple[int, Callable[[], pa.Table]]]:
    """Each ledger file and open chunk that may hold a match: its first id, and a function that reads it."""
    saved = fan_out.saved
    for segment in saved.added:
        if _may_hold(segment, saved.state.round, wanted):
            yield segment.first_id, partial(_recorded, storage, segment, fan_out, wanted)
    going = [SubtaskStatus.PENDING, SubtaskStatus.RUNNING]
    statuses = [SubtaskStatus.KILLED] if fan_out.has_stopped else going
    attempts = cache(partial(open_attempts.read, storage, saved.state))
    may_fit = wanted.status in (None, *statuses) and (fan_out.has_stopped or not wanted.cause)
    for state in saved.chunks if may_fit else ():
        chunk = state.chunk
        ids = range(chunk.first_id, chunk.first_id + chunk.size)
        is_idle = wanted.status == SubtaskStatus.RUNNING and not any(each in ids for each in saved.running)
        is_elsewhere = wanted.id is not None and wanted.id not in ids
        if chunk.depth and state.open and wanted.name in (None, chunk.name) and not (is_idle or is_elsewhere):
            yield chunk.first_id, partial(_unfinished, storage, state, fan_out, wanted, attempts)


def _may_hold(segment: Segment, round_: int, wanted: SubtaskFilter) -> bool:
    if wanted.id is not None and not segment.first_id <= wanted.id <= segment.last_id:
        return False
    if wanted.cause and not segment.has_failures_in(round_):
        return False
    if wanted.status in (SubtaskStatus.FAILED, SubtaskStatus.KILLED):
        return segment.has_failures_in(round_)
    return wanted.status is None or (wanted.status == SubtaskStatus.SUCCEEDED and segment.succeeded > 0)


def _recorded(storage: Storage, segment: Segment, fan_out: SavedFanOut, wanted: SubtaskFilter) -> pa.Table:
    """A ledger file's rows that fit. The filtered columns are read first, and others only on a match."""
    if spans.is_spans(segment):
        table = spans.expanded(storage, spans.read(storage, segment), ledger.SCHEMA)
        return keep(table, _fitting(table, wanted, fan_out)) if deciding_columns(wanted) else table
    if segment.round != fan_out.saved.state.round:  # Only successes outlast their round.
        wanted = replace(wanted, status=SubtaskStatus.SUCCEEDED)
    if not (columns := deciding_columns(wanted)):
        return ledger.read_file(storage, segment)
    data = checksums.load_parquet(storage.read, segment.key)

    def look_in(group: int) -> pa.Table:
        read = partial(pq.ParquetFile(pa.BufferReader(data)).read_row_group, group, use_threads=False)
        fits = _fitting(ledger.completed(read(columns), columns), wanted, fan_out)
        return keep(ledger.completed(read()), fits) if fits.any() else None

    groups = range(pq.read_metadata(pa.BufferReader(data)).num_row_groups)
    found = [table for table in _READERS.map(look_in, groups) if table is not None]
    return pa.concat_tables(found) if found else pa.Table.from_batches([], ledger.SCHEMA)


def _unfinished(
    storage: Storage,
    state: ChunkState,
    fan_out: SavedFanOut,
    wanted: SubtaskFilter,
    attempts: Callable[[], Mapping[int, OpenAttempt]],
) -> pa.Table:
    """The rows that fit among a chunk's subtasks that have no record yet."""
    table = unfinished_subtasks.rows(storage, state, fan_out, attempts())
    return keep(table, _fitting(table, wanted, fan_out))


def _fitting(table: pa.Table, wanted: SubtaskFilter, fan_out: SavedFanOut) -> Flags:
    fits = matches(table, wanted, fan_out.masker)
    if wanted.cause:
        fits &= has_cause(
            fan_out.action, masked(table.select(["name", "error"]), fan_out.masker), wanted.cause
        )
    return fits


def _presented(table: pa.Table, fan_out: SavedFanOut) -> pa.Table:
    table = masked(table, fan_out.masker)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    columns["duration_ms"] = pc.divide(columns.pop("duration_us").cast(pa.float64()), _MICROS_PER_MS)
    columns["action"] = repeated(fan_out.action, len(table))
    return pa.table([columns[field.name].cast(field.type) for field in SCHEMA], schema=SCHEMA)


def page(
    store: Store, run_id: str, wanted: SubtaskFilter, *, limit: int, offset: int = 0
) -> list[SubtaskView]:
    tables = select(store, run_id, replace(wanted, limit=limit, offset=offset))
    return [row for table in tables for row in as_json(table)]


def as_json(table: pa.Table) -> list[SubtaskView]:
    column = table.schema.get_field_index("started_at")  # As a number, since a time would import pandas.
    table = table.set_column(column, "started_at", table[column].cast(pa.int64()))
    rows: list[Any] = table.to_pylist()
    for row in rows:
        row["labels"] = dict(row["labels"] or ())
        row["started_at"] = row["started_at"] and format_epoch(row["started_at"] / 1e6)
    return rows
