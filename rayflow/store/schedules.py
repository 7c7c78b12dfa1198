"""Reading and writing schedules and their slots. Every function works inside its caller's transaction."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from rayflow.model.errors import NotFoundError
from rayflow.model.ids import JobKind, kind_of
from rayflow.model.records import RunState
from rayflow.model.schedule import Coordinator
from rayflow.model.secret_detection import secrets_of
from rayflow.model.slot import CoordinatorProgress, Slot, SlotCause, SlotStatus
from rayflow.store import owners, run_secrets
from rayflow.store.database import upsert
from rayflow.store.tables import coordinators, counters, duties, notices, runs, schedules, slots
from rayflow.store.tables import owners as owner_rows

_ACTIVE, _ENDED = "active", "ended"
_QUEUES = [cause.value for cause in SlotCause if cause is not SlotCause.CLOCK]
"""The phases of slots that were asked for and are not yet admitted. Each phase is a slot's cause."""
_LEADER = "timekeeping"


@dataclass(frozen=True, slots=True)
class ScheduleRow:
    id: str
    name: str
    user: str
    created_at: float
    parent_id: str | None
    """Its bundle."""
    owner: str | None
    """The process that runs it in the foreground. None if gateways run it."""
    state: RunState
    app: str | None
    revision: int
    retired: bool
    progress: CoordinatorProgress
    definition: Coordinator | None
    """None for a bundle."""

    @property
    def is_bundle(self) -> bool:
        return self.definition is None

    @property
    def scope(self) -> str:
        """The id of the job that it belongs to: its bundle's, or its own."""
        return self.parent_id or self.id

    @property
    def clock(self) -> str:
        """The zone of times that are given without an offset. A bundle's coordinators each have their own."""
        return self.definition.schedule.clock if self.definition else "UTC"


_JOINED = schedules.join(runs, runs.c.id == schedules.c.id)
# A run that has ended keeps the name of its last owner, and a schedule can come back from its end.
_OWNER = sa.select(owner_rows.c.id).where(owner_rows.c.id == runs.c.owner).scalar_subquery()
_COLUMNS = {**coordinators.c, **runs.c, **schedules.c, "owner": _OWNER}
ROWS = sa.select(*(_COLUMNS[name] for name in ScheduleRow.__slots__)).select_from(
    _JOINED.outerjoin(coordinators, coordinators.c.id == schedules.c.id)
)
_GET = ROWS.where(schedules.c.id == sa.bindparam("schedule"))
_UPDATE = schedules.update().where(schedules.c.id == sa.bindparam("schedule"))
_LOCK = sa.select(counters.c.value).where(counters.c.name == "serial").with_for_update()
_SLOTS = sa.select(slots.c.slot).where(slots.c.schedule_id == sa.bindparam("schedule"))
_IN_PHASE = _SLOTS.where(slots.c.phase == sa.bindparam("phase"))
_ENDS = sa.select(runs.c.id, runs.c.ended_at).where(runs.c.id.in_(sa.bindparam("ids", expanding=True)))


def lock(connection: sa.Connection) -> None:
    """Serialises every transaction that writes a schedule.

    It takes the lock that numbering a run takes anyway. With only one lock, there can be no deadlock.
    """
    if connection.dialect.name != "sqlite":
        connection.execute(_LOCK)


def create(connection: sa.Connection, schedule_id: str, progress: CoordinatorProgress) -> None:
    row = {"id": schedule_id, "revision": 0, "retired": False, "progress": progress}
    connection.execute(schedules.insert(), row)


def define(connection: sa.Connection, schedule_id: str, definition: Coordinator) -> None:
    run_secrets.add(connection, schedule_id, secrets_of(definition))
    stored = run_secrets.encrypter(connection, schedule_id)(definition)
    upsert(connection, coordinators, [{"id": schedule_id, "definition": stored}])


def update(connection: sa.Connection, schedule_id: str, **columns: Any) -> None:
    connection.execute(_UPDATE, {"schedule": schedule_id, **columns})


def get(connection: sa.Connection, schedule_id: str) -> ScheduleRow:
    if row := connection.execute(_GET, {"schedule": schedule_id}).first():
        return ScheduleRow(*row)
    raise NotFoundError(f"there is no coordinator or bundle {schedule_id}")


def members(connection: sa.Connection, bundle_id: str) -> list[ScheduleRow]:
    query = ROWS.where(runs.c.parent_id == bundle_id).order_by(runs.c.serial)
    return [ScheduleRow(*row) for row in connection.execute(query)]


def newest(connection: sa.Connection, limit: int, offset: int) -> list[ScheduleRow]:
    query = ROWS.order_by(runs.c.serial.desc()).limit(limit).offset(offset)
    return [ScheduleRow(*row) for row in connection.execute(query)]


def live(connection: sa.Connection) -> list[ScheduleRow]:
    """Those that have not ended, oldest first."""
    query = ROWS.where(runs.c.ended_at.is_(None)).order_by(runs.c.serial)
    return [ScheduleRow(*row) for row in connection.execute(query)]


def current(connection: sa.Connection) -> list[ScheduleRow]:
    """Those that have not ended, and then those of apps that have."""
    rows = live(connection)
    return rows + [get(connection, each) for each in sorted(deployed(connection) - {row.id for row in rows})]


def revision(connection: sa.Connection, schedule_id: str) -> int:
    query = sa.select(schedules.c.revision).where(schedules.c.id == schedule_id)
    number: int = connection.execute(query).scalar_one()
    return number


_OF_APP = sa.select(schedules.c.id).where(schedules.c.app == sa.bindparam("app"))


def of_app(connection: sa.Connection, app: str) -> str | None:
    schedule_id: str | None = connection.scalar(_OF_APP, {"app": app})
    return schedule_id


def deployed(connection: sa.Connection) -> set[str]:
    """The schedules of apps, with the coordinators of their bundles."""
    tops = sa.select(schedules.c.id).where(schedules.c.app.is_not(None))
    bundles = tops.where(schedules.c.id.endswith(JobKind.BUNDLE.suffix)).correlate(None)
    below = sa.select(schedules.c.id).select_from(_JOINED).where(runs.c.parent_id.in_(bundles))
    return {*connection.scalars(tops), *connection.scalars(below)}


# Slots.


def save_slots(connection: sa.Connection, schedule_id: str, changed: Iterable[Slot]) -> None:
    rows = [
        {
            "schedule_id": schedule_id,
            "number": slot.number,
            "nominal_time": slot.nominal_time.timestamp(),
            "status": slot.status,
            "phase": _ENDED if slot.status.ended else _ACTIVE if slot.since else slot.cause,
            "run_id": slot.run_id,
            "ended_at": slot.ended_at and slot.ended_at.timestamp(),
            "slot": slot,
        }
        for slot in changed
    ]
    if rows:
        encrypt = run_secrets.encrypter(connection, schedule_id)
        upsert(connection, slots, [{**row, "slot": encrypt(row["slot"])} for row in rows])


def active_slots(connection: sa.Connection, schedule_id: str) -> list[Slot]:
    """The slots that are running, ready or waiting for data."""
    return list(connection.scalars(_IN_PHASE, {"schedule": schedule_id, "phase": _ACTIVE}))


def queues(
    connection: sa.Connection, schedule_id: str, limit: int | None, *, newest_first: bool
) -> list[list[Slot]]:
    """The heads of the queues of slots that the clock did not make."""
    order = [column.desc() if newest_first else column for column in (slots.c.nominal_time, slots.c.number)]
    query = _IN_PHASE.order_by(*order).limit(limit)
    return [list(connection.scalars(query, {"schedule": schedule_id, "phase": phase})) for phase in _QUEUES]


def find_slots(
    connection: sa.Connection,
    schedule_id: str,
    *,
    numbers: tuple[int, int] | None = None,
    times: tuple[datetime, datetime] | None = None,
    run_ids: Collection[str] | None = None,
    statuses: Collection[SlotStatus] = (),
    limit: int | None = None,
    offset: int = 0,
    newest_first: bool = False,
) -> list[Slot]:
    """By number. Ranges include both ends."""
    query = _SLOTS.order_by(slots.c.number.desc() if newest_first else slots.c.number)
    if numbers:
        query = query.where(slots.c.number.between(*numbers))
    if times:
        query = query.where(slots.c.nominal_time.between(times[0].timestamp(), times[1].timestamp()))
    if statuses:
        query = query.where(slots.c.status.in_(statuses))
    if run_ids is not None:
        # With the schedule or the order in the query, SQLite would read all of the schedule's slots.
        query = sa.select(slots.c.slot).where(slots.c.run_id.in_(run_ids))
    return list(connection.scalars(query.limit(limit).offset(offset or None), {"schedule": schedule_id}))


def open_times(connection: sa.Connection, schedule_id: str) -> list[float]:
    """The nominal times of the slots that have not ended."""
    is_open = (slots.c.schedule_id == schedule_id, slots.c.phase.in_([_ACTIVE, *_QUEUES]))
    return list(connection.scalars(sa.select(slots.c.nominal_time).where(*is_open).distinct()))


def range_reaching(connection: sa.Connection, schedule_id: str, time: datetime) -> list[Slot]:
    """The skipped range that begins before that time and lasts until it or later, or an empty list."""
    earlier = _SLOTS.where(slots.c.status == SlotStatus.SKIPPED, slots.c.nominal_time < time.timestamp())
    found = connection.scalars(
        earlier.order_by(slots.c.nominal_time.desc()).limit(1), {"schedule": schedule_id}
    )
    return [slot for slot in found if slot.last_time and slot.last_time >= time]


def held_runs(connection: sa.Connection, schedule_id: str) -> list[str]:
    """The runs that wait for their turn in the schedule."""
    is_held = (runs.c.parent_id == schedule_id, runs.c.held == sa.true(), runs.c.ended_at.is_(None))
    return list(connection.scalars(sa.select(runs.c.id).where(*is_held)))


def unscheduled_runs(
    connection: sa.Connection, name: str, first: datetime, last: datetime
) -> list[tuple[str, float, str]]:
    """The id, nominal time and status of each workflow of this name that has no parent."""
    query = sa.select(runs.c.id, runs.c.nominal_time, runs.c.status).where(
        runs.c.name == name,
        runs.c.parent_id.is_(None),
        runs.c.id.endswith(JobKind.WORKFLOW.suffix),
        runs.c.nominal_time.between(first.timestamp(), last.timestamp()),
    )
    return [(row.id, row.nominal_time, row.status) for row in connection.execute(query)]


def unfinished(connection: sa.Connection, run_ids: Collection[str]) -> set[str]:
    rows = connection.execute(_ENDS, {"ids": list(run_ids)}) if run_ids else ()
    return {run_id for run_id, ended_at in rows if ended_at is None}


def drop_ended_slots(connection: sa.Connection, before: datetime) -> dict[str, float]:
    """Deletes old slots, and returns the latest deleted nominal time of each schedule."""
    old = slots.c.ended_at < before.timestamp()
    latest = sa.select(slots.c.schedule_id, sa.func.max(slots.c.nominal_time)).where(old)
    lost = {row[0]: row[1] for row in connection.execute(latest.group_by(slots.c.schedule_id))}
    connection.execute(slots.delete().where(old))
    return lost


# For the scheduler. `scope` is the id of one job in the foreground, or None for all that gateways run.


def _in_scope(scope: str | None) -> sa.ColumnElement[bool]:
    if scope:
        # Not for a coordinator, whose children are all the runs that it ever made.
        itself = runs.c.id == scope
        return itself | (runs.c.parent_id == scope) if kind_of(scope) is JobKind.BUNDLE else itself
    return _OWNER.is_(None)


def set_owner(connection: sa.Connection, job_id: str, owner: str | None) -> None:
    """Gives a job and its coordinators to a foreground process, or with None back to the gateways."""
    ids = list(connection.scalars(sa.select(schedules.c.id).select_from(_JOINED).where(_in_scope(job_id))))
    connection.execute(runs.update().where(runs.c.id.in_(ids)).values(owner=owner))


def live_runs(connection: sa.Connection, job_id: str) -> list[str]:
    """The ids of the runs that a job's slots have going."""
    ids = sa.select(schedules.c.id).select_from(_JOINED).where(_in_scope(job_id))
    going = (slots.c.schedule_id.in_(ids), slots.c.phase == _ACTIVE, slots.c.status == SlotStatus.RUNNING)
    return list(connection.scalars(sa.select(slots.c.run_id).where(*going)))


def wake_times(scope: str | None) -> sa.Select[Any]:
    """A query for the ids of schedules and when to wake them, soonest first."""
    query = sa.select(schedules.c.wake_at, schedules.c.id).select_from(_JOINED)
    return query.where(schedules.c.wake_at.is_not(None), _in_scope(scope)).order_by(schedules.c.wake_at)


def wake_abandoned(connection: sa.Connection, scope: str | None, scheduler: str, now: float) -> None:
    """Wakes the schedules for which another scheduler had unfinished work in memory."""
    others = (schedules.c.tended_by < scheduler) | (schedules.c.tended_by > scheduler)
    left = sa.select(schedules.c.id).select_from(_JOINED).where(others, _in_scope(scope))
    if ids := list(connection.scalars(left)):
        lock(connection)
        connection.execute(_UPDATE, [{"schedule": each, "wake_at": now, "tended_by": None} for each in ids])


def leader(connection: sa.Connection) -> str | None:
    """The live owner that runs the gateways' schedules, if there is one."""
    holder = connection.scalar(sa.select(duties.c.owner).where(duties.c.name == _LEADER))
    return holder if holder in owners.living(connection) else None


def has_scheduler(connection: sa.Connection, row: ScheduleRow) -> bool:
    """Whether a live process runs this schedule, or is about to."""
    return row.owner in owners.living(connection) or leader(connection) is not None


def become_leader(connection: sa.Connection, owner: str) -> bool:
    """Makes `owner` the leader if there is none. Returns whether it is the leader now."""
    lock(connection)
    if (holder := leader(connection)) is None:
        upsert(connection, duties, [{"name": _LEADER, "owner": owner}])
    return holder in (None, owner)


def add_notices(connection: sa.Connection, uris: Collection[str], now: float) -> None:
    """Reports paths as ready. The rows are kept for a minute, so that every scheduler sees them."""
    if uris:
        lock(connection)
        connection.execute(notices.delete().where(notices.c.created_at < now - 60))
        connection.execute(notices.insert(), [{"uri": uri, "created_at": now} for uri in uris])


def notices_after(connection: sa.Connection, notice_id: int) -> list[tuple[str, float]]:
    """Each URI, with the time of its notice."""
    query = sa.select(notices.c.uri, notices.c.created_at).where(notices.c.id > notice_id)
    return [(row.uri, row.created_at) for row in connection.execute(query)]
