"""A fan-out's tasks on a worker: a batch of subtasks, and the final task."""

import inspect
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, TextIO, cast

import numpy as np
import pyarrow as pa

from rayflow.actions import processor
from rayflow.actions.context import ActionContext
from rayflow.actions.fanout import executor_pool, spool
from rayflow.actions.fanout.batch_state import BatchState
from rayflow.actions.fanout.call_reports import CallReporter
from rayflow.actions.fanout.calls import CallState
from rayflow.actions.fanout.hooks import job_settings, set_up
from rayflow.actions.fanout.progress_file import LogSlots, ProgressFile
from rayflow.actions.fanout.reports import BatchReporter, forced_outcome_report
from rayflow.actions.fanout.subtask_output import SubtaskOutput
from rayflow.actions.fanout.supervisor import BatchChannel, BatchSupervisor, Reporter
from rayflow.actions.steps import map_finish, map_lookup, map_step
from rayflow.actions.steps.map_items import Items
from rayflow.actions.steps.map_result_writer import MapResultWriter
from rayflow.actions.usercode import running_users_code
from rayflow.authoring import references
from rayflow.authoring.batch_calls import Splitter
from rayflow.authoring.context import Setting, context_in
from rayflow.authoring.references import describe
from rayflow.model.batch import Batch
from rayflow.model.errors import DamagedError, InputError
from rayflow.model.fanout import FanOutJob, FanOutState, Segment
from rayflow.model.outcome import Ending
from rayflow.protocol.messages import BatchReport
from rayflow.store import payloads
from rayflow.store.storage import Storage

_OUTPUT = SubtaskOutput()


def run_batch(
    ctx: ActionContext, job: FanOutJob, batch: Batch, round_: int, channel: BatchChannel
) -> BatchReport:
    """Raises `InputError` if this code cannot run these subtasks at all, so that no retry would help."""
    table = None if batch.chunk.origin else _chunk(ctx.storage, batch.chunk.key)
    if batch.history.verdict:
        return replace(forced_outcome_report(batch, table), is_last=True)
    if batch.history.is_lookup:
        return map_lookup.look_up(ctx, job, batch, round_, table)

    def route(log: TextIO) -> TextIO:
        _OUTPUT.log = log
        return cast(TextIO, _OUTPUT)

    with running_users_code(ctx, route):
        kind, items = _load(ctx, job, batch, round_, table)
        state, tasks, reporter = _prepare(ctx, job, batch, round_, table, items, channel)
        is_async = inspect.iscoroutinefunction(kind.process) and not batch.call_size
        pool = executor_pool.acquire(key := (job.folder, round_, state.is_root), kind, is_async=is_async)
        opening = partial(pool.open, batch.threads, context_in(Setting(**job_settings(ctx, job))))
        executors = set_up(ctx, job.options.retry, "on_open", opening) if pool.has_hooks else opening()
        slots = LogSlots(channel.progress_file, len(executors))
        _OUTPUT.batch = None if state.is_root else (state, executors, slots)
        try:
            report = BatchSupervisor(ctx, job, batch, state, pool, executors, reporter, channel).run(tasks)
        finally:
            _OUTPUT.batch = None
        if ctx.action.kind == "map":
            kind.fixed.check()
        pool.on_close += filter(None, [ctx.runner.keep_nested_work()])
        # A processor whose `kill` was called may consider itself killed for good.
        _close(pool) if state.is_root or state.stopped else executor_pool.release(key, pool)
    if state.stopped:
        ctx.stop.set()  # So that whatever processes they left are ended before a retry.
    if isinstance(state, CallState) and state.refusal:
        channel.send(replace(report, is_last=False))
        raise InputError(state.refusal)
    return report


def _load(
    ctx: ActionContext, job: FanOutJob, batch: Batch, round_: int, table: pa.Table | None
) -> tuple[Any, Items]:
    """The processor's class, and the batch's items."""
    positions = payloads.positions_in(batch.mask)
    try:
        if ctx.action.kind != "map":
            kind = references.load(job.processor, ctx.app.folder)
            return kind, Items(positions, spool.unpickle(table, positions))
        mapped = map_step.processor_for(ctx, job, round_)
        return mapped, mapped.source.items(ctx, batch, table, positions)
    except (map_step.SetupError, DamagedError):
        raise
    except Exception as error:
        if isinstance(error, InputError) and batch.chunk.origin:
            raise
        raise spool.unreadable_error(batch.chunk, error) from None


def _prepare(
    ctx: ActionContext,
    job: FanOutJob,
    batch: Batch,
    round_: int,
    table: pa.Table | None,
    items: Items,
    channel: BatchChannel,
) -> tuple[BatchState, list[Any], Reporter]:
    """Also returns what each call of `process` is given."""
    positions = items.positions
    calls = -(-len(positions) // (batch.call_size or 1))
    fields = {
        **job_settings(ctx, job),
        "task_name": batch.chunk.name,
        "task_attempt": batch.history.attempts + 1,
        "is_root": batch.chunk.depth == 0,
        "payloads": table,
        "positions": positions,
        "first_id": batch.chunk.first_id,
        "result_limit": job.options.result_limit,
        "progress": ProgressFile(channel.progress_file, calls),
        "spool": spool.Spool(ctx.storage, job.folder, batch.chunk.depth + 1),
        # A step is given copies of its items, so those here stay as they were.
        "read_tasks": items.listed if table is None else partial(spool.unpickle, table, positions),
        "results": [None] * calls,
        "is_paced": bool(batch.interval),
    }
    if batch.call_size:
        places = np.arange(len(positions))
        places = np.delete(places, list(items.failures)) if items.failures else places
        splitter, timeout = _splitter(job.folder, round_), job.options.timeout
        together = CallState(
            **fields, batch=batch, timeout=timeout, given=items.given, places=places, splitter=splitter
        )
        return (
            together,
            together.calls(),
            CallReporter(ctx, together, items.failures, names_rows=items.are_rows),
        )
    tasks = items.listed()
    state = BatchState(
        **fields,
        shown=spool.previews(tasks) if table is None or items.have_changed else None,
        result_writer=MapResultWriter(ctx) if ctx.action.kind == "map" else None,
    )
    return state, tasks, BatchReporter(batch, job, state, ctx.runner.here)


def _close(pool: executor_pool.ExecutorPool) -> None:
    try:
        pool.close()
    except Exception as error:
        raise InputError(f"on_close failed: {describe(error)}") from None


def finish(ctx: ActionContext, state: FanOutState, segments: list[Segment]) -> Ending:
    """The fan-out's last task, once every subtask has its final record."""
    return (map_finish.finish if ctx.action.kind == "map" else processor.finish)(ctx, state, segments)


@lru_cache(maxsize=2)
def _chunk(storage: Storage, key: str) -> pa.Table:
    return payloads.read_chunk(storage, key)


@lru_cache(maxsize=8)
def _splitter(folder: str, round_: int) -> Splitter:
    return Splitter()
