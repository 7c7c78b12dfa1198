"""What users ask of a schedule. Each request is checked and takes effect in its caller's transaction."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import sqlalchemy as sa

from rayflow.engine import coordinator_events as events
from rayflow.files.uris import is_relative
from rayflow.model.errors import ConflictError, InputError, did_you_mean
from rayflow.model.ids import is_schedule
from rayflow.model.run import RunSpec
from rayflow.model.units import format_time
from rayflow.model.user_times import read_moment
from rayflow.oozie.coordinator.fields import whole_number
from rayflow.schedules.spec import timed
from rayflow.schedules.transaction import CoordinatorTransaction, update_bundle_status
from rayflow.store import alerts, commands, run_writes, runs, schedules
from rayflow.store.commands import Verb
from rayflow.store.runs import RunRow
from rayflow.store.schedules import ScheduleRow
from rayflow.store.store import Store

_CHANGEABLE = ("endtime", "concurrency", "pausetime")
_MOST_NOTICES, _LONGEST_URI = 1000, 4096


def suspend(connection: sa.Connection, schedule_id: str, *, user: str, now: datetime | None = None) -> None:
    """Also suspends its running workflows. The times that pass meanwhile get their slots when it resumes."""
    _suspend_or_resume(connection, schedule_id, Verb.SUSPEND, user, now)


def resume(connection: sa.Connection, schedule_id: str, *, user: str, now: datetime | None = None) -> None:
    """Also starts a schedule that was submitted as held."""
    _suspend_or_resume(connection, schedule_id, Verb.RESUME, user, now)
    if (row := schedules.get(connection, schedule_id)).is_bundle:
        schedules.update(connection, schedule_id, progress=replace(row.progress, held=False))


def kill(connection: sa.Connection, schedule_id: str, *, user: str, now: datetime | None = None) -> None:
    schedules.lock(connection)
    row = schedules.get(connection, schedule_id)
    commands.add(connection, row.id, Verb.KILL, user=user, done=True)
    if row.is_bundle and not row.state.status.ended:
        schedules.update(connection, row.id, progress=replace(row.progress, killed=True))
    for each in coordinators_of(connection, row):
        coordinator = CoordinatorTransaction(connection, each.id, now, user=user, whole=True)
        coordinator.handle(events.ScheduleKilled())
        coordinator.close()
    if row.is_bundle:
        update_bundle_status(connection, row.id, now or datetime.now(UTC))


def change(
    connection: sa.Connection, schedule_id: str, values: str, *, user: str, now: datetime | None = None
) -> None:
    """`values` is Oozie's: `endtime=T;concurrency=N;pausetime=T`. An empty pausetime lifts the pause."""
    wanted = _read_changes(values)
    schedules.lock(connection)
    row = schedules.get(connection, schedule_id)
    for each in coordinators_of(connection, row):
        if row.is_bundle and not row.progress.killed and (each.retired or each.progress.killed):
            continue
        if each.retired:
            raise ConflictError(f"{each.id} is retired, and cannot be changed; deploy it with a schedule")
        coordinator = CoordinatorTransaction(connection, each.id, now, user=user)
        schedule = coordinator.definition.schedule
        if schedule.on_data and ("endtime" in wanted or wanted.get("pausetime")):
            raise InputError(f"data starts {each.name}, so it has no time to end or pause at; suspend it")
        if "endtime" in wanted:
            schedule = replace(schedule, end=(end := read_moment(wanted["endtime"], schedule.clock)))
            if schedule.start and end <= schedule.start:
                raise InputError(f"the end must be after {each.name}'s start, {format_time(schedule.start)}")
        if "concurrency" in wanted:
            limit = whole_number(wanted["concurrency"])
            schedule = replace(schedule, concurrency=None if limit < 0 else limit)
        if schedule != coordinator.definition.schedule:
            coordinator.redefine(replace(coordinator.definition, schedule=schedule))
        if "pausetime" in wanted:
            pause = wanted["pausetime"]
            coordinator.handle(events.PauseSet(read_moment(pause, schedule.clock) if pause else None))
        coordinator.close()
    commands.add(connection, row.id, Verb.CHANGE, user=user, done=True, **wanted)


def trigger(
    connection: sa.Connection, schedule_id: str, spec: RunSpec, *, user: str, now: datetime | None = None
) -> RunRow:
    """Creates a run that is held until the schedule's concurrency limit allows it. It waits for no data."""
    coordinator = CoordinatorTransaction(connection, schedule_id, now, user=user)
    run_id, spec = run_writes.new_id(connection), timed(spec, coordinator.definition, spec.nominal_time)
    run_writes.create(connection, run_id, spec, user=user, parent_id=schedule_id, held=True)
    coordinator.hold(run_id)
    above = spec.priority - coordinator.template.priority
    writes = tuple(each.uri for each in spec.workflow.outputs)
    coordinator.handle(events.TriggerReceived(spec.nominal_time, run_id, above, writes=writes))
    coordinator.close()
    return runs.get(connection, run_id)


@contextmanager
def rerunning(
    connection: sa.Connection, row: RunRow, *, user: str, now: datetime | None = None
) -> Iterator[None]:
    """Wraps the reopening of a run. A slot's run then waits for its schedule's limit, as a trigger does."""
    if not (row.parent_id and is_schedule(row.parent_id)):
        yield
        return
    coordinator = CoordinatorTransaction(connection, row.parent_id, now, user=user)
    coordinator.include(slots := schedules.find_slots(connection, coordinator.row.id, run_ids=[row.id]))
    if slots and not coordinator.machine.slots[slots[0].number].status.ended:
        raise ConflictError(f"its slot, {slots[0].number} of {coordinator.row.id}, is being run already")
    yield
    if slots or not coordinator.row.progress.killed:
        coordinator.hold(row.id)
        time = datetime.fromtimestamp(row.nominal_time, UTC)
        coordinator.handle(
            events.RunReopened(slots[0].number)
            if slots
            else events.TriggerReceived(time, row.id, reopened=True)
        )
    coordinator.close()


def record_ended_runs(store: Store, schedule_id: str) -> None:
    """Records the ends of runs in their slots if no schedule loop is doing so, so that they can be shown."""
    with store.database.read() as connection:
        live = schedules.live_runs(connection, schedule_id)
        ended = set(live) - schedules.unfinished(connection, live)
        if not ended or schedules.has_scheduler(connection, row := schedules.get(connection, schedule_id)):
            return
    with store.database.write() as connection:
        for each in coordinators_of(connection, row):
            coordinator = CoordinatorTransaction(connection, each.id)
            coordinator.save(wake_at=coordinator.now)


def path_ready(connection: sa.Connection, uris: Collection[str]) -> None:
    """Has what waits for a path at or under one of these URIs, or watches it, look at it now."""
    if len(uris) > _MOST_NOTICES:
        raise InputError(f"one notice names up to {_MOST_NOTICES:,} paths; name a folder above them")
    for uri in uris:
        if not uri.strip() or len(uri) > _LONGEST_URI or not uri.isprintable():
            raise InputError(f"{uri[:80]!r} is not a path")
        if is_relative(uri.strip()):
            raise InputError(f"{uri[:80]!r} is relative, and no dataset's path is; give it in full")
    schedules.add_notices(connection, [uri.strip() for uri in uris], datetime.now(UTC).timestamp())


def forget(connection: sa.Connection, before: datetime) -> None:
    """Drops the slots, SLAs and deliveries that ended before then. A schedule's counts are kept."""
    schedules.lock(connection)
    for schedule_id, seconds in schedules.drop_ended_slots(connection, before).items():
        progress, lost = schedules.get(connection, schedule_id).progress, datetime.fromtimestamp(seconds, UTC)
        progress = replace(progress, forgotten=max(lost, progress.forgotten or lost))
        schedules.update(connection, schedule_id, progress=progress)
    alerts.delete_finished(connection, before.timestamp())


def coordinators_of(connection: sa.Connection, row: ScheduleRow) -> list[ScheduleRow]:
    return schedules.members(connection, row.id) if row.is_bundle else [row]


def _suspend_or_resume(
    connection: sa.Connection, schedule_id: str, verb: Verb, user: str, now: datetime | None
) -> None:
    schedules.lock(connection)
    row = schedules.get(connection, schedule_id)
    if not (living := [each for each in coordinators_of(connection, row) if not each.state.status.ended]):
        raise ConflictError(f"cannot {verb} {row.id}: it has ended as {row.state.status}")
    for each in living:
        coordinator = CoordinatorTransaction(connection, each.id, now, user=user)
        if not coordinator.machine.progress.status.ended:
            coordinator.handle(
                events.ScheduleSuspended() if verb is Verb.SUSPEND else events.ScheduleResumed()
            )
        coordinator.close()
    commands.add(connection, row.id, verb, user=user, done=True)


def _read_changes(values: str) -> dict[str, str]:
    wanted: dict[str, str] = {}
    for part in filter(None, map(str.strip, values.replace("\\;", ";").split(";"))):
        name, equals, value = (text.strip() for text in part.partition("="))
        if name.lower() not in _CHANGEABLE or not equals:
            hint = did_you_mean(name, _CHANGEABLE) if equals else ""
            raise InputError(f"{part!r} is none of endtime=TIME, concurrency=N and pausetime=TIME{hint}")
        if wanted.setdefault(name.lower(), value) != value:
            raise InputError(f"{name} is given twice, with different values")
    if not wanted:
        raise InputError("say what to change: the end, the concurrency or the time to pause at")
    return wanted
