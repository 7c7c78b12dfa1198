"""Opens an ended run again. A user asks for it, and so does a parent that is being rerun."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import sqlalchemy as sa

from rayflow.engine.records import for_rerun
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.graph import Action, Workflow, successors
from rayflow.model.run import CONTROL_KINDS, NodeRecord, RunSpec
from rayflow.model.status import ActionStatus
from rayflow.store import commands, fanouts, runs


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
    """Actions in `skip` keep their outcome. With `failed_only`, so does all else that succeeded,
    down to single subtasks and the actions of sub-workflows. Decisions are always made again."""
    row = runs.get(connection, run_id, lock=True)
    if not row.state.status.ended:
        raise ConflictError(f"{run_id} is {row.state.status}; only a run that has ended can be rerun")
    records = {record.name: record for record in runs.records_of(connection, run_id)}
    if root_id is None:
        _check_family(connection, row, failed_only)
    for name in skip:
        if name not in records or not records[name].status.ended:
            raise InputError(f"'{name}' cannot be skipped: {run_id} has no outcome for it [E0807]")
    succeeded = (name for name, record in records.items() if failed_only and record.status == ActionStatus.OK)
    keep = {name for name in (*skip, *succeeded) if records[name].kind not in CONTROL_KINDS}
    keep &= spec.workflow.nodes.keys() - {spec.workflow.on_failure}
    if failed_only and spec.workflow.result_of == "return":
        spec = _fitted(runs.spec_of(connection, run_id), spec, records.values())
        keep |= _built_upon(spec.workflow, records, keep)
    for name in keep:
        node = spec.workflow.nodes[name]
        if not isinstance(node, Action) or node.kind != records[name].kind:
            raise ConflictError(
                f"'{name}' was a {records[name].kind} action and is not one now, "
                "so its outcome cannot be reused; rerun everything, or use --same-code"
            )
    fresh = for_rerun(records.values(), keep)
    if not failed_only:
        fresh = [record if record.name in keep else replace(record, external_id=None) for record in fresh]
        for name in records.keys() - keep:
            fanouts.forget(connection, run_id, name)
    runs.save_records(connection, run_id, fresh)
    commands.discard_pending(connection, run_id)
    return runs.reopen(connection, row, spec, owner=owner, root_id=root_id or run_id)


def _check_family(connection: sa.Connection, row: runs.RunRow, failed_only: bool) -> None:
    """A parent and its sub-workflow, each rerun by itself, would do the sub-workflow's work twice at once."""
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
    """Of sub-workflows that have not succeeded."""
    records = runs.records_of(connection, run_id)
    return [each for each in records if each.kind == "sub-workflow" and each.status != ActionStatus.OK]


def _fitted(old: RunSpec, new: RunSpec, records: Iterable[NodeRecord]) -> RunSpec:
    """A step's value is reused only for a call with the same arguments, unless a parameter was changed."""
    for record in records if old.params == new.params else ():
        was, now = old.workflow.nodes.get(record.name), new.workflow.nodes.get(record.name)
        if record.kind in CONTROL_KINDS or not (isinstance(was, Action) and isinstance(now, Action)):
            continue
        part = "fit" if record.status == ActionStatus.OK else "items"
        if was.body.attributes.get(part) == now.body.attributes.get(part):
            continue
        if old.code.snapshot == new.code.snapshot and now.body.attributes.get("source"):
            return replace(new, workflow=old.workflow)  # The same body, which reads the clock or a folder.
        raise ConflictError(
            f"'{record.name}' is called with other arguments now, so what it did cannot be reused; "
            "rerun everything, or use --same-code"
        )
    return new


def _built_upon(workflow: Workflow, records: Mapping[str, NodeRecord], keep: Collection[str]) -> set[str]:
    """The handled failures that later steps have gone on from. Tried again, they would give other values
    than those steps got."""
    actions = {name: node for name, node in workflow.nodes.items() if isinstance(node, Action)}
    # A fan-out or a sub-workflow keeps the parts that succeeded.
    partly_done = (name for name, node in actions.items() if node.waits and name in records)
    pending = [*keep, *(name for name in partly_done if records[name].attempts)]
    before: dict[str, list[str]] = defaultdict(list)
    for name, node in workflow.nodes.items():
        for later in successors(node):
            before[later].append(name)
    leads_to_work = set(pending)
    while pending:
        pending += (new := set(before[pending.pop()]) - leads_to_work)
        leads_to_work |= new
    handled = (name for name, record in records.items() if record.status == ActionStatus.ERROR)
    return {
        name
        for name in handled
        if name in actions and actions[name].error and records[name].transition
        if actions[name].ok in leads_to_work
    }
