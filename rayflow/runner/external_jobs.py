"""Waits for an external job: for its callback, or for one of the short tasks that poll it to see its end."""

import time
from collections.abc import Callable
from dataclasses import asdict

import sqlalchemy as sa

from rayflow.engine.workflow_events import HandedOver
from rayflow.model.outcome import AwaitOutside, Ending, Errored, outside_job_ending
from rayflow.model.units import format_duration
from rayflow.protocol.messages import CallExternalJob
from rayflow.runner.task_handle import ResultTask
from rayflow.runner.waiter import STOPPED, AttemptWaiter
from rayflow.store import outside_jobs
from rayflow.store.commands import RunCommand

_MOST_FAILURES = 5
"""In a row. One poll that fails says nothing about the job."""
_POLL_SECONDS, _CANCEL_SECONDS = 300.0, 30.0


class ExternalJobWaiter(AttemptWaiter):
    _job: AwaitOutside | None = None
    _ending: Ending | None = None
    _poll_at = 0.0

    async def start(self, handover: AwaitOutside) -> None:
        def save(connection: sa.Connection) -> None:
            outside_jobs.update(connection, self.run.id, self.node, job=asdict(handover))

        await self.run.handle(HandedOver(self.node, self.ticket, handover.kind, handover.external_id), save)
        self._poll_at = time.monotonic() + handover.interval
        await self.rejoin()

    async def rejoin(self) -> None:
        """A new runner polls at once: the callback may have come while no gateway was there to take it."""
        saved = await self.runner.read(
            lambda connection: outside_jobs.get(connection, self.run.id, self.node)
        )
        self._job = AwaitOutside(**saved.job) if saved.job else self._job
        self._ending = self._ending or (outside_job_ending(**saved.answer) if saved.answer else None)
        self.changed.set()

    async def on_command(self, command: RunCommand) -> None:
        await self.rejoin()

    def waiting_for(self) -> list[str]:
        if not (job := self._job):
            return []
        polled = f", or a poll every {format_duration(job.interval)}" if job.poll else ""
        return [f"a callback from the outside job{f' {job.external_id}' if job.external_id else ''}{polled}"]

    async def wait(self) -> Ending:
        job, failures = self._job, 0
        assert job
        while not self._is_over():
            if not job.poll or self.run.is_suspended:
                await self.wait_for_change(None)
            elif (until_poll := self._poll_at - time.monotonic()) > 0:
                await self.wait_for_change(until_poll)
            else:
                status = await self._call(CallExternalJob(job, job.poll), _POLL_SECONDS, self._is_over)
                self._poll_at = time.monotonic() + job.interval
                if not isinstance(status, str):
                    self._ending, failures = self._ending or status, 0
                elif (failures := failures + 1) >= _MOST_FAILURES and not self._is_over():
                    await self._cancel(job)
                    problem = f"its poll failed {failures} times in a row; the last time: {status}"
                    return Errored("JA018", problem)
        if not self._ending:
            await self._cancel(job)
        return self._ending or STOPPED

    def _is_over(self) -> bool:
        return self._ending is not None or self.must_stop

    async def _cancel(self, job: AwaitOutside) -> None:
        if job.cancel:
            await self._call(CallExternalJob(job, job.cancel), _CANCEL_SECONDS, lambda: False)

    async def _call(
        self, call: CallExternalJob, timeout: float, give_up: Callable[[], bool]
    ) -> Ending | str | None:
        """Runs the job's poll or cancel in a task, which is stopped at the timeout or once `give_up`."""
        task, deadline = ResultTask(self, call), time.monotonic() + timeout
        task.result.add_done_callback(lambda _: self.changed.set())
        task.submit(self.action.policy.placement)
        while not (task.result.done() or give_up() or time.monotonic() >= deadline):
            await self.wait_for_change(deadline - time.monotonic())
        task.stop()
        return await task.result
