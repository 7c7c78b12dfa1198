"""The client that `rf.run` has inside a step. A worker opens no database, so its runner makes each call."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import cloudpickle

from rayflow.actions.context import ActionContext
from rayflow.actions.subworkflow import check_depth
from rayflow.client.forwarding import ForwardingClient, forwarded
from rayflow.model.errors import InputError, RayflowError
from rayflow.model.run import RunSpec
from rayflow.model.status import RunStatus
from rayflow.protocol.messages import ClientCall, RerunChildRun
from rayflow.queries.subtask_filter import SubtaskFilter
from rayflow.settings import Settings
from rayflow.store import snapshots
from rayflow.submission.requests import RerunRequest, Submission

if TYPE_CHECKING:
    import pyarrow as pa

    from rayflow.client.local import LocalClient


class StepClient(ForwardingClient):
    """The runs that it starts are children of the step's own."""

    _refusal = "a step cannot do this by itself; use rf.connect"

    def __init__(self, ctx: ActionContext) -> None:
        self._ctx, self.settings = ctx, Settings.load().model_copy(update={"mounts": dict(ctx.spec.mounts)})
        self._started: set[str] = set()

    def close(self) -> None:
        """The connection is the task's."""

    def _call(self, function: Callable[[LocalClient], Any], reopens: str | None = None) -> Any:
        return self._ctx.runner.call_client(
            ClientCall(cloudpickle.dumps(partial(_in_runner, function)), reopens)
        )

    def upload(self, contents: snapshots.Contents) -> str:
        return snapshots.save(self._ctx.storage, contents)

    def start(self, submission: Submission) -> str:
        check_depth(self._ctx)
        sent, parent = replace(submission, root=None), self._ctx.spec
        spec = self._call(lambda local: local.scheduler.resolver.resolve_job(sent, local.user))
        if not isinstance(spec, RunSpec):
            raise InputError(f"{spec.name} is a schedule, which a step cannot start; deploy it")
        priority = parent.priority if sent.package.priority is None else spec.priority
        code = replace(spec.code, runtime_env=parent.code.runtime_env)
        spec = replace(
            spec,
            code=code,
            priority=priority,
            triggered=parent.triggered if sent.traced else None,
            no_cache=spec.no_cache or parent.no_cache,
        )
        self._started.add(run_id := self._ctx.runner.start_child_run(spec))
        return run_id

    def reopen(self, job_id: str, asked: RerunRequest) -> None:
        sent = replace(asked, code=asked.code and replace(asked.code, root=None))
        if job_id not in self._started:
            self._call(lambda local: local.reopen(job_id, sent), reopens=job_id)
        elif refusal := self._ctx.runner.ask(
            RerunChildRun(job_id, cloudpickle.dumps(partial(_rerun_child, job_id, sent)))
        ):
            raise refusal

    def wait(self, job_id: str, timeout: float | None = None) -> RunStatus:
        self._ctx.runner.wait_for_child_run(job_id, timeout)
        return self.status(job_id) if job_id in self._started else super().wait(job_id, timeout)

    def subtasks(self, run_id: str, wanted: SubtaskFilter) -> Iterator[pa.Table]:
        yield from self._call(lambda local: list(local.subtasks(run_id, wanted)))

    origin = forwarded(lambda local: local.origin)
    resolve = forwarded(lambda local: local.resolve)
    status = forwarded(lambda local: local.status)
    describe = forwarded(lambda local: local.describe)
    read_value = forwarded(lambda local: local.read_value)
    kill = forwarded(lambda local: local.kill)
    suspend = forwarded(lambda local: local.suspend)
    resume = forwarded(lambda local: local.resume)
    backfill = forwarded(lambda local: local.backfill)
    rerun_slots = forwarded(lambda local: local.rerun_slots)


_local: list[LocalClient] = []
_opening = threading.Lock()


def _in_runner(function: Callable[[LocalClient], Any], settings: Settings) -> Any:
    """Returns an error instead of raising it, since Ray would wrap it in a traceback."""
    from rayflow.client.local import LocalClient
    from rayflow.scheduler.scheduler import Scope

    with _opening:
        _local[:] = _local or [LocalClient(settings, Scope.STORE)]  # Never started, so it drives nothing.
    try:
        return function(_local[0])
    except RayflowError as error:
        return error


def _rerun_child(run_id: str, asked: RerunRequest, settings: Settings, owner: str) -> Any:
    from rayflow.submission import reruns

    def rerun(local: LocalClient) -> None:
        reruns.rerun(local.scheduler.resolver, run_id, asked, local.user, lambda _: owner)

    return _in_runner(rerun, settings)
