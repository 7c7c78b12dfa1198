"""One batch on its worker: its subtasks are loaded, and run by the job's crew under a supervisor."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, TextIO, cast

import pyarrow as pa

from rayflow.actions.context import ActionContext
from rayflow.actions.fanout import executor_pool, spool
from rayflow.actions.fanout.hooks import about_job
from rayflow.actions.fanout.progress_file import Note
from rayflow.actions.fanout.reports import verdict_report
from rayflow.actions.fanout.subtask_executor import SubtaskOutput, Work
from rayflow.actions.fanout.supervisor import Line, Supervisor
from rayflow.actions.steps import map_step
from rayflow.actions.steps.map_result_writer import MapResultWriter
from rayflow.actions.usercode import running_users_code
from rayflow.authoring import references
from rayflow.model.fanout import Batch, FanOutJob
from rayflow.protocol.batch_messages import Report
from rayflow.store import payloads
from rayflow.store.storage import Storage

__all__ = ["Line", "run_batch"]

_OUTPUT = SubtaskOutput()


def run_batch(ctx: ActionContext, job: FanOutJob, batch: Batch, round_: int, line: Line) -> Report:
    """An `InputError` means that this code cannot run these subtasks at all: no batch would fare better."""
    table, positions = _chunk(ctx.storage, batch.chunk.key), payloads.positions_in(batch.mask)
    if batch.tally.verdict:
        return replace(verdict_report(batch, table, positions), is_last=True)

    def route(log: TextIO) -> TextIO:
        _OUTPUT.log = log
        return cast(TextIO, _OUTPUT)

    kind: Any
    with running_users_code(ctx, route):
        try:
            if ctx.action.kind == "map":
                kind, takings = map_step.processor_for(ctx, job, round_), MapResultWriter(ctx)
            else:
                kind, takings = references.load(job.processor, ctx.app.folder), None
            tasks = spool.unpickle(table, positions)
        except Exception as error:
            raise spool.misfit(batch.chunk, error) from None
        work = Work(
            **about_job(ctx, job),
            task_name=batch.chunk.name,
            task_attempt=batch.tally.attempts + 1,
            is_root=batch.chunk.depth == 0,
            payloads=table,
            positions=positions,
            first_id=batch.chunk.first_id,
            result_limit=job.options.result_limit,
            note=Note(line.note, len(tasks)),
            spool=spool.Spool(ctx.storage, job.folder, batch.chunk.depth + 1),
            results=[None] * len(tasks),
            takings=takings,
        )
        crew = executor_pool.hire(key := (job.folder, round_, work.is_root), kind)
        _OUTPUT.batch = None if work.is_root else (work, crew.lanes(batch.threads))
        try:
            report = Supervisor(ctx, job, batch, work, crew, line).run(tasks)
        finally:
            _OUTPUT.batch = None
        if takings:
            kind.fixed.check()
        # A processor whose `kill` was called may take itself for killed ever after.
        crew.dismiss() if work.is_root or work.stopped else executor_pool.keep(key, crew)
    if work.stopped:
        ctx.stop.set()  # So that whatever processes they left are ended before a retry.
    return report


@lru_cache(maxsize=2)
def _chunk(storage: Storage, key: str) -> pa.Table:
    return payloads.read_chunk(storage, key)
