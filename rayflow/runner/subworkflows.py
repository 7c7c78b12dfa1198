"""Waits for a sub-workflow: another run in the same runner, which is killed or suspended with its parent."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from rayflow.control import reruns
from rayflow.engine.workflow_events import Event, HandedOver, Killed, Resumed, Suspended
from rayflow.model.errors import InputError
from rayflow.model.outcome import Ending, Errored, StartChild, Succeeded
from rayflow.model.status import RunStatus
from rayflow.runner.run_context import RunContext
from rayflow.runner.waiter import AttemptWaiter
from rayflow.store import run_writes, runs

_MAX_ERROR = 2_000


class SubWorkflowWaiter(AttemptWaiter):
    _child: RunContext | None = None
    _is_suspended = False
    _is_new = False
    _refusal: str | None = None

    async def start(self, handover: StartChild) -> None:
        parent, owner = self.run.row, self.runner.owner
        record = self.run.machine.records[self.node]
        # As in Oozie, a rerun goes on with the same child, and a retry starts another.
        earlier = None if record.retries else record.external_id
        if earlier and await self._has_ended(earlier):
            child_id = earlier
        else:
            child_id = await self.run.commit(run_writes.new_id)

        spec = handover.spec
        if child_id == earlier and spec.same_code and spec.workflow.is_traced:
            first = await self.runner.read(lambda c: runs.spec_of(c, child_id))
            spec = replace(spec, workflow=first.workflow, params=first.params, code=first.code)

        def create(connection: sa.Connection) -> None:
            if not runs.ids_starting(connection, child_id):
                run_writes.create(
                    connection,
                    child_id,
                    spec,
                    user=parent.user,
                    owner=owner,
                    parent_id=parent.id,
                    root_id=parent.root_id,
                )
            elif runs.get(connection, child_id).state.status.ended:
                reruns.reopen(
                    connection, child_id, spec, failed_only=True, owner=owner, root_id=parent.root_id
                )

        if child_id == earlier:
            try:
                await self.runner.read(lambda c: reruns.plan(c, child_id, spec, failed_only=True))
            except InputError as error:
                self._refusal = f"the sub-workflow {child_id} cannot go on: {error}"
                return
        await self.run.handle(HandedOver(self.node, self.ticket, handover.kind, child_id), create)
        self._is_new = True
        await self.rejoin()

    async def _has_ended(self, run_id: str) -> bool:
        """False if the earlier child has been purged, or a user is rerunning it on its own."""

        def read(connection: sa.Connection) -> bool:
            exists = runs.ids_starting(connection, run_id)
            return bool(exists) and runs.get(connection, run_id).state.status.ended

        return await self.runner.read(read)

    async def rejoin(self) -> None:
        child_id = self.run.machine.records[self.node].external_id
        assert child_id
        # A resume may be waiting for the parent, and must reach a child that was suspended with it.
        self._is_suspended = self.run.row.state.status == RunStatus.SUSPENDED and not self._is_new
        self._child = await self.run.load_child(child_id, self._events_from_parent, self.pool_ticket)

    async def wait(self) -> Ending:
        if self._refusal:
            return Errored("JA018", self._refusal, fatal=True)
        assert self._child
        state = await self._child.final_state
        if state.status == RunStatus.SUCCEEDED:
            return Succeeded(result=state.result)
        error = state.error or ""
        cause = error if len(error) <= _MAX_ERROR else f"…{error[-_MAX_ERROR:]}"
        message = f"the sub-workflow {self._child.id} ended {state.status}: {cause}"
        return Errored(None, message, external_status=state.status, result=_first_failure(self._child))

    def on_change(self) -> None:
        if self._child:
            for event in self._events_from_parent():
                self._child.handle(event)

    def _events_from_parent(self) -> list[Event]:
        if self.must_stop:
            return [Killed(f"stopped with its parent {self.run.id}")]
        was, self._is_suspended = self._is_suspended, self.run.is_suspended
        # Repeated after a takeover: a parent that was suspended without an owner could not pass that on.
        return [Suspended()] if self._is_suspended else [Resumed()] if was else []

    def waiting_for(self) -> list[str]:
        if not self._child:
            return []
        return [f"the sub-workflow {self._child.id}", *self._child.questions()]

    def questions(self) -> list[str]:
        return self._child.questions() if self._child else []


def _first_failure(child: RunContext) -> dict[str, Any] | None:
    """What an `on_error` handler in Python is given: as in a direct call, the inner step's failure."""
    workflow = child.spec.workflow
    records = filter(None, map(child.machine.records.get, workflow.nodes if workflow.is_traced else ()))
    if (record := next((each for each in records if each.is_unhandled), None)) is None:
        return None
    more = record.result if isinstance(record.result, dict) else {}
    return {"error": record.error, "type": record.error_code, **more}
