"""A batch that looks for its items in the cache. It records those that it finds, and hands back the rest."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.actions.cache.call import is_cached, say_why_not
from rayflow.actions.cache.contents import UncacheableError
from rayflow.actions.cache.item_index import UNREADABLE, Indices, distinct
from rayflow.actions.cache.item_values import ItemCache, origin_of
from rayflow.actions.context import ActionContext
from rayflow.actions.fanout import spool
from rayflow.actions.steps import map_pages
from rayflow.actions.steps.inputs import Inputs
from rayflow.actions.steps.map_items import ItemSource
from rayflow.actions.steps.map_result_writer import MapResultWriter
from rayflow.actions.usercode import running_users_code
from rayflow.model.batch import Batch, BatchProgress
from rayflow.model.fanout import FanOutJob
from rayflow.model.status import SubtaskStatus
from rayflow.protocol.messages import BatchReport
from rayflow.store import ledger
from rayflow.store.arrow_io import MOMENT, numbers, numpy_of, sparse_bytes, take, texts
from rayflow.store.payloads import mask_of, positions_in

_COPIED_BYTES = 2**28
"""A batch copies about this much of large values, and leaves the others for the next."""
_MAPS_KEPT = 8


@dataclass(frozen=True, slots=True)
class _Map:
    source: ItemSource
    cache: ItemCache | None


_maps: dict[tuple[str, int], _Map] = {}


def cache_of(ctx: ActionContext, job: FanOutJob, round_: int) -> ItemCache | None:
    return _map(ctx, job, round_).cache if is_cached(ctx) else None


def _map(ctx: ActionContext, job: FanOutJob, round_: int) -> _Map:
    """Made before this worker runs an item, which may change the globals that count."""
    if (key := (job.folder, round_)) not in _maps:
        step, slot, given = Inputs(ctx).call()
        try:
            cache = ItemCache(ctx, step.function, (slot, given))
        except UncacheableError as error:
            cache = None
            say_why_not(ctx, error)
        for old in list(_maps)[: 1 - _MAPS_KEPT]:
            del _maps[old]
        _maps[key] = _Map(ItemSource(job, round_, passes_failures=False), cache)
    return _maps[key]


def look_up(
    ctx: ActionContext, job: FanOutJob, batch: Batch, round_: int, table: pa.Table | None
) -> BatchReport:
    """It calls neither the step nor its setup."""
    nothing = BatchReport(BatchProgress(uncached=batch.mask), is_last=True)
    with running_users_code(ctx):
        try:
            known = _map(ctx, job, round_)
            items = known.source.items(ctx, batch, table, positions_in(batch.mask))
        except Exception:  # The batch that runs them meets the same fault, and reports it.
            return nothing
        if known.cache is None:
            return nothing
        tasks, copier = items.listed(), _Copier(ctx)
        hits = [copier.copied(*each) for each in known.cache.find(ctx, tasks)]
        copier.writer.upload()
        places = np.concatenate([np.zeros(0, np.intp), *(each for each, _ in hits)])
        succeeded, put_off = mask_of(items.positions[places]), mask_of(items.positions[copier.put_off])
        progress = BatchProgress(succeeded, uncached=mask_of(items.positions) & ~(succeeded | put_off))
        if not succeeded:
            return BatchReport(progress, is_last=True)
        order = np.argsort(places)
        found = take(pa.concat_tables(rows for _, rows in hits).unify_dictionaries(), order)
        columns = _columns(ctx, found)
        if table is None or items.have_changed:
            columns["task"] = texts(spool.previews([tasks[at] for at in places[order].tolist()]))
    positions = items.positions[places[order]]
    rows = ledger.short_rows(batch.chunk, table, positions, batch.history.attempts, columns)
    stream, segment = ledger.for_runner(rows, np.ones(len(rows), np.bool_))
    return BatchReport(progress, stream, is_last=True, segment=segment)


def _columns(ctx: ActionContext, found: pa.Table) -> dict[str, pa.Array | str | None]:
    origins, codes = distinct(found["cache_origin"])
    runs, of_origin = np.unique([origin_of(each).run_id for each in origins], return_inverse=True)
    indices = numbers(of_origin[codes].astype(np.int32))
    return {
        **{name: found[name] for name in ("value", "result", "cache_key", "cache_origin")},
        "cached_from": pa.DictionaryArray.from_arrays(indices, texts(runs.tolist())),
        "status": SubtaskStatus.SUCCEEDED,
        "node": ctx.runner.here.node,
        "host": ctx.runner.here.host,
        "started_at": numbers(np.full(len(found), time.time_ns() // 1000), MOMENT),
        "duration_us": numbers(np.zeros(len(found), np.int64)),
    }


class _Copier:
    """Copies large values from earlier runs' packs into one of this run's, which a purge of those spares."""

    def __init__(self, ctx: ActionContext) -> None:
        self._ctx, self._room, self.writer = ctx, _COPIED_BYTES, MapResultWriter(ctx)
        self._packs: dict[str, map_pages.Pages] = {}
        self.put_off: list[int] = []

    def copied(self, places: Indices, rows: pa.Table) -> tuple[Indices, pa.Table]:
        """Without the items whose value is damaged or gone, or was put off."""
        if not numpy_of(pc.starts_with(rows["value"], map_pages.POINTER)).any():
            return places, rows
        entries = dict(self._entries(places, rows))
        kept = np.array(list(entries), np.intp)
        column = sparse_bytes(list(entries.values()), np.arange(len(kept)), len(kept))
        return places[kept], take(rows, kept).set_column(0, "value", column)

    def _entries(self, places: Indices, rows: pa.Table) -> Iterator[tuple[int, bytes]]:
        folders, codes = distinct(rows["folder"])
        for row, entry in enumerate(rows["value"].to_pylist()):
            if not entry.startswith(map_pages.POINTER):
                yield row, entry
            elif self._room < 0 or self._ctx.stop.is_set():
                self.put_off.append(int(places[row]))
            elif data := self._read(folders[codes[row]], entry):
                self._room -= len(data)
                yield row, self.writer.spill(data)

    def _read(self, folder: str, pointer: bytes) -> bytes | None:
        if folder not in self._packs:
            self._packs[folder] = map_pages.Pages(self._ctx.storage.read, lambda *_: None, folder, ())
        with suppress(*UNREADABLE):
            return self._packs[folder].resolve(pointer)
        return None
