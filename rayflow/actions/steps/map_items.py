"""Where the items of a `step.map` come from.

Python objects are spooled into chunk files. Rows of Parquet files and the results of another map stay where
they are: their chunks only say which ones, and each worker reads its own.
"""

import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from rayflow.actions.context import ActionContext
from rayflow.actions.fanout import spool
from rayflow.actions.steps.inputs import Inputs
from rayflow.actions.steps.large_list import LargeList
from rayflow.actions.steps.map_pages import Pages
from rayflow.actions.usercode import failure_of
from rayflow.authoring import row_sources, unpickling
from rayflow.authoring.failure import Failure, is_failed_item
from rayflow.authoring.parquet_files import ParquetFiles
from rayflow.authoring.results import STRETCH, Layout, Results
from rayflow.authoring.rows import Form, Indices, Rows
from rayflow.model.batch import Batch
from rayflow.model.fanout import CHUNK_SIZE, Chunk, FanOutJob, Segment
from rayflow.model.status import ActionStatus, SubtaskStatus
from rayflow.protocol.messages import AskSegments
from rayflow.store import checksums, ledger, spans, values
from rayflow.store.arrow_io import keep, numpy_of
from rayflow.store.storage import Storage

_BATCH_BYTES = 2**25
"""A batch reads no more of an earlier map's results than this, or than one call needs."""


@dataclass(frozen=True, slots=True)
class Items:
    """A batch's."""

    positions: Indices
    given: Rows | list[Any]
    failures: Mapping[int, Failure] = field(default_factory=dict)
    """Those that failed in an earlier map and are not in `given`, by their place in `positions`."""
    are_rows: bool = False
    have_changed: bool = False
    """Whether some are not as they were spooled, since a rerun of the earlier map has given them values."""

    def listed(self) -> list[Any]:
        given = self.given.to(Form.LIST) if isinstance(self.given, Rows) else self.given
        if not self.failures:
            return given
        rest = iter(given)
        return [self.failures.get(at) or next(rest) for at in range(len(self.positions))]


# When the map starts


def first_chunks(ctx: ActionContext, job: FanOutJob) -> tuple[Chunk, ...]:
    if source := _running_source(ctx):
        return _chunks(job, _stretches_of_map(ctx, source))
    items = Inputs(ctx, lazily=True).call("items")
    try:
        if job.options.batch and (table := row_sources.table_of(items)):
            layout = row_sources.stored(table, partial(_save_part, ctx.storage, job.folder))
            _save_source(ctx.storage, job, layout)
            return _chunks(job, Results(layout, {})._stretches())
        if (rows := row_sources.source_of(items)) is not None:
            if isinstance(rows, ParquetFiles):
                _save_source(ctx.storage, job, rows.to_json())
            return _chunks(job, rows._stretches())
        spooled, pending = spool.Spool(ctx.storage, job.folder, 1), spool.PendingChildren(0, 0)
        tasks = iter(items.pages) if (are_copies := type(items) is LargeList) else items
        spooled.add(pending, tasks, job.processor, None, ctx.stop.is_set, are_copies=are_copies)
    except Exception as error:
        raise failure_of(error) from None
    return spooled.flush([pending])


def _running_source(ctx: ActionContext) -> str | None:
    """The earlier map, if this one has started before that has succeeded."""
    source = ctx.action.body.attributes.get("follows")
    record = ctx.runner.record(source) if source else None
    return source if record and record.status != ActionStatus.OK else None


def _stretches_of_map(ctx: ActionContext, source: str) -> Iterator[tuple[str, int, int]]:
    """They begin where its unfinished chunks do, so that the runner can compare the two bit for bit."""
    saved = ctx.runner.saved_fan_out(source)
    assert saved
    state, unfinished = saved
    start, step = 0, STRETCH if state.job.options.batch else CHUNK_SIZE
    for first, size in [
        *sorted((e.chunk.first_id - 1, e.chunk.size) for e in unfinished),
        (state.counts.total, 0),
    ]:
        yield from (("", at, min(step, first - at)) for at in range(start, first, step))
        if size:
            yield "", first, size
        start = first + size


def _chunks(job: FanOutJob, stretches: Iterable[tuple[str, int, int]]) -> tuple[Chunk, ...]:
    return tuple(
        Chunk(f"{job.folder}/rows-{number}", job.processor, 1, size, origin=(file, first_row))
        for number, (file, first_row, size) in enumerate(stretches)
    )


def _save_part(storage: Storage, folder: str, data: pa.Buffer) -> str:
    return checksums.save_parquet(storage, f"{folder}/table", data.to_pybytes())


def _save_source(storage: Storage, job: FanOutJob, description: Any) -> None:
    values.save(storage, f"{job.folder}/source", pickle.dumps(description), ())


def _saved_source(storage: Storage, job: FanOutJob) -> row_sources.RowSource | None:
    if not storage.exists(f"{job.folder}/source/value"):
        return None
    saved = unpickling.loads(values.load(storage.read, f"{job.folder}/source")[0])
    if isinstance(saved, Layout):
        return Results(saved, partial(checksums.load_parquet, storage.read))
    return ParquetFiles.from_json(saved)


def check_unchanged(ctx: ActionContext, job: FanOutJob) -> None:
    if isinstance(source := _saved_source(ctx.storage, job), ParquetFiles):
        source.check_unchanged()


# In each batch


class ItemSource:
    """One for a map in each worker."""

    def __init__(self, job: FanOutJob, round_: int, *, passes_failures: bool) -> None:
        self._job, self._round, self._passes_failures = job, round_, passes_failures
        self._whole: Any = None

    def items(self, ctx: ActionContext, batch: Batch, table: pa.Table | None, positions: Indices) -> Items:
        """They may be fewer than `positions`."""
        indices, least = positions + (batch.chunk.first_id - 1), batch.call_size or 1
        if table is not None:
            return self._spooled(ctx, table, positions, indices)
        if self._whole is None and (source := _running_source(ctx)):
            return _from_ledger(ctx, source, positions, indices, least)
        whole = self._source(ctx)
        if type(whole) is LargeList:
            data = (whole.pages.data_at(index) for index in indices.tolist())
            return self._without_failures(positions, list(map(whole.pages.decode, _within_room(data, least))))
        items = _from_rows(whole, positions, indices, least)
        return (
            items if self._passes_failures or not whole._failures else Items(items.positions, items.listed())
        )

    def _source(self, ctx: ActionContext) -> Any:
        if self._whole is None:
            saved = _saved_source(ctx.storage, self._job)
            self._whole = Inputs(ctx, lazily=True).call("items") if saved is None else saved
        return self._whole

    def _spooled(self, ctx: ActionContext, table: pa.Table, positions: Indices, indices: Indices) -> Items:
        tasks = spool.unpickle(table, positions)
        may_have_changed = self._round and "follows" in ctx.action.body.attributes
        stale = [at for at, each in enumerate(tasks) if is_failed_item(each)] if may_have_changed else []
        for at in stale:
            pages = self._source(ctx).pages
            tasks[at] = pages.decode(pages.data_at(indices[at]))
        return replace(self._without_failures(positions, tasks), have_changed=bool(stale))

    def _without_failures(self, positions: Indices, tasks: list[Any]) -> Items:
        positions = positions[: len(tasks)]
        if not (self._passes_failures and self._job.options.batch):
            return Items(positions, tasks)
        failures = {at: each for at, each in enumerate(tasks) if is_failed_item(each)}
        return Items(positions, [each for at, each in enumerate(tasks) if at not in failures], failures)


def _from_rows(source: row_sources.RowSource, positions: Indices, indices: Indices, least: int) -> Items:
    low, high = int(indices[0]), int(indices[-1])
    failed = np.array([index for index in source._failures if low <= index <= high], np.intp)
    failed = failed[indices[np.searchsorted(indices, failed)] == failed]
    good = np.delete(indices, places := np.searchsorted(indices, failed)) if len(failed) else indices
    given: Rows | list[Any] = []
    if len(good):
        given = source._take(good, _BATCH_BYTES, least) if isinstance(source, Results) else source._take(good)
    count = len(given.table if isinstance(given, Rows) else given)
    size = len(indices) if count == len(good) else int(np.searchsorted(indices, good[count]))
    pairs = zip(places.tolist(), failed.tolist(), strict=True) if len(failed) else ()
    return Items(positions[:size], given, {at: source._failures[i] for at, i in pairs if at < size}, True)


def _within_room(data: Iterable[bytes], least: int) -> Iterator[bytes]:
    used = 0
    for count, each in enumerate(data, 1):
        yield each
        if (used := used + len(each)) > _BATCH_BYTES and count % least == 0:
            return


def _from_ledger(ctx: ActionContext, source: str, positions: Indices, indices: Indices, least: int) -> Items:
    """The results of a map that is still running. The runner sends only items that have succeeded there."""
    ask, segments = AskSegments(source, int(indices[0]) + 1, int(indices[-1]) + 1), None
    while True:
        tried, segments = segments, ctx.runner.ask(ask)
        try:
            if any(map(spans.is_spans, segments)):
                layout = layout_of(ctx.storage, segments, 0, ())
                results = Results(layout, partial(checksums.load_parquet, ctx.storage.read))
                return _from_rows(results, positions, indices, least)
            entries = _entries_at(ctx.storage, segments, indices + 1)
            break
        except FileNotFoundError:  # That map has merged its small files meanwhile.
            if tried == segments:
                raise
    reader = Inputs(ctx).reader
    pages = Pages(reader.read, reader.follow, values.folder_of(ctx.run_id, source), ())
    tasks = list(map(pages.decode, _within_room(map(pages.resolve, entries), least)))
    return Items(positions[: len(tasks)], tasks)


def _entries_at(storage: Storage, segments: Sequence[Segment], ids: Indices) -> list[bytes]:
    found: dict[int, bytes] = {}
    for segment in segments:
        table = _successes(storage, segment)
        wanted = keep(table, np.isin(numpy_of(table["id"]), ids))
        found |= zip(wanted["id"].to_pylist(), wanted["value"].to_pylist(), strict=True)
    return [found[each] for each in ids.tolist()]


@lru_cache(maxsize=2)
def _successes(storage: Storage, segment: Segment) -> pa.Table:
    table = ledger.read_segment(storage, segment, segment.round, ["id", "status", "value"])
    return table.filter(ledger.has_status(table, SubtaskStatus.SUCCEEDED))


def layout_of(
    storage: Storage, segments: Iterable[Segment], size: int, failures: tuple[tuple[int, Failure], ...]
) -> Layout:
    """Where the results of a map in batches are, as its ledger says."""
    parts: dict[tuple[str, str], int] = {}
    runs = []
    for segment in filter(spans.is_spans, segments):
        table = spans.read(storage, segment)
        named = zip(table["part"].to_pylist(), table["part_types"].to_pylist(), strict=True)
        numbers = [parts.setdefault(each, len(parts)) for each in named]
        ids, counts, rows = (numpy_of(table[name]) for name in ("id", "count", "part_row"))
        runs.append(np.column_stack([ids - 1, counts, numbers, rows]))
    return Layout.of_runs(size, tuple(parts), runs, failures)
