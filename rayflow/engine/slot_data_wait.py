"""When a slot waits for its input data, and when it gives up. `scheduler/dataset_sensor.py` looks for it."""

from datetime import datetime, timedelta

from rayflow.model.schedule import Schedule
from rayflow.model.slot import Slot, SlotCause, SlotStatus


def first_status(schedule: Schedule, slot: Slot | None = None) -> SlotStatus:
    """A slot is WAITING if its schedule has inputs, unless a trigger asked for it."""
    triggered = slot and (slot.triggered or slot.cause is SlotCause.TRIGGER)
    return SlotStatus.WAITING if schedule.inputs and not triggered else SlotStatus.READY


def deadline(schedule: Schedule, slot: Slot) -> datetime | None:
    """From then on, a check that finds data missing times the slot out. Downtime alone never does."""
    if schedule.timeout is None or slot.since is None:
        return None
    return slot.since + timedelta(seconds=schedule.timeout)
