"""How an attempt's task ends. Outcomes are values: a task raises only when it is lost."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from rayflow.model.fanout import Chunk, Job
from rayflow.model.run import RunSpec


@dataclass(frozen=True, slots=True)
class Succeeded:
    data: Mapping[str, str] = field(default_factory=dict)
    """What `wf:actionData` gives."""
    result: Any = None
    """A JSON value."""
    external_id: str | None = None
    counters: Mapping[str, Mapping[str, int]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Errored:
    code: str | None
    message: str
    fatal: bool = False
    """No retry and no error transition, as for an expression that cannot be evaluated."""
    result: Any = None
    external_status: str = "FAILED/KILLED"


@dataclass(frozen=True, slots=True)
class Chose:
    """A decision's route."""

    to: str


class Handover:
    """The attempt goes on without its worker. The runner keeps one kind of waiter for each `kind`."""

    __slots__ = ()
    kind: ClassVar[str]


@dataclass(frozen=True, slots=True)
class StartChild(Handover):
    kind: ClassVar[str] = "sub-workflow"
    spec: RunSpec


@dataclass(frozen=True, slots=True)
class StartFanOut(Handover):
    kind: ClassVar[str] = "fan-out"
    job: Job
    chunks: tuple[Chunk, ...]
    """The first subtasks."""


Ending = Succeeded | Errored | Chose
Outcome = Ending | Handover
