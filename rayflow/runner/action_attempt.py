"""One attempt of a node: its Ray task, and then the waiter that the task may hand over to."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from rayflow.cluster.placement import placement_of
from rayflow.engine.workflow_events import Began, Ended, Lost
from rayflow.model.errors import SecretKeyError
from rayflow.model.fanout import Pin, Suspect
from rayflow.model.graph import Action, action_of
from rayflow.model.outcome import AwaitApproval, Ending, Errored, Handover, StartChild, StartFanOut
from rayflow.model.secret_detection import secrets_of_output
from rayflow.protocol.messages import AskCallback, Assignment, RunNode, TaskEnded, WaitForEnd
from rayflow.runner.approvals import ApprovalWaiter
from rayflow.runner.external_jobs import ExternalJobWaiter
from rayflow.runner.run_context import RunContext
from rayflow.runner.subworkflows import SubWorkflowWaiter
from rayflow.runner.task_handle import TaskHandle
from rayflow.runner.waiter import AttemptWaiter
from rayflow.store import outside_jobs, reports
from rayflow.store.pools import TicketRow


def _waiter_class(kind: str) -> type[AttemptWaiter]:
    if kind == StartFanOut.kind:
        from rayflow.runner.fanout import FanOutWaiter  # A runner loads Arrow only once it has a fan-out.

        return FanOutWaiter
    if kind == AwaitApproval.kind:
        return ApprovalWaiter
    return SubWorkflowWaiter if kind == StartChild.kind else ExternalJobWaiter


class ActionAttempt(TaskHandle):
    def __init__(self, run: RunContext, node: str, ticket: int) -> None:
        super().__init__(run, node)
        self.ticket = ticket
        self.task = run.spec.workflow.nodes[node]
        self.ended = asyncio.Event()
        self._is_stopping = False
        self._end_ref: Any = None
        self._callback_url: str | None = None

    def submit_after(self, after: Iterable["ActionAttempt"]) -> None:
        wanted = placement_of(action) if (action := action_of(self.task)) else None
        # A map's own task only lists the items, which each take their turn.
        if action and (pool := action.policy.pool) and action.kind != "map":
            goes_on = action.waits and action.kind != "processor"
            self.pool_ticket = self.run.request_ticket(pool, self.node, outlives_owner=goes_on)
        refs = [attempt.outcome_ref() for attempt in after]
        self.submit(wanted, refs, returns_value=self.run.value_refs.is_wanted(self.node))

    def outcome_ref(self) -> Any:
        """The ref that successors depend on. It is the runner's if the action can outlive its task."""
        if isinstance(self.task, Action) and self.task.waits:
            if not self._end_ref:
                self._end_ref = self.runner.actor.handle.remote(WaitForEnd(self.run.id, self.ticket))
            return self._end_ref
        return self.ref

    def waiting_for(self) -> list[str]:
        return self.waiter.waiting_for() if self.waiter else super().waiting_for()

    def rejoin(self, in_pool: TicketRow | None) -> None:
        if in_pool:
            self.pool_ticket = self.runner.pools.take_over(in_pool)
        self._start_waiter(self.run.machine.records[self.node].handed_to or "", None)

    def stop(self) -> None:
        self._is_stopping = True
        if self.waiter:
            self.waiter.is_stopping = True
            self.waiter.on_change()
        super().stop()

    async def assignment(self, at: Pin) -> Assignment | None:
        if delay := await self.start_delay(1):
            await asyncio.sleep(delay)
        committed = self.run.handle(Began(self.node, self.ticket, at.host))
        is_wanted = self.run.machine.is_running(self.node, self.ticket)
        if is_wanted and self.run.machine.records[self.node].attempts > 1:
            committed = self.run.commit(partial(reports.reset, run_id=self.run.id, node=self.node))
        if not is_wanted:
            self.close()
            self.leave_pool()
            self.run.forget_attempt(self.ticket)
        elif self.value_ref:
            self.run.value_refs.hold(self.node, self.value_ref)
        await committed
        return RunNode() if is_wanted else None

    async def on_message(self, message: Any) -> Any:
        if not isinstance(message, AskCallback):
            return await super().on_message(message)
        if self._callback_url is None:
            run, attempt = self.run, self.run.machine.records[self.node].attempts
            self._callback_url = await run.commit(
                lambda c: outside_jobs.issue_callback_url(c, run.id, self.node, run.row.number, attempt)
            )
        return self._callback_url

    async def on_report(self, message: TaskEnded) -> None:
        self.close()
        if isinstance(outcome := message.outcome, Errored):
            outcome = replace(outcome, message=self.with_host(outcome.message))
        if isinstance(outcome, Handover):
            await self._start_waiter(outcome.kind, outcome).wait()
        else:
            await self._end(Ended(self.node, self.ticket, outcome))

    def on_lost(self, cause: str, suspects: Mapping[int, Suspect]) -> None:
        self._end(Lost(self.node, self.ticket, cause))

    def _start_waiter(self, kind: str, handover: Handover | None) -> asyncio.Event:
        """Returns an event that is set once the handover is committed."""
        self.waiter = waiter = _waiter_class(kind)(self.run, self.node, self.ticket)
        waiter.is_stopping, waiter.pool_ticket = self._is_stopping, self.pool_ticket
        if kind == StartFanOut.kind:
            self.leave_pool()
        started = asyncio.Event()

        async def wait() -> None:
            try:
                await (waiter.start(handover) if handover else waiter.rejoin())
            finally:
                started.set()
            await self._end(Ended(self.node, self.ticket, await self._masked(await waiter.wait())))

        self.run.spawn(wait())
        return started

    async def _masked(self, ending: Ending) -> Ending:
        """Masks an error, or learns a result's secrets. No worker has done so for a callback's answer."""
        if isinstance(ending, Errored):
            return replace(ending, message=self.run.secrets.masker.text(ending.message))
        try:
            await self.run.secrets.learn(secrets_of_output(ending))
        except SecretKeyError as error:
            return Errored("JA018", str(error))
        return ending

    def _end(self, event: Ended | Lost) -> asyncio.Future[None]:
        self.leave_pool()
        committed = self.run.handle(event)
        if (record := self.run.machine.records.get(self.node)) and record.status.ended:
            self.run.value_refs.release(self.node)
        committed.add_done_callback(lambda _: self.run.forget_attempt(self.ticket))
        return committed
