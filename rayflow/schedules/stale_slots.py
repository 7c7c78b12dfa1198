"""The slots that have waited for an instance and read it, and that its next version does not run again."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import cache

import sqlalchemy as sa

from rayflow.engine.coordinator_rules import MAX_BACKFILL
from rayflow.model.dataset import Selection
from rayflow.model.slot import Slot, SlotStatus
from rayflow.schedules.data_flow import Flow
from rayflow.schedules.instance_paths import InstancePaths
from rayflow.store import schedules


def left_by(connection: sa.Connection, started: Mapping[str, Collection[datetime]]) -> dict[str, list[Slot]]:
    """By schedule, those that runs at these times leave stale. `started` is by schedule too."""
    written: dict[str, set[str]] = defaultdict(set)
    for schedule_id, times in started.items():
        flow = Flow.of(connection, schedule_id)
        for key, instance in (each for time in times for each in flow.written_at(time)):
            written[key].add(instance.label)
    found = {}
    for row in schedules.current(connection) if written else ():
        if row.definition and row.definition.schedule.inputs and not (row.retired or row.progress.killed):
            again = set(started.get(row.id, ()))
            slots = _readers(connection, row.id, written)
            found[row.id] = [slot for slot in slots if slot.nominal_time not in again]
    return {schedule_id: slots for schedule_id, slots in found.items() if slots}


def _readers(connection: sa.Connection, schedule_id: str, labels: Mapping[str, set[str]]) -> list[Slot]:
    """In order of time. Of several slots at one time, the last stands for it."""
    flow = Flow.of(connection, schedule_id)
    tests = [_has_read(flow, selection, labels[key]) for key, selection in flow.inputs if key in labels]
    newest = (
        schedules.find_slots(connection, schedule_id, newest_first=True, limit=MAX_BACKFILL) if tests else []
    )
    by_time = {slot.nominal_time: slot for slot in reversed(newest)}
    return [
        slot
        for _, slot in sorted(by_time.items())
        if slot.status in (SlotStatus.RUNNING, SlotStatus.SUCCEEDED) and any(test(slot) for test in tests)
    ]


def _has_read(flow: Flow, selection: Selection, labels: set[str]) -> Callable[[Slot], bool]:
    """Only a slot knows what `coord:latest` chose. One that was triggered or adopted has chosen nothing."""
    label_at = cache(InstancePaths(selection.dataset, flow.files).label_at)

    def test(slot: Slot) -> bool:
        if slot.inputs:
            return not labels.isdisjoint(map(label_at, slot.inputs.get(selection.name, ())))
        return any(each.label in labels for each in flow.instances(selection, slot.nominal_time))

    return test
