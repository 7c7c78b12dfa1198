"""One attempt of a node: its Ray task, and then the waiter that the task may hand over to.

A Ray task costs more than all else that a short step needs. So an action that can share its predecessor's
task is not sent to Ray. It begins in the commit that ends the other, and the answer tells the worker to go
on. If that does not come about, it is sent then.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rayflow.cluster.placement import placement_of
from rayflow.engine.control_flow import can_share_task
from rayflow.engine.workflow_events import Began, Ended, Lost
from rayflow.model.batch import Suspect
from rayflow.model.errors import SecretKeyError
from rayflow.model.fanout import Pin
from rayflow.model.graph import Action, action_of
from rayflow.model.outcome import AwaitApproval, Ending, Errored, Handover, StartChild, StartFanOut, Succeeded
from rayflow.model.secret_detection import secrets_of_output
from rayflow.protocol.messages import AskCallback, Assignment, GoOn, RunNode, TaskEnded, WaitForEnd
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
        self._follower: ActionAttempt | None = None
        """The attempt that is kept from Ray, to share this one's task."""
        self._is_follower = False

    def submit_after(self, after: Sequence["ActionAttempt"]) -> None:
        if len(after) == 1 and can_share_task(after[0].task, self.task):
            after[0]._follower, self._is_follower, self.runner.tasks[self.id] = self, True, self
        else:
            self._send(after)

    def _send(self, after: Sequence["ActionAttempt"]) -> None:
        wanted = placement_of(action) if (action := action_of(self.task)) else None
        # A map's own task only lists the items, which each take their turn.
        if action and (pool := action.policy.pool) and action.kind != "map":
            goes_on = action.waits and action.kind != "processor"
            self.pool_ticket = self.run.request_ticket(pool, self.node, outlives_owner=goes_on)
        refs = [attempt.outcome_ref() for attempt in after]
        # Its own value may not be wanted, but that of a step which its task goes on to.
        self.submit(wanted, refs, returns_value=bool(action and action.kind == "step"))

    def release_successors(self) -> None:
        self.ended.set()
        if (follower := self._follower) and follower._is_held:
            self.run.spawn(follower._send_if_held())

    async def _send_if_held(self) -> None:
        """A coroutine, so that a failure to send aborts the run. It may have been cancelled meanwhile."""
        if self._is_held:
            self._send(())

    @property
    def _is_held(self) -> bool:
        """Whether it is still wanted, and has no Ray task."""
        return self.is_open and not self.ref and self.run.machine.is_current(self.node, self.ticket)

    def outcome_ref(self) -> Any:
        """The ref that successors depend on. It is the runner's if the action may end apart from a task."""
        if self._is_follower or (isinstance(self.task, Action) and self.task.waits):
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
        return await self._assignment_once(self.run.handle(Began(self.node, self.ticket, at.host)))

    async def _assignment_once(self, committed: asyncio.Future[None]) -> RunNode | None:
        """`committed` is for its `Began`, which the machine may have refused."""
        is_wanted = self.run.machine.is_running(self.node, self.ticket)
        if is_wanted and self.run.machine.records[self.node].attempts > 1:
            reset = partial(reports.reset, run_id=self.run.id, node=self.node)
            await asyncio.gather(committed, self.run.commit(reset))
        if not is_wanted:
            self.close()
            self.leave_pool()
            self.run.forget_attempt(self.ticket)
        await committed
        if not is_wanted:
            return None
        refs = self.run.value_refs
        read = filter(None, map(self.run.machine.records.get, refs.read_by(self.node)))
        return RunNode({each.name: each.value for each in read if each.value}, refs.is_wanted(self.node))

    async def on_message(self, message: Any) -> Any:
        if not isinstance(message, AskCallback):
            return await super().on_message(message)
        if self._callback_url is None:
            run, attempt = self.run, self.run.machine.records[self.node].attempts
            self._callback_url = await run.commit(
                lambda c: outside_jobs.issue_callback_url(c, run.id, self.node, run.row.number, attempt)
            )
        return self._callback_url

    async def on_report(self, message: TaskEnded) -> GoOn | None:
        self.close()
        if isinstance(outcome := message.outcome, Errored):
            outcome = replace(outcome, message=self.with_host(outcome.message))
        if isinstance(outcome, Handover):
            await self._start_waiter(outcome.kind, outcome).wait()
            return None
        ended, follower = Ended(self.node, self.ticket, outcome), self._follower
        if message.has_value:
            self.run.value_refs.hold(self.node, self.value_ref)
        elif isinstance(outcome, Succeeded) and follower and follower._is_held and self.can_pass_on:
            return await self._end_and_go_on(ended, follower)
        await self._end(ended)
        return None

    async def _end_and_go_on(self, ended: Ended, follower: "ActionAttempt") -> GoOn | None:
        assert self.at
        self.pass_on(follower)
        committed = self._end(ended, then=Began(follower.node, follower.ticket, self.at.host))
        assignment = await follower._assignment_once(committed)
        return GoOn(follower.id, follower.setup(assignment, has_spec=True)) if assignment else None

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

    def _end(self, event: Ended | Lost, then: Began | None = None) -> asyncio.Future[None]:
        self.leave_pool()
        committed = self.run.handle(event, then=then)
        if (record := self.run.machine.records.get(self.node)) and record.status.ended:
            self.run.value_refs.release(self.node)
        committed.add_done_callback(lambda _: self.run.forget_attempt(self.ticket))
        return committed
