"""Creates a schedule in the store, moves it to a new version, and retires it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

import sqlalchemy as sa

from rayflow.model.clock import PROCESSING_ZONE
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.ids import kind_of
from rayflow.model.schedule import Schedule
from rayflow.model.slot import CoordinatorProgress
from rayflow.schedules import cycles
from rayflow.schedules.data_flow import Flow
from rayflow.schedules.spec import ScheduleSpec, files_for
from rayflow.schedules.transaction import CoordinatorTransaction, update_bundle_status
from rayflow.store import commands, run_writes, schedules
from rayflow.store.commands import Verb
from rayflow.store.schedules import ScheduleRow


def start(
    connection: sa.Connection,
    spec: ScheduleSpec,
    *,
    user: str,
    owner: str | None = None,
    held: bool = False,
    now: datetime | None = None,
) -> str:
    """Returns the new id. With no owner, a gateway runs it. If it is held, it waits for `resume`."""
    schedules.lock(connection)
    cycles.refuse(connection, spec, None, now := now or datetime.now(UTC))
    progress = CoordinatorProgress(None, held=held, kick_off=spec.kick_off)
    return _create(connection, spec, progress, now, user=user, owner=owner)


def deploy(
    connection: sa.Connection,
    app: str,
    spec: ScheduleSpec | None,
    *,
    user: str,
    now: datetime | None = None,
) -> str | None:
    """Starts, updates or, with None, retires the one schedule of an app. It keeps its id and its slots."""
    schedules.lock(connection)
    now, known = now or datetime.now(UTC), schedules.of_app(connection, app)
    if known and spec and kind_of(known) is spec.kind:
        update(connection, known, spec, user=user, now=now, revive=True)
        return known
    if known:
        _retire(connection, known, user, now)
    if spec is None:
        return None
    if known:
        schedules.update(connection, known, app=None)
    schedule_id = start(connection, spec, user=user, now=now)
    schedules.update(connection, schedule_id, app=app)
    return schedule_id


def update(
    connection: sa.Connection,
    schedule_id: str,
    spec: ScheduleSpec,
    *,
    user: str,
    now: datetime | None = None,
    revive: bool = False,
) -> None:
    """Slots that have not started take the new definition. Running ones keep the old."""
    schedules.lock(connection)
    cycles.refuse(connection, spec, schedule_id, now := now or datetime.now(UTC))
    _update(connection, schedule_id, spec, user, now, revive=revive)


def _update(
    connection: sa.Connection, schedule_id: str, spec: ScheduleSpec, user: str, now: datetime, *, revive: bool
) -> None:
    row = schedules.get(connection, schedule_id)
    if kind_of(row.id) is not spec.kind:
        raise InputError(f"{row.id} cannot change between a coordinator and a bundle")
    if row.progress.killed and not revive:
        raise ConflictError(f"{row.id} was killed, and cannot be updated; submit or deploy it again")
    commands.add(connection, row.id, Verb.UPDATE, user=user, done=True)
    run_writes.replace_spec(connection, row.id, spec.template)
    if spec.definition:
        coordinator = CoordinatorTransaction(connection, row.id, now, user=user)
        coordinator.redefine(spec.definition, revived=row.retired or row.progress.killed)
        if spec.take_over:
            coordinator.take_over(spec.take_over)
        coordinator.close()
        return
    progress = replace(row.progress, killed=False, kick_off=spec.kick_off)
    schedules.update(connection, row.id, progress=progress, retired=False)
    known = {member.name: member.id for member in schedules.members(connection, row.id)}
    for member in spec.members:
        if member.name in known:
            _update(connection, known.pop(member.name), member, user, now, revive=True)
        else:
            _create(connection, member, progress, now, user=user, owner=row.owner, parent_id=row.id)
    for dropped in known.values():
        _retire(connection, dropped, user, now)
    update_bundle_status(connection, row.id, now)


def describe_update(connection: sa.Connection, schedule_id: str, spec: ScheduleSpec) -> list[str]:
    """Warnings for a user who moves a stored schedule to this version."""
    row = schedules.get(connection, schedule_id)
    if row.definition and spec.definition:
        return list(_warnings(row, row.definition.schedule, spec.definition.schedule))
    known = {each.name: each.id for each in schedules.members(connection, row.id)} if spec.members else {}
    kept = (member for member in spec.members if member.name in known)
    return [text for member in kept for text in describe_update(connection, known[member.name], member)]


def _warnings(row: ScheduleRow, old: Schedule, new: Schedule) -> Iterator[str]:
    if old.processing_zone != new.processing_zone:
        yield (
            f"{row.name} now formats times and dataset paths, and matches cron, in {new.processing_zone} "
            f"and no longer in {old.processing_zone}, so a day may be passed over or done twice; "
            f"-D {PROCESSING_ZONE}={old.processing_zone} keeps it as it was"
        )
    if row.progress.numbers and old.start and new.start and new.start < old.start:
        yield f"{row.name} has run already, so its earlier start makes no slots; backfill runs those times"


def of_app(connection: sa.Connection, app: str) -> str | None:
    """The app's schedule, unless it is retired or killed. Without one, a trigger starts a plain run."""
    if schedule_id := schedules.of_app(connection, app):
        row = schedules.get(connection, schedule_id)
        return None if row.retired or row.progress.killed else schedule_id
    return None


def _create(
    connection: sa.Connection,
    spec: ScheduleSpec,
    progress: CoordinatorProgress,
    now: datetime,
    *,
    user: str,
    owner: str | None,
    parent_id: str | None = None,
) -> str:
    definition = spec.definition
    schedule_id = run_writes.new_id(connection, spec.kind)
    # Held, so that no runner takes it for a workflow.
    run_writes.create(
        connection, schedule_id, spec.template, user=user, owner=owner, parent_id=parent_id, held=True
    )
    schedule = definition.schedule.starting(now) if definition else None
    schedules.create(connection, schedule_id, replace(progress, cursor=schedule.start if schedule else None))
    if definition and schedule:
        schedules.define(connection, schedule_id, replace(definition, schedule=schedule))
        schedules.update(connection, schedule_id, wake_at=now.timestamp())
        if schedule.on_data:
            Flow(definition, files_for(definition, spec.template)).link(connection, schedule_id, anew=True)
    if spec.take_over:
        coordinator = CoordinatorTransaction(connection, schedule_id, now, user=user)
        coordinator.take_over(spec.take_over)
        coordinator.save(wake_at=now)
    for member in spec.members:
        _create(connection, member, progress, now, user=user, owner=owner, parent_id=schedule_id)
    if any(member.take_over for member in spec.members):
        update_bundle_status(connection, schedule_id, now)
    return schedule_id


def _retire(connection: sa.Connection, schedule_id: str, user: str, now: datetime) -> None:
    """Stops a schedule from making slots. Those that it has made run to their end."""
    row = schedules.get(connection, schedule_id)
    for member in schedules.members(connection, schedule_id) if row.is_bundle else ():
        _retire(connection, member.id, user, now)
    if row.definition and not row.retired and not row.progress.killed:
        coordinator = CoordinatorTransaction(connection, schedule_id, now, user=user)
        ended = replace(row.definition.schedule, end=row.progress.cursor or now)
        coordinator.redefine(replace(row.definition, schedule=ended), retired=True)
        coordinator.close()
    schedules.update(connection, schedule_id, retired=True)
