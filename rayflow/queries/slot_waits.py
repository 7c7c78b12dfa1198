"""Why a slot has not started. Each reason is a phrase that follows "waits for"."""

from collections.abc import Collection, Mapping

from rayflow.engine.coordinator import MOST_RUNNING
from rayflow.engine.coordinator_rules import claims_of
from rayflow.model.slot import Slot, SlotStatus
from rayflow.store.datasets import Writer
from rayflow.store.schedules import ScheduleRow


class SlotWaits:
    def __init__(self, row: ScheduleRow, running: Collection[Slot], writers: Mapping[str, Writer]) -> None:
        """`writers` are by the URIs of their instances."""
        assert row.definition
        self._row, self._schedule = row, row.definition.schedule
        self._claimed: dict[object, str] = {
            uri: f"run {each.run_id} of {each.name}" for uri, each in writers.items()
        }
        for slot in running:
            self._claimed |= dict.fromkeys(claims_of(self._schedule, slot), f"slot {slot.number}")

    def of(self, slot: Slot) -> list[str]:
        if slot.status not in (SlotStatus.WAITING, SlotStatus.READY):
            return []
        if self._row.progress.suspended:  # Nothing looks for its data meanwhile, so that may have come.
            return [f"`rayflow resume {self._row.id}`: its schedule is suspended"]
        if slot.missing:
            return [*slot.missing, *([f"a filesystem that answers: {slot.error}"] if slot.error else [])]
        if slot.since is None:
            return ["its turn: it is queued behind other slots"]
        if slot.status is SlotStatus.WAITING:
            return ["a first look at its data"]
        if others := [self._claimed[each] for each in claims_of(self._schedule, slot) & self._claimed.keys()]:
            return [f"{min(others)} to end: that works on the same instance"]
        limit = MOST_RUNNING if self._schedule.concurrency is None else self._schedule.concurrency
        if self._row.progress.tally.get(SlotStatus.RUNNING, 0) >= limit:
            return [f"a run to end: the concurrency is {limit}"]
        return ["its run to be started"]
