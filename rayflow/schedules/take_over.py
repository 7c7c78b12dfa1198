"""Decides which past slots of a coordinator were done elsewhere, before rayflow runs any of them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import islice, takewhile

import sqlalchemy as sa

from rayflow.engine import coordinator_events as events
from rayflow.model.clock import PROCESSING_ZONE, TICK
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.schedule import Schedule
from rayflow.model.slot import Past, SlotStatus
from rayflow.model.units import format_time
from rayflow.schedules import past_outputs
from rayflow.schedules.operations import coordinators_of
from rayflow.schedules.spec import ScheduleSpec, files_for
from rayflow.schedules.transaction import CoordinatorTransaction
from rayflow.store import runs, schedules
from rayflow.store.schedules import ScheduleRow
from rayflow.store.store import Store

MOST_TIMES = 100_000
_OPEN_TO_CHANGE = [each for each in SlotStatus if each not in (SlotStatus.SUCCEEDED, SlotStatus.RUNNING)]
_REMEDY = "Deploy it with --start TIME to leave the earlier times out, or with --redo to run them all"


@dataclass(frozen=True, slots=True)
class Survey:
    """The past times that a coordinator has yet to run."""

    name: str
    outcomes: Mapping[datetime, SlotStatus] = field(default_factory=dict)
    """How those ended that are not to run here."""
    holes: tuple[datetime, ...] = ()
    unsure: tuple[datetime, ...] = ()
    """The holes that have some output already."""

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(status.value for status in self.outcomes.values()))


def survey(
    store: Store,
    spec: ScheduleSpec,
    row: ScheduleRow | None,
    past: Past,
    now: datetime,
    start: datetime | None = None,
    reported: Mapping[datetime, SlotStatus] = {},
) -> Survey:
    """`row` is the coordinator as it is stored, if it is. `reported` is what its former scheduler says."""
    assert spec.definition
    schedule = spec.definition.schedule
    _check_times(spec.name, schedule, (time for time in reported if not start or time >= start))
    cursor = row.progress.cursor if row and row.progress.tally else None
    since = max(filter(None, (cursor, start)), default=None)
    if schedule.order.skips and not reported:  # Only the newest time can run.
        newest = schedule.times.last_until(min(now, schedule.end - TICK) if schedule.end else now)
        since = max(filter(None, (since, newest)), default=None)
    times = list(islice(takewhile(lambda time: time <= now, schedule.nominal_times(since)), MOST_TIMES + 1))
    if len(times) > MOST_TIMES:
        raise InputError(f"{spec.name} has over {MOST_TIMES:,} past slots, too many to look at. {_REMEDY}")
    outcomes = {}
    if row:
        with store.database.read() as connection:
            stored = schedules.find_slots(connection, row.id, statuses=_OPEN_TO_CHANGE)
        times = sorted({*times, *(s.nominal_time for s in stored if s.is_untouched and not s.status.ended)})
        # The former scheduler may have rerun one since it was last asked.
        again = (slot for slot in stored if slot.elsewhere and slot.status.ended)
        outcomes = {
            slot.nominal_time: status
            for slot in again
            if (status := reported.get(slot.nominal_time, slot.status)).ended and status is not slot.status
        }
    last = max(reported, default=None)
    for time in times:
        # A time that it passed and no longer lists was purged there, long after it had ended.
        status = reported.get(time, SlotStatus.SKIPPED if last and time < last else SlotStatus.WAITING)
        if status.ended:
            outcomes[time] = status
    unknown = [time for time in times if time not in outcomes]
    files = files_for(spec.definition, spec.template)
    found = past_outputs.look(spec.definition, files, unknown, _REMEDY)
    if past is Past.ASK and (there := found.done | found.unsure):
        raise ConflictError(_question(spec.name, there, len(found.unsure)))
    holes = [time for time in unknown if time not in found.done]
    if schedule.order.skips:
        holes = [time for time in holes if time == times[-1]]
    outcomes |= dict.fromkeys(found.done, SlotStatus.SUCCEEDED)
    return Survey(spec.name, outcomes, tuple(holes), tuple(time for time in holes if time in found.unsure))


def before_resuming(store: Store, schedule_id: str, now: datetime | None = None) -> dict[str, Survey]:
    """Surveys what was deployed suspended, by id. Its former scheduler may have gone on meanwhile."""
    with store.database.read() as connection:
        waiting = [
            (row, past, ScheduleSpec(runs.spec_of(connection, row.id), row.definition))
            for row in coordinators_of(connection, schedules.get(connection, schedule_id))
            if (past := row.progress.on_resume) and not row.state.status.ended
        ]
    now = now or datetime.now(UTC)
    return {row.id: survey(store, spec, row, past, now, row.progress.cursor) for row, past, spec in waiting}


def record(connection: sa.Connection, surveys: Mapping[str, Survey], now: datetime | None = None) -> None:
    for schedule_id, found in surveys.items():
        coordinator = CoordinatorTransaction(connection, schedule_id, now)
        coordinator.take_over(events.TakenOver(found.outcomes, on_resume=coordinator.row.progress.on_resume))
        coordinator.close()


def _check_times(name: str, schedule: Schedule, times: Iterable[datetime]) -> None:
    endless = replace(schedule, end=None)
    for time in (each for each in sorted(times) if endless.next_time(each) != each):
        raise InputError(
            f"{name} had a slot at {format_time(time)}, which is not one of its times here, so work would be "
            f"done twice. Give the former server's zone as -D {PROCESSING_ZONE}=GMT+0800, or a later --start"
        )


def _question(name: str, there: set[datetime], unsure: int) -> str:
    doubt = f" {unsure:,} of them cannot be told to be done, and count as holes." if unsure else ""
    return (
        f"{len(there):,} past slots of {name} have outputs already, from {format_time(min(there))} to "
        f"{format_time(max(there))}, and running them may delete those.{doubt} Deploy it with --adopt to "
        "record what is done and run the holes, with --redo to run them all, or with --start TIME to leave "
        "the earlier times out"
    )
