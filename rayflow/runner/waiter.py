"""What an attempt can hand over to when it only waits."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from rayflow.model.outcome import Ending
from rayflow.store.commands import RunCommand

if TYPE_CHECKING:
    from rayflow.runner.live_run import LiveRun


class Waiter(ABC):
    """It lives on the runner's loop and holds no worker."""

    def __init__(self, run: "LiveRun", node: str, ticket: int) -> None:
        self.run, self.node, self.ticket, self.desk = run, node, ticket, run.desk
        self.is_stopping = False

    @abstractmethod
    async def start(self, handover: Any) -> None:
        """Commits `HandedOver`, together with all that `rejoin` will need."""

    @abstractmethod
    async def rejoin(self) -> None:
        """Reads that back, for a new runner."""

    @abstractmethod
    async def wait(self) -> Ending:
        """After a stop, it returns once none of its work still runs."""

    @abstractmethod
    def reconsider(self) -> None:
        """Its run was suspended or resumed, or it is to stop."""

    @abstractmethod
    def waiting_for(self) -> list[str]: ...

    async def obey(self, command: RunCommand) -> Any:
        """A command that names its node. What it returns is the reply."""
        return None

    @property
    def must_stop(self) -> bool:
        return self.is_stopping or self.run.machine.state.verdict is not None
