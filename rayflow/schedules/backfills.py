"""Runs the past times of a schedule that a user asks for."""

from collections.abc import Collection
from datetime import UTC, datetime

import sqlalchemy as sa

from rayflow.engine import coordinator_events as events
from rayflow.engine.coordinator_rules import BackfillKind, backfill_times, choose_backfill
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.slot import Slot, SlotStatus
from rayflow.model.status import RunStatus
from rayflow.model.units import format_time
from rayflow.model.user_times import Moment, read_end, read_moment
from rayflow.schedules import past_outputs
from rayflow.schedules.spec import files_for
from rayflow.schedules.transaction import CoordinatorTransaction
from rayflow.store import commands, runs, schedules
from rayflow.store.commands import Verb
from rayflow.store.store import Store


def backfill(
    connection: sa.Connection,
    schedule_id: str,
    start: Moment,
    end: Moment,
    which: str = BackfillKind.MISSING,
    *,
    user: str,
    preview: bool = False,
    no_cache: bool = False,
    done: Collection[datetime] = (),
    expected: Collection[datetime] | None = None,
    now: datetime | None = None,
) -> list[datetime]:
    """Returns the times that it starts, from `start` up to and including `end`. A preview only reads.

    A time without an offset is on the schedule's clock, and a date as the end includes all of that day.
    The times in `done` are left out. With `expected`, it starts exactly those times or none.
    """
    if which not in list(BackfillKind):
        raise InputError(f"a backfill is of {', '.join(BackfillKind)}, not {which!r}")
    now = now or datetime.now(UTC)
    coordinator = None if preview else CoordinatorTransaction(connection, schedule_id, now, user=user)
    row = schedules.get(connection, schedule_id)
    if row.definition is None:
        raise InputError(f"{row.id} is a bundle, and has no slots; name one of its coordinators")
    start, end = read_moment(start, row.clock), read_end(end, row.clock)
    times = backfill_times(row.definition.schedule, row.progress, start, end, now)
    slots = schedules.find_slots(connection, row.id, times=(start, end))
    unscheduled = _triggered_without_slot(connection, row.app, times) if row.app and times else []
    times = choose_backfill(times, [*slots, *unscheduled], BackfillKind(which), row.progress.forgotten)
    times = [time for time in times if time not in done]
    if expected is not None and set(expected) != set(times):
        raise ConflictError("the times that need a run have changed since the preview; preview again")
    if coordinator:
        coordinator.include([*slots, *schedules.range_reaching(connection, row.id, start)])
        coordinator.handle(events.BackfillAsked(tuple(times), no_cache))
        coordinator.close()
        span = {"start": format_time(start), "end": format_time(end), "which": which}
        commands.add(connection, row.id, Verb.BACKFILL, user=user, done=True, **span)
    return times


def done_elsewhere(store: Store, schedule_id: str, start: Moment, end: Moment, which: str) -> set[datetime]:
    """The times that have had no run here, and are not missing since their outputs are done."""
    with store.database.read() as connection:
        definition = schedules.get(connection, schedule_id).definition
        if which != BackfillKind.MISSING or not (definition and definition.schedule.outputs):
            return set()
        times = backfill(connection, schedule_id, start, end, which, user="", preview=True)
        files = files_for(definition, runs.spec_of(connection, schedule_id))
    return past_outputs.look(definition, files, times, "--which all runs the times without looking").done


def _triggered_without_slot(connection: sa.Connection, app: str, times: list[datetime]) -> list[Slot]:
    """The app's runs for these times from when it had no schedule, as the slots that they would have had."""
    wanted, found = set(times), []
    for run_id, seconds, status in schedules.unscheduled_runs(connection, app, times[0], times[-1]):
        if (time := datetime.fromtimestamp(seconds, UTC)) in wanted:
            source = runs.spec_of(connection, run_id).source
            if source and source.app == app:
                ended = RunStatus(status).ended
                found.append(Slot(0, time, SlotStatus(status if ended else "RUNNING"), triggered=True))
    return found
