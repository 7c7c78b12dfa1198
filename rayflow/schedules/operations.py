"""What users ask of a schedule. Each request is checked and takes effect in its caller's transaction."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from rayflow.engine import coordinator_events as events
from rayflow.engine.coordinator_rules import MAX_BACKFILL
from rayflow.model.errors import ConflictError, InputError, NotFoundError, did_you_mean
from rayflow.model.ids import is_schedule
from rayflow.model.moments import read_end, read_moment
from rayflow.model.run import RunSpec
from rayflow.model.slot import Slot, SlotStatus
from rayflow.model.units import format_time
from rayflow.oozie.coordinator.fields import whole_number
from rayflow.oozie.coordinator.slots import outputs_of
from rayflow.schedules.lifecycle import ScheduleSpec, is_bundle
from rayflow.schedules.transaction import CoordinatorTransaction, files_for, roll_up, timed
from rayflow.store import alerts, commands, runs, schedules
from rayflow.store.commands import Verb
from rayflow.store.runs import RunRow
from rayflow.store.schedules import ScheduleRow
from rayflow.store.store import Store

_CHANGEABLE = ("endtime", "concurrency", "pausetime")
_MOST_NOTICES, _LONGEST_URI = 1000, 4096


def suspend(connection: sa.Connection, schedule_id: str, *, user: str, now: datetime | None = None) -> None:
    """Its running workflows are suspended too. The times that pass meanwhile are owed when it resumes."""
    _tell_living(connection, schedule_id, events.ScheduleSuspended(), Verb.SUSPEND, user, now)


def resume(connection: sa.Connection, schedule_id: str, *, user: str, now: datetime | None = None) -> None:
    """Also starts one that was submitted as held."""
    _tell_living(connection, schedule_id, events.ScheduleResumed(), Verb.RESUME, user, now)
    if is_bundle(schedule_id):
        progress = schedules.get(connection, schedule_id).progress
        schedules.update(connection, schedule_id, progress=replace(progress, held=False))


def kill(connection: sa.Connection, schedule_id: str, *, user: str, now: datetime | None = None) -> None:
    schedules.lock(connection)
    row = schedules.get(connection, schedule_id)
    commands.add(connection, row.id, Verb.KILL, user=user, done=True)
    if is_bundle(row.id) and not row.state.status.ended:
        schedules.update(connection, row.id, progress=replace(row.progress, killed=True))
    for each in _coordinators(connection, row):
        book = CoordinatorTransaction(connection, each.id, now, user=user, whole=True)
        book.tell(events.ScheduleKilled())
        book.close()
    if is_bundle(row.id):
        roll_up(connection, row.id, now or datetime.now(UTC))


def change(
    connection: sa.Connection, schedule_id: str, values: str, *, user: str, now: datetime | None = None
) -> None:
    """`values` is Oozie's: `endtime=T;concurrency=N;pausetime=T`. An empty pausetime lifts the pause."""
    wanted = _read_changes(values)
    schedules.lock(connection)
    row = schedules.get(connection, schedule_id)
    for each in _coordinators(connection, row):
        if is_bundle(row.id) and not row.progress.killed and (each.retired or each.progress.killed):
            continue
        if each.retired:
            raise ConflictError(f"{each.id} is retired, and cannot be changed; deploy it with a schedule")
        book = CoordinatorTransaction(connection, each.id, now, user=user)
        schedule = book.definition.schedule
        if "endtime" in wanted:
            schedule = replace(schedule, end=(end := read_moment(wanted["endtime"], schedule.clock)))
            if schedule.start and end <= schedule.start:
                raise InputError(f"the end must be after {each.name}'s start, {format_time(schedule.start)}")
        if "concurrency" in wanted:
            limit = whole_number(wanted["concurrency"])
            schedule = replace(schedule, concurrency=None if limit < 0 else limit)
        if schedule != book.definition.schedule:
            book.redefine(replace(book.definition, schedule=schedule))
        if "pausetime" in wanted:
            pause = wanted["pausetime"]
            book.tell(events.PauseSet(read_moment(pause, schedule.clock) if pause else None))
        book.close()
    commands.add(connection, row.id, Verb.CHANGE, user=user, done=True, **wanted)


def trigger(
    connection: sa.Connection, schedule_id: str, spec: RunSpec, *, user: str, now: datetime | None = None
) -> RunRow:
    """The run is held until the schedule's concurrency limit lets it go. It waits for no data."""
    book = CoordinatorTransaction(connection, schedule_id, now, user=user)
    run_id, spec = runs.new_id(connection), timed(spec, book.definition, spec.nominal_time)
    runs.create(connection, run_id, spec, user=user, parent_id=schedule_id, held=True)
    _hold(connection, run_id, schedule_id)
    book.tell(events.TriggerReceived(spec.nominal_time, run_id))
    book.close()
    return runs.get(connection, run_id)


@contextmanager
def rerunning(
    connection: sa.Connection, row: RunRow, *, user: str, now: datetime | None = None
) -> Iterator[None]:
    """Goes round the reopening of any run. If it is a slot's, it then waits for its turn like a trigger."""
    if not (row.parent_id and is_schedule(row.parent_id)):
        yield
        return
    book = CoordinatorTransaction(connection, row.parent_id, now, user=user)
    book.include(slots := schedules.find_slots(connection, book.row.id, run_ids=[row.id]))
    if slots and not book.machine.slots[slots[0].number].status.ended:
        raise ConflictError(f"its slot, {slots[0].number} of {book.row.id}, is being run already")
    yield
    if slots or not book.row.progress.killed:
        _hold(connection, row.id, book.row.id)
        time = datetime.fromtimestamp(row.nominal_time, UTC)
        book.tell(events.RunReopened(slots[0].number) if slots else events.TriggerReceived(time, row.id))
    book.close()


def _hold(connection: sa.Connection, run_id: str, schedule_id: str) -> None:
    runs.update(connection, run_id, held=True, owner=None, waiting_for=(f"its turn in {schedule_id}",))


def rerun(
    store: Store,
    schedule_id: str,
    *,
    user: str,
    numbers: str | None = None,
    dates: str | None = None,
    failed: bool = False,
    refresh: bool = False,
    cleanup: bool = False,
    same_code: bool = False,
    coordinators: Collection[str] = (),
    code: ScheduleSpec | None = None,
    now: datetime | None = None,
) -> dict[str, list[Slot]]:
    """Gives the slots that run again, by coordinator. With `failed` and none named, those that went wrong.

    With neither, every slot of a schedule that has ended.
    `failed` also keeps the actions that succeeded. `cleanup` first deletes the slots' outputs.
    With `same_code`, each repeats its former run's code and parameters.
    From `code`, their coordinators take the files and not the definition.
    """
    with store.database.write() as connection:
        rows = _coordinators(connection, top := schedules.get(connection, schedule_id))
        for name in set(coordinators) - {each for row in rows for each in (row.name, row.id)}:
            raise NotFoundError(f"{schedule_id} has no coordinator '{name}'")
        rows = [row for row in rows if not coordinators or {row.name, row.id} & set(coordinators)]
        if not (numbers or dates or failed):
            if not top.state.status.ended:
                raise ConflictError(
                    f"{top.id} has not ended; name the slots to rerun, or ask for the failed ones"
                )
            numbers = f"1-{max(1, *(row.progress.numbers for row in rows))}"
        for row in rows:  # A run that has only just failed counts too.
            book = CoordinatorTransaction(connection, row.id, now)
            book.save(wake_at=book.now)
        chosen = {row.id: choose_slots(connection, row.id, numbers, dates) for row in rows}
        templates = {row.id: runs.spec_of(connection, row.id) for row in rows}
        for row in () if same_code else rows:
            _refuse_outdated_triggers(connection, row.id, templates[row.id], chosen[row.id])
    if not any(chosen.values()):
        what = f"slot at {numbers or dates}" if numbers or dates else "slot that went wrong"
        raise NotFoundError(f"{schedule_id} has no {what}")
    for row in rows if cleanup else ():
        # Nothing would write again what a slot that succeeded has written.
        rewritten = [slot for slot in chosen[row.id] if not (failed and slot.status is SlotStatus.SUCCEEDED)]
        _delete_outputs(row, templates[row.id], rewritten)
    reopened, refusal = {}, None
    pins = {each.name: each.template.code for each in (code.members or (code,) if code else ())}
    with store.database.write() as connection:
        for coordinator_id in filter(chosen.get, chosen):
            book = CoordinatorTransaction(connection, coordinator_id, now, user=user)
            book.include(slots := choose_slots(connection, coordinator_id, numbers, dates))
            ended = [slot.number for slot in slots if book.machine.slots[slot.number].status.ended]
            try:
                book.tell(events.RerunAsked(tuple(slot.number for slot in slots), failed, refresh, same_code))
            except ConflictError as error:
                refusal = error
            else:
                reopened[coordinator_id] = [s for n in ended if not (s := book.machine.slots[n]).status.ended]
                if fresh := pins.get(book.definition.name):
                    runs.replace_spec(connection, coordinator_id, replace(book.template, code=fresh))
            book.close()
        if refusal and not reopened:
            raise refusal
        asked = {"numbers": numbers, "dates": dates, "failed": failed, "cleanup": cleanup}
        commands.add(connection, schedule_id, Verb.RERUN, user=user, done=True, **asked)
    return reopened


def _refuse_outdated_triggers(
    connection: sa.Connection, schedule_id: str, template: RunSpec, slots: list[Slot]
) -> None:
    """A trigger's slot can only repeat its run, which must not pass for a run of the latest version."""
    run_ids = [slot.run_id for slot in slots if slot.triggered and slot.status.ended and slot.run_id]
    history = commands.history(connection, schedule_id) if run_ids else []
    updated_at = max((each.created_at for each in history if each.verb == Verb.UPDATE), default=0)
    for run in runs.get_all(connection, run_ids):
        source = runs.spec_of(connection, run.id).source
        is_latest = source and template.source and source.version == template.source.version
        if run.created_at < updated_at and not is_latest:
            raise ConflictError(
                f"{run.id} was triggered on an earlier version; rerun it by that id to give it the latest, "
                "and name the other slots, or give --same-code"
            )


def kill_slots(
    connection: sa.Connection,
    schedule_id: str,
    *,
    user: str,
    numbers: str | None = None,
    dates: str | None = None,
) -> None:
    _tell_of_slots(connection, schedule_id, events.SlotsKilled, Verb.KILL, user, numbers, dates)


def ignore_slots(
    connection: sa.Connection,
    schedule_id: str,
    *,
    user: str,
    numbers: str | None = None,
    dates: str | None = None,
) -> None:
    """Slots that went wrong no longer count against the schedule's status."""
    _tell_of_slots(connection, schedule_id, events.SlotsIgnored, Verb.IGNORE, user, numbers, dates)


def path_ready(connection: sa.Connection, uris: Collection[str]) -> None:
    """Has every slot that waits for a path at or under one of these look for it now."""
    if len(uris) > _MOST_NOTICES:
        raise InputError(f"one notice names up to {_MOST_NOTICES:,} paths; name a folder above them")
    for uri in uris:
        if not uri.strip() or len(uri) > _LONGEST_URI or not uri.isprintable():
            raise InputError(f"{uri[:80]!r} is not a path")
    schedules.add_notices(connection, [uri.strip() for uri in uris], datetime.now(UTC).timestamp())


def forget(connection: sa.Connection, before: datetime) -> None:
    """Drops the slots, SLAs and deliveries that ended before then. A schedule's counts are kept."""
    schedules.lock(connection)
    for schedule_id, seconds in schedules.drop_ended_slots(connection, before).items():
        progress, lost = schedules.get(connection, schedule_id).progress, datetime.fromtimestamp(seconds, UTC)
        progress = replace(progress, forgotten=max(lost, progress.forgotten or lost))
        schedules.update(connection, schedule_id, progress=progress)
    alerts.drop_settled(connection, before.timestamp())


def _coordinators(connection: sa.Connection, row: ScheduleRow) -> list[ScheduleRow]:
    return schedules.members(connection, row.id) if is_bundle(row.id) else [row]


def _tell_living(
    connection: sa.Connection,
    schedule_id: str,
    event: events.Event,
    verb: Verb,
    user: str,
    now: datetime | None,
) -> None:
    schedules.lock(connection)
    row = schedules.get(connection, schedule_id)
    if not (living := [each for each in _coordinators(connection, row) if not each.state.status.ended]):
        raise ConflictError(f"cannot {verb} {row.id}: it has ended as {row.state.status}")
    for each in living:
        book = CoordinatorTransaction(connection, each.id, now, user=user)
        if not book.machine.progress.status.ended:
            book.tell(event)
        book.close()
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


def _tell_of_slots(
    connection: sa.Connection,
    schedule_id: str,
    event: type[events.SlotsKilled | events.SlotsIgnored],
    verb: Verb,
    user: str,
    numbers: str | None,
    dates: str | None,
) -> None:
    if not (numbers or dates):
        raise InputError("name the slots by number or by date")
    book = CoordinatorTransaction(connection, schedule_id, user=user)
    if not (slots := choose_slots(connection, schedule_id, numbers, dates)):
        raise NotFoundError(f"{schedule_id} has no slot at {numbers or dates}")
    book.include(slots)
    book.tell(event(tuple(slot.number for slot in slots)))
    book.close()
    commands.add(connection, schedule_id, verb, user=user, done=True, numbers=numbers, dates=dates)


def choose_slots(
    connection: sa.Connection, schedule_id: str, numbers: str | None, dates: str | None
) -> list[Slot]:
    """`numbers` is like `1,3-4` and `dates` like `A::B,C`. With neither, the slots that went wrong.

    Times are read as a backfill's are.
    """
    if numbers and dates:
        raise InputError("name the slots by number or by date, not both")
    found: dict[int, Slot] = {}
    for criteria in _criteria(numbers, dates, schedules.get(connection, schedule_id).clock):
        slots = schedules.find_slots(connection, schedule_id, limit=MAX_BACKFILL + 1, **criteria)
        found |= {slot.number: slot for slot in slots}
        if len(found) > MAX_BACKFILL:
            raise InputError(f"that names more than {MAX_BACKFILL:,} slots, the most for one request")
    return sorted(found.values(), key=lambda slot: slot.number)


def _criteria(numbers: str | None, dates: str | None, clock: str) -> Iterator[dict[str, Any]]:
    if not (numbers or dates):
        yield {"statuses": [status for status in SlotStatus if status.went_wrong]}
    for part in filter(None, map(str.strip, (numbers or "").split(","))):
        match = re.fullmatch(r"([0-9]{1,15})(?:\s*-\s*([0-9]{1,15}))?", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise InputError(f"{part!r} is not a slot's number or a range of them; write them like 1,3-4")
        yield {"numbers": (int(match[1]), int(match[2] or match[1]))}
    for part in filter(None, map(str.strip, (dates or "").split(","))):
        first, _, last = part.partition("::")
        if (times := (read_moment(first, clock), read_end(last or first, clock)))[0] > times[1]:
            raise InputError(f"the range {part} starts after it ends")
        yield {"times": times}


def _delete_outputs(row: ScheduleRow, template: RunSpec, slots: list[Slot]) -> None:
    assert row.definition
    files = files_for(row.definition, template)
    for slot in slots:
        if slot.status.ended and slot.count == 1:
            outputs = outputs_of(row.definition, slot)
            for selection in row.definition.schedule.outputs:
                for uri in outputs[selection.name] if selection.cleanup else ():
                    files.delete(uri)
