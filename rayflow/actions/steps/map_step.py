"""`step.map`: a fan-out whose subtasks have values."""

import json
import signal
import threading
from collections.abc import Iterator
from itertools import chain, islice
from pickle import PROTO, dumps
from secrets import token_hex
from typing import Any, ClassVar, cast
from weakref import WeakValueDictionary

from rayflow.actions.context import ActionContext
from rayflow.actions.fanout.hooks import UpstreamItemError
from rayflow.actions.fanout.reports import TIMED_OUT
from rayflow.actions.fanout.spool import PendingChildren, Spool, check_payloads
from rayflow.actions.steps import map_pages
from rayflow.actions.steps.inputs import Inputs, as_declared
from rayflow.actions.steps.large_list import LargeList
from rayflow.actions.steps.map_result_writer import RAISED, SCALARS
from rayflow.actions.usercode import Stopped, failure_of, running_users_code
from rayflow.authoring import keys, serialization
from rayflow.authoring.arguments import finished
from rayflow.authoring.context import JobContext
from rayflow.authoring.copies import copy_of
from rayflow.authoring.failure import MOST_ITEMS, Failure, is_failed_item, map_error
from rayflow.authoring.fixed_arguments import FixedArguments
from rayflow.authoring.items import each_item
from rayflow.authoring.processor import Processor, ProcessResult
from rayflow.model.fanout import CHUNK_SIZE, FanOutJob, FanOutState, Segment
from rayflow.model.options import Mode, parse_job_options
from rayflow.model.outcome import Ending, Errored, Outcome, StartFanOut, Succeeded
from rayflow.model.status import SubtaskStatus
from rayflow.store import ledger, values
from rayflow.store.storage import node_folder

_FAILED_EARLIER = "failed earlier, in "


class ItemProcessor(Processor):
    fixed: ClassVar[FixedArguments]


_processors: WeakValueDictionary[tuple[str, int], type[ItemProcessor]] = WeakValueDictionary()
"""Kept while its executors are, so that a map's fixed arguments are not read again for each batch."""
_on_main: list[JobContext | None] = [None]
"""The item that the main thread is running."""


def run(ctx: ActionContext) -> Outcome:
    options = parse_job_options(json.loads(ctx.body.attributes["options"]))
    folder = f"{node_folder(ctx.run_id, ctx.action.name)}/{token_hex(4)}"
    job = FanOutJob(ctx.action.name, Mode.MAP, {}, options, folder)
    with running_users_code(ctx):
        inputs = Inputs(ctx, lazily=True)
        if ctx.attempt > 1 and (earlier := ctx.runner.earlier_fan_out()):
            inputs.call()
            check_payloads(ctx.storage, earlier[1])
            return StartFanOut(job, ())
        items = inputs.call("items")
        spool, pending = Spool(ctx.storage, folder, 1), PendingChildren(0, 0)
        try:
            tasks = iter(items.pages) if type(items) is LargeList else each_item(items)
            spool.add(
                pending, items if isinstance(items, range) else tasks, job.processor, None, ctx.stop.is_set
            )
        except Exception as error:
            raise failure_of(error) from None
    if ctx.stop.is_set():
        return Errored("KILLED", "stopped")
    return StartFanOut(job, spool.flush([pending]))


def processor_for(ctx: ActionContext, job: FanOutJob, round_: int) -> type[ItemProcessor]:
    """The processor class that calls the step for each item."""
    signal.signal(signal.SIGUSR2, _interrupt)
    if known := _processors.get((job.folder, round_)):
        return known
    step, slot, given = Inputs(ctx).call()
    function, name = step.function, step.__name__
    arguments = FixedArguments(name, as_declared(function, (), given)[1])
    passes_failures = "takes-failures" not in ctx.action.body.attributes
    follows_rerun_map = round_ > 0 and "follows" in ctx.action.body.attributes
    items = Inputs(ctx, lazily=True).call("items").pages if follows_rerun_map else None
    lock = threading.Lock()

    def current_value(item: JobContext) -> Any:
        """A rerun may have given a value to an item that failed in the map before this one."""
        task, result_writer = item.task, cast(Any, item._setting).result_writer
        if items:
            with lock:
                task = items.decode(items.data_at(item.task_id - 1))
            result_writer.replace_item(item._index, task)
        if is_failed_item(task):
            result_writer.pass_on(item._index, task)
            raise UpstreamItemError(f"{_FAILED_EARLIER}{task}", task.traceback)
        return task

    class Item(ItemProcessor):
        fixed = arguments

        def __init__(self) -> None:
            is_main = threading.current_thread() is threading.main_thread()
            self._running: list[JobContext | None] = _on_main if is_main else [None]

        def process(self, ctx: JobContext) -> ProcessResult:
            if type(task := ctx.task) is Failure and passes_failures and is_failed_item(task):
                task = current_value(ctx)
            task = copy_of(task)  # Items that were pickled together share what they had in common.
            token = keys.under_way.set(ctx)  # Not `keys.doing`, which costs as much as the rest of an item.
            try:
                self._running[0], fixed = ctx, arguments.for_item()
                value = function(**fixed, **{slot: task}) if slot else function(task, **fixed)
                value = value if type(value) in SCALARS else finished(value)
            finally:
                self._running[0] = None
                keys.under_way.reset(token)
            return ProcessResult(True, cast(Any, ctx._setting).result_writer.put(ctx._index, value, name))

        def kill(self, ctx: JobContext) -> None:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR2)

    _processors[job.folder, round_] = Item
    return Item


def _interrupt(*_: object) -> None:
    """Stops the main thread's item, since a step has no `ctx.killed`. Other threads are ended by force."""
    if _on_main[0] and _on_main[0].killed:
        raise Stopped


def finish(ctx: ActionContext, state: FanOutState, segments: list[Segment]) -> Ending:
    """Writes the entries out in the order of the items, or says which items failed."""
    storage, counts, name = ctx.storage, state.counts, ctx.action.name
    failed = sum(1 for _ in _own_failures(ctx, state, segments))
    if not state.job.options.tolerance.allows(failed, counts.total):
        first = [failure for _, failure in islice(_own_failures(ctx, state, segments), MOST_ITEMS)]
        more = {"type": first[0].type, "traceback": first[0].traceback, "items": [f.items[0] for f in first]}
        ctx.say(first[0].traceback or first[0].error)
        return Errored("JA018", map_error(name, failed, counts.total, first), result=more)
    tables = ledger.in_id_order(storage, segments, state.round, ["id", "value"])
    batches = chain.from_iterable(table.to_batches(CHUNK_SIZE) for table in tables)
    entries: Iterator[bytes] = chain.from_iterable(batch["value"].to_pylist() for batch in batches)
    if failed:
        entries = _with_failures(entries, _own_failures(ctx, state, segments))
    sizes, places = map_pages.write(storage, folder := values.folder_of(ctx.run_id, name), entries)
    if sum(sizes) != counts.total:
        return Errored("JA018", f"the ledger has {sum(sizes):,} records of {counts.total:,} items")
    values.save(storage, folder, dumps(serialization.Link("results", folder, sizes, places)), ())
    return Succeeded()


def _own_failures(
    ctx: ActionContext, state: FanOutState, segments: list[Segment]
) -> Iterator[tuple[int, Failure]]:
    """The items that failed in this map, by id. One that failed in an earlier map was counted there."""
    failing = [segment for segment in segments if segment.succeeded < segment.rows]
    columns = ["id", "status", "task", "error", "traceback", "attempts", "value"]
    for table in ledger.in_id_order(ctx.storage, failing, state.round, columns):
        unsuccessful = table.filter(ledger.has_status(table, SubtaskStatus.FAILED, SubtaskStatus.KILLED))
        for row in chain.from_iterable(batch.to_pylist() for batch in unsuccessful.to_batches(MOST_ITEMS)):
            if not (row["error"].startswith(_FAILED_EARLIER) and (row["value"] or b"").startswith(PROTO)):
                item, trace = ((row["task"], row["error"]),), row["traceback"]
                yield (
                    row["id"],
                    Failure(
                        ctx.action.name, row["error"], _type_of(row), trace, row["attempts"], item, ctx.run_id
                    ),
                )


def _type_of(row: dict[str, Any]) -> str:
    if (entry := row["value"] or b"").startswith(RAISED):
        return entry[1:].decode()
    return (
        "TIMEOUT" if row["error"].startswith(TIMED_OUT) else "KILLED" if row["status"] == "KILLED" else "LOST"
    )


def _with_failures(entries: Iterator[bytes], failures: Iterator[tuple[int, Failure]]) -> Iterator[bytes]:
    """Puts each tolerated failure in its item's place."""
    failed = next(failures, None)
    for subtask, entry in enumerate(entries, 1):
        if failed and failed[0] == subtask:
            entry, failed = dumps(failed[1]), next(failures, None)
        yield entry
