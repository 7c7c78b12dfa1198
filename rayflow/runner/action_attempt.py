"""One ticket of a workflow's machine: a node's task, and then whatever that task hands over to."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rayflow.cluster.placement import placement_of
from rayflow.engine.workflow_events import Began, Ended, Lost
from rayflow.model.errors import SecretKeyError
from rayflow.model.fanout import Pin
from rayflow.model.graph import Action, action_of
from rayflow.model.outcome import Ending, Errored, Handover
from rayflow.model.secret_detection import secrets_of_output
from rayflow.protocol.messages import AskCallback, Assignment, Finish, Perform, WaitForEnd
from rayflow.runner.task_handle import TaskHandle
from rayflow.runner.waiter import Waiter
from rayflow.store import outside_jobs

if TYPE_CHECKING:
    from rayflow.runner.live_run import LiveRun


def waiter_class(kind: str) -> type[Waiter]:
    """By `Handover.kind`."""
    from rayflow.runner import external_jobs, subworkflows

    if kind == "fan-out":
        from rayflow.runner.fanout import FanOut  # A runner loads Arrow only once it has a fan-out.

        return FanOut
    return subworkflows.Child if kind == "sub-workflow" else external_jobs.Outside


class Turn(TaskHandle):
    def __init__(self, run: "LiveRun", node: str, ticket: int) -> None:
        super().__init__(run, node)
        self.ticket = ticket
        self.task = run.spec.workflow.nodes[node]
        self.waiter: Waiter | None = None
        self._is_stopping = False
        self._settled: Any = None
        self._callback_url: str | None = None

    def submit(self, after: Sequence["Turn"]) -> None:
        if task := action_of(self.task):
            options = self.desk.options_for(placement_of(task), code=self.run.code_of(task))
        else:
            options = self.desk.options_for(None)
        if self.run.handoffs.is_wanted(self.node):
            options["num_returns"] = 2
        self.send(options, [turn.outcome_ref() for turn in after])

    def outcome_ref(self) -> Any:
        """What its successors depend on. An action that can outlive its task has a ref from the runner."""
        if isinstance(self.task, Action) and self.task.waits:
            self._settled = self._settled or self.desk.actor.handle.remote(
                WaitForEnd(self.run.id, self.ticket)
            )
            return self._settled
        return self.ref

    def rejoin(self) -> None:
        self._wait_on(self.run.machine.records[self.node].handed_to or "", None)

    def stop(self) -> None:
        self._is_stopping = True
        if self.waiter:
            self.waiter.is_stopping = True
            self.waiter.reconsider()
        super().stop()

    async def assignment(self, at: Pin) -> Assignment | None:
        committed = self.run.handle(Began(self.node, self.ticket, at.host))
        is_wanted = self.run.machine.is_running(self.node, self.ticket)
        if not is_wanted:
            self.close()
            self.run.retire(self.ticket)
        elif self.value_ref:
            self.run.handoffs.hold(self.node, self.value_ref)
        await committed
        return Perform() if is_wanted else None

    async def hear(self, news: Any) -> Any:
        if not isinstance(news, AskCallback):
            return await super().hear(news)
        if self._callback_url is None:
            run, attempt = self.run, self.run.machine.records[self.node].attempts
            self._callback_url = await run.commit(
                lambda connection: outside_jobs.issue_callback_url(
                    connection, run.id, self.node, run.row.number, attempt
                )
            )
        return self._callback_url

    async def take(self, news: Finish) -> None:
        self.close()
        if isinstance(news.outcome, Errored):
            news = Finish(replace(news.outcome, message=self.naming_host(news.outcome.message)))
        if isinstance(news.outcome, Handover):
            await self._wait_on(news.outcome.kind, news.outcome).wait()
        else:
            await self._end(Ended(self.node, self.ticket, news.outcome))

    def lost(self, cause: str, suspects: Mapping[int, float]) -> None:
        self._end(Lost(self.node, self.ticket, cause))

    def _wait_on(self, kind: str, handover: Handover | None) -> asyncio.Event:
        """Returns what tells that the handover is committed."""
        self.waiter = waiter = waiter_class(kind)(self.run, self.node, self.ticket)
        waiter.is_stopping = self._is_stopping
        started = asyncio.Event()

        async def wait() -> None:
            try:
                await (waiter.start(handover) if handover else waiter.rejoin())
            finally:
                started.set()
            await self._end(Ended(self.node, self.ticket, await self._protected(await waiter.wait())))

        self.run.spawn(wait())
        return started

    async def _protected(self, ending: Ending) -> Ending:
        """A callback's answer has been through no worker."""
        if isinstance(ending, Errored):
            return replace(ending, message=self.run.secrets.masker.text(ending.message))
        try:
            await self.run.secrets.learn(secrets_of_output(ending))
        except SecretKeyError as error:
            return Errored("JA018", str(error))
        return ending

    def _end(self, event: Ended | Lost) -> asyncio.Future[None]:
        committed = self.run.handle(event)
        if (record := self.run.machine.records.get(self.node)) and record.status.ended:
            self.run.handoffs.release(self.node)
        committed.add_done_callback(lambda _: self.run.retire(self.ticket))
        return committed
