"""A schedule's slots, laid out by time on its own clock. A cell counts every slot that falls in it."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice, pairwise

import sqlalchemy as sa

from rayflow.model.clock import TICK
from rayflow.model.schedule import Schedule, Times
from rayflow.model.slot import Slot, SlotStatus
from rayflow.queries import schedule_views
from rayflow.queries.calendar_scales import Scale, scale_for
from rayflow.store import schedules
from rayflow.store.store import Store
from rayflow.store.tables import slots

WORST_FIRST = (
    SlotStatus.FAILED,
    SlotStatus.KILLED,
    SlotStatus.TIMEDOUT,
    SlotStatus.WAITING,
    SlotStatus.READY,
    SlotStatus.RUNNING,
    SlotStatus.SKIPPED,
    SlotStatus.IGNORED,
    SlotStatus.SUCCEEDED,
)

_MOST_ROWS = 14
_UPCOMING = 5
_SAMPLE = 100
"""How many of the latest slots decide the scale."""
_HORIZON = datetime(9998, 1, 1, tzinfo=UTC)
"""A later row might end in a year that no `datetime` has."""


@dataclass(slots=True)
class Cell:
    start: datetime
    end: datetime
    """Exclusive."""
    counts: Counter[SlotStatus] = field(default_factory=Counter)
    time: datetime | None = None
    """A time in it: that of a slot or, if it has none, one to come."""
    run_id: str | None = None
    """The run of the slot at `time`."""

    @property
    def statuses(self) -> list[tuple[SlotStatus, int]]:
        """Worst first."""
        return [(status, self.counts[status]) for status in WORST_FIRST if self.counts[status]]

    @property
    def last(self) -> datetime:
        return (self.end - TICK).replace(microsecond=0)


@dataclass(frozen=True, slots=True)
class Calendar:
    scale: Scale
    rows: list[list[Cell]]
    """Oldest first. Rows with nothing in them are left out."""
    earlier: datetime | None
    """The `before` that gives the rows before these, if there are any."""
    upcoming: list[datetime]


def calendar(store: Store, schedule_id: str, before: datetime | None) -> Calendar:
    """The latest rows that begin before that time, or without one, the latest rows and the times to come."""
    with store.database.read() as connection:
        row = schedules.get(connection, schedule_id)
        assert row.definition, "a bundle has no slots"
        upcoming = list(islice(schedule_views.upcoming_times(row), _UPCOMING))
        reader = _Reader(connection, schedule_id, row.definition.schedule, [] if before else upcoming)
        scale = scale_for(reader.sample(upcoming))
        rows: list[list[Cell]] = []
        before = min(before or _HORIZON, _HORIZON)
        while (time := reader.latest_before(before)) and len(rows) < _MOST_ROWS:
            rows.append(reader.cells(scale.edges(time, row.clock)))
            before = rows[-1][0].start
    return Calendar(scale, rows[::-1], before if time else None, upcoming)


def skipped_across(connection: sa.Connection, schedule_id: str, moment: datetime) -> Slot | None:
    """The range of skipped times that begins before this moment and has not ended by then."""
    slot = _last_skipped(connection, schedule_id, moment)
    return slot if slot and slot.last_time and slot.last_time >= moment else None


def _last_skipped(connection: sa.Connection, schedule_id: str, before: datetime) -> Slot | None:
    # With the bare column, SQLite would walk back through every slot of a schedule that has skipped none.
    time = slots.c.nominal_time + 0
    query = sa.select(slots.c.slot).where(*_of(schedule_id), slots.c.status == SlotStatus.SKIPPED)
    query = query.where(time < before.timestamp()).order_by(time.desc())
    found: Slot | None = connection.scalar(query.limit(1))
    return found


def _of(
    schedule_id: str, start: datetime | None = None, end: datetime | None = None
) -> Iterator[sa.ColumnElement[bool]]:
    yield slots.c.schedule_id == schedule_id
    if start:
        yield slots.c.nominal_time >= start.timestamp()
    if end:
        yield slots.c.nominal_time < end.timestamp()


@dataclass(frozen=True, slots=True)
class _EvenTimes:
    """Stands in for the timetable of a skipped range, once the schedule has been given another."""

    first: datetime
    last: datetime
    size: int

    def _before(self, moment: datetime) -> int:
        return min(max(-((self.first - moment) * (self.size - 1) // (self.last - self.first)), 0), self.size)

    def _at(self, index: int) -> datetime | None:
        time = self.first + (self.last - self.first) * index / (self.size - 1)
        return time if 0 <= index < self.size else None

    def first_from(self, moment: datetime) -> datetime | None:
        return self._at(self._before(moment))

    def last_until(self, moment: datetime) -> datetime | None:
        return self._at(self._before(moment + TICK) - 1)

    def count(self, start: datetime, end: datetime) -> int:
        return self._before(end) - self._before(start)


@dataclass(frozen=True, slots=True)
class _Reader:
    connection: sa.Connection
    schedule_id: str
    schedule: Schedule
    upcoming: list[datetime]

    def sample(self, upcoming: list[datetime]) -> list[datetime]:
        """Times that show how far apart the slots are. Triggers count only where there is no timetable."""
        query = sa.select(slots.c.slot).where(*_of(self.schedule_id)).order_by(slots.c.nominal_time.desc())
        latest = self.connection.scalars(query.limit(_SAMPLE)).all()
        timed = [slot.nominal_time for slot in latest if not slot.triggered] + upcoming
        for slot in (each for each in latest if each.last_time):
            timed += filter(None, [self._times_of(slot).first_from(slot.nominal_time + TICK)])
        return timed if len(timed) > 1 else [slot.nominal_time for slot in latest]

    def latest_before(self, moment: datetime) -> datetime | None:
        """The last slot's time, skipped time or time to come."""
        query = sa.select(sa.func.max(slots.c.nominal_time)).where(*_of(self.schedule_id, end=moment))
        found: list[datetime | None] = [time for time in self.upcoming if time < moment]
        if (seconds := self.connection.scalar(query)) is not None:
            found.append(datetime.fromtimestamp(seconds, UTC))
        if (skipped := _last_skipped(self.connection, self.schedule_id, moment)) and skipped.last_time:
            found.append(self._times_of(skipped).last_until(min(moment - TICK, skipped.last_time)))
        return max(filter(None, found), default=None)

    def cells(self, edges: list[datetime]) -> list[Cell]:
        cells = [Cell(start, end) for start, end in pairwise(edges)]
        for time in self.upcoming:
            if edges[0] <= time < edges[-1]:
                cells[bisect_right(edges, time) - 1].time = time
        for status, count, seconds, run_id in self._groups(edges):
            cell = cells[bisect_right(edges, time := datetime.fromtimestamp(seconds, UTC)) - 1]
            cell.counts[SlotStatus(status)] += count
            cell.time, cell.run_id = time, run_id
        in_row = (*_of(self.schedule_id, edges[0], edges[-1]), slots.c.status == SlotStatus.SKIPPED)
        across = skipped_across(self.connection, self.schedule_id, edges[0])
        for slot in filter(None, [across, *self.connection.scalars(sa.select(slots.c.slot).where(*in_row))]):
            if slot.last_time:
                self._spread(slot, slot.last_time + TICK, cells)
            else:
                cell = cells[bisect_right(edges, slot.nominal_time) - 1]
                cell.counts[SlotStatus.SKIPPED] += 1
                cell.time = slot.nominal_time
        return cells

    def _groups(self, edges: list[datetime]) -> sa.Result[str, int, float, str | None]:
        """Counts a row's slots in the database, in stretches of time of which none crosses a cell's edge."""
        length = math.gcd(*(int((edge - edges[0]).total_seconds()) for edge in edges))
        stretch = (slots.c.nominal_time - edges[0].timestamp()) // length
        in_row = (*_of(self.schedule_id, edges[0], edges[-1]), slots.c.status != SlotStatus.SKIPPED)
        firsts = sa.func.min(slots.c.nominal_time), sa.func.min(slots.c.run_id)
        query = sa.select(slots.c.status, sa.func.count(), *firsts).where(*in_row)
        return self.connection.execute(query.group_by(slots.c.status, stretch))

    def _spread(self, skipped: Slot, end: datetime, cells: list[Cell]) -> None:
        """Adds a range's times to their cells, except those that have had a slot of their own since."""
        times = self._times_of(skipped)
        start, end = max(skipped.nominal_time, cells[0].start), min(end, cells[-1].end)
        others = (*_of(self.schedule_id, start, end), slots.c.status != SlotStatus.SKIPPED)
        seconds = self.connection.scalars(sa.select(slots.c.nominal_time).where(*others).distinct())
        taken = [datetime.fromtimestamp(each, UTC) for each in seconds]
        for cell in cells:
            if (first := max(cell.start, start)) < (stop := min(cell.end, end)):
                filled = sum(times.count(time, time + TICK) for time in taken if first <= time < stop)
                if count := times.count(first, stop) - filled:
                    cell.counts[SlotStatus.SKIPPED] += count
                    cell.time = times.first_from(first)

    def _times_of(self, skipped: Slot) -> Times:
        first, last = skipped.nominal_time, skipped.last_time or skipped.nominal_time
        times = self.schedule.times
        is_current = times.first_from(first) == first and times.count(first, last + TICK) == skipped.count
        return times if is_current else _EvenTimes(first, last, skipped.count)
