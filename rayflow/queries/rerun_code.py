"""Which code a rerun would take. The command line and the console say this before it starts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sqlalchemy as sa

from rayflow.model.ids import is_schedule
from rayflow.store import runs

if TYPE_CHECKING:
    from rayflow.model.run import RunSpec
    from rayflow.model.slot import Slot
    from rayflow.queries.responses import OriginView

SAME_CODE = "the code that it ran before"


def of_schedule(connection: sa.Connection, schedule_id: str) -> str:
    from rayflow.store import schedules

    source = runs.spec_of(connection, schedules.get(connection, schedule_id).scope).source
    return f"version {source.version} of {source.app}" if source and source.app else SAME_CODE


def describe(connection: sa.Connection, row: runs.RunRow, inputs: runs.Inputs) -> str:
    """For a rerun that brings no new code. A caller that has the run's files sends those: see `origin_of`."""
    from rayflow.store import apps

    if not inputs.source and row.parent_id and deployed_slot(connection, row):
        return of_schedule(connection, row.parent_id)
    if not (inputs.source and (app := inputs.source.get("app"))):
        return SAME_CODE
    if number := apps.numbers_serving(connection, [app]).get(app):
        return f"version {number} of {app}"
    return f"no code unless you ask for the same as before, since {app} is no longer deployed"


def deployed_slot(connection: sa.Connection, row: runs.RunRow) -> Slot | None:
    """The slot that started this run, if its schedule belongs to a deployed app."""
    if not (row.parent_id and is_schedule(row.parent_id)):
        return None
    from rayflow.store import schedules

    if not schedules.get(connection, schedules.get(connection, row.parent_id).scope).app:
        return None
    return next(iter(schedules.find_slots(connection, row.parent_id, run_ids=[row.id])), None)


def origin_of(spec: RunSpec) -> OriginView | None:
    """What the submitter's host needs in order to read a job's code again. None for a deployed app's."""
    if spec.source is None or spec.source.app:
        return None
    return {
        "target": spec.source.target,
        "params": dict(spec.source.params),
        "options": dict(spec.source.options),
        "runtime_env": dict(spec.code.runtime_env),
        "mounts": dict(spec.mounts),
        "nominal_time": spec.nominal_time.isoformat(),
        "workdir": spec.workdir,
    }
