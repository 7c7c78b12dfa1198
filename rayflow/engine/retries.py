"""Where a retry is decided, for an action and for a subtask.

An error uses up one of the user's retries, and the next attempt waits for the retry's delay. A loss, which is
the death of a worker or a node, is not the work's fault: it is retried at once, `FREE_RETRIES` times for each
of the user's tries.
"""

from dataclasses import replace

from rayflow.engine.node_records import to_try_again
from rayflow.model.fanout import AttemptHistory
from rayflow.model.policy import Retry
from rayflow.model.records import NodeRecord

FREE_RETRIES = 3


def may_retry_error(so_far: NodeRecord | AttemptHistory, retry: Retry) -> bool:
    return so_far.retries < retry.times


def may_retry_loss(so_far: NodeRecord | AttemptHistory) -> bool:
    return so_far.losses < FREE_RETRIES


def with_delay(retry: Retry, delay: float | None) -> Retry:
    """`delay` is what the failed attempt asked for, if anything."""
    return retry if delay is None else Retry(retry.times, delay)


def action_after_error(record: NodeRecord, retry: Retry, error: str, now: float) -> NodeRecord:
    again, due = to_try_again(record, error, now), now + retry.wait(record.retries)
    return replace(again, retries=record.retries + 1, losses=0, interrupted=False, retry_at=due)


def action_after_loss(record: NodeRecord, cause: str, now: float, *, had_begun: bool) -> NodeRecord:
    again = to_try_again(record, cause, now)
    return replace(again, losses=record.losses + 1, interrupted=record.interrupted or had_begun)


def subtask_after_error(history: AttemptHistory, retry: Retry, now: float) -> AttemptHistory:
    due = now + retry.wait(history.retries)
    return AttemptHistory(history.attempts + 1, history.retries + 1, 0, due, call_size=history.call_size)


def subtask_after_loss(history: AttemptHistory) -> AttemptHistory:
    return replace(history, attempts=history.attempts + 1, losses=history.losses + 1)
