"""What the command line and `Run` ask of rayflow, whether it is in this process or behind a gateway."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rayflow.model.ids import is_schedule
from rayflow.model.status import RunStatus

if TYPE_CHECKING:
    import pyarrow as pa

    from rayflow.client.schedule_client import ScheduleClient
    from rayflow.queries.responses import FailureCause, JobView, LogPiece, RunSummary
    from rayflow.queries.selection import Selection
    from rayflow.submit.targets import Request

Json = dict[str, Any]

_OBEYED_WITHIN = 20.0


class Client(ABC):
    """Only `resolve` takes a shortened id."""

    @property
    @abstractmethod
    def schedules(self) -> "ScheduleClient": ...

    @abstractmethod
    def submit(self, request: "Request") -> str: ...

    @abstractmethod
    def resolve(self, prefix: str) -> str: ...

    @abstractmethod
    def status(self, run_id: str) -> RunStatus: ...

    @abstractmethod
    def describe(self, run_id: str) -> "JobView": ...

    @abstractmethod
    def result(self, run_id: str) -> Any: ...

    @abstractmethod
    def stored(self, run_id: str, key: str, offset: int = 0, size: int | None = None) -> bytes:
        """A file of a step's value, of that run or of one in its family. See `store.values`."""

    @abstractmethod
    def runs(
        self, *, statuses: Sequence[str] = (), name: str | None = None, limit: int = 50, offset: int = 0
    ) -> "list[RunSummary]": ...

    @abstractmethod
    def logs(self, run_id: str, action: str | None, offsets: Mapping[str, int]) -> "list[LogPiece]": ...

    @abstractmethod
    def subtasks(self, run_id: str, wanted: "Selection") -> "Iterator[pa.Table]": ...

    @abstractmethod
    def failures(self, run_id: str) -> "list[FailureCause]": ...

    @abstractmethod
    def kill(self, run_id: str) -> None: ...

    @abstractmethod
    def suspend(self, run_id: str) -> None: ...

    @abstractmethod
    def resume(self, run_id: str) -> None: ...

    @abstractmethod
    def rerun(
        self,
        run_id: str,
        *,
        failed: bool = False,
        same_code: bool = False,
        skip: Sequence[str] = (),
        params: Mapping[str, Any] | None = None,
    ) -> None: ...

    @abstractmethod
    def stop_subtask(self, run_id: str, subtask: int, action: str | None = None) -> None: ...

    @abstractmethod
    def stack(self, run_id: str, subtask: int, action: str | None = None) -> str: ...

    def rerun_takes_mounts(self, run_id: str, *, same_code: bool) -> bool:
        """Whether this process's mounts are added to the run's."""
        return not is_schedule(run_id)

    def is_driving(self, run_id: str) -> bool:
        """Whether the run needs this process in order to go on."""
        return False

    def drain(self) -> None:  # noqa: B027 (most clients have nothing to wait for)
        """Waits until no run needs this process."""

    def rest(self) -> None:  # noqa: B027
        """Stops a private Ray that has nothing to do. The next run starts another."""

    @abstractmethod
    def close(self) -> None: ...

    def wait(self, run_id: str, timeout: float | None = None) -> RunStatus:
        """Returns once the run has ended, or the time is up."""
        # Progress displays call again and again with a short timeout, for as long as the run takes.
        began, pause = time.monotonic(), 0.01 if timeout is None else 0.075
        while not (status := self.status(run_id)).ended:
            waited = time.monotonic() - began
            if timeout is not None and waited >= timeout:
                break
            time.sleep(min(pause + waited / 100, 0.5))
        return status

    def wait_until_not(self, run_id: str, *statuses: RunStatus, seconds: float = _OBEYED_WITHIN) -> None:
        """Gives a run's owner a moment to act on a command, which stands even if that takes longer."""
        deadline = time.monotonic() + seconds
        while self.status(run_id) in statuses and time.monotonic() < deadline:
            time.sleep(0.02)

    def all_logs(self, run_id: str, action: str | None, offsets: dict[str, int]) -> "Iterator[LogPiece]":
        """All that there is so far. It moves `offsets` on."""
        while pieces := self.logs(run_id, action, offsets):
            offsets.update({piece["action"]: piece["offset"] for piece in pieces})
            yield from pieces
