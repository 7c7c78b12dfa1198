"""Waits for a person's answer.

The timeout is kept here and not in the state machine: an answer that came in time stands, however much later
a runner reads it.
"""

import time

import sqlalchemy as sa

from rayflow.engine.workflow_events import HandedOver
from rayflow.model.approval import Answer
from rayflow.model.outcome import AwaitApproval, Ending, Errored, Succeeded
from rayflow.model.sla import AlertKind
from rayflow.model.units import format_duration
from rayflow.runner.waiter import STOPPED, AttemptWaiter
from rayflow.store import approvals, run_alerts
from rayflow.store.approvals import ApprovalRow
from rayflow.store.commands import RunCommand

_CLOCK_SECONDS = 60.0
"""Timers stand still while a machine sleeps, so a long wait looks at the clock this often."""


class ApprovalWaiter(AttemptWaiter):
    _row: ApprovalRow | None = None

    async def start(self, handover: AwaitApproval) -> None:
        now, attempt = time.time(), self.run.machine.records[self.node].attempts
        expires_at = now + handover.timeout if handover.timeout else None
        row = ApprovalRow(self.run.id, self.node, attempt, handover.question, now, expires_at)

        def ask(connection: sa.Connection) -> None:
            approvals.ask(connection, row)
            run_alerts.raise_alert(
                connection, row.run_id, AlertKind.APPROVAL, f"It waits for {row.describe()}"
            )

        await self.run.handle(HandedOver(self.node, self.ticket, handover.kind, None), ask)
        await self.rejoin()

    async def rejoin(self) -> None:
        row = await self.runner.read(lambda connection: approvals.get(connection, self.run.id, self.node))
        if not self._row or self._row.is_open:
            self._row = row
        self.changed.set()

    async def on_command(self, command: RunCommand) -> None:
        await self.rejoin()

    def waiting_for(self) -> list[str]:
        return self.questions()

    def questions(self) -> list[str]:
        return [self._row.describe()] if self._row and self._row.is_open else []

    async def wait(self) -> Ending:
        assert self._row
        while self._row.takes_answer(now := time.time()) and not self.must_stop:
            left = None if self._row.expires_at is None else min(self._row.expires_at - now, _CLOCK_SECONDS)
            await self.wait_for_change(left)
        if self._row.is_open:
            await self.run.commit(lambda connection: approvals.close(connection, self.run.id, self.node))
            await self.rejoin()
        if self._row.answer:
            return self._ending(self._row.answer)
        if self.must_stop or self._row.expires_at is None:
            return STOPPED
        limit = format_duration(round(self._row.expires_at - self._row.asked_at, 3))
        return Errored("TIMEOUT", f"nobody answered within {limit}")

    def _ending(self, answer: Answer) -> Ending:
        if answer.approved or self.action.body.attributes.get("rejection") == "value":
            data = {"approved": str(answer.approved).lower(), "by": answer.user, "comment": answer.comment}
            return Succeeded({name: text for name, text in data.items() if text}, answer.approved)
        reason = f": {answer.comment}" if answer.comment else ""
        return Errored("REJECTED", f"rejected by {answer.user}{reason}", is_final=True)
