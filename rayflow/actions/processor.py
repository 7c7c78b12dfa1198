"""The `processor` action. A standalone job runs here whole; any other starts a fan-out."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from secrets import token_hex
from typing import Any

from rayflow.actions.context import ActionContext
from rayflow.actions.fanout.hooks import (
    FAILED,
    HookFailure,
    build,
    call_kill_hook,
    job_settings,
    overrides,
    run_hook,
)
from rayflow.actions.usercode import running_users_code
from rayflow.authoring import references
from rayflow.authoring.context import JobContext, ListedResults, Setting, Shard, TaskResult, context_in
from rayflow.authoring.processor import MapJobProcessor, Processor
from rayflow.authoring.processor_action import check_processor, options_in, params_in
from rayflow.model.errors import InputError
from rayflow.model.fanout import ROOT_NAME, Chunk, ChunkState, FanOutJob, FanOutState, Segment
from rayflow.model.options import MOST_THREADS, JobOptions, Mode
from rayflow.model.outcome import Ending, Errored, Outcome, StartFanOut, Succeeded
from rayflow.store.storage import Storage, node_folder

_BATCH = 100
"""The tasks for one call of `process_batch`, unless the option says otherwise."""
_STOPPED = Errored("KILLED", "stopped")


def run(ctx: ActionContext) -> Outcome:
    reference, options = ctx.body.value("class"), options_in(ctx.body)
    folder = f"{node_folder(ctx.run_id, ctx.action.name)}/{token_hex(4)}"
    with running_users_code(ctx):
        kind = references.load(reference, ctx.app.folder)
        mode = check_processor(kind, options)
        job = FanOutJob(reference, mode, params_in(ctx.body, ctx.spec.params), _fitted(options, kind), folder)
        if ctx.attempt > 1 and (earlier := ctx.runner.saved_fan_out(ctx.action.name)):
            check_continues(ctx.storage, job, earlier[0].job, earlier[1])
        setting = Setting(**job_settings(ctx, job), task_attempt=ctx.attempt)
        with _instance(ctx, kind, setting) as (processor, hook_ctx):
            opened = run_hook(processor, "pre_process", hook_ctx, options.result_limit)
            if isinstance(opened, HookFailure) or ctx.stop.is_set():
                return _ending(ctx, opened)
            if mode is Mode.STANDALONE:
                return _standalone(ctx, processor, hook_ctx, options.result_limit)
    return StartFanOut(job, tuple(_first_chunks(ctx, job)))


def _fitted(options: JobOptions, kind: type[Processor]) -> JobOptions:
    if overrides(kind, "process_batch"):
        options = replace(options, batch=options.batch or _BATCH)
    hook = kind.process_batch if options.batch else kind.process
    if inspect.iscoroutinefunction(hook) and options.concurrency and options.threads == 1:
        options = replace(options, threads=min(options.concurrency, MOST_THREADS))
    return options


def check_continues(storage: Storage, job: FanOutJob, was: FanOutJob, chunks: Iterable[ChunkState]) -> None:
    """Raises unless `job` can continue the earlier fan-out. It runs first, so a refusal changes nothing."""
    from rayflow.actions.fanout.spool import check_payloads

    if (job.mode, job.options.shards) != (was.mode, was.options.shards):
        raise InputError("its mode or its shards have changed, so what succeeded cannot be reused")
    check_payloads(storage, chunks)


def _standalone(ctx: ActionContext, processor: Processor, hook_ctx: JobContext, limit: int) -> Ending:
    returns: list[Any] = []
    if not isinstance(verdict := run_hook(processor, "on_open", hook_ctx, limit), HookFailure):
        verdict = run_hook(processor, "process", hook_ctx, limit, returns)
        closed = run_hook(processor, "on_close", hook_ctx, limit)
        verdict = (
            closed if isinstance(closed, HookFailure) and not isinstance(verdict, HookFailure) else verdict
        )
    if not ctx.stop.is_set():
        # As in a broadcast, so that one class serves both modes.
        result, error = (
            (verdict.result, verdict.error) if isinstance(verdict, HookFailure) else (verdict, None)
        )
        own = TaskResult(0, ROOT_NAME, error is None, result, error, hook_ctx.node)
        if error is None and overrides(type(processor), "post_process"):
            from rayflow.actions.fanout.result_values import entry_of, task_result  # It loads Arrow.

            own = task_result(own, entry_of(returns[0].result, limit))
        hook_ctx._setting.task_results = ListedResults([own])
        closed = run_hook(processor, "post_process", hook_ctx, limit)
        if isinstance(closed, HookFailure) and not isinstance(verdict, HookFailure):
            verdict = closed
    return _ending(ctx, verdict)


def _first_chunks(ctx: ActionContext, job: FanOutJob) -> Iterator[Chunk]:
    from rayflow.actions.fanout.spool import initial_chunk

    storage = ctx.storage
    if job.mode is Mode.MAP:
        yield initial_chunk(storage, job.folder, ROOT_NAME, 0, [None])
    elif job.mode is Mode.SHARDING:
        yield initial_chunk(storage, job.folder, "shard", 1, [Shard(*shard) for shard in job.options.shards])
    else:
        for index, pin in enumerate(ctx.runner.nodes()):
            yield initial_chunk(storage, job.folder, "broadcast", 1, [pin.host], pin, index)


def finish(ctx: ActionContext, state: FanOutState, segments: list[Segment]) -> Ending:
    """Runs `reduce` and `post_process`, once every subtask has its final record."""
    from rayflow.actions.fanout.results import LedgerResults

    job, counts = state.job, state.counts
    results = LedgerResults(ctx.storage, state, segments)
    with running_users_code(ctx):
        kind = references.load(job.processor, ctx.app.folder)
        with _instance(ctx, kind, Setting(**job_settings(ctx, job), task_results=results)) as (
            processor,
            hook_ctx,
        ):
            hooks = ["reduce"] if isinstance(processor, MapJobProcessor) and state.root_error is None else []
            verdicts = [
                run_hook(processor, hook, hook_ctx, job.options.result_limit)
                for hook in (*hooks, "post_process")
                if not ctx.stop.is_set()
            ]
    texts = (each for each in (*verdicts, state.root_result) if isinstance(each, str))
    result = next(texts, None)
    if state.root_error is not None:
        return Errored(FAILED, state.root_error)
    if not job.options.tolerance.allows(unsuccessful := counts.failed + counts.killed, counts.total):
        example = results.first_failure(home=None if ctx.files.is_other_host else ctx.runner.here.host)
        summary = f"{unsuccessful:,} of {counts.total:,} subtasks failed, such as {example}"
        return Errored(FAILED, summary, result=result)
    return _ending(ctx, next((each for each in verdicts if isinstance(each, HookFailure)), result))


@contextmanager
def _instance(
    ctx: ActionContext, kind: type[Processor], setting: Setting
) -> Iterator[tuple[Processor, JobContext]]:
    processor, hook_ctx = build(kind), context_in(setting)

    def kill() -> None:
        setting.killed = True
        call_kill_hook(processor, hook_ctx)

    with ctx.stop.calling(kill):
        yield processor, hook_ctx


def _ending(ctx: ActionContext, verdict: str | HookFailure | None) -> Ending:
    if ctx.stop.is_set():
        return _STOPPED
    if isinstance(verdict, HookFailure):
        ending = Errored(verdict.code, verdict.error, result=verdict.result)
        return replace(ending, is_final=verdict.is_final, retry_after=verdict.retry_after)
    return Succeeded({} if verdict is None else {"result": verdict}, verdict)
