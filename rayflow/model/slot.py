"""A coordinator's record: a slot for each nominal time, and the progress of the whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from rayflow.model.dataset import InstanceVersion
from rayflow.model.status import RunStatus

PARENT_SLOT = "rayflow.inherited.slot"
"""The property by which a coordinator's workflow knows its slot, as `ID@NUMBER`."""


class SlotStatus(StrEnum):
    WAITING = "WAITING"
    READY = "READY"
    """It has its data, and waits for the concurrency limit."""
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    KILLED = "KILLED"
    FAILED = "FAILED"
    TIMEDOUT = "TIMEDOUT"
    SKIPPED = "SKIPPED"
    IGNORED = "IGNORED"
    """It went wrong, and a user has said that it does not count."""

    @property
    def ended(self) -> bool:
        return self not in (self.WAITING, self.READY, self.RUNNING)

    @property
    def went_wrong(self) -> bool:
        return self in (self.KILLED, self.FAILED, self.TIMEDOUT)


class SlotCause(StrEnum):
    """What asked for a slot's latest start."""

    CLOCK = "clock"
    RERUN = "rerun"
    BACKFILL = "backfill"
    TRIGGER = "trigger"
    DATA = "data"
    """A new version of a dataset's instance."""


class Past(StrEnum):
    """What to do about past slots that have outputs already."""

    ASK = "ask"
    ADOPT = "adopt"
    REDO = "redo"


@dataclass(frozen=True, slots=True)
class Slot:
    number: int
    nominal_time: datetime
    status: SlotStatus = SlotStatus.WAITING
    cause: SlotCause = SlotCause.CLOCK
    triggered: bool = False
    """Whether a trigger made it. Such a slot is not on the timetable, and waits for no data."""
    since: datetime | None = None
    """When it began to wait for data. None while it is still queued behind the throttle."""
    created_at: datetime | None = None
    """What `coord:actualTime` gives, and where `coord:latest` counts back from."""
    count: int = 1
    """A skipped range is one record, which stands for this many numbers and times."""
    last_time: datetime | None = None
    """The last time of a skipped range."""
    missing: tuple[str, ...] = ()
    inputs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The dataset instances that it became ready with, by input."""
    run_id: str | None = None
    only_failed: bool = False
    """Whether its next start reruns what failed in `run_id`, in place of a whole run."""
    same_code: bool = False
    """Whether its next start takes the code and parameters of `run_id`, in place of the schedule's."""
    no_cache: bool = False
    """As `RunSpec.no_cache`, for its next start."""
    started_at: datetime | None = None
    ended_at: datetime | None = None
    error: str | None = None
    priority: int = 0
    """How far a trigger's priority is above its app's."""
    elsewhere: bool = False
    """Whether its end was adopted, from its outputs or from another scheduler."""
    versions: tuple[InstanceVersion, ...] = ()
    """The versions of instances that it answers for."""
    gathered: bool = False
    """Whether all the datasets that start its schedule have been found to have its instance."""
    writes: tuple[str, ...] = ()
    """The URIs of the instances that a trigger's run produces, which its parameters may have chosen."""
    reopened: bool = False
    """Whether a user reran its run by the run's own id. That run is then held, as a trigger's is."""

    @property
    def asked_by(self) -> SlotCause:
        """The cause as users know it."""
        return SlotCause.RERUN if self.reopened else self.cause

    @property
    def is_unchecked(self) -> bool:
        """Whether its data is about to be looked for, and may well be there."""
        return self.status is SlotStatus.WAITING and self.since is not None and not self.missing

    @property
    def is_untouched(self) -> bool:
        """Whether it is one time of the timetable that has had no run here, and no backfill asked for."""
        return not (self.run_id or self.triggered or self.cause is SlotCause.BACKFILL) and self.count == 1

    @property
    def live_run(self) -> str | None:
        """The id of its running or held run. None while it waits for a rerun, though `run_id` is set."""
        held = self.cause is SlotCause.TRIGGER and not self.status.ended
        return self.run_id if held or self.status is SlotStatus.RUNNING else None


@dataclass(frozen=True, slots=True)
class CoordinatorProgress:
    cursor: datetime | None
    """Every nominal time before it has a slot. None: a fixed delay waits for its run to end."""
    status: RunStatus = RunStatus.PREP
    numbers: int = 0
    """How many slot numbers are given out."""
    tally: Mapping[SlotStatus, int] = field(default_factory=dict)
    """How many slots have each status."""
    held: bool = False
    """Submitted, and not yet started."""
    suspended: bool = False
    killed: bool = False
    pause_at: datetime | None = None
    """No slot is made for this time or a later one."""
    kick_off: datetime | None = None
    """No slot is made before this moment."""
    forgotten: datetime | None = None
    """Slots up to this time may have been purged, so a missing one may still have run."""
    clock_went_last: bool = False
    """Whether the slot that started last came from the timetable."""
    on_resume: Past | None = None
    """Set while it is deployed suspended: another scheduler may be doing its slots meanwhile."""

    @property
    def open_slots(self) -> int:
        return sum(count for status, count in self.tally.items() if not status.ended)


@dataclass(frozen=True, slots=True)
class SlotRerun:
    """Which slots to run again, and how. With none named, it is every slot of a schedule that has ended."""

    numbers: str | None = None
    """Such as `1,3-4`."""
    dates: str | None = None
    """Such as `A::B,C`."""
    failed: bool = False
    """Keeps the actions that succeeded. With no slots named, it takes those that went wrong."""
    same_code: bool = False
    """Each slot repeats the code and the parameters of its former run."""
    refresh: bool = False
    """Resolves `coord:latest` and `coord:future` anew."""
    cleanup: bool = False
    """First deletes the slots' outputs."""
    coordinators: Sequence[str] = ()
    """For a bundle, the coordinators to rerun. Empty means all."""
    no_cache: bool = False
