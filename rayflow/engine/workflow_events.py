"""The events that a workflow's state machine handles, and the instructions that it returns.

A ticket names one submission of one node. An event with a ticket that is no longer current changes nothing,
which makes late and repeated events harmless.
"""

from dataclasses import dataclass

from rayflow.model.outcome import Ending
from rayflow.model.records import NodeRecord, RunState


@dataclass(frozen=True, slots=True)
class Adopted:
    """A runner has claimed the run, new or half done. No task of an earlier owner's is still running."""


@dataclass(frozen=True, slots=True)
class Began:
    node: str
    ticket: int
    host: str


@dataclass(frozen=True, slots=True)
class HandedOver:
    node: str
    ticket: int
    kind: str
    external_id: str | None = None


@dataclass(frozen=True, slots=True)
class Ended:
    node: str
    ticket: int
    ending: Ending


@dataclass(frozen=True, slots=True)
class Lost:
    """A task ended without an outcome, and none of its processes is left."""

    node: str
    ticket: int
    cause: str


@dataclass(frozen=True, slots=True)
class TimerFired:
    node: str


@dataclass(frozen=True, slots=True)
class Killed:
    reason: str


@dataclass(frozen=True, slots=True)
class Failed:
    """The run has passed a limit."""

    reason: str


@dataclass(frozen=True, slots=True)
class Suspended:
    pass


@dataclass(frozen=True, slots=True)
class Resumed:
    pass


@dataclass(frozen=True, slots=True)
class Deferred:
    """These nodes, and no others, stay out of Ray for now, since it is another app's turn."""

    nodes: frozenset[str]


@dataclass(frozen=True, slots=True)
class CleanedUp:
    error: str | None = None


Event = (
    Adopted
    | Began
    | HandedOver
    | Ended
    | Lost
    | TimerFired
    | Killed
    | Failed
    | Suspended
    | Resumed
    | Deferred
    | CleanedUp
)


@dataclass(frozen=True, slots=True)
class SaveRun:
    state: RunState


@dataclass(frozen=True, slots=True)
class SaveNode:
    record: NodeRecord


@dataclass(frozen=True, slots=True)
class Submit:
    node: str
    ticket: int
    after: tuple[int, ...]
    """The tickets whose object refs the task depends on."""


@dataclass(frozen=True, slots=True)
class Rejoin:
    """Pick up the wait that an attempt was in when the last owner died."""

    node: str
    ticket: int


@dataclass(frozen=True, slots=True)
class Cancel:
    """Withdraw a task that has not begun. No answer is expected."""

    ticket: int


@dataclass(frozen=True, slots=True)
class Stop:
    """Stop an attempt in stages, and answer with `Ended` or `Lost`."""

    ticket: int


@dataclass(frozen=True, slots=True)
class WakeAt:
    node: str
    at: float


@dataclass(frozen=True, slots=True)
class CleanUp:
    """Have the workers undo their setups, and answer with `CleanedUp`. It may come more than once."""


Instruction = SaveRun | SaveNode | Submit | Rejoin | Cancel | Stop | WakeAt | CleanUp
