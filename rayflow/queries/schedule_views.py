"""Schedules, their slots, SLAs and alerts as JSON, with secrets hidden."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby, islice, takewhile
from urllib.parse import urlsplit

import sqlalchemy as sa

from rayflow.engine.coordinator import CoordinatorMachine
from rayflow.model.clock import TICK, Period, Unit
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.fanout import Counts
from rayflow.model.schedule import Crontab, Delayed, Listed, OnData, Periodic, Schedule
from rayflow.model.secret_masking import Masker
from rayflow.model.slot import Slot, SlotCause, SlotStatus
from rayflow.model.units import format_duration, format_epoch, format_time
from rayflow.queries import rerun_code, run_views
from rayflow.queries.responses import (
    AlertView,
    BackfillView,
    DownstreamRuns,
    ScheduleAsRun,
    ScheduleSummary,
    ScheduleView,
    SlaView,
    SlotView,
    StaleRuns,
    TimetableView,
)
from rayflow.queries.slot_waits import SlotWaits
from rayflow.schedules import stale_slots
from rayflow.schedules.data_flow import Flow, FlowWalk
from rayflow.store import alerts as outbox
from rayflow.store import run_secrets, runs, schedules
from rayflow.store.schedules import ScheduleRow
from rayflow.store.store import Store
from rayflow.store.tables import runs as table
from rayflow.store.tables import schedules as schedule_table

_MOST_WAITS = 20
_SLOTS_WHILE_LIVE, _SLOTS_AT_THE_END = 1000, 10_000
"""A live schedule shows fewer slots, since progress displays ask for it again and again."""


def describe(connection: sa.Connection, schedule_id: str, *, limit: int | None = None) -> ScheduleView:
    """A coordinator with its latest `limit` slots, oldest first, or a bundle with its coordinators."""
    row, spec = schedules.get(connection, schedule_id), runs.spec_of(connection, schedule_id)
    masker = run_secrets.masker(connection, row.id, spec.params)
    view: ScheduleView = {
        # Mypy asks for "coordinators" here, though only a bundle has it.
        **as_run(connection, runs.get(connection, row.id)),  # type: ignore[typeddict-item]
        "params": masker.params(),
        "mounts": run_views.masked_mounts(spec.mounts, masker),
        "rerun_code": rerun_code.of_schedule(connection, row.id),
        "actions": [],
    }
    if row.definition is None:
        members = [summary(connection, member) for member in schedules.members(connection, row.id)]
        view["waiting_for"] += [f"{m['name']}: {wait}" for m in members for wait in m["waiting_for"]]
        view["coordinators"] = members
        view["actions"] = [{"name": m["name"], "status": m["status"], "run_id": m["id"]} for m in members]
    else:
        if limit is None:
            limit = _SLOTS_AT_THE_END if row.state.status.ended else _SLOTS_WHILE_LIVE
        latest = schedules.find_slots(connection, row.id, newest_first=True, limit=limit)
        view["actions"] += slots_json(connection, row.id, sorted(latest, key=lambda slot: slot.number))
    if not row.state.status.ended and not schedules.has_scheduler(connection, row):
        by_hand = "" if schedules.get(connection, row.scope).app else f"`rayflow resume {row.scope}` or "
        view["waiting_for"].insert(0, f"an owner: it has no owner, and {by_hand}a gateway takes it over")
    return view


def summary(connection: sa.Connection, row: ScheduleRow) -> ScheduleSummary:
    """A schedule without its slots and parameters."""
    definition, progress = row.definition, row.progress
    upcoming = next(upcoming_times(row), None)
    tally = Counter(progress.tally)
    for member in schedules.members(connection, row.id) if row.is_bundle else ():
        tally.update(member.progress.tally)
    wrong = [f"{count} {status}" for status, count in sorted(tally.items()) if status.went_wrong]
    return {
        "id": row.id,
        "name": row.name,
        "status": row.state.status.value,
        "result": None,
        "error": f"slots: {', '.join(wrong)}" if wrong and row.state.status.ended else None,
        "waiting_for": list(islice(_waits(connection, row, upcoming), _MOST_WAITS)),
        "subtasks": run_views.of_counts(Counts()),
        "app": row.app,
        "parent_id": row.parent_id,
        "user": row.user,
        "created_at": format_epoch(row.created_at),
        "started_at": _stamp(row.state.started_at),
        "ended_at": _stamp(row.state.ended_at),
        "next_time": _time(upcoming),
        "pause_time": _time(progress.pause_at),
        "schedule": _timetable(definition.schedule) if definition else None,
        "slots": {status.value: count for status, count in tally.items()},
    }


def as_run(connection: sa.Connection, row: runs.RunRow) -> ScheduleAsRun:
    """A schedule as a row in the list of runs."""
    view = summary(connection, schedules.get(connection, row.id))
    # Mypy asks for the keys that only a workflow's row has.
    return {**view, "reruns": row.number, "nominal_time": run_views.nominal_time(row)}  # type: ignore[typeddict-item]


def without_slots(store: Store, schedule_id: str) -> ScheduleView:
    with store.database.read() as connection:
        return describe(connection, schedule_id, limit=0)


def summary_of(store: Store, schedule_id: str) -> ScheduleSummary:
    with store.database.read() as connection:
        return summary(connection, schedules.get(connection, schedule_id))


def listing(store: Store, *, limit: int, offset: int) -> list[ScheduleSummary]:
    """Coordinators and bundles, newest first."""
    with store.database.read() as connection:
        return [summary(connection, row) for row in schedules.newest(connection, limit, offset)]


def find(store: Store, text: str, limit: int, offset: int) -> list[ScheduleSummary]:
    """Schedules with `text` in their name: live ones by name, and then ended ones, newest first."""
    name, has_ended = sa.func.coalesce(schedule_table.c.app, table.c.name), table.c.ended_at.is_not(None)
    query = sa.select(table.c.id).select_from(schedule_table.join(table))
    query = query.where(name.icontains(text, autoescape=True)) if text else query
    query = query.order_by(has_ended, sa.case((has_ended, ""), else_=name), table.c.serial.desc())
    with store.database.read() as connection:
        ids = connection.scalars(query.limit(limit).offset(offset)).all()
        return [summary(connection, schedules.get(connection, each)) for each in ids]


def slots(
    store: Store, schedule_id: str, *, status: str | None, limit: int, offset: int, newest_first: bool
) -> list[SlotView]:
    if status and status.upper() not in list(SlotStatus):
        raise InputError(f"{status!r} is not a slot's status{did_you_mean(status.upper(), SlotStatus)}")
    statuses = [SlotStatus(status.upper())] if status else []
    with store.database.read() as connection:
        found = schedules.find_slots(
            connection, schedule_id, statuses=statuses, newest_first=newest_first, limit=limit, offset=offset
        )
        return slots_json(connection, schedule_id, found)


def slot_numbered(store: Store, schedule_id: str, number: int) -> list[SlotView]:
    """The slot with that number, or an empty list."""
    with store.database.read() as connection:
        found = schedules.find_slots(connection, schedule_id, numbers=(number, number))
        return slots_json(connection, schedule_id, found)


def slots_json(connection: sa.Connection, schedule_id: str, found: Iterable[Slot]) -> list[SlotView]:
    masker, found, waits = run_secrets.masker(connection, schedule_id), list(found), None
    if any(slot.status in (SlotStatus.WAITING, SlotStatus.READY) for slot in found):
        running = schedules.find_slots(connection, schedule_id, statuses=[SlotStatus.RUNNING])
        writers = Flow.of(connection, schedule_id).being_written(connection)
        waits = SlotWaits(schedules.get(connection, schedule_id), running, writers)
    return [_slot_json(schedule_id, slot, waits.of(slot) if waits else [], masker) for slot in found]


def _slot_json(schedule_id: str, slot: Slot, waits: list[str], masker: Masker) -> SlotView:
    return {
        "name": f"{schedule_id}@{slot.number}",
        "number": slot.number,
        "nominal_time": format_time(slot.nominal_time),
        "status": slot.status.value,
        "run_id": slot.run_id,
        "cause": slot.asked_by.value,
        "missing": [masker.text(path) for path in slot.missing],
        "waiting_for": list(map(masker.text, waits)),
        "count": slot.count,
        "elsewhere": slot.elsewhere,
        "last_time": _time(slot.last_time),
        "created_at": _stamp(slot.created_at),
        "started_at": _stamp(slot.started_at),
        "ended_at": _stamp(slot.ended_at),
        "error": slot.error and masker.text(slot.error),
    }


def backfill(
    store: Store, schedule_id: str, times: Sequence[datetime], *, preview: bool, now: datetime | None = None
) -> BackfillView:
    """A backfill's times, with the runs that their data starts or leaves stale if they all succeed."""
    downstream: list[DownstreamRuns] = []
    stale: list[StaleRuns] = []
    with store.database.read() as connection:
        following = FlowWalk(connection).downstream(schedule_id, times, now or datetime.now(UTC))
        for other, own in following.items():
            row, texts = schedules.get(connection, other), list(map(format_time, own))
            name = row.app or row.name
            downstream.append(
                {"id": other, "name": name, "times": texts, "is_suspended": row.progress.suspended}
            )
        for other, left in stale_slots.left_by(connection, {schedule_id: times, **following}).items():
            row, texts = schedules.get(connection, other), [format_time(slot.nominal_time) for slot in left]
            command = f"rayflow rerun {other} --slots {_as_ranges(slot.number for slot in left)}"
            stale.append({"id": other, "name": row.app or row.name, "times": texts, "command": command})
    shown = list(map(format_time, times))
    return {"id": schedule_id, "preview": preview, "times": shown, "downstream": downstream, "stale": stale}


def _as_ranges(numbers: Iterable[int]) -> str:
    """Such as `1,3-5`."""
    groups = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    ranges = ([number for _, number in group] for _, group in groups)
    return ",".join(f"{each[0]}-{each[-1]}" if each[1:] else str(each[0]) for each in ranges)


def next_times(store: Store, schedule_id: str, count: int) -> list[datetime]:
    with store.database.read() as connection:
        return list(islice(upcoming_times(schedules.get(connection, schedule_id)), count))


def slas(store: Store, job_id: str, *, limit: int = 100, offset: int = 0) -> list[SlaView]:
    """The SLAs of a workflow and its actions, or of a coordinator's slots, latest first."""
    with store.database.read() as connection:
        found = outbox.latest_slas(connection, job_id, limit, offset)
    return [
        {
            "subject": each.subject,
            "name": each.name,
            "nominal_time": _time(each.sla.nominal_time),
            "should_start": each.sla.should_start,
            "should_end": each.sla.should_end,
            "max_duration": each.sla.max_duration,
            "started_at": _stamp(each.started_at),
            "ended_at": _stamp(each.ended_at),
            "missed": [kind.value for kind in each.missed],
        }
        for each in found
    ]


def alerts(store: Store, job_id: str, *, limit: int = 100, offset: int = 0) -> list[AlertView]:
    """A job's alerts, newest first. Only a webhook's host is shown, since its URL is often a secret."""
    with store.database.read() as connection:
        masker = run_secrets.masker(connection, job_id)
        found = outbox.deliveries_of(connection, job_id, limit, offset)
    return [
        {
            "id": each.id,
            "kind": each.alert["kind"] if each.alert else "NOTIFICATION",
            "subject": each.alert["subject"] if each.alert else each.run_id,
            "to": masker.text(each.route if urlsplit(each.contact).netloc else each.contact),
            "status": "PENDING" if each.due_at else "FAILED" if each.error else "DELIVERED",
            "attempts": each.attempts,
            "error": each.error and masker.text(each.error),
            "created_at": format_epoch(each.created_at),
        }
        for each in found
    ]


def upcoming_times(row: ScheduleRow) -> Iterator[datetime]:
    """The nominal times that have no slot yet. A fixed delay has at most one, and none during a run."""
    if row.definition and (first := CoordinatorMachine(row.definition.schedule, row.progress).next_time()):
        yield first
        if not isinstance((schedule := row.definition.schedule).timetable, Delayed):
            pause = row.progress.pause_at
            yield from takewhile(lambda time: not pause or time < pause, schedule.nominal_times(first + TICK))


def _waits(connection: sa.Connection, row: ScheduleRow, upcoming: datetime | None) -> Iterator[str]:
    progress = row.progress
    if row.definition is None or row.state.status.ended:
        return
    if progress.suspended or progress.held:
        yield f"`rayflow resume {row.id}`: it is {'suspended' if progress.suspended else 'held'}"
        return
    if progress.killed:
        yield "its runs to end: it was killed"
    if progress.kick_off and progress.kick_off > datetime.now(UTC):
        yield f"its bundle's kick-off time, {format_time(progress.kick_off)}"
    schedule = row.definition.schedule
    counts, limit = progress.tally, schedule.concurrency
    if counts.get(SlotStatus.READY) and limit is not None and counts.get(SlotStatus.RUNNING, 0) >= limit:
        yield f"a run to end: more slots are ready, and the concurrency is {limit}"
    active = schedules.active_slots(connection, row.id) if counts.get(SlotStatus.WAITING) else []
    masker = run_secrets.masker(connection, row.id) if active else Masker()
    by_clock = sum(slot.cause is SlotCause.CLOCK and slot.status is SlotStatus.WAITING for slot in active)
    if upcoming and upcoming <= datetime.now(UTC) and by_clock >= row.definition.throttle:
        yield f"one of {by_clock} slots to get its data: the throttle holds back the later times"
    for slot in sorted(active, key=lambda slot: slot.nominal_time):
        for wait in [slot.error] if slot.error else slot.missing:
            yield f"{masker.text(wait)} (slot {slot.number}, {format_time(slot.nominal_time)})"
    if upcoming and upcoming > datetime.now(UTC):
        yield f"its next time, {format_time(upcoming)}"
    elif schedule.on_data and not (progress.open_slots or progress.killed):
        yield f"a new version of {' or '.join(each.name for each in schedule.on_data.datasets)}"
    elif progress.pause_at and not upcoming:
        yield f"the pause at {format_time(progress.pause_at)} to be lifted"


def _timetable(schedule: Schedule) -> TimetableView:
    return {
        "frequency": _frequency(schedule),
        "timezone": schedule.zone,
        "clock": schedule.clock,
        "start": _time(schedule.start),
        "end": _time(schedule.end),
        "concurrency": schedule.concurrency,
        "execution": schedule.order.value,
        "timeout": schedule.timeout,
    }


def _frequency(schedule: Schedule) -> str:
    match schedule.timetable:
        case Crontab(expression=expression):
            return expression
        case Delayed(seconds=seconds):
            return f"{format_duration(seconds)} after each run"
        case Listed(times=times):
            return f"at {', '.join(map(format_time, times))}" if times else "when triggered"
        case OnData(datasets=datasets):
            return f"on {' and '.join(each.name for each in datasets)}"
        case Periodic(period=period):
            return frequency_of(period)


def frequency_of(period: Period) -> str:
    if period.unit is Unit.SECOND:
        return f"every {format_duration(period.count)}"
    length = period.unit if period.count == 1 else f"{period.count} {period.unit}s"
    return f"at the end of every {length}" if period.aligned else f"every {length}"


def _stamp(time: datetime | float | None) -> str | None:
    """When something happened, to the millisecond."""
    return format_epoch(time.timestamp() if isinstance(time, datetime) else time)


def _time(time: datetime | None) -> str | None:
    return format_time(time) if time else None
