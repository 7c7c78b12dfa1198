"""The events that a coordinator's state machine handles, and the instructions that it returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from rayflow.model.schedule import Schedule
from rayflow.model.slot import Slot
from rayflow.model.status import RunStatus


@dataclass(frozen=True, slots=True)
class TimePassed:
    """The only event that makes, skips and admits slots. It follows each of the others."""


@dataclass(frozen=True, slots=True)
class InputsFound:
    number: int
    inputs: Mapping[str, tuple[str, ...]]


@dataclass(frozen=True, slots=True)
class InputsMissing:
    number: int
    missing: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class RunPrepared:
    """A slot's run can be created under this id. The answer is `StartRun`, or nothing if it is too late."""

    number: int
    run_id: str


@dataclass(frozen=True, slots=True)
class SlotInvalid:
    """The slot's inputs or its run cannot be worked out from the definition."""

    number: int
    error: str


@dataclass(frozen=True, slots=True)
class RunEnded:
    number: int
    status: RunStatus
    ended_at: datetime
    error: str | None = None


@dataclass(frozen=True, slots=True)
class TriggerReceived:
    """A run is held in PREP until the concurrency limit lets it start."""

    nominal_time: datetime
    run_id: str


@dataclass(frozen=True, slots=True)
class RunReopened:
    """A user reran the slot's run itself. It is held like a trigger's."""

    number: int


@dataclass(frozen=True, slots=True)
class RerunAsked:
    numbers: tuple[int, ...]
    only_failed: bool = False
    refresh: bool = False
    """Whether `coord:latest` and `coord:future` are resolved anew."""
    same_code: bool = False


@dataclass(frozen=True, slots=True)
class BackfillAsked:
    times: tuple[datetime, ...]


@dataclass(frozen=True, slots=True)
class SlotsKilled:
    numbers: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class SlotsIgnored:
    numbers: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class ScheduleSuspended:
    pass


@dataclass(frozen=True, slots=True)
class ScheduleResumed:
    pass


@dataclass(frozen=True, slots=True)
class ScheduleKilled:
    pass


@dataclass(frozen=True, slots=True)
class PauseSet:
    at: datetime | None


@dataclass(frozen=True, slots=True)
class Updated:
    schedule: Schedule
    revived: bool = False
    """The schedule was killed or retired. Unless it names a start, it owes no slots for the time since."""


Event = (
    TimePassed
    | InputsFound
    | InputsMissing
    | RunPrepared
    | SlotInvalid
    | RunEnded
    | TriggerReceived
    | RunReopened
    | RerunAsked
    | BackfillAsked
    | SlotsKilled
    | SlotsIgnored
    | ScheduleSuspended
    | ScheduleResumed
    | ScheduleKilled
    | PauseSet
    | Updated
)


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
