"""Workflow runs and their actions as JSON, with secrets hidden."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rayflow.model.fanout import Counts, FanOutState
from rayflow.model.records import CONTROL_KINDS, NodeRecord, PastRound
from rayflow.model.secret_masking import Masker
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.model.units import format_epoch, format_time
from rayflow.queries import approval_views, report_views, rerun_code, tolerated_failures
from rayflow.store import fanouts, owners, past_rounds, reports, run_secrets, runs

if TYPE_CHECKING:
    from rayflow.queries.responses import (
        ActionView,
        ProgressView,
        RoundView,
        RunSummary,
        RunView,
        SubtaskCounts,
    )

NO_OWNER = "an owner: it has no owner, and `rayflow resume {id}` or a gateway takes it over"
_NO_SECRETS, _NO_SUBTASKS = Masker({}), Counts()


def describe(connection: sa.Connection, run_id: str) -> RunView:
    """A run with its parameters, and the actions and decisions that it has reached."""
    row, inputs = runs.get(connection, run_id), runs.inputs_of(connection, run_id)
    masker, living = run_secrets.masker(connection, run_id, inputs.params), owners.living(connection)
    records = [record for record in runs.records_of(connection, run_id) if record.reached]
    states = fanouts.states_of(connection, [run_id]).get(run_id, {})
    statuses = {record.name: record.status for record in records}
    counts = {node: _counts(state, statuses.get(node), row, living) for node, state in states.items()}
    has_children = any(record.kind == "sub-workflow" for record in records)
    said = reports.of_run(connection, run_id)
    progress, actions = report_views.progress_of(said), [r for r in records if r.kind not in CONTROL_KINDS]
    return {
        **_summaries(connection, [row], {run_id: list(counts.values())}, living, masker)[0],
        "params": masker.params(),
        "mounts": masked_mounts(inputs.mounts, masker),
        "rerun_code": rerun_code.describe(connection, row, inputs),
        "actions": [of_action(r, masker, counts.get(r.name), progress.get(r.name)) for r in actions],
        "decisions": {r.name: r.transition for r in records if r.kind == "decision" and r.transition},
        "reports": report_views.summaries_of(said, masker),
        "checks": report_views.checks_of(said, masker),
        "tolerated_below": tolerated_failures.below(connection, row) if has_children else [],
        "approvals": approval_views.of_family(connection, run_id, masker),
    }


def summaries(connection: sa.Connection, rows: Sequence[runs.RunRow]) -> list[RunSummary]:
    states, living = fanouts.states_of(connection, [row.id for row in rows]), owners.living(connection)
    counts = {
        r.id: [_counts(state, None, r, living) for state in states.get(r.id, {}).values()] for r in rows
    }
    return _summaries(connection, rows, counts, living, None)


def _summaries(
    connection: sa.Connection,
    rows: Sequence[runs.RunRow],
    counts: Mapping[str, list[Counts]],
    living: set[str],
    known_masker: Masker | None,
) -> list[RunSummary]:
    warnings = reports.warnings_of(connection, [row.id for row in rows])
    rounds, views = past_rounds.of(connection, [row.id for row in rows if row.number]), []
    for row in rows:
        texts = row.state.error, row.state.result is not None, row.waiting_for, row.number, warnings[row.id]
        masker = known_masker or (run_secrets.masker(connection, row.id) if any(texts) else _NO_SECRETS)
        view = _summary(row, masker, counts[row.id], living)
        view["earlier_rounds"] = [_of_round(each, masker) for each in rounds[row.id]]
        view["warnings"] = report_views.checks_of(warnings[row.id], masker)
        views.append(view)
    return views


def _of_round(past: PastRound, masker: Masker) -> RoundView:
    return {
        "round": past.number,
        "status": str(past.status),
        "error": past.error and masker.text(past.error),
        "started_at": format_epoch(past.started_at),
        "ended_at": format_epoch(past.ended_at),
        "failed_actions": {name: masker.text(error) for name, error in past.failed_actions.items()},
    }


def of_queued(row: runs.RunRow) -> RunView:
    """A run that was queued just now, without its parameters. This needs no query."""
    return {
        **_summary(row, _NO_SECRETS, [], set()),
        "params": None,
        "mounts": None,
        "rerun_code": "",
        "actions": [],
        "decisions": {},
        "reports": [],
        "checks": [],
        "tolerated_below": [],
        "approvals": [],
    }


def masked_mounts(mounts: Mapping[str, str], masker: Masker) -> dict[str, str]:
    return {masker.text(source): masker.text(target) for source, target in mounts.items()}


def nominal_time(row: runs.RunRow) -> str:
    return format_time(datetime.fromtimestamp(row.nominal_time, UTC))


def _summary(row: runs.RunRow, masker: Masker, counts: list[Counts], living: set[str]) -> RunSummary:
    state = row.state
    return {
        "id": row.id,
        "name": row.name,
        "status": str(state.status),
        "result": masker.value(state.result),
        "error": state.error and masker.text(state.error),
        "waiting_for": _waiting_for(row, living, masker),
        "subtasks": of_counts(sum(counts, _NO_SUBTASKS)),
        "user": row.user,
        "parent_id": row.parent_id,
        "reruns": row.number,
        "earlier_rounds": [],
        "warnings": [],
        "nominal_time": nominal_time(row),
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
    return resume + (waits or (["Ray and a runner to start"] if status == RunStatus.PREP else []))


def of_action(
    record: NodeRecord, masker: Masker, counts: Counts | None, progress: ProgressView | None = None
) -> ActionView:
    has_traceback = record.kind in ("step", "map") and record.status == ActionStatus.ERROR and record.result
    return {
        "name": record.name,
        "status": str(record.status),
        "attempts": record.attempts,
        "data": masker.value(record.data),
        "error": record.error and masker.text(record.error),
        "error_code": masker.value(record.error_code),
        "traceback": masker.value(record.result.get("traceback")) if has_traceback else None,
        "kind": record.kind,
        "host": record.host,
        "external_id": external_id(record, masker),
        "transition": record.transition,
        "started_at": format_epoch(record.started_at),
        "ended_at": format_epoch(record.ended_at),
        "earlier_attempts": [
            {
                "number": past.number,
                "host": past.host,
                "started_at": format_epoch(past.started_at),
                "ended_at": format_epoch(past.ended_at),
                "error": past.error and masker.text(past.error),
            }
            for past in record.history
        ],
        "subtasks": of_counts(counts) if counts else None,
        "progress": progress,
        "cached_from": record.cached_from,
        "cached_items": record.cached_items,
    }


def external_id(record: NodeRecord, masker: Masker) -> str | None:
    """A sub-workflow's external id is a run id. It is not masked: a secret of digits would garble it."""
    if record.external_id and record.kind != "sub-workflow":
        return masker.text(record.external_id)
    return record.external_id


def has_stopped(row: runs.RunRow, status: ActionStatus | None) -> bool:
    """Whether a fan-out's run or action has ended, so that its unfinished subtasks count as killed."""
    return row.state.status.ended or bool(status and status.ended)


def _counts(state: FanOutState, status: ActionStatus | None, row: runs.RunRow, living: set[str]) -> Counts:
    counts = state.counts
    if has_stopped(row, status):
        return replace(counts, running=0, killed=counts.total - counts.succeeded - counts.failed)
    return counts if row.owner in living else replace(counts, running=0)


def of_counts(counts: Counts) -> SubtaskCounts:
    return {
        "total": counts.total,
        "succeeded": counts.succeeded,
        "failed": counts.failed,
        "killed": counts.killed,
        "running": counts.running,
        "pending": counts.pending,
    }
