"""Answers an approval. The answer is stored at once, whether or not the run has an owner."""

import time

import sqlalchemy as sa

from rayflow.model.approval import LONGEST_TEXT, Answer, Reply
from rayflow.model.errors import ConflictError, InputError, NotFoundError, did_you_mean
from rayflow.store import approvals, commands, runs
from rayflow.store.approvals import ApprovalRow
from rayflow.store.commands import Verb


def answer(connection: sa.Connection, run_id: str, reply: Reply, *, user: str) -> ApprovalRow:
    """The approval may be in one of the run's sub-workflows. Returns it, with its answer."""
    if len(reply.comment) > LONGEST_TEXT:
        raise InputError(f"a comment has {LONGEST_TEXT:,} characters at most")
    row = _choose(run_id, approvals.of_family(connection, run_id), reply.action)
    runs.get(connection, row.run_id, lock=True)
    row = approvals.get(connection, row.run_id, row.node)  # Again, now that nobody else can change it.
    if reply.attempt not in (None, row.attempt):
        raise ConflictError(f"{row.node} has asked again since then; read its question before you answer")
    if not row.takes_answer(now := time.time()):
        raise ConflictError(_why_closed(row, now))
    approvals.close(connection, row.run_id, row.node, Answer(reply.approved, user, now, reply.comment))
    commands.add(
        connection, row.run_id, Verb.APPROVE if reply.approved else Verb.REJECT, user=user, node=row.node
    )
    return approvals.get(connection, row.run_id, row.node)


def _choose(run_id: str, asked: list[ApprovalRow], action: str | None) -> ApprovalRow:
    if not asked:
        raise ConflictError(f"{run_id} has not asked for an approval")
    if not (named := [each for each in asked if action in (None, each.node)]):
        hint = did_you_mean(action or "", [each.node for each in asked])
        raise NotFoundError(f"{run_id} has asked for no approval named {action!r}{hint}")
    named = [each for each in named if action and each.run_id == run_id] or named
    waiting = [each for each in named if each.takes_answer(time.time())]
    if len(waiting) > 1:
        choices = ", ".join(f"{each.run_id.partition('-')[0]} {each.node}" for each in waiting[:10])
        raise InputError(f"{len(waiting)} approvals wait; name the run and the action of one: {choices}")
    return waiting[0] if waiting else named[-1]


def _why_closed(row: ApprovalRow, now: float) -> str:
    if row.answer:
        verdict = "approved" if row.answer.approved else "rejected"
        return f"{row.node} was {verdict} already, by {row.answer.user}"
    has_expired = row.expires_at is not None and row.expires_at <= now
    return f"{row.node} takes no answer any more: {'its time is up' if has_expired else 'it was stopped'}"
