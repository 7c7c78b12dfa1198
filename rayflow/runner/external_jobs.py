"""An outside job: the runner waits for its callback, and sends a short task now and then to ask after it."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict

import sqlalchemy as sa

from rayflow.engine.workflow_events import HandedOver
from rayflow.model.fanout import Pin
from rayflow.model.graph import Action
from rayflow.model.outcome import AwaitOutside, Ending, Errored, outside_job_ending
from rayflow.model.status import RunStatus
from rayflow.model.units import format_duration
from rayflow.protocol.messages import Assignment, Visit, Visited
from rayflow.runner.live_run import LiveRun
from rayflow.runner.task_handle import TaskHandle
from rayflow.runner.waiter import Waiter
from rayflow.store import outside_jobs
from rayflow.store.commands import RunCommand

_MOST_FAILURES = 5
"""In a row. One poll that fails says nothing about the job."""
_POLL_SECONDS, _CANCEL_SECONDS = 300.0, 30.0


class Outside(Waiter):
    def __init__(self, run: LiveRun, node: str, ticket: int) -> None:
        super().__init__(run, node, ticket)
        self._job: AwaitOutside | None = None
        self._ending: Ending | None = None
        self._changed = asyncio.Event()
        self._poll_at = 0.0

    async def start(self, handover: AwaitOutside) -> None:
        def save(connection: sa.Connection) -> None:
            outside_jobs.update(connection, self.run.id, self.node, job=asdict(handover))

        await self.run.handle(HandedOver(self.node, self.ticket, handover.kind, handover.external_id), save)
        self._poll_at = time.monotonic() + handover.interval
        await self.rejoin()

    async def rejoin(self) -> None:
        """A new runner polls at once: the callback may have come while no gateway was there to take it."""
        saved = await self.desk.read(lambda connection: outside_jobs.get(connection, self.run.id, self.node))
        self._job = AwaitOutside(**saved.job) if saved.job else self._job
        self._ending = self._ending or (outside_job_ending(**saved.answer) if saved.answer else None)
        self._changed.set()

    async def obey(self, command: RunCommand) -> None:
        await self.rejoin()

    def reconsider(self) -> None:
        self._changed.set()

    def waiting_for(self) -> list[str]:
        if not (job := self._job):
            return []
        polled = f", or a poll every {format_duration(job.interval)}" if job.poll else ""
        return [f"a callback from the outside job{f' {job.external_id}' if job.external_id else ''}{polled}"]

    async def wait(self) -> Ending:
        job, failures = self._job, 0
        assert job
        while not self._is_over():
            is_polled = job.poll and self.run.machine.state.status != RunStatus.SUSPENDED
            if not (job.poll and is_polled and time.monotonic() >= self._poll_at):
                await self._pause(self._poll_at - time.monotonic() if is_polled else None)
                continue
            news = await self._visit(Visit(job, job.poll), _POLL_SECONDS, self._is_over)
            self._poll_at, failures = time.monotonic() + job.interval, isinstance(news, str) * (failures + 1)
            if not isinstance(news, str):
                self._ending = self._ending or news
            elif failures >= _MOST_FAILURES and not self._is_over():
                await self._cancel(job)
                return Errored("JA018", f"its poll failed {failures} times in a row; the last time: {news}")
        if not self._ending:
            await self._cancel(job)
        return self._ending or Errored("KILLED", "stopped")

    def _is_over(self) -> bool:
        return self._ending is not None or self.must_stop

    async def _cancel(self, job: AwaitOutside) -> None:
        if job.cancel:
            await self._visit(Visit(job, job.cancel), _CANCEL_SECONDS, lambda: False)

    async def _visit(self, visit: Visit, seconds: float, is_moot: Callable[[], bool]) -> Ending | str | None:
        action = self.run.spec.workflow.nodes[self.node]
        assert isinstance(action, Action)
        errand, deadline = _Visiting(self, visit), time.monotonic() + seconds
        errand.news.add_done_callback(lambda _: self._changed.set())
        errand.send(self.desk.options_for(action.policy.placement, code=self.run.code_of(action)))
        while not (errand.news.done() or is_moot() or time.monotonic() >= deadline):
            await self._pause(deadline - time.monotonic())
        errand.stop()
        return await errand.news

    async def _pause(self, seconds: float | None) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), seconds)
        self._changed.clear()


class _Visiting(TaskHandle):
    def __init__(self, outside: Outside, visit: Visit) -> None:
        super().__init__(outside.run, outside.node)
        self._visit = visit
        self.news: asyncio.Future[Ending | str | None] = asyncio.get_running_loop().create_future()

    def stop(self) -> None:
        if self.at:
            super().stop()
        elif self.is_open:
            self.withdraw()
            self.news.set_result(None)

    async def assignment(self, at: Pin) -> Assignment:
        return self._visit

    async def take(self, news: Visited) -> None:
        self.close()
        self.news.set_result(news.news)

    def lost(self, cause: str, suspects: Mapping[int, float]) -> None:
        self.news.set_result(cause)
