"""The part of an attempt that waits in the runner, with no worker: for subtasks, a child run or a job."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

from rayflow.model.graph import Action
from rayflow.model.outcome import Ending, Errored
from rayflow.model.policy import Placement
from rayflow.runner.pool_broker import Ticket
from rayflow.runner.run_context import RunContext
from rayflow.store.commands import RunCommand

STOPPED = Errored("KILLED", "stopped")


class AttemptWaiter(ABC):
    def __init__(self, run: RunContext, node: str, ticket: int) -> None:
        self.run, self.node, self.ticket, self.runner = run, node, ticket, run.runner
        self.mark = f"{run.id}.{run.runner.owner}.job{ticket}."
        """How the marks of its tasks begin."""
        self.is_stopping = False
        self.changed = asyncio.Event()
        self.pool_ticket: Ticket | None = None
        """Its attempt's."""

    @abstractmethod
    async def start(self, handover: Any) -> None:
        """Commits `HandedOver`, together with all that `rejoin` will need."""

    @abstractmethod
    async def rejoin(self) -> None:
        """Takes the place of `start` in a runner that has taken the run over."""

    @abstractmethod
    async def wait(self) -> Ending:
        """Returns how the attempt ended. After a stop, it returns only once none of its work still runs."""

    @abstractmethod
    def waiting_for(self) -> list[str]: ...

    def questions(self) -> list[str]:
        """The approvals that it waits for, at any depth. People watch the run at the top."""
        return []

    def demand(self) -> tuple[Placement, int] | None:
        """What each of its tasks that want a worker needs, and how many there are."""
        return None

    def allow(self, count: int | None) -> None:
        """Limits how many of those may wait in Ray, while apps take turns."""
        return

    def on_change(self) -> None:
        """Called when the run is suspended or resumed, or the attempt must stop."""
        self.changed.set()

    async def on_command(self, command: RunCommand) -> Any:
        """Handles a command that names this node, and returns the reply."""
        return None

    async def wait_for_change(self, timeout: float | None) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.changed.wait(), timeout)
        self.changed.clear()

    @property
    def must_stop(self) -> bool:
        return self.is_stopping or self.run.machine.state.verdict is not None

    @property
    def action(self) -> Action:
        action = self.run.spec.workflow.nodes[self.node]
        assert isinstance(action, Action)
        return action
