"""The figures on the console's first page: what runs, what failed, what is late, and what comes next."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any

import sqlalchemy as sa

from rayflow.model.ids import is_schedule
from rayflow.model.slot import SlotCause, SlotStatus
from rayflow.model.status import RunStatus
from rayflow.model.units import parse_time
from rayflow.queries import run_views, schedule_views
from rayflow.queries.jobs import IS_WORKFLOW, find_runs
from rayflow.queries.responses import ScheduleSummary
from rayflow.queries.run_filter import RunFilter
from rayflow.store import runs
from rayflow.store import schedules as schedule_rows
from rayflow.store.store import Store
from rayflow.store.tables import runs as table
from rayflow.store.tables import schedules as schedule_table
from rayflow.store.tables import slas, slots

ACTIVE = (RunStatus.RUNNING, RunStatus.SUSPENDED, RunStatus.PREP)
UNSUCCESSFUL = (RunStatus.FAILED, RunStatus.KILLED)

_SHOWN = 8
_HOUR = 3600
_GRACE = 60
"""Seconds after its time at which a slot that has not started counts as late."""
_MOST_READ = 100


def overview(store: Store, now: float) -> dict[str, Any]:
    """Covers the last 24 hours."""
    since = now - 24 * _HOUR
    going: list[dict[str, Any]] = []
    for status in ACTIVE:  # One status at a time, or a long queue would hide what is running.
        going += find_runs(store, RunFilter([status]), _SHOWN - len(going))
    active = sa.select(table.c.status, sa.func.count()).where(table.c.status.in_(ACTIVE), IS_WORKFLOW)
    wrong = (table.c.status.in_(UNSUCCESSFUL), table.c.ended_at >= since, IS_WORKFLOW)
    failed = runs.ROWS.where(*wrong).order_by(table.c.ended_at.desc()).limit(_SHOWN)
    with store.database.read() as connection:
        late = [*_late_slots(connection, now, since), *_missed_slas(connection, since)]
        return {
            "active": Counter(dict(connection.execute(active.group_by(table.c.status)).all())),
            "going": going,
            "hours": _hours(connection, since, wrong),
            "failed": run_views.summaries(connection, runs.select(connection, failed)),
            "late": sorted(late, key=lambda each: -each["due"])[:_SHOWN],
            "late_count": len(late),
            "late_is_more": len(late) >= _MOST_READ,
            "next": _next(connection),
        }


def _hours(connection: sa.Connection, since: float, wrong: Sequence[Any]) -> list[dict[str, Any]]:
    starts = [since + at * _HOUR for at in range(24)]
    # One count for each hour is served from the index alone, where grouping would sort the whole day.
    counts = (
        sa.select(sa.func.count()).where(table.c.ended_at >= start, table.c.ended_at < start + _HOUR)
        for start in starts
    )
    ended = connection.execute(sa.select(*(count.scalar_subquery() for count in counts))).one()
    of_schedules = sa.select(table.c.ended_at).where(
        table.c.id.in_(sa.select(schedule_table.c.id)), table.c.ended_at + 0 >= since
    )
    others, failed = (
        Counter(int(time - since) // _HOUR for time in connection.scalars(query))
        for query in (of_schedules, sa.select(table.c.ended_at).where(*wrong))
    )
    return [
        {"start": start, "succeeded": ended[at] - others[at] - failed[at], "failed": failed[at]}
        for at, start in enumerate(starts)
    ]


def _late_slots(connection: sa.Connection, now: float, since: float) -> list[dict[str, Any]]:
    """Those that are overdue, and those that went wrong without a run, which no list of runs has."""
    latest = (
        sa.select(slots.c.schedule_id, slots.c.slot)
        .where(slots.c.schedule_id.in_(sa.select(schedule_table.c.id)))
        .order_by(slots.c.nominal_time.desc())
        .limit(_MOST_READ)
    )
    overdue = latest.where(
        slots.c.phase == "active", slots.c.status != SlotStatus.RUNNING, slots.c.nominal_time < now - _GRACE
    )
    never_ran = latest.where(
        slots.c.status.in_((SlotStatus.TIMEDOUT, SlotStatus.FAILED)),
        slots.c.ended_at >= since,
        (slots.c.status == SlotStatus.TIMEDOUT) | slots.c.run_id.is_(None),
    )
    rows = [row for row in connection.execute(overdue) if row.slot.cause is SlotCause.CLOCK]
    rows += connection.execute(never_ran)
    names = sa.select(table.c.id, table.c.name).where(table.c.id.in_({row.schedule_id for row in rows}))
    name_of = {row.id: row.name for row in connection.execute(names)}
    late = {each: [s for of, s in rows if of == each] for each in name_of}
    return [
        {
            "id": schedule_id,
            "slot": slot["number"],
            "name": name_of[schedule_id],
            "due": parse_time(slot["nominal_time"]).timestamp(),
            "status": slot["status"] if slot["ended_at"] else "LATE",
            "why": (slot["ended_at"] and slot["error"])
            or f"Waits for {next(iter(slot['waiting_for']), 'its turn')}",
        }
        for schedule_id, found in late.items()
        for slot in schedule_views.slots_json(connection, schedule_id, found)
    ]


def _missed_slas(connection: sa.Connection, since: float) -> list[dict[str, Any]]:
    query = sa.select(slas).where(
        sa.type_coerce(slas.c.missed, sa.Text) != "[]", sa.func.coalesce(slas.c.ended_at, since) >= since
    )
    return [
        {
            "id": row.run_id,
            "slot": int(row.part) if is_schedule(row.run_id) and row.part else None,
            "name": row.name,
            "due": row.sla.nominal_time.timestamp() if row.sla.nominal_time else row.started_at or since,
            "status": "LATE",
            "why": "Missed its SLA: " + ", ".join(kind.removesuffix("_MISS").lower() for kind in row.missed),
        }
        for row in connection.execute(query.order_by(slas.c.run_id.desc()).limit(_MOST_READ))
    ]


def _next(connection: sa.Connection) -> list[ScheduleSummary]:
    """The schedules that run next. Each wakes no later than its next time, so the first to wake suffice."""
    wakes = schedule_table.c.wake_at
    waking = sa.select(wakes, schedule_table.c.id).where(wakes.is_not(None)).order_by(wakes).limit(_MOST_READ)
    soonest: list[tuple[float, str]] = []
    for wake_at, each in connection.execute(waking).all():
        if len(soonest) == _SHOWN and wake_at >= soonest[-1][0]:
            break
        row = schedule_rows.get(connection, each)
        if not (row.progress.suspended or row.progress.held):
            soonest += [(time.timestamp(), each) for time in islice(schedule_views.upcoming_times(row), 1)]
            soonest = sorted(soonest)[:_SHOWN]
    return [schedule_views.summary(connection, schedule_rows.get(connection, each)) for _, each in soonest]
