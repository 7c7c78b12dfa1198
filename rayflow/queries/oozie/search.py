"""Oozie's filters, over jobs and over a coordinator's slots."""

import operator
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import sqlalchemy as sa

from rayflow.model.clock import Unit
from rayflow.model.errors import InputError, NotFoundError, did_you_mean
from rayflow.model.ids import JobKind, is_schedule
from rayflow.model.schedule import Crontab, Periodic, Schedule
from rayflow.model.slot import Slot, SlotStatus
from rayflow.model.status import RunStatus
from rayflow.model.units import parse_time
from rayflow.schedules.slot_operations import choose_slots
from rayflow.store import runs, schedules
from rayflow.store.runs import RunRow
from rayflow.store.store import Store
from rayflow.store.tables import coordinators, slots
from rayflow.store.tables import runs as table

# Oozie's statuses that rayflow never uses. Filters may name them, since Oozie's clients do.
_OTHER_JOB_STATUSES = (
    *("PREMATER", "PREPPAUSED", "PREPSUSPENDED", "IGNORED"),
    *("RUNNINGWITHERROR", "SUSPENDEDWITHERROR", "PAUSEDWITHERROR"),
)
_OTHER_SLOT_STATUSES = ("SUBMITTED", "SUSPENDED")

_KEYS = ("id", "name", "user", "status", "text", "startcreatedtime", "endcreatedtime", "sortby")
_SINGLE = ("startcreatedtime", "endcreatedtime", "sortby", "frequency", "unit")
_ORDERS = {
    "createdtime": table.c.serial,
    "lastmodifiedtime": sa.func.coalesce(table.c.ended_at, table.c.created_at),
}
_UNITS = {"minutes": (1, "MINUTE"), "hours": (60, "MINUTE"), "days": (1, "DAY"), "months": (1, "MONTH")}
_SIGNS = {"!=": operator.ne, "<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_MOST_TERMS = 500
_IS_QUEUED = sa.and_(table.c.status == RunStatus.PREP, ~table.c.held | table.c.parent_id.is_not(None))


def awaits_start(row: RunRow) -> bool:
    """Whether the job is a workflow that was submitted and has not been started."""
    return not is_schedule(row.id) and row.held and row.parent_id is None and not row.state.status.ended


def status_of(row: RunRow) -> RunStatus:
    """A queued workflow is RUNNING: to Oozie's clients, PREP means that nobody has started it."""
    is_queued = not is_schedule(row.id) and row.state.status == RunStatus.PREP and not awaits_start(row)
    return RunStatus.RUNNING if is_queued else row.state.status


def frequency_of(schedule: Schedule) -> tuple[str, str]:
    """The frequency as a number or a cron expression, and Oozie's name for its unit."""
    match schedule.timetable:
        case Crontab(expression=expression):
            return expression, "CRON"
        case Periodic(period=period) if period.unit is Unit.SECOND:
            return f"{period.count / 60:.10g}", "MINUTE"
        case Periodic(period=period) if period.unit is Unit.CLOCK_HOUR:
            return str(period.count * 60), "MINUTE"
        case Periodic(period=period):
            return str(period.count), period.unit.upper()
    return "0", "NONE"


def find_jobs(store: Store, kind: JobKind, text: str, *, limit: int, offset: int) -> tuple[list[RunRow], int]:
    """A page of the jobs that fit, newest first, and their total. Values of one key are alternatives."""
    wanted: dict[str, list[str]] = defaultdict(list)
    keys = (*_KEYS, "frequency", "unit") if kind is JobKind.COORDINATOR else _KEYS
    try:
        for key, sign, value in _terms(text, keys):
            if sign != "=":
                raise InputError(f"{key} is compared only with =")
            if key in _SINGLE and key in wanted:
                raise InputError(f"{key} can be given only once")
            wanted[key].append(value)
        where = [table.c.id.endswith(kind.suffix), *_conditions(store, kind, wanted)]
        order = _ORDERS[_one_of(wanted.get("sortby", ["createdtime"])[-1].lower(), _ORDERS, "sortby")]
    except InputError as error:
        raise InputError(f"the filter: {error} [E0420]") from None
    page = runs.ROWS.where(*where).order_by(order.desc(), table.c.serial.desc()).limit(limit).offset(offset)
    with store.database.read() as connection:
        return runs.select(connection, page), _count(connection, table, where)


def narrows(text: str) -> bool:
    """Whether a filter leaves out any job, as opposed to only sorting them."""
    return any(not part.lower().startswith("sortby") for part in _parts(text))


def find_slots(
    store: Store, schedule_id: str, text: str, limit: int, offset: int, *, newest_first: bool
) -> tuple[list[Slot], int]:
    """A page of slots by nominal time, and their total. Terms with = are alternatives; others all hold."""
    columns = {"status": slots.c.status, "nominaltime": slots.c.nominal_time}
    where, equal = [slots.c.schedule_id == schedule_id], defaultdict[str, list[Any]](list)
    try:
        for key, sign, given in _terms(text, columns):
            if key == "status" and sign not in ("=", "!="):
                raise InputError("status is compared only with = and !=")
            known = (*SlotStatus, *_OTHER_SLOT_STATUSES)
            value = _one_of(given.upper(), known, key) if key == "status" else parse_time(given).timestamp()
            if sign == "=":
                equal[key].append(value)
            else:
                where.append(_SIGNS[sign](columns[key], value))
    except InputError as error:
        raise InputError(f"the filter: {error} [E0421]") from None
    where += [columns[key].in_(values) for key, values in equal.items()]
    order = [each.desc() if newest_first else each for each in (slots.c.nominal_time, slots.c.number)]
    page = sa.select(slots.c.slot).where(*where).order_by(*order).limit(limit).offset(offset)
    with store.database.read() as connection:
        return list(connection.scalars(page)), _count(connection, slots, where)


def slots_in_scope(store: Store, schedule_id: str, numbers: str | None, dates: str | None) -> list[Slot]:
    with store.database.read() as connection:
        return choose_slots(connection, schedule_id, numbers, dates)


def slot_named(store: Store, schedule_id: str, number: str) -> Slot:
    """The slot whose id is `schedule_id@number`."""
    if number.isascii() and number.isdigit() and len(number) < 16:
        with store.database.read() as connection:
            if found := schedules.find_slots(connection, schedule_id, numbers=(int(number), int(number))):
                return found[0]
    raise NotFoundError(f"{schedule_id} has no action {number!r:.200} [E0605]")


def runs_of_slots(store: Store, schedule_id: str, chosen: Collection[Slot]) -> list[RunRow]:
    """Each slot's runs, oldest first. A slot gets a new run each time that all of it is rerun."""
    query = runs.ROWS.where(table.c.parent_id == schedule_id).order_by(table.c.serial)
    of_each = (query.where(table.c.nominal_time == slot.nominal_time.timestamp()) for slot in chosen)
    with store.database.read() as connection:
        return [row for each in of_each for row in runs.select(connection, each)]


def _count(connection: sa.Connection, source: sa.Table, where: list[sa.ColumnElement[bool]]) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(source).where(*where)).scalar_one()


def _parts(text: str) -> list[str]:
    # Oozie's manual writes `\;` for the shell's sake, and people put that in quotes.
    return [part.strip() for part in text.replace("\\;", ";").split(";") if part.strip()]


def _terms(text: str, keys: Collection[str]) -> Iterator[tuple[str, str, str]]:
    if len(parts := _parts(text)) > _MOST_TERMS:
        raise InputError(f"it has more than the limit of {_MOST_TERMS} terms")
    for part in parts:
        if not (match := re.fullmatch(r"(\w+)\s*(!=|<=|>=|[=<>])\s*(.+)", part)):
            raise InputError(f"{part!r:.200} is not NAME=VALUE; write it like status=RUNNING;name=daily")
        yield _one_of(match[1].lower(), keys, "a key"), match[2], match[3]


def _one_of(word: str, choices: Collection[str], what: str) -> str:
    if word not in choices:
        hint = did_you_mean(word[:100], choices)
        raise InputError(f"{what} is one of {', '.join(choices)}, not {word!r:.200}{hint}")
    return word


def _conditions(
    store: Store, kind: JobKind, wanted: dict[str, list[str]]
) -> Iterator[sa.ColumnElement[bool]]:
    for key, values in wanted.items():
        if key in ("id", "name", "user"):
            yield table.c[key].in_(values)
        elif key == "status":
            asked = [_one_of(each.upper(), (*RunStatus, *_OTHER_JOB_STATUSES), key) for each in values]
            has_it, queued = table.c.status.in_(asked), _IS_QUEUED if kind is JobKind.WORKFLOW else sa.false()
            yield has_it | queued if RunStatus.RUNNING in asked else has_it & ~queued
        elif key == "text":
            columns = (table.c.name, table.c.user)
            parts = (column.contains(value, autoescape=True) for value in values for column in columns)
            yield sa.or_(table.c.id.in_(values), *parts)
        elif key == "startcreatedtime":
            yield table.c.created_at >= _moment(values[-1])
        elif key == "endcreatedtime":
            yield table.c.created_at <= _moment(values[-1])
        elif key == "frequency":
            yield table.c.id.in_(_with_frequency(store, values[-1], wanted.get("unit", ["minutes"])[-1]))
        elif key == "unit" and "frequency" not in wanted:
            raise InputError("unit goes with frequency")


def _with_frequency(store: Store, count: str, unit: str) -> list[str]:
    factor, name = _UNITS[_one_of(unit.lower(), _UNITS, "unit")]
    if not re.fullmatch(r"[0-9]{1,9}", count):
        raise InputError(f"frequency is a whole number, not {count!r:.200}")
    wanted = (str(int(count) * factor), name)
    with store.database.read() as connection:
        rows = connection.execute(sa.select(coordinators))
        return [row.id for row in rows if frequency_of(row.definition.schedule) == wanted]


def _moment(text: str) -> float:
    """A time, or `-3d`, `-2h` or `-5m` from now."""
    if match := re.fullmatch(r"-([0-9]{1,9})([dhm])", text):
        return time.time() - int(match[1]) * {"d": 86400, "h": 3600, "m": 60}[match[2]]
    return parse_time(text).timestamp()
