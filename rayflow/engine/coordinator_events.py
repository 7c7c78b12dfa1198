"""The events that a coordinator's state machine handles, and the instructions that it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from rayflow.model.dataset import InstanceVersion
from rayflow.model.schedule import Schedule
from rayflow.model.slot import Past, Slot, SlotStatus
from rayflow.model.status import RunStatus


class Event:
    __slots__ = ()


@dataclass(frozen=True, slots=True)
class TimePassed(Event):
    """The only event that makes, skips and admits slots. It follows each of the others."""


@dataclass(frozen=True, slots=True)
class InputsFound(Event):
    number: int
    inputs: Mapping[str, tuple[str, ...]]


@dataclass(frozen=True, slots=True)
class InputsMissing(Event):
    number: int
    missing: tuple[str, ...]
    error: str | None = None
    """Why they could not be looked at."""


@dataclass(frozen=True, slots=True)
class VersionArrived(Event):
    """A new version of an instance that is the current one at these nominal times."""

    version: InstanceVersion
    times: tuple[datetime, ...]
    is_backfill: bool = False
    no_cache: bool = False


@dataclass(frozen=True, slots=True)
class InstancesGathered(Event):
    """Each of the datasets that start the schedule has the slot's instance."""

    number: int


@dataclass(frozen=True, slots=True)
class RunPrepared(Event):
    """A slot's run can be created under this id. The answer is `StartRun`, or nothing if it is too late."""

    number: int
    run_id: str


@dataclass(frozen=True, slots=True)
class SlotInvalid(Event):
    """The slot's inputs or its run cannot be worked out from the definition."""

    number: int
    error: str


@dataclass(frozen=True, slots=True)
class RunEnded(Event):
    number: int
    status: RunStatus
    ended_at: datetime
    error: str | None = None


@dataclass(frozen=True, slots=True)
class TriggerReceived(Event):
    """A run is held in PREP until the concurrency limit lets it start."""

    nominal_time: datetime
    run_id: str
    priority: int = 0
    reopened: bool = False
    """Whether it is the rerun of a run whose slot was purged."""
    writes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class RunReopened(Event):
    """A user reran the slot's run itself. It is held like a trigger's."""

    number: int


@dataclass(frozen=True, slots=True)
class RerunAsked(Event):
    numbers: tuple[int, ...]
    only_failed: bool = False
    refresh: bool = False
    """Whether `coord:latest` and `coord:future` are resolved anew."""
    same_code: bool = False
    no_cache: bool = False


@dataclass(frozen=True, slots=True)
class BackfillAsked(Event):
    times: tuple[datetime, ...]
    no_cache: bool = False


@dataclass(frozen=True, slots=True)
class SlotsKilled(Event):
    numbers: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class SlotsIgnored(Event):
    numbers: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class ScheduleSuspended(Event):
    pass


@dataclass(frozen=True, slots=True)
class ScheduleResumed(Event):
    pass


@dataclass(frozen=True, slots=True)
class ScheduleKilled(Event):
    pass


@dataclass(frozen=True, slots=True)
class PauseSet(Event):
    at: datetime | None


@dataclass(frozen=True, slots=True)
class Updated(Event):
    schedule: Schedule
    revived: bool = False
    """The schedule was killed or retired. Unless it names a start, it owes no slots for the time since."""


@dataclass(frozen=True, slots=True)
class TakenOver(Event):
    """A deployment says how the schedule starts. The holes between the outcomes are queued."""

    outcomes: Mapping[datetime, SlotStatus] = field(default_factory=dict)
    """How times ended elsewhere."""
    start: datetime | None = None
    """Earlier times keep their numbers, and get no slots."""
    suspends: bool = False
    on_resume: Past | None = None
    pause_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class StartRun:
    slot: Slot


@dataclass(frozen=True, slots=True)
class KillRun:
    run_id: str


@dataclass(frozen=True, slots=True)
class SuspendRun:
    run_id: str


@dataclass(frozen=True, slots=True)
class ResumeRun:
    run_id: str


@dataclass(frozen=True, slots=True)
class ReportStatus:
    """A slot has a new status, which alerts and SLAs must be checked against."""

    slot: Slot


Instruction = StartRun | KillRun | SuspendRun | ResumeRun | ReportStatus
