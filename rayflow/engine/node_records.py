"""How a node's record changes from one attempt to the next."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from rayflow.model.graph import Action, Decision, Task
from rayflow.model.outcome import Errored, Succeeded
from rayflow.model.records import NodeRecord, PastAttempt
from rayflow.model.status import ActionStatus

_HISTORY = 20
_WITHOUT_A_JOB = ("email", "fs", "ssh")
"""Oozie reports these as OK or ERROR, where other actions have the status of their job."""


def kind_of(task: Task) -> str:
    return task.kind if isinstance(task, Action) else "decision" if isinstance(task, Decision) else "kill"


def began(record: NodeRecord, host: str, now: float) -> NodeRecord:
    return replace(
        record,
        status=ActionStatus.RUNNING,
        attempts=record.attempts + 1,
        started_at=record.started_at or now,
        attempt_started_at=now,
        retry_at=None,
        host=host,
        error=None,
        error_code=None,
    )


def succeeded(record: NodeRecord, outcome: Succeeded, transition: str | None, now: float) -> NodeRecord:
    status = "OK" if record.kind in _WITHOUT_A_JOB else "SUCCEEDED"
    return replace(
        ended(record, ActionStatus.OK, now),
        transition=transition,
        data=outcome.data,
        result=outcome.result,
        external_id=outcome.external_id or record.external_id,
        external_status=transition if record.kind == "decision" else status,
        counters=outcome.counters,
        cached_from=outcome.cached_from,
        cached_items=outcome.cached_items,
        value=outcome.value,
    )


def errored(record: NodeRecord, outcome: Errored, transition: str | None, now: float) -> NodeRecord:
    return replace(
        ended(record, ActionStatus.FAILED if outcome.fatal else ActionStatus.ERROR, now),
        transition=transition,
        result=outcome.result,
        error_code=outcome.code,
        error=outcome.message,
        external_status="ERROR" if record.kind in _WITHOUT_A_JOB else outcome.external_status,
    )


def ended(record: NodeRecord, status: ActionStatus, now: float) -> NodeRecord:
    return replace(record, status=status, ended_at=now, retry_at=None, handed_to=None)


def to_try_again(record: NodeRecord, error: str | None, now: float | None) -> NodeRecord:
    """Moves the current attempt to the record's history, and sets the node back to PREP."""
    history = record.history
    if record.attempt_started_at is not None:
        past = PastAttempt(record.attempts, record.host, record.attempt_started_at, now, error)
        history = (*history, past)[-_HISTORY:]
    return replace(
        record,
        status=ActionStatus.PREP,
        history=history,
        attempt_started_at=None,
        handed_to=None,
        error=error,
    )


def for_rerun(records: Iterable[NodeRecord], keep: Collection[str]) -> list[NodeRecord]:
    """What a rerun starts from: nodes in `keep` keep their outcome, and the others only their history."""
    return [
        replace(record, reached=False)
        if record.name in keep
        else NodeRecord(
            record.name,
            record.kind,
            reached=False,
            attempts=record.attempts,
            history=to_try_again(record, record.error, record.ended_at).history,
            external_id=record.external_id,
        )
        for record in records
    ]
