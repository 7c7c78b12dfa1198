"""The state of everything at a glance, and the lists of runs, schedules and apps."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

import sqlalchemy as sa

from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.ids import is_schedule
from rayflow.model.slot import SlotCause, SlotStatus
from rayflow.model.status import RunStatus
from rayflow.queries import run_views, schedule_views
from rayflow.queries.responses import ScheduleSummary
from rayflow.schedules import lifecycle
from rayflow.store import apps, run_secrets, runs
from rayflow.store import schedules as schedule_rows
from rayflow.store.tables import apps as app_table
from rayflow.store.tables import runs as table
from rayflow.store.tables import schedules as schedule_table
from rayflow.store.tables import slas, slots

ACTIVE = (RunStatus.RUNNING, RunStatus.SUSPENDED, RunStatus.PREP)
UNSUCCESSFUL = (RunStatus.FAILED, RunStatus.KILLED)

_SHOWN = 8
_HOUR = 3600
_GRACE = 60
"""Seconds after its time at which a slot that has not started counts as late."""
_MOST_ASKED = 100
_IS_WORKFLOW = table.c.id.like("%-W")


@dataclass(frozen=True, slots=True)
class Filter:
    statuses: Sequence[str] = ()
    text: str = ""
    """A part of the name in any case, or the start of an id."""
    name: str = ""
    user: str = ""
    since: datetime | None = None
    until: datetime | None = None
    before: int | None = None
    """A serial number. Unlike an offset, it names the same page however many runs are added."""


def find_runs(connection: sa.Connection, wanted: Filter, limit: int) -> list[dict[str, Any]]:
    """Workflows, newest first."""
    for status in (each for each in wanted.statuses if each not in list(RunStatus)):
        raise InputError(f"a run is never {status!r}{did_you_mean(status.upper(), RunStatus)}")
    query = sa.select(table.c.serial).where(_IS_WORKFLOW)
    if wanted.statuses:
        query = query.where(table.c.status.in_(wanted.statuses))
    if text := wanted.text:
        query = query.where(
            table.c.name.icontains(text, autoescape=True) | table.c.id.startswith(text, autoescape=True)
        )
    for column, value in ((table.c.name, wanted.name), (table.c.user, wanted.user)):
        query = query.where(column == value) if value else query
    if wanted.since:
        query = query.where(table.c.created_at >= wanted.since.timestamp())
    if wanted.until:
        query = query.where(table.c.created_at < wanted.until.timestamp())
    if wanted.before is not None:
        query = query.where(table.c.serial < wanted.before)
    newest = table.c.serial.desc()
    serials = list(connection.scalars(query.order_by(newest).limit(limit)))
    rows = runs.select(connection, runs.ROWS.where(table.c.serial.in_(serials)).order_by(newest))
    summaries = run_views.summaries(connection, rows)
    return [{**view, "serial": row.serial} for row, view in zip(rows, summaries, strict=True)]


def find_schedules(connection: sa.Connection, text: str, limit: int, offset: int) -> list[ScheduleSummary]:
    """Those that are alive by name, and then those that have ended, newest first."""
    name, has_ended = sa.func.coalesce(schedule_table.c.app, table.c.name), table.c.ended_at.is_not(None)
    query = sa.select(table.c.id).select_from(schedule_table.join(table))
    query = query.where(name.icontains(text, autoescape=True)) if text else query
    query = query.order_by(has_ended, sa.case((has_ended, ""), else_=name), table.c.serial.desc())
    ids = connection.scalars(query.limit(limit).offset(offset)).all()
    return [schedule_views.summary(connection, schedule_rows.get(connection, each)) for each in ids]


def find_apps(connection: sa.Connection, text: str, limit: int, offset: int) -> list[dict[str, Any]]:
    """By name, each with the ids and statuses of its latest runs, oldest first."""
    is_deployed = app_table.c.version > 0
    query = sa.select(app_table.c.name).where(is_deployed, app_table.c.name.icontains(text, autoescape=True))
    return [
        {
            "name": name,
            "version": (version := apps.serving(connection, name)).number,
            "kind": version.manifest.kind,
            "user": version.user,
            "created_at": version.created_at,
            "schedule_id": lifecycle.of_app(connection, name),
            "runs": [(row.id, row.state.status) for row in runs_of_app(connection, version, 12)][::-1],
        }
        for name in connection.scalars(query.order_by(app_table.c.name).limit(limit).offset(offset)).all()
    ]


def runs_of_app(connection: sa.Connection, version: apps.Version, limit: int) -> list[runs.RunRow]:
    """Newest first. They carry its name, but for the slots of an Oozie coordinator or bundle."""
    named = runs.ROWS.where(table.c.name == version.app, _IS_WORKFLOW)
    found = runs.select(connection, named.order_by(table.c.serial.desc()).limit(limit))
    if version.manifest.kind in ("coordinator", "bundle") and (
        top := schedule_rows.of_app(connection, version.app)
    ):
        members = sa.select(table.c.id).where(table.c.parent_id == top)
        latest = sa.select(slots.c.run_id).where(slots.c.run_id.is_not(None)).order_by(slots.c.number.desc())
        ids = [
            run_id
            for each in (connection.scalars(members).all() if version.manifest.kind == "bundle" else [top])
            for run_id in connection.scalars(latest.where(slots.c.schedule_id == each).limit(limit))
        ]
        found += runs.get_all(connection, set(sorted(ids)[-limit:]) - {row.id for row in found})
    return sorted(found, key=lambda row: -row.serial)[:limit]


def overview(connection: sa.Connection, now: float) -> dict[str, Any]:
    """The day is the hour that has begun, and the 23 before it."""
    since = (math.floor(now / _HOUR) - 23) * _HOUR
    active = sa.select(table.c.status, sa.func.count()).where(table.c.status.in_(ACTIVE), _IS_WORKFLOW)
    going: list[dict[str, Any]] = []
    for status in ACTIVE:  # In turn, or a long queue would hide what is running.
        going += find_runs(connection, Filter([status]), _SHOWN - len(going))
    wrong = (table.c.status.in_(UNSUCCESSFUL), table.c.ended_at >= since, _IS_WORKFLOW)
    failed = runs.select(connection, runs.ROWS.where(*wrong).order_by(table.c.ended_at.desc()).limit(_SHOWN))
    late = [*_late_slots(connection, now), *_missed_slas(connection, since)]
    return {
        "active": Counter({row[0]: row[1] for row in connection.execute(active.group_by(table.c.status))}),
        "going": going,
        "hours": _hours(connection, since, wrong),
        "failed": run_views.summaries(connection, failed),
        "late": sorted(late, key=lambda each: -each["due"])[:_SHOWN],
        "late_count": len(late),
        "late_is_more": len(late) >= _MOST_ASKED,
        "next": _next(connection),
    }


def _hours(connection: sa.Connection, since: int, wrong: Sequence[Any]) -> list[dict[str, Any]]:
    starts = range(since, since + 24 * _HOUR, _HOUR)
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


def _late_slots(connection: sa.Connection, now: float) -> list[dict[str, Any]]:
    query = (
        sa.select(slots.c.schedule_id, slots.c.slot)
        .where(slots.c.schedule_id.in_(sa.select(schedule_table.c.id)), slots.c.phase == "active")
        .where(slots.c.status != SlotStatus.RUNNING, slots.c.nominal_time < now - _GRACE)
    )
    rows = connection.execute(query.order_by(slots.c.nominal_time.desc()).limit(_MOST_ASKED)).all()
    names = sa.select(table.c.id, table.c.name).where(table.c.id.in_({row.schedule_id for row in rows}))
    name_of = {row.id: row.name for row in connection.execute(names)}
    hide = {each: run_secrets.masker(connection, each).text for each in name_of}
    return [
        {
            "id": schedule_id,
            "slot": slot.number,
            "name": name_of[schedule_id],
            "due": slot.nominal_time.timestamp(),
            "why": f"Waits for {hide[schedule_id](slot.missing[0])}"
            if slot.missing
            else "Waits for its turn",
        }
        for schedule_id, slot in rows
        if slot.cause is SlotCause.CLOCK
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
            "why": "Missed its SLA: " + ", ".join(kind.removesuffix("_MISS").lower() for kind in row.missed),
        }
        for row in connection.execute(query.order_by(slas.c.run_id.desc()).limit(_MOST_ASKED))
    ]


def _next(connection: sa.Connection) -> list[ScheduleSummary]:
    """A schedule wakes no later than its next time, so only those that wake first need to be asked."""
    waking = sa.select(schedule_table.c.wake_at, schedule_table.c.id).where(
        schedule_table.c.wake_at.is_not(None)
    )
    soonest: list[tuple[float, str]] = []
    for wake_at, each in connection.execute(
        waking.order_by(schedule_table.c.wake_at).limit(_MOST_ASKED)
    ).all():
        if len(soonest) == _SHOWN and wake_at >= soonest[-1][0]:
            break
        row = schedule_rows.get(connection, each)
        if not (row.progress.suspended or row.progress.held):
            soonest += [(time.timestamp(), each) for time in islice(schedule_views.upcoming_times(row), 1)]
            soonest = sorted(soonest)[:_SHOWN]
    return [schedule_views.summary(connection, schedule_rows.get(connection, each)) for _, each in soonest]
