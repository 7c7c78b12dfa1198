"""Approvals as JSON, with secrets hidden."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rayflow.model.secret_masking import Masker
from rayflow.model.units import format_epoch
from rayflow.store import approvals, run_secrets, runs
from rayflow.store.approvals import ApprovalRow
from rayflow.store.store import Store

if TYPE_CHECKING:
    from rayflow.queries.responses import ApprovalStatus, ApprovalView


def of_family(connection: sa.Connection, run_id: str, masker: Masker) -> list[ApprovalView]:
    """Those of the run and its sub-workflows, less the answers that a rerun has not kept."""
    rows = approvals.of_family(connection, run_id)
    records = {
        (each, record.name): record
        for each in {row.run_id for row in rows}
        for record in runs.records_of(connection, each)
        if record.reached and record.attempt_started_at is not None
    }
    current = (
        row for row in rows if (r := records.get((row.run_id, row.node))) and r.attempts == row.attempt
    )
    return [view(connection, row, masker) for row in current]


def waiting(store: Store, *, limit: int, offset: int = 0) -> list[ApprovalView]:
    """All that wait for an answer, the oldest first."""
    with store.database.read() as connection:
        return [view(connection, row) for row in approvals.all_open(connection, time.time(), limit, offset)]


def view(connection: sa.Connection, row: ApprovalRow, masker: Masker | None = None) -> ApprovalView:
    masker, answer = masker or run_secrets.masker(connection, row.run_id), row.answer
    return {
        "run_id": row.run_id,
        "name": runs.get(connection, row.run_id).name,
        "action": row.node,
        "attempt": row.attempt,
        "question": masker.text(row.question),
        "status": _status(row),
        "asked_at": format_epoch(row.asked_at),
        "expires_at": format_epoch(row.expires_at),
        "user": answer.user if answer else None,
        "answered_at": format_epoch(answer.at) if answer else None,
        "comment": masker.text(answer.comment) if answer else None,
    }


def _status(row: ApprovalRow) -> ApprovalStatus:
    if row.answer:
        return "APPROVED" if row.answer.approved else "REJECTED"
    return "WAITING" if row.takes_answer(time.time()) else "UNANSWERED"
