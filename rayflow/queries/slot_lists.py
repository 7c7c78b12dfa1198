"""The slots that a schedule's page lists, and those that its buttons act on."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from rayflow.model.errors import ConflictError, InputError, did_you_mean
from rayflow.model.slot import SlotStatus
from rayflow.queries import rerun_code, schedule_views, seen
from rayflow.queries.calendar import WORST_FIRST, skipped_across
from rayflow.queries.responses import SlotView
from rayflow.store import schedules
from rayflow.store.store import Store
from rayflow.store.tables import slots

WRONG = [status for status in SlotStatus if status.went_wrong]
UNSTARTED = [SlotStatus.WAITING, SlotStatus.READY]


@dataclass(frozen=True, slots=True)
class SlotFilter:
    status: SlotStatus | None = None
    start: datetime | None = None
    end: datetime | None = None
    """Inclusive."""


def read_status(text: str) -> SlotStatus:
    if text.upper() not in list(SlotStatus):
        raise InputError(
            f"{text!r:.100} is not a slot's status{did_you_mean(text[:100].upper(), SlotStatus)}"
        )
    return SlotStatus(text.upper())


def find(store: Store, schedule_id: str, wanted: SlotFilter, limit: int, offset: int) -> list[SlotView]:
    """Newest first. Between two times the worst come first, so that triggers never bury a failure."""
    query = sa.select(slots.c.slot).where(slots.c.schedule_id == schedule_id)
    with store.database.read() as connection:
        if wanted.status:
            query = query.where(slots.c.status == wanted.status)
        if wanted.start:
            across = skipped_across(connection, schedule_id, wanted.start)
            is_later = slots.c.nominal_time >= wanted.start.timestamp()
            query = query.where(is_later | (slots.c.number == across.number) if across else is_later)
        if wanted.end:
            query = query.where(slots.c.nominal_time <= wanted.end.timestamp())
        if wanted.start and wanted.end:
            ranks = {status.value: rank for rank, status in enumerate(WORST_FIRST)}
            query = query.order_by(sa.case(ranks, value=slots.c.status))
        found = connection.scalars(query.order_by(slots.c.number.desc()).limit(limit).offset(offset)).all()
        return schedule_views.slots_json(connection, schedule_id, found)


def lacking_data(store: Store, schedule_id: str) -> list[SlotView]:
    """The slots that wait for a path, oldest first."""
    with store.database.read() as connection:
        waiting = [slot for slot in schedules.active_slots(connection, schedule_id) if slot.missing]
        waiting.sort(key=lambda slot: slot.nominal_time)
        return schedule_views.slots_json(connection, schedule_id, waiting)


def unstarted(store: Store, schedule_id: str) -> list[int]:
    """The numbers of the slots that are still to start, in order."""
    with store.database.read() as connection:
        return _unstarted(connection, schedule_id)


def _unstarted(connection: sa.Connection, schedule_id: str) -> list[int]:
    query = sa.select(slots.c.number).where(slots.c.schedule_id == schedule_id, slots.c.status.in_(UNSTARTED))
    return sorted(connection.scalars(query))


def went_wrong(store: Store, schedule_id: str) -> tuple[int, str]:
    """How many slots of a coordinator or a bundle went wrong, and the state that their rerun depends on."""
    with store.database.read() as connection:
        return _went_wrong(connection, schedule_id)


def _went_wrong(connection: sa.Connection, schedule_id: str) -> tuple[int, str]:
    is_bundle = schedules.get(connection, schedule_id).is_bundle
    members = [each.id for each in schedules.members(connection, schedule_id)] if is_bundle else [schedule_id]
    query = sa.select(sa.func.count(), sa.func.sum(slots.c.number), sa.func.max(slots.c.ended_at))
    query = query.where(slots.c.schedule_id.in_(members), slots.c.status.in_(WRONG))
    figures = connection.execute(query).one()
    return figures[0], seen.state(*figures, rerun_code.of_schedule(connection, schedule_id))


# Guards. Each is called within a change's transaction, and refuses it if a form showed something else.


def check_went_wrong(schedule_id: str, shown: str | None, connection: sa.Connection) -> None:
    seen.check(shown, _went_wrong(connection, schedule_id)[1], "the schedule")


def check_slot(schedule_id: str, number: int, shown: str | None, connection: sa.Connection) -> None:
    found = schedules.find_slots(connection, schedule_id, numbers=(number, number))
    code = rerun_code.of_schedule(connection, schedule_id)
    for slot in schedule_views.slots_json(connection, schedule_id, found):
        seen.check(shown, seen.of_slot(slot, code), f"slot {number}, or its code,")


def check_unstarted(schedule_id: str, numbers: Collection[int], connection: sa.Connection) -> None:
    if not set(_unstarted(connection, schedule_id)).issuperset(numbers):
        raise ConflictError("Nothing was done: one of those slots has only just started or ended. Try again.")
