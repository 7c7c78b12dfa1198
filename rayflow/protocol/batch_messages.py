"""The messages between a runner and a running batch of subtasks."""

from dataclasses import dataclass

from rayflow.model.fanout import BatchProgress


class HandBack:
    """An order to start no more subtasks, and to return those that have not begun."""


@dataclass(frozen=True, slots=True)
class StopSubtask:
    id: int


@dataclass(frozen=True, slots=True)
class ShowStack:
    id: int


Order = HandBack | StopSubtask | ShowStack


@dataclass(frozen=True, slots=True)
class SubtaskStack:
    id: int
    text: str | None
    """None if the subtask is not running."""


class AskStartDelay:
    """Under a rate limit, asks how many seconds to wait before the batch's first subtask."""


@dataclass(frozen=True, slots=True)
class BatchReport:
    progress: BatchProgress
    rows: bytes | None = None
    """The ledger rows of the subtasks that have ended for good, as an Arrow stream."""
    is_last: bool = False
