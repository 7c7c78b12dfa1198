"""The properties that switch off the SLA alerts of some of a coordinator's slots."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from rayflow.model.errors import InputError
from rayflow.model.schedule import Coordinator
from rayflow.model.slot import Slot
from rayflow.oozie.coordinator.fields import whole_number
from rayflow.oozie.coordinator.times import read_time

_SLOTS = "oozie.sla.disable.alerts"
_COORDINATORS = f"{_SLOTS}.coord"
_OLDER_THAN = (f"{_SLOTS}.older.than", "oozie.sla.disable.alert.older.than")
"""Hours. It keeps a coordinator that catches up from sending a mail for each old slot."""
_OOZIES_HOURS = 48


def is_silenced(coordinator: Coordinator, coordinator_id: str, slot: Slot, now: datetime) -> bool:
    with suppress(InputError):  # Refused in a new coordinator. A stored one rather alerts than not.
        return any(reasons_for_silence(coordinator, coordinator_id, slot, now))
    return False


def reasons_for_silence(
    coordinator: Coordinator, coordinator_id: str, slot: Slot, now: datetime
) -> list[bool]:
    """Raises `InputError` if one of the properties cannot be read."""

    def listed(name: str) -> list[str]:
        return [*filter(None, map(str.strip, coordinator.properties.get(name, "").split(",")))]

    hours = _OOZIES_HOURS if coordinator.sla else 0
    for name in _OLDER_THAN[::-1]:
        if text := coordinator.properties.get(name, "").strip():
            try:
                hours = whole_number(text)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
    return [
        0 < hours < (now - slot.nominal_time) // timedelta(hours=1),
        not {coordinator.name, coordinator_id}.isdisjoint(listed(_COORDINATORS)),
        *(_includes(part, slot) for part in listed(_SLOTS)),
    ]


def _includes(part: str, slot: Slot) -> bool:
    if numbers := re.fullmatch(r"([0-9]{1,9})(?:\s*-\s*([0-9]{1,9}))?", part):
        return int(numbers[1]) <= slot.number <= int(numbers[2] or numbers[1])
    first, ranged, last = part.partition("::")
    if ranged:
        start, end = read_time(first), read_time(last)
        return start <= slot.nominal_time <= end
    if part.upper() != "ALL":
        raise InputError(f"{_SLOTS} takes ALL, numbers such as 1,3-4 or times such as A::B, not {part!r}")
    return True
