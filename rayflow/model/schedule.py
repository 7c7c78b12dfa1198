"""When work is due and what it waits for. coordinator.xml, Python and flags are three ways to write it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, Protocol

from rayflow.model.clock import TICK, Period, grid, same_clock, zone
from rayflow.model.cron import CronTimes, Dialect, check_weekdays, read_cron
from rayflow.model.dataset import Dataset, Instance, Logic, Selection
from rayflow.model.element import Element
from rayflow.model.sla import Sla

_MOST_WAITING = 500


@dataclass(frozen=True, slots=True)
class Periodic:
    period: Period
    type: Literal["periodic"] = "periodic"


@dataclass(frozen=True, slots=True)
class Crontab:
    expression: str
    dialect: Dialect
    zone: str
    """The clock that it is matched on. For Oozie that is the processing zone, whatever the coordinator's."""
    type: Literal["cron"] = "cron"


@dataclass(frozen=True, slots=True)
class Delayed:
    """Each time comes this many seconds after the run before it has ended."""

    seconds: float
    type: Literal["delayed"] = "delayed"


@dataclass(frozen=True, slots=True)
class Listed:
    """One time, or none for work that is only ever triggered."""

    times: tuple[datetime, ...] = ()
    type: Literal["listed"] = "listed"

    def first_from(self, moment: datetime) -> datetime | None:
        return min((time for time in self.times if time >= moment), default=None)

    def last_until(self, moment: datetime) -> datetime | None:
        return max((time for time in self.times if time <= moment), default=None)

    def count(self, start: datetime, end: datetime) -> int:
        return sum(start <= time < end for time in self.times)


@dataclass(frozen=True, slots=True)
class OnData:
    """No clock: each new version of an instance of these datasets asks for a slot."""

    datasets: tuple[Dataset, ...]
    first: datetime | None = None
    """Versions ask for no slot before this time."""
    type: Literal["data"] = "data"

    @property
    def finest(self) -> Dataset:
        """The dataset whose instances' times are the nominal times."""
        return min(self.datasets, key=lambda dataset: dataset.period.usual_seconds)

    def times_reading(self, instance: Instance) -> list[datetime]:
        """The nominal times at which that instance is the current one."""
        finest, end = self.finest, instance.end
        indexes = range(finest.grid.index(instance.time - TICK) + 1, finest.grid.index(end - TICK) + 1)
        times = (finest.grid.at(index) for index in indexes if finest.has(index))
        return [time for time in times if not self.first or time >= self.first]


Timetable = Periodic | Crontab | Delayed | Listed | OnData


class Times(Protocol):
    """A timetable's times, without regard to start and end. No method steps through them one by one."""

    def first_from(self, moment: datetime) -> datetime | None: ...

    def last_until(self, moment: datetime) -> datetime | None: ...

    def count(self, start: datetime, end: datetime) -> int:
        """How many there are from `start` up to but not including `end`."""


class Order(StrEnum):
    """What to do with several slots that are due."""

    FIFO = "FIFO"
    LIFO = "LIFO"
    LAST_ONLY = "LAST_ONLY"
    """Skip a slot that has not started by the next nominal time."""
    NONE = "NONE"
    """As LAST_ONLY, and also skip one that is more than a minute late."""

    @property
    def skips(self) -> bool:
        return self in (self.LAST_ONLY, self.NONE)


@dataclass(frozen=True, slots=True)
class Schedule:
    timetable: Timetable
    zone: str = "UTC"
    start: datetime | None = None
    """Inclusive. None is the time of the first deployment."""
    end: datetime | None = None
    """Exclusive."""
    concurrency: int | None = 1
    order: Order = Order.FIFO
    throttle: int = 12
    """A coordinator.xml's. See `Coordinator.throttle`."""
    timeout: float | None = None
    """Seconds that a slot may wait for data."""
    data_offset: float = 0.0
    """Seconds from a run's nominal time to its data time."""
    inputs: tuple[Selection, ...] = ()
    logic: Logic | None = None
    """None waits for every instance of every input."""
    outputs: tuple[Selection, ...] = ()
    sla: Sla | None = None
    contacts: tuple[str, ...] = ()
    """Who is alerted when a slot fails, times out or never starts."""
    processing_zone: str = "UTC"
    """Oozie's: the fixed offset in which a coordinator.xml's functions give and format times."""
    produces: bool = False
    """Whether the outputs are a Python workflow's, of which no instance is written by two runs at once."""

    def __setstate__(self, state: list[Any]) -> None:
        """A script's workflow is pickled with its schedule. Fields added since then get their defaults."""
        for at, each in enumerate(fields(self)):
            object.__setattr__(self, each.name, state[at] if at < len(state) else each.default)

    @property
    def clock(self) -> str:
        """The zone of a date, or of a time without an offset, that a user gives for this schedule."""
        return self.processing_zone if same_clock(self.zone, "UTC") else self.zone

    def check_unambiguous(self) -> None:
        """Refuses ambiguous cron weekdays in a new schedule. Stored schedules are not checked."""
        if isinstance(self.timetable, Crontab) and self.timetable.dialect is Dialect.UNIX:
            check_weekdays(self.timetable.expression)

    def starting(self, moment: datetime) -> "Schedule":
        """The schedule with this start, unless it has one of its own."""
        return self if self.start else replace(self, start=moment.replace(microsecond=0))

    @property
    def times(self) -> Times:
        assert self.start, "a schedule has times only once it has a start"
        match self.timetable:
            case Periodic(period=period):
                return grid(self.start, period, self.zone)
            case Crontab(expression=expression, dialect=dialect, zone=name):
                return CronTimes(read_cron(expression, dialect), zone(name))
            case Delayed():
                # The later ones depend on how long each run takes.
                return Listed((self.start,))
            case Listed():
                return self.timetable
            case OnData():
                return self.timetable.finest.grid

    @property
    def on_data(self) -> OnData | None:
        return self.timetable if isinstance(self.timetable, OnData) else None

    def next_time(self, moment: datetime) -> datetime | None:
        """The first nominal time of the clock that is not before this moment."""
        assert self.start, "a schedule has times only once it has a start"
        if self.on_data:
            return None
        earliest = self.start
        if isinstance(self.timetable, Periodic):
            earliest = grid(self.start, self.timetable.period, self.zone).origin
        time = self.times.first_from(max(moment, earliest))
        return None if time and self.end and time >= self.end else time

    def nominal_times(self, since: datetime | None = None) -> Iterator[datetime]:
        moment = since or self.start
        while moment and (time := self.next_time(moment)):
            yield time
            moment = time + TICK


@dataclass(frozen=True, slots=True)
class Coordinator:
    """A schedule with what it starts. For an app that is not a coordinator.xml, the texts are empty."""

    name: str
    schedule: Schedule
    properties: Mapping[str, str] = field(default_factory=dict)
    """The variables of its EL. All of them reach the workflow."""
    app_path: str = ""
    configuration: Mapping[str, str] = field(default_factory=dict)
    """More properties for the workflow, as EL to be evaluated for each slot."""
    sla: Element | None = None
    """The `<sla:info>`, which is also evaluated for each slot."""
    literal: tuple[str, ...] = ()
    """The properties whose values are never expanded."""
    traced: bool = False
    """Whether the app is a Python workflow, whose graph is traced anew for each run."""

    @property
    def throttle(self) -> int:
        """How many of the clock's slots may wait for data at once. Only XML has a setting for it."""
        return self.schedule.throttle if self.app_path else _MOST_WAITING


@dataclass(frozen=True, slots=True)
class Member:
    """A coordinator of a bundle, before its own file is read."""

    name: str
    app_path: str
    properties: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Bundle:
    name: str
    members: tuple[Member, ...]
    kick_off: datetime | None = None
