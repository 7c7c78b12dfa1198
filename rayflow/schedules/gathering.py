"""Whether the slots of a schedule that data starts have their instance of each of its datasets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from rayflow.engine import coordinator_events as events
from rayflow.model.dataset import Instance
from rayflow.model.slot import Slot
from rayflow.schedules.data_flow import Flow, FlowWalk
from rayflow.store import datasets


@dataclass(slots=True)
class Gathering:
    findings: list[events.InstancesGathered | events.InputsMissing] = field(default_factory=list)
    absent: dict[str, list[Instance]] = field(default_factory=lambda: defaultdict(list))
    """By key, what slots wait for and no run is going to write."""
    awaits_runs: bool = False
    """Whether a slot waits for work upstream. If that fails, no version comes to wake it."""


def check(connection: sa.Connection, schedule_id: str, flow: Flow, slots: Sequence[Slot]) -> Gathering:
    """An instance that is about to be made anew counts as missing, so that one reload is one refresh."""
    needs = {slot.number: _needed_by(flow, slot) for slot in slots}
    walk, done, makers = FlowWalk(connection), set[tuple[str, str]](), dict[tuple[str, str], str]()
    for key in flow.triggers:
        if labels := [each[key].label for each in needs.values() if key in each]:
            makers |= {(key, label): maker for label, (_, maker) in walk.coming(key).items()}
            rows = datasets.instances_of(connection, key, labels).values()
            done |= {(key, row.label) for row in rows if row.is_done}
    # Last, for a version that was committed while the above was read. The next transaction takes it.
    arrivals = datasets.arrivals_for(connection, schedule_id) if any(needs.values()) else []
    arrived, found = {(each.version.dataset, each.version.label) for each in arrivals}, Gathering()
    for number, instances in needs.items():
        if any((key, each.label) in arrived for key, each in instances.items()):
            continue
        missing = []
        for key, each in instances.items():
            if maker := makers.get((key, each.label)):
                missing.append(f"{each.flag} from {maker}")
                found.awaits_runs = True
            elif (key, each.label) not in done:
                missing.append(each.flag)
                found.absent[key].append(each)
        finding = (
            events.InputsMissing(number, tuple(missing)) if missing else events.InstancesGathered(number)
        )
        found.findings.append(finding)
    return found


def _needed_by(flow: Flow, slot: Slot) -> dict[str, Instance]:
    """By key, the instances that the slot reads and has had no version of."""
    announced = {each.dataset for each in slot.versions}
    wanted = ((key, each.current(slot.nominal_time)) for key, each in flow.triggers.items())
    return {key: instance for key, instance in wanted if instance and key not in announced}
