"""Reruns, kills and ignores the slots that a user names."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from rayflow.engine import coordinator_events as events
from rayflow.engine.coordinator_rules import MAX_BACKFILL
from rayflow.hive import partitions
from rayflow.model.errors import ConflictError, InputError, NotFoundError
from rayflow.model.run import RunSpec
from rayflow.model.site import Site
from rayflow.model.slot import Slot, SlotRerun, SlotStatus
from rayflow.model.user_times import read_end, read_moment
from rayflow.oozie.coordinator.slots import outputs_of
from rayflow.schedules.operations import coordinators_of
from rayflow.schedules.spec import ScheduleSpec, files_for
from rayflow.schedules.transaction import CoordinatorTransaction
from rayflow.store import commands, run_writes, runs, schedules
from rayflow.store.commands import Verb
from rayflow.store.schedules import ScheduleRow
from rayflow.store.store import Store

Guard = Callable[[sa.Connection], None]
"""Refuses a change by raising. It is called in the change's transaction, while no slot can change."""


def rerun(
    store: Store,
    schedule_id: str,
    asked: SlotRerun,
    *,
    user: str,
    code: ScheduleSpec | None = None,
    site: Site = Site(),  # noqa: B008 (it is frozen)
    now: datetime | None = None,
    guard: Guard | None = None,
) -> dict[str, list[Slot]]:
    """Returns the slots that run again, by coordinator.

    With `code`, their coordinators take its files, and keep their own definitions.
    """
    numbers, dates, failed = asked.numbers, asked.dates, asked.failed
    same_code = asked.same_code and not asked.refresh
    with store.database.write() as connection:
        _ask(guard, connection)
        rows = coordinators_of(connection, top := schedules.get(connection, schedule_id))
        for name in set(asked.coordinators) - {each for row in rows for each in (row.name, row.id)}:
            raise NotFoundError(f"{schedule_id} has no coordinator '{name}'")
        rows = [row for row in rows if not asked.coordinators or {row.name, row.id} & set(asked.coordinators)]
        if asked.same_code and asked.refresh and _was_updated(connection, schedule_id):
            raise InputError(
                "--refresh makes each run anew from the schedule's latest version, which --same-code "
                "rules out; give one of them"
            )
        if not (numbers or dates or failed):
            if not top.state.status.ended:
                raise ConflictError(
                    f"{top.id} has not ended; name the slots to rerun, or ask for the failed ones"
                )
            numbers = f"1-{max(1, *(row.progress.numbers for row in rows))}"
        for row in rows:  # A run that has only just failed counts too.
            coordinator = CoordinatorTransaction(connection, row.id, now)
            coordinator.save(wake_at=coordinator.now)
        chosen = {row.id: _to_rerun(connection, row.id, numbers, dates) for row in rows}
        templates = {row.id: runs.spec_of(connection, row.id) for row in rows}
    if not any(chosen.values()):
        what = f"slot at {numbers or dates}" if numbers or dates else "slot that went wrong"
        raise NotFoundError(f"{schedule_id} has no {what}")
    for row in rows if asked.cleanup else ():
        # Nothing would write again what a slot that succeeded has written.
        rewritten = [slot for slot in chosen[row.id] if not (failed and slot.status is SlotStatus.SUCCEEDED)]
        _delete_outputs(row, templates[row.id], rewritten, site)
    reopened, refusal = {}, None
    pins = {each.name: each.template.code for each in (code.members or (code,) if code else ())}
    with store.database.write() as connection:
        _ask(guard, connection)
        for coordinator_id in filter(chosen.get, chosen):
            coordinator = CoordinatorTransaction(connection, coordinator_id, now, user=user)
            coordinator.include(slots := _to_rerun(connection, coordinator_id, numbers, dates))
            ended = [slot.number for slot in slots if coordinator.machine.slots[slot.number].status.ended]
            try:
                coordinator.handle(
                    events.RerunAsked(
                        tuple(slot.number for slot in slots), failed, asked.refresh, same_code, asked.no_cache
                    )
                )
            except ConflictError as error:
                refusal = error
            else:
                reopened[coordinator_id] = [
                    s for n in ended if not (s := coordinator.machine.slots[n]).status.ended
                ]
                if fresh := pins.get(coordinator.definition.name):
                    run_writes.replace_spec(
                        connection, coordinator_id, replace(coordinator.template, code=fresh)
                    )
            coordinator.close()
        if refusal and not reopened:
            raise refusal
        record = {"numbers": numbers, "dates": dates, "failed": failed, "cleanup": asked.cleanup}
        commands.add(connection, schedule_id, Verb.RERUN, user=user, done=True, **record)
    return reopened


def _ask(guard: Guard | None, connection: sa.Connection) -> None:
    if guard:
        schedules.lock(connection)
        guard(connection)


def _to_rerun(
    connection: sa.Connection, schedule_id: str, numbers: str | None, dates: str | None
) -> list[Slot]:
    """Where each version of its data gave a time a slot, only a number names any but the last of them."""
    slots = choose_slots(connection, schedule_id, numbers, dates)
    definition = schedules.get(connection, schedule_id).definition
    if numbers or not (slots and definition and definition.schedule.on_data):
        return slots
    times = [slot.nominal_time for slot in slots]
    around = schedules.find_slots(connection, schedule_id, times=(min(times), max(times)))
    last = {slot.nominal_time: slot.number for slot in around if not slot.triggered}
    return [slot for slot in slots if slot.triggered or last[slot.nominal_time] == slot.number]


def _was_updated(connection: sa.Connection, schedule_id: str) -> bool:
    return any(each.verb == Verb.UPDATE for each in commands.history(connection, schedule_id))


def kill_or_ignore(
    connection: sa.Connection,
    schedule_id: str,
    verb: Literal[Verb.KILL, Verb.IGNORE],
    *,
    user: str,
    numbers: str | None = None,
    dates: str | None = None,
    now: datetime | None = None,
    guard: Guard | None = None,
) -> None:
    """A slot that went wrong and is ignored no longer counts against the schedule's status."""
    if not (numbers or dates):
        raise InputError("name the slots by number or by date")
    _ask(guard, connection)
    coordinator = CoordinatorTransaction(connection, schedule_id, now, user=user)
    if not (slots := choose_slots(connection, schedule_id, numbers, dates)):
        raise NotFoundError(f"{schedule_id} has no slot at {numbers or dates}")
    coordinator.include(slots)
    event = events.SlotsKilled if verb is Verb.KILL else events.SlotsIgnored
    coordinator.handle(event(tuple(slot.number for slot in slots)))
    coordinator.close()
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


def _delete_outputs(row: ScheduleRow, template: RunSpec, slots: list[Slot], site: Site) -> None:
    assert row.definition
    files = files_for(row.definition, template)
    for slot in slots:
        if slot.status.ended and slot.count == 1:
            outputs = outputs_of(row.definition, slot)
            for selection in row.definition.schedule.outputs:
                for uri in outputs[selection.name] if selection.cleanup else ():
                    if partitions.is_partition(uri):
                        partitions.drop(site, files, uri)
                    else:
                        files.delete(uri)
