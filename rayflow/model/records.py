"""How a run stands, and the record of each node that it has reached."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rayflow.model.status import ActionStatus, RunStatus

CONTROL_KINDS = ("decision", "kill", "return")
"""The kinds of record that users do not see as actions. `return` gathers a Python workflow's result."""


@dataclass(frozen=True, slots=True)
class RunState:
    status: RunStatus = RunStatus.PREP
    verdict: RunStatus | None = None
    """The final status, once that is decided. `status` follows when all work has stopped."""
    error: str | None = None
    result: Any = None
    started_at: float | None = None
    ended_at: float | None = None


@dataclass(frozen=True, slots=True)
class PastRound:
    """How a run had ended when it was rerun."""

    number: int
    status: RunStatus
    error: str | None
    started_at: float | None
    ended_at: float | None
    failed_actions: Mapping[str, str]
    """The error of each."""


@dataclass(frozen=True, slots=True)
class PastAttempt:
    number: int
    host: str | None
    started_at: float | None
    ended_at: float | None
    error: str | None


@dataclass(frozen=True, slots=True)
class NodeRecord:
    """What is known of an action, decision or kill node. Times are seconds since the epoch."""

    name: str
    kind: str
    """An action's kind, or "decision" or "kill"."""
    status: ActionStatus = ActionStatus.PREP
    reached: bool = True
    """False for a record that is left from before a rerun, until the rerun reaches this node."""
    attempts: int = 0
    history: tuple[PastAttempt, ...] = ()
    """The latest attempts before this one."""
    retries: int = 0
    """How many of the configured retries have been used."""
    losses: int = 0
    """How many attempts were lost with their worker, node or runner."""
    interrupted: bool = False
    """Whether the last attempt was cut off part-way."""
    retry_at: float | None = None
    started_at: float | None = None
    """When its first attempt began."""
    attempt_started_at: float | None = None
    ended_at: float | None = None
    host: str | None = None
    handed_to: str | None = None
    """The `Handover.kind` that the attempt waits on, once it has left its worker."""
    transition: str | None = None
    data: Mapping[str, str] = field(default_factory=dict)
    result: Any = None
    error_code: str | None = None
    error: str | None = None
    external_id: str | None = None
    """The id of the work elsewhere: a sub-workflow's run, or a Hadoop job."""
    external_status: str | None = None
    counters: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    cached_from: str | None = None
    """The run that worked out its value, if that was cached. For a map, the one that most came from."""
    cached_items: int = 0
    value: str | None = field(default=None, repr=False)
    """A step's value, if that is small enough to need no file. See `store/values.py`."""

    @property
    def is_unhandled(self) -> bool:
        """Whether it failed, and had no handler to go on to."""
        return self.reached and self.status == ActionStatus.ERROR and not self.transition
