"""A fan-out's tasks on a worker: a batch of subtasks, and the final task."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, TextIO, cast

import pyarrow as pa

from rayflow.actions import processor
from rayflow.actions.context import ActionContext
from rayflow.actions.fanout import spool, subtask_executor
from rayflow.actions.fanout.hooks import job_settings
from rayflow.actions.fanout.progress_file import ProgressFile
from rayflow.actions.fanout.reports import forced_outcome_report
from rayflow.actions.fanout.subtask_executor import BatchState, SubtaskOutput
from rayflow.actions.fanout.supervisor import BatchChannel, BatchSupervisor
from rayflow.actions.steps import map_step
from rayflow.actions.steps.map_result_writer import MapResultWriter
from rayflow.actions.usercode import running_users_code
from rayflow.authoring import references
from rayflow.model.fanout import Batch, FanOutJob, FanOutState, Segment
from rayflow.model.outcome import Ending
from rayflow.protocol.messages import BatchReport
from rayflow.store import payloads
from rayflow.store.storage import Storage

_OUTPUT = SubtaskOutput()


def run_batch(
    ctx: ActionContext, job: FanOutJob, batch: Batch, round_: int, channel: BatchChannel
) -> BatchReport:
    """Raises `InputError` if this code cannot run these subtasks at all, so that no retry would help."""
    table, positions = _chunk(ctx.storage, batch.chunk.key), payloads.positions_in(batch.mask)
    if batch.history.verdict:
        return replace(forced_outcome_report(batch, table, positions), is_last=True)

    def route(log: TextIO) -> TextIO:
        _OUTPUT.log = log
        return cast(TextIO, _OUTPUT)

    kind: Any
    with running_users_code(ctx, route):
        try:
            if ctx.action.kind == "map":
                kind, result_writer = map_step.processor_for(ctx, job, round_), MapResultWriter(ctx)
            else:
                kind, result_writer = references.load(job.processor, ctx.app.folder), None
            tasks = spool.unpickle(table, positions)
        except Exception as error:
            raise spool.unreadable_error(batch.chunk, error) from None
        state = BatchState(
            **job_settings(ctx, job),
            task_name=batch.chunk.name,
            task_attempt=batch.history.attempts + 1,
            is_root=batch.chunk.depth == 0,
            payloads=table,
            positions=positions,
            first_id=batch.chunk.first_id,
            result_limit=job.options.result_limit,
            progress=ProgressFile(channel.progress_file, len(tasks)),
            spool=spool.Spool(ctx.storage, job.folder, batch.chunk.depth + 1),
            results=[None] * len(tasks),
            result_writer=result_writer,
        )
        pool = subtask_executor.acquire_pool(key := (job.folder, round_, state.is_root), kind)
        _OUTPUT.batch = None if state.is_root else (state, pool.executors(batch.threads))
        try:
            report = BatchSupervisor(ctx, job, batch, state, pool, channel).run(tasks)
        finally:
            _OUTPUT.batch = None
        if result_writer:
            kind.fixed.check()
        pool.on_close += filter(None, [ctx.runner.keep_nested_work()])
        # A processor whose `kill` was called may consider itself killed for good.
        pool.close() if state.is_root or state.stopped else subtask_executor.release_pool(key, pool)
    if state.stopped:
        ctx.stop.set()  # So that whatever processes they left are ended before a retry.
    return report


def finish(ctx: ActionContext, state: FanOutState, segments: list[Segment]) -> Ending:
    """The fan-out's last task, once every subtask has its final record."""
    return (map_step.finish if ctx.action.kind == "map" else processor.finish)(ctx, state, segments)


@lru_cache(maxsize=2)
def _chunk(storage: Storage, key: str) -> pa.Table:
    return payloads.read_chunk(storage, key)
