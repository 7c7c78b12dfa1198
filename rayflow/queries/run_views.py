"""Runs as JSON, the same for the command line, Python and HTTP. Secrets are hidden here."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from rayflow.model.fanout import Counts, FanOutState
from rayflow.model.ids import is_schedule
from rayflow.model.masking import Masker
from rayflow.model.run import CONTROL_KINDS, NodeRecord
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.model.units import format_epoch, format_time
from rayflow.store import fanouts, owners, run_secrets, runs, tables

Json = dict[str, Any]

NO_OWNER = "an owner: it has no owner, and `rayflow resume {id}` or a gateway takes it over"
_COUNTED = (*(field.name for field in fields(Counts)), "pending")
_NO_SECRETS = Masker({})


def describe(connection: sa.Connection, run_id: str) -> Json:
    row, spec = runs.get(connection, run_id), runs.spec_of(connection, run_id)
    masker, living = run_secrets.masker(connection, run_id, spec.params), owners.living(connection)
    mounts = {masker.text(source): masker.text(target) for source, target in spec.mounts.items()}
    if is_schedule(run_id):
        from rayflow.queries import schedule_views

        return {
            **_summary(row, masker, [], living),
            "mounts": mounts,
            **schedule_views.describe(connection, run_id),
        }
    records = [record for record in runs.records_of(connection, run_id) if record.reached]
    states = fanouts.states_of(connection, [run_id]).get(run_id, {})
    statuses = {record.name: record.status for record in records}
    counts = {node: _counts(state, statuses.get(node), row, living) for node, state in states.items()}
    return {
        **_summary(row, masker, list(counts.values()), living),
        "params": masker.params(),
        "mounts": mounts,
        "actions": [of_action(r, masker, counts.get(r.name)) for r in records if r.kind not in CONTROL_KINDS],
        "decisions": {r.name: r.transition for r in records if r.kind == "decision" and r.transition},
    }


def listing(
    connection: sa.Connection,
    *,
    statuses: Sequence[str] = (),
    name: str | None = None,
    parent_id: str | None = None,
    limit: int = 50,
    offset: int = 0,
) -> list[Json]:
    """Newest first."""
    table, query = tables.runs, runs.ROWS
    if statuses:
        query = query.where(table.c.status.in_(statuses))
    if name is not None:
        query = query.where(table.c.name == name)
    if parent_id is not None:
        query = query.where(table.c.parent_id == parent_id)
    return summaries(
        connection, runs.select(connection, query.order_by(table.c.serial.desc()).limit(limit).offset(offset))
    )


def summaries(connection: sa.Connection, rows: Sequence[runs.RunRow]) -> list[Json]:
    states, living = fanouts.states_of(connection, [row.id for row in rows]), owners.living(connection)
    views = []
    for row in rows:
        has_text = row.state.error or row.state.result is not None or row.waiting_for
        masker = run_secrets.masker(connection, row.id) if has_text else _NO_SECRETS
        counts = [_counts(state, None, row, living) for state in states.get(row.id, {}).values()]
        views.append(_summary(row, masker, counts, living))
        if is_schedule(row.id):
            from rayflow.queries import schedule_views

            views[-1] |= schedule_views.summary_of(connection, row.id)
    return views


def of_queued(row: runs.RunRow) -> Json:
    """What `describe` would say of a run that was made just now, without its parameters."""
    rest: Json = {"params": None, "mounts": None, "actions": [], "decisions": {}}
    return {**_summary(row, _NO_SECRETS, [], set()), **rest}


def _summary(row: runs.RunRow, masker: Masker, counts: list[Counts], living: set[str]) -> Json:
    state = row.state
    return {
        "id": row.id,
        "name": row.name,
        "status": str(state.status),
        "result": masker.value(state.result),
        "error": state.error and masker.text(state.error),
        "waiting_for": _waiting_for(row, living, masker),
        "subtasks": _tally(sum(counts, Counts())),
        "user": row.user,
        "parent_id": row.parent_id,
        "reruns": row.number,
        "nominal_time": format_time(datetime.fromtimestamp(row.nominal_time, UTC)),
        "created_at": format_epoch(row.created_at),
        "started_at": format_epoch(state.started_at),
        "ended_at": format_epoch(state.ended_at),
    }


def _waiting_for(row: runs.RunRow, living: set[str], masker: Masker) -> list[str]:
    status, waits = row.state.status, [masker.text(each) for each in row.waiting_for or ()]
    if status.ended:
        return []
    if row.held:
        return waits or [f"its start: it is held until `rayflow resume {row.id}`"]
    resume = [f"`rayflow resume {row.id}`: it is suspended"] if status == RunStatus.SUSPENDED else []
    if row.owner is None and status == RunStatus.PREP:
        return ["its turn: it is queued for a gateway's runner"]
    if row.owner not in living:
        return [NO_OWNER.format(id=row.id), *resume]
    return [
        *resume,
        *(waits or (["Ray and a runner to start"] if status == RunStatus.PREP else [])),
    ]


def of_action(record: NodeRecord, masker: Masker, counts: Counts | None) -> Json:
    history = (
        {
            **asdict(past),
            "started_at": format_epoch(past.started_at),
            "ended_at": format_epoch(past.ended_at),
            "error": past.error and masker.text(past.error),
        }
        for past in record.history
    )
    return {
        "name": record.name,
        "status": str(record.status),
        "attempts": record.attempts,
        "data": masker.value(record.data),
        "error": record.error and masker.text(record.error),
        "error_code": masker.value(record.error_code),
        "traceback": masker.value(record.result.get("traceback")) if _has_traceback(record) else None,
        "kind": record.kind,
        "host": record.host,
        "external_id": external_id(record, masker),
        "transition": record.transition,
        "started_at": format_epoch(record.started_at),
        "ended_at": format_epoch(record.ended_at),
        "earlier_attempts": list(history),
        "subtasks": counts and _tally(counts),
    }


def external_id(record: NodeRecord, masker: Masker) -> str | None:
    """A sub-workflow's is a run's id, which a secret made of digits must not garble."""
    is_users = record.external_id and record.kind != "sub-workflow"
    return masker.text(record.external_id or "") if is_users else record.external_id


def _has_traceback(record: NodeRecord) -> bool:
    return record.kind in ("step", "map") and record.status == ActionStatus.ERROR and bool(record.result)


def has_stopped(row: runs.RunRow, status: ActionStatus | None) -> bool:
    """Whether a fan-out is over, so that what it left open counts as killed."""
    return row.state.status.ended or bool(status and status.ended)


def _counts(state: FanOutState, status: ActionStatus | None, row: runs.RunRow, living: set[str]) -> Counts:
    counts = state.counts
    if has_stopped(row, status):
        return replace(counts, running=0, killed=counts.total - counts.succeeded - counts.failed)
    return counts if row.owner in living else replace(counts, running=0)


def _tally(counts: Counts) -> Mapping[str, int]:
    return {name: getattr(counts, name) for name in _COUNTED}
