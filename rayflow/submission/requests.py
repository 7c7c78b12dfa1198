"""What users ask for, before any of it is read or checked. Importing this is cheap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rayflow.model.errors import InputError
from rayflow.model.package import Package, TracedRun
from rayflow.model.run import MAX_PRIORITY, Source
from rayflow.model.slot import Past, SlotStatus
from rayflow.model.user_times import Moment, read_moment


@dataclass(frozen=True, slots=True)
class RunRequest:
    """Code on the caller's host, and how to run it. `packaging` turns it into a `Submission`."""

    target: Any
    """A TARGET, a Python workflow or a processor's class."""
    params: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    nominal_time: Moment | None = None
    """As it was typed, since the schedule's zone is not known yet. None means now."""
    mounts: Mapping[str, str] = field(default_factory=dict)
    """Those of `--mount`. Unlike the mounts of the caller's settings, they take effect or are refused."""
    entry: str | None = None
    """What to run in the target, which is then a folder, a zip or a wheel that is sent whole."""
    runtime_env: Mapping[str, Any] = field(default_factory=dict)
    priority: int | None = None
    no_cache: bool = False

    def __post_init__(self) -> None:
        if self.priority is not None and not (
            type(self.priority) is int and abs(self.priority) <= MAX_PRIORITY
        ):
            raise InputError(f"a priority is a whole number from -{MAX_PRIORITY} to {MAX_PRIORITY}")


@dataclass(frozen=True, slots=True)
class Submission:
    """A package whose snapshot is in storage. `Resolver` turns it into a `RunSpec` or a `ScheduleSpec`."""

    package: Package
    source: Source | None = None
    nominal_time: Moment | None = None
    traced: TracedRun | None = None
    """The graph of a Python target, if the submitter's own process has traced it."""
    root: Path | None = None
    """A folder on this host with the snapshot's files. It is read in place, so errors name those files."""


@dataclass(frozen=True, slots=True)
class FormerState:
    """A coordinator as the scheduler that has run it so far reports it."""

    slots: Mapping[str, SlotStatus] = field(default_factory=dict)
    """By nominal time."""
    end: str | None = None
    concurrency: int | None = None
    pause_at: str | None = None


@dataclass(frozen=True, slots=True)
class Deployment:
    """What `rayflow deploy` takes beside the code."""

    timing: Mapping[str, Any] = field(default_factory=dict)
    """The arguments of `authoring.schedule_flags.schedule_from_flags`."""
    declares: tuple[str, ...] = ()
    """More parameters that a trigger-only token may set."""
    unset: tuple[str, ...] = ()
    """Parameters of earlier deployments to drop."""
    reset: tuple[str, ...] = ()
    """Flags of earlier deployments to drop, without their leading dashes. "schedule" drops all its flags."""
    past: Past | None = None
    suspended: bool = False
    former: FormerState | None = None


@dataclass(frozen=True, slots=True)
class RerunRequest:
    failed: bool = False
    same_code: bool = False
    skip: Sequence[str] = ()
    params: Mapping[str, Any] = field(default_factory=dict)
    mounts: Mapping[str, str] = field(default_factory=dict)
    code: Submission | None = None
    """New code, for a run that was submitted and not deployed."""
    is_resolved: bool = False
    """Whether `params` may have taken in triggered values. Then they are not searched for `${secret()}`."""
    seen: str | None = None
    """The state that the console showed, from `queries.seen`. If the run's is another, it is refused."""
    no_cache: bool = False


def nominal_time(given: Moment | None, clock: str | None = None) -> datetime:
    """Reads a date, or a time with no offset, in the zone `clock`. Without one it is UTC."""
    if given is None:
        return datetime.now(UTC).replace(microsecond=0)
    if isinstance(given, datetime) and given.tzinfo:
        return given.astimezone(UTC)
    return read_moment(given, clock or "UTC")
