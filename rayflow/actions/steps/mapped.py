"""`step.map`: a fan-out whose subtasks have values.

A small value lies in its subtask's row of the ledger. Larger ones go into a file that is durable before
their rows are sent, and a row says where.
"""

import json
import pickle
import signal
import threading
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from secrets import token_hex
from typing import IO, Any, cast
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa

from rayflow.actions.context import ActionContext
from rayflow.actions.jobs.spool import Brood, Spool
from rayflow.actions.steps.inputs import Inputs, as_declared
from rayflow.actions.steps.saved import POINTER, Results, Shelf, by_link
from rayflow.actions.steps.step import wrapped
from rayflow.actions.usercode import Stopped, failure_of, running_users_code
from rayflow.authoring import keys, parcels
from rayflow.authoring.arguments import finished
from rayflow.authoring.context import JobContext
from rayflow.authoring.failure import Failure
from rayflow.authoring.processor import Processor, ProcessResult
from rayflow.model.fanout import CHUNK_SIZE, FanOutState, Job, Segment
from rayflow.model.options import Mode, parse_job_options
from rayflow.model.outcome import Ending, Errored, Outcome, StartFanOut, Succeeded
from rayflow.model.status import SubtaskStatus
from rayflow.store import ledger, values
from rayflow.store.columns import sparse_bytes
from rayflow.store.storage import Storage, node_folder

_INLINE = 256
_SHOWN = 160
_NAMED, _KEPT = 5, 100
"""How many failed items the error names, and how many a handler is told of."""
_SCALARS = frozenset({int, float, bool, str, bytes, type(None)})
_kinds: WeakValueDictionary[tuple[str, int], type[Processor]] = WeakValueDictionary()
"""While its crew is kept, a map's fixed arguments are not read again for each batch."""
_on_main: list[JobContext | None] = [None]
"""The item that the main thread is in."""


def run(ctx: ActionContext) -> Outcome:
    options = parse_job_options(json.loads(ctx.body.attributes["options"]))
    folder = f"{node_folder(ctx.run_id, ctx.action.name)}/{token_hex(4)}"
    with running_users_code(ctx):
        items = Inputs(ctx).call("items")
        spool, brood = Spool(ctx.around.storage, folder, 1), Brood(0, 0)
        try:
            spool.add(brood, items, ctx.action.name, None, ctx.stop.is_set)
        except Exception as error:
            raise failure_of(error) from None
    if ctx.stop.is_set():
        return Errored("KILLED", "stopped")
    return StartFanOut(Job(ctx.action.name, Mode.MAP, {}, options, folder), spool.seal([brood]))


class Takings:
    """The values of one batch, from when they are returned until their rows are sent."""

    def __init__(self, ctx: ActionContext) -> None:
        self._ctx = ctx
        self._entries: dict[int, bytes] = {}
        self._pack: tuple[str, IO[bytes]] | None = None
        self._turn = threading.Lock()

    def put(self, index: int, value: Any, name: str) -> str | None:
        """Returns what the subtask's record shows as its result."""
        if is_scalar := type(value) in _SCALARS:
            entry = pickle.dumps(value)
        else:
            parcel = wrapped(value, name)
            has_links = parcels.__name__.encode() in parcel.pickled
            entry = parcels.flatten(parcel) if has_links else parcel.pickled
        if len(entry) > _INLINE:
            self._entries[index] = self._spill(entry)
            is_text = type(value) is str
            return value[:_SHOWN] if is_text else f"<{type(value).__name__}, {len(entry):,} bytes>"
        self._entries[index] = entry
        return None if value is None else (str(value) if is_scalar else repr(value))[:_SHOWN]

    def _spill(self, entry: bytes) -> bytes:
        with self._turn:
            if self._pack is None:
                self._pack = (name := f"pack-{token_hex(8)}"), (self._ctx.scratch / name).open("w+b")
            name, file = self._pack
            offset = file.tell()
            file.write(entry)
        return POINTER + f"{name} {offset} {len(entry)}".encode()

    def column(self, indices: Sequence[int]) -> pa.Array:
        """For the ledger. Whatever it points to is in storage."""
        with self._turn:
            pack, self._pack = self._pack, None
        if pack:
            ctx, (name, file) = self._ctx, pack
            with file:
                file.seek(0)
                ctx.around.storage.upload(f"{values.folder_of(ctx.run_id, ctx.action.name)}/{name}", file)
            (ctx.scratch / name).unlink()
        entries = [self._entries.pop(index, b"") for index in indices]
        return sparse_bytes(entries, np.arange(len(entries)), len(entries))


def processor_for(ctx: ActionContext, job: Job, round_: int) -> type[Processor]:
    """What a batch's lanes run."""
    signal.signal(signal.SIGUSR2, _interrupt)
    if known := _kinds.get((job.folder, round_)):
        return known
    step, slot, given = Inputs(ctx).call()
    function, name, (_, fixed) = step.function, step.__name__, as_declared(step.function, (), given)

    class Item(Processor):
        def __init__(self) -> None:
            is_main = threading.current_thread() is threading.main_thread()
            self._running: list[JobContext | None] = _on_main if is_main else [None]

        def process(self, ctx: JobContext) -> ProcessResult:
            token = keys.under_way.set(ctx)  # Not `keys.doing`, which costs as much as the rest of an item.
            try:
                self._running[0] = ctx
                value = function(**fixed, **{slot: ctx.task}) if slot else function(ctx.task, **fixed)
                value = value if type(value) in _SCALARS else finished(value)
            finally:
                self._running[0] = None
                keys.under_way.reset(token)
            return ProcessResult(True, cast(Any, ctx._setting).takings.put(ctx._index, value, name))

        def kill(self, ctx: JobContext) -> None:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR2)

    _kinds[job.folder, round_] = Item
    return Item


def _interrupt(*_: object) -> None:
    """A step has no `ctx.killed` to look at. On other threads it runs on until it is ended by force."""
    if _on_main[0] and _on_main[0].killed:
        raise Stopped


def close(ctx: ActionContext, state: FanOutState, segments: list[Segment]) -> Ending:
    """Writes the entries out in the order of the items, or says which items failed."""
    storage, counts, name = ctx.around.storage, state.counts, ctx.action.name
    if not state.job.options.tolerance.allows(failed := counts.failed + counts.killed, counts.total):
        rows = list(islice(_failed_rows(storage, state, segments), _KEPT))
        named = "".join(f"\n  {name}({row['task']:.80}): {row['error']:.300}" for row in rows[:_NAMED])
        rest = f"\n  and {failed - _NAMED:,} more" if failed > _NAMED else ""
        more = {"traceback": rows[0]["traceback"], "items": [(row["task"], row["error"]) for row in rows]}
        ctx.say(rows[0]["traceback"] or rows[0]["error"])
        return Errored("JA018", f"{failed:,} of {counts.total:,} items failed:{named}{rest}", result=more)
    tables = ledger.in_id_order(storage, segments, state.round, ["id", "value"])
    batches = chain.from_iterable(table.to_batches(CHUNK_SIZE) for table in tables)
    entries = chain.from_iterable(batch["value"].to_pylist() for batch in batches)
    if failed:
        entries = chain(_with_failures(ctx, entries, _failed_rows(storage, state, segments)))
    folder, sizes = values.folder_of(ctx.run_id, name), list[int]()
    while page := list(islice(entries, CHUNK_SIZE)):
        storage.write(f"{folder}/page-{len(sizes)}", pickle.dumps(page))
        sizes.append(len(page))
    if sum(sizes) != counts.total:
        return Errored("JA018", f"the ledger has {sum(sizes):,} records of {counts.total:,} items")
    values.save(
        storage, folder, parcels.wrap(Results(Shelf(storage.read), folder, sizes), by_link).pickled, ()
    )
    return Succeeded()


def _failed_rows(storage: Storage, state: FanOutState, segments: list[Segment]) -> Iterator[dict[str, Any]]:
    failing = [segment for segment in segments if segment.succeeded < segment.rows]
    columns = ["id", "status", "task", "error", "traceback", "attempts"]
    for table in ledger.in_id_order(storage, failing, state.round, columns):
        unsuccessful = table.filter(ledger.has_status(table, SubtaskStatus.FAILED, SubtaskStatus.KILLED))
        for batch in unsuccessful.to_batches(_KEPT):
            yield from batch.to_pylist()


def _with_failures(
    ctx: ActionContext, entries: Iterator[bytes], rows: Iterator[dict[str, Any]]
) -> Iterator[bytes]:
    """A failure that is tolerated keeps its item's place."""
    row = next(rows, None)
    for subtask, entry in enumerate(entries, 1):
        if row and row["id"] == subtask:
            item = ((row["task"], row["error"]),)
            failure = Failure(ctx.action.name, row["error"], None, None, row["attempts"], item, ctx.run_id)
            entry, row = pickle.dumps(failure), next(rows, None)
        yield entry
