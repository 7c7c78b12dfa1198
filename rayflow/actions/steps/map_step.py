"""`step.map`: a fan-out whose subtasks have values."""

import inspect
import json
import signal
import threading
from functools import partial
from secrets import token_hex
from typing import Any, ClassVar, cast
from weakref import WeakValueDictionary

from rayflow.actions.cache.call import is_cached, watching_setups
from rayflow.actions.cache.item_values import ItemCache
from rayflow.actions.context import ActionContext
from rayflow.actions.fanout.calls import awaited_in_call
from rayflow.actions.fanout.hooks import UpstreamItemError, set_up
from rayflow.actions.fanout.spool import check_payloads
from rayflow.actions.steps import map_items, map_lookup
from rayflow.actions.steps.inputs import Inputs
from rayflow.actions.steps.map_result_writer import SCALARS
from rayflow.actions.usercode import WORKERS_SETUPS, Stopped, running_users_code
from rayflow.authoring import keys, rows
from rayflow.authoring.arguments import finished
from rayflow.authoring.batch_calls import arguments_for, check_length, form_of
from rayflow.authoring.context import JobContext
from rayflow.authoring.copies import copy_of
from rayflow.authoring.failure import Failure, is_failed_item
from rayflow.authoring.fixed_arguments import FixedArguments
from rayflow.authoring.mapped_call import MappedCall, parameters_at
from rayflow.authoring.processor import Processor, ProcessResult
from rayflow.authoring.setups import Setup
from rayflow.model.errors import InputError
from rayflow.model.fanout import FanOutJob
from rayflow.model.options import Mode, parse_job_options
from rayflow.model.outcome import Errored, Outcome, StartFanOut
from rayflow.store.storage import node_folder


class ItemProcessor(Processor):
    fixed: ClassVar[FixedArguments]
    source: ClassVar[map_items.ItemSource]


class SetupError(InputError):
    pass


_processors: WeakValueDictionary[tuple[str, int], type[ItemProcessor]] = WeakValueDictionary()
"""Kept while its executors are, so that a map's fixed arguments are not read again for each batch."""
_on_main: list[JobContext | None] = [None]
"""The item that the main thread is running."""


def run(ctx: ActionContext) -> Outcome:
    options = parse_job_options(json.loads(ctx.body.attributes["options"]))
    folder = f"{node_folder(ctx.run_id, ctx.action.name)}/{token_hex(4)}"
    job = FanOutJob(ctx.action.name, Mode.MAP, {}, options, folder, is_cached(ctx) and not ctx.spec.no_cache)
    with running_users_code(ctx):
        if ctx.attempt > 1 and (earlier := ctx.runner.saved_fan_out(ctx.action.name)):
            state, unfinished = earlier
            if bool(state.job.options.batch) != bool(options.batch) and state.counts.succeeded:
                raise InputError("batch was added or removed, so what succeeded cannot be reused")
            Inputs(ctx, lazily=True).call()
            check_payloads(ctx.storage, unfinished)
            map_items.check_unchanged(ctx, state.job)
            return StartFanOut(job, ())
        chunks = map_items.first_chunks(ctx, job)
    return Errored("KILLED", "stopped") if ctx.stop.is_set() else StartFanOut(job, chunks)


def processor_for(ctx: ActionContext, job: FanOutJob, round_: int) -> type[ItemProcessor]:
    """The processor class that calls the step for each item."""
    signal.signal(signal.SIGUSR2, _interrupt)
    if known := _processors.get((job.folder, round_)):
        return known
    cache = map_lookup.cache_of(ctx, job, round_)
    step, slot, given = Inputs(ctx).call()
    if wanted := {name: each for name, each in given.items() if type(each) is Setup}:
        try:
            with watching_setups(ctx):
                set_up(ctx, job.options.retry, "its setup", partial(WORKERS_SETUPS.filled, wanted))
        except InputError as error:
            raise SetupError(str(error)) from None
    name, call = step.__name__, MappedCall(step.__name__, step.function, slot, given, WORKERS_SETUPS)
    passes_failures = "takes-failures" not in ctx.action.body.attributes
    parameters = parameters_at(step._signature, slot) if job.options.batch else ()
    forms = [form_of(step.function, each) for each in parameters]

    class Item(ItemProcessor):
        fixed, source = call.fixed, map_items.ItemSource(job, round_, passes_failures=passes_failures)

        def __init__(self) -> None:
            is_main = threading.current_thread() is threading.main_thread()
            self._running: list[JobContext | None] = _on_main if is_main else [None]

        def process(self, ctx: JobContext) -> Any:
            if type(task := ctx.task) is Failure and passes_failures and is_failed_item(task):
                raise UpstreamItemError(task)
            task = copy_of(task)  # Items that were pickled together share what they had in common.
            token = keys.under_way.set(ctx)  # Not `keys.doing`, which costs as much as the rest of an item.
            try:
                self._running[0] = ctx
                value = call(task)
                value = value if type(value) in SCALARS else finished(value)
            finally:
                self._running[0] = None
                keys.under_way.reset(token)
            return ProcessResult(True, cast(Any, ctx._setting).result_writer.put(ctx._index, value, name))

        def _rayflow_call(self, ctx: JobContext, items: Any, indices: rows.Indices) -> rows.Rows:
            try:
                self._running[0] = ctx
                result = rows.encode(finished(awaited_in_call(call(arguments_for(items, indices, forms)))))
            finally:
                self._running[0] = None
            check_length(len(result.table), len(indices))
            return result

        def kill(self, ctx: JobContext) -> None:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR2)

    class AsyncItem(Item):
        async def process(self, ctx: JobContext) -> Any:
            if passes_failures and is_failed_item(ctx.task):
                raise UpstreamItemError(ctx.task)
            keys.under_way.set(ctx)
            value = await call(copy_of(ctx.task))
            return ProcessResult(True, cast(Any, ctx._setting).result_writer.put(ctx._index, value, name))

        def kill(self, ctx: JobContext) -> None:
            """Its coroutine is cancelled. A signal could land in another item's."""

    kind: type[ItemProcessor] = AsyncItem if inspect.iscoroutinefunction(step.function) else Item
    kind = _processors[job.folder, round_] = _caching(kind, cache) if cache else kind
    return kind


def _caching(kind: Any, cache: ItemCache) -> type[ItemProcessor]:
    class CachedItem(kind):  # type: ignore[misc]
        def process(self, ctx: Any) -> Any:
            with ctx._setting.result_writer.caching(cache, ctx._index, ctx.task):
                return super().process(ctx)

    class CachedAsyncItem(kind):  # type: ignore[misc]
        async def process(self, ctx: Any) -> Any:
            with ctx._setting.result_writer.caching(cache, ctx._index, ctx.task):
                return await super().process(ctx)

    return CachedAsyncItem if inspect.iscoroutinefunction(kind.process) else CachedItem


def _interrupt(*_: object) -> None:
    """Stops the main thread's item, since a step has no `ctx.killed`. Other threads are ended by force."""
    if _on_main[0] and _on_main[0].killed:
        raise Stopped
