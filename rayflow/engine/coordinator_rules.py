"""A coordinator's stateless rules: a slot's wait for data, a backfill's times and a schedule's status."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import pairwise

from rayflow.model.clock import TICK
from rayflow.model.dataset import InstanceVersion
from rayflow.model.errors import InputError
from rayflow.model.schedule import Delayed, Listed, Schedule
from rayflow.model.slot import CoordinatorProgress, Slot, SlotCause, SlotStatus
from rayflow.model.status import RunStatus
from rayflow.model.units import format_time

MAX_BACKFILL = 10_000


class BackfillKind(StrEnum):
    MISSING = "missing"
    """Times that have no slot or were skipped, and that no trigger has run."""
    FAILED = "failed"
    """Slots that failed, were killed or timed out."""
    ALL = "all"


def first_status(schedule: Schedule, slot: Slot | None = None) -> SlotStatus:
    """A slot is WAITING if its schedule has inputs, unless a trigger asked for it."""
    triggered = slot and (slot.triggered or slot.cause is SlotCause.TRIGGER)
    has_inputs = schedule.inputs or schedule.on_data
    return SlotStatus.WAITING if has_inputs and not triggered else SlotStatus.READY


def can_answer_for(schedule: Schedule, slot: Slot, version: InstanceVersion) -> bool:
    """Whether a slot at a new version's time takes that version, which then needs no slot of its own.

    Its run must still be ahead, and must do everything anew. It takes one version of each dataset, and more
    only while it lacks other data, or where only the latest matters.
    """
    is_ahead = slot.status in (SlotStatus.WAITING, SlotStatus.READY)
    if not is_ahead or slot.triggered or slot.live_run or slot.only_failed or slot.same_code:
        return False
    is_first = all(each.dataset != version.dataset for each in slot.versions)
    return is_first or bool(slot.missing) or schedule.order.skips


def claims_of(schedule: Schedule, slot: Slot) -> set[object]:
    """What no other run of the schedule may be refreshing while this slot's is."""
    claims: set[object] = set()
    if schedule.on_data:
        claims.add(schedule.times.last_until(slot.nominal_time))
    if schedule.produces:
        usual = (instance.uri for output in schedule.outputs for instance in output.at(slot.nominal_time))
        claims.update(slot.writes or usual)
    return claims


def split_range(schedule: Schedule, skipped: Slot, times: Sequence[datetime]) -> list[Slot]:
    """Cuts a skipped range so that each of these sorted times in it is a slot of its own, with its number.

    It stays whole if it was made under another timetable.
    """
    every, first, last = schedule.times, skipped.nominal_time, skipped.last_time or skipped.nominal_time
    inside = times[bisect_left(times, first) : bisect_right(times, last)]
    if not inside or every.first_from(first) != first or every.count(first, last + TICK) != skipped.count:
        return [skipped]
    pieces, number = [], skipped.number
    for start, end in pairwise([first, *(t for time in inside for t in (time, time + TICK)), last + TICK]):
        if count := every.count(start, end):
            own_first, own_last = every.first_from(start), every.last_until(end - TICK) if count > 1 else None
            assert own_first
            pieces.append(
                replace(skipped, number=number, nominal_time=own_first, count=count, last_time=own_last)
            )
            number += count
    return pieces


def deadline(schedule: Schedule, slot: Slot) -> datetime | None:
    """After this time, a check that finds data missing times the slot out. Downtime alone never does."""
    if schedule.timeout is None or slot.since is None:
        return None
    return slot.since + timedelta(seconds=schedule.timeout)


def backfill_times(
    schedule: Schedule, progress: CoordinatorProgress, start: datetime, end: datetime, now: datetime
) -> list[datetime]:
    """The times from `start` to `end`, inclusive, that the clock has passed, even before its own start."""
    if isinstance(schedule.timetable, Delayed) or progress.cursor is None:
        raise InputError("a fixed delay has no times in the past to fill; trigger the app instead")
    if schedule.timetable == Listed():
        raise InputError(
            "it is only ever triggered, and has no times to fill; trigger it with --nominal-time"
        )
    if end < start:
        raise InputError(f"the range starts at {format_time(start)}, after its end, {format_time(end)}")
    end, times = min(end, now) + TICK, schedule.times
    if not schedule.on_data:
        end = min(end, progress.cursor)  # What lies beyond is still the clock's to make.
    elif initials := [each.initial for each in schedule.on_data.datasets if each.initial]:
        start = max(start, *initials)
    if start < end and (count := times.count(start, end)) > MAX_BACKFILL:
        raise InputError(f"that range has {count:,} slots; one backfill takes up to {MAX_BACKFILL:,}")
    found = []
    while (time := times.first_from(start)) and time < end:
        found.append(time)
        start = time + TICK
    return found


def choose_backfill(
    times: Iterable[datetime], slots: Iterable[Slot], which: BackfillKind, forgotten: datetime | None = None
) -> list[datetime]:
    """The times that a backfill of this kind starts. A time whose slot has not ended is never one.

    `slots` are in order of number. Where each version of its data gave a time a slot, the last one counts.
    """
    own: dict[datetime, SlotStatus] = {}
    triggered: dict[datetime, list[SlotStatus]] = defaultdict(list)
    for slot in slots:
        if slot.triggered:
            triggered[slot.nominal_time].append(slot.status)
        elif slot.count == 1 and slot.status is not SlotStatus.SKIPPED:
            own[slot.nominal_time] = slot.status

    def wanted(time: datetime) -> bool:
        statuses = [*triggered[time], *([own[time]] if time in own else [])]
        if which is BackfillKind.MISSING:
            return not statuses and not (forgotten and time <= forgotten)
        if not all(status.ended for status in statuses):
            return False
        if which is BackfillKind.FAILED and time in own:
            return own[time].went_wrong
        return which is BackfillKind.ALL or (bool(statuses) and all(status.went_wrong for status in statuses))

    return list(filter(wanted, times))


def final_status(progress: CoordinatorProgress) -> RunStatus:
    present = {status for status, count in progress.tally.items() if count} - {SlotStatus.IGNORED}
    if present <= {SlotStatus.SUCCEEDED, SlotStatus.SKIPPED}:
        return RunStatus.SUCCEEDED
    if present in ({SlotStatus.KILLED}, {SlotStatus.FAILED}):
        return RunStatus(present.pop())
    return RunStatus.DONEWITHERROR


def bundle_status(members: Collection[RunStatus], *, killed: bool) -> RunStatus:
    going = {status for status in members if not status.ended}
    if killed and not going:
        return RunStatus.KILLED
    if not going:
        return next(iter(members)) if len(set(members)) == 1 else RunStatus.DONEWITHERROR
    if going in ({RunStatus.SUSPENDED}, {RunStatus.PAUSED}) or set(members) == {RunStatus.PREP}:
        return going.pop()
    return RunStatus.RUNNING
