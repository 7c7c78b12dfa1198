"""Reopens a run that has ended, for a user's rerun or for that of its parent."""

from collections.abc import Collection
from dataclasses import replace

import sqlalchemy as sa

from rayflow.engine.node_records import for_rerun
from rayflow.engine.rerun_plan import PreviousPass, Reuse, plan_reuse
from rayflow.model.errors import ConflictError
from rayflow.model.records import NodeRecord
from rayflow.model.run import RunSpec
from rayflow.model.status import ActionStatus
from rayflow.store import commands, fanouts, past_fan_outs, past_rounds, run_writes, runs


def plan(
    connection: sa.Connection, run_id: str, spec: RunSpec, *, failed_only: bool, skip: Collection[str] = ()
) -> Reuse:
    """What `reopen` would keep. It changes nothing, and raises if the rerun is refused."""
    records = {record.name: record for record in runs.records_of(connection, run_id)}
    counts = {name: state.counts for name, state in fanouts.states_of(connection, [run_id])[run_id].items()}
    tolerated = _with_tolerated_failures(connection, run_id) if failed_only else set()
    earlier = PreviousPass(runs.spec_of(connection, run_id), records, counts, tolerated)
    if failed_only and earlier.spec.no_cache:  # What is left of that run was to be worked out afresh too.
        spec = replace(spec, no_cache=True)
    return plan_reuse(earlier, spec, failed_only=failed_only, skip=skip)


def reopen(
    connection: sa.Connection,
    run_id: str,
    spec: RunSpec,
    *,
    failed_only: bool,
    skip: Collection[str] = (),
    owner: str | None = None,
    root_id: str | None = None,
) -> runs.RunRow:
    """Nodes in `skip` keep their outcome.

    With `failed_only`, so does all else that succeeded, down to single subtasks and the actions of
    sub-workflows, unless it comes after a failure that was tolerated.
    """
    row = runs.get(connection, run_id, lock=True)
    if not row.state.status.ended:
        raise ConflictError(f"{run_id} is {row.state.status}; only a run that has ended can be rerun")
    if root_id is None:
        _check_family(connection, row, failed_only)
    reuse = plan(connection, run_id, spec, failed_only=failed_only, skip=skip)
    past_fan_outs.keep(connection, run_id, row.number)
    for name in reuse.afresh:
        fanouts.forget(connection, run_id, name)
    records = runs.records_of(connection, run_id)
    past_rounds.save(connection, run_id, row.number, row.state, records)
    fresh = for_rerun(records, reuse.kept)
    run_writes.save_records(
        connection, run_id, [replace(r, external_id=None) if r.name in reuse.afresh else r for r in fresh]
    )
    commands.discard_pending(connection, run_id)
    return run_writes.reopen(connection, row, reuse.spec, owner=owner, root_id=root_id or run_id)


def _with_tolerated_failures(connection: sa.Connection, run_id: str) -> set[str]:
    """The actions that succeeded although subtasks failed, in them or anywhere in their sub-workflows."""
    states = fanouts.states_of(connection, [run_id])[run_id]
    succeeded = [each for each in runs.records_of(connection, run_id) if each.status == ActionStatus.OK]
    return {
        each.name
        for each in succeeded
        if (each.name in states and states[each.name].counts.succeeded < states[each.name].counts.total)
        or (each.kind == "sub-workflow" and _with_tolerated_failures(connection, each.external_id or ""))
    }


def _check_family(connection: sa.Connection, row: runs.RunRow, failed_only: bool) -> None:
    """Refuses to rerun a parent and its sub-workflow at once, which would do the child's work twice."""
    for parent in runs.get_all(connection, [row.parent_id] if row.parent_id else []):
        awaited = (call.external_id for call in _calls(connection, parent.id) if not call.status.ended)
        if not parent.state.status.ended and row.id in awaited:
            raise ConflictError(f"{row.id} belongs to {parent.id}, which is still to go on with it")
    below = _calls(connection, row.id) if failed_only else []
    while below:
        for child in runs.get_all(connection, [below.pop().external_id or ""]):
            if not child.state.status.ended:
                raise ConflictError(f"the sub-workflow {child.id} is being rerun; wait for it, or kill it")
            below += _calls(connection, child.id)


def _calls(connection: sa.Connection, run_id: str) -> list[NodeRecord]:
    return [each for each in runs.records_of(connection, run_id) if each.kind == "sub-workflow"]
