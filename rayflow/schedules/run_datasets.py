"""The instances of datasets that one run reads and writes."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from rayflow.model.dataset import Instance
from rayflow.model.errors import NotFoundError
from rayflow.model.ids import is_schedule
from rayflow.schedules.data_flow import Flow
from rayflow.schedules.instance_paths import InstancePaths
from rayflow.store import run_secrets, runs, schedules


@dataclass(frozen=True, slots=True)
class RunInstance:
    """Secrets are hidden in the URIs."""

    name: str
    dataset_uri: str
    """With `${YEAR}` and the like in it."""
    uri: str
    time: datetime


def datasets_of_run(connection: sa.Connection, run_id: str) -> tuple[list[RunInstance], list[RunInstance]]:
    """Its inputs and its outputs. Only the run of a schedule has inputs, as that schedule names them now."""
    row, spec = runs.get(connection, run_id), runs.spec_of(connection, run_id)
    inputs: list[Instance] = []
    if row.parent_id and is_schedule(row.parent_id):
        with suppress(NotFoundError):  # The schedule was purged.
            inputs = _inputs(connection, row.parent_id, run_id, spec.nominal_time)
    hide = run_secrets.masker(connection, run_id).text

    def shown(each: Instance) -> RunInstance:
        return RunInstance(each.dataset.name, hide(each.dataset.uri), hide(each.uri), each.time)

    return list(map(shown, dict.fromkeys(inputs))), list(map(shown, spec.workflow.outputs))


def _inputs(connection: sa.Connection, schedule_id: str, run_id: str, time: datetime) -> list[Instance]:
    flow = Flow.of(connection, schedule_id)
    chosen = next(
        (slot.inputs for slot in schedules.find_slots(connection, schedule_id, run_ids=[run_id])), {}
    )
    found = [dataset.current(time) for dataset in flow.triggers.values()]
    for _, selection in flow.inputs:
        if not flow.definition.app_path or not chosen:
            found += flow.instances(selection, time)
        else:  # Only the slot knows what `coord:latest` or the input logic chose.
            paths = InstancePaths(selection.dataset, flow.files)
            found += (paths.instance_at(uri, time) for uri in chosen.get(selection.name, ()))
    return list(filter(None, found))
