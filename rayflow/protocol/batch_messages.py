"""What a runner and a running batch say to each other."""

from dataclasses import dataclass

from rayflow.model.fanout import BatchProgress


@dataclass(frozen=True, slots=True)
class HandBack:
    """Start nothing more."""


@dataclass(frozen=True, slots=True)
class StopSubtask:
    id: int


@dataclass(frozen=True, slots=True)
class ShowStack:
    id: int


Order = HandBack | StopSubtask | ShowStack


@dataclass(frozen=True, slots=True)
class Stack:
    id: int
    text: str | None
    """None if the subtask is not running."""


@dataclass(frozen=True, slots=True)
class AskTurn:
    """Under a rate limit, a batch that is ready asks how many seconds to wait before its first subtask."""


@dataclass(frozen=True, slots=True)
class Report:
    progress: BatchProgress
    rows: bytes | None = None
    """The ledger rows of those that ended for good, as an Arrow stream."""
    is_last: bool = False
