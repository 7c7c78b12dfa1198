"""The questions that approvals have asked. Every function works inside its caller's transaction."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from rayflow.model.approval import Answer
from rayflow.model.units import format_time
from rayflow.store import run_secrets
from rayflow.store.database import upsert
from rayflow.store.tables import approvals, runs


@dataclass(frozen=True, slots=True)
class ApprovalRow:
    run_id: str
    node: str
    attempt: int
    question: str
    asked_at: float
    expires_at: float | None
    is_open: bool = True
    answer: Answer | None = None

    def takes_answer(self, now: float) -> bool:
        """Its time can be up while no runner is there to close it."""
        return self.is_open and (self.expires_at is None or now < self.expires_at)

    def describe(self) -> str:
        """What follows "waiting for"."""
        end = self.expires_at and datetime.fromtimestamp(int(self.expires_at), UTC)
        until = f" by {format_time(end)}" if end else ""
        # With its name: whoever reads this late must not answer the run's next question by it.
        which = f"{self.run_id.partition('-')[0]} {self.node}"
        return f'an answer{until} to "{self.question}": `rayflow approve {which}` or `rayflow reject {which}`'


_ROWS = sa.select(*(approvals.c[name] for name in ApprovalRow.__slots__)).order_by(approvals.c.asked_at)


def ask(connection: sa.Connection, row: ApprovalRow) -> None:
    question = run_secrets.encrypter(connection, row.run_id)(row.question)
    upsert(connection, approvals, [{**asdict(row), "question": question}])


def get(connection: sa.Connection, run_id: str, node: str) -> ApprovalRow:
    query = _ROWS.where(approvals.c.run_id == run_id, approvals.c.node == node)
    return ApprovalRow(*connection.execute(query).one())


def close(connection: sa.Connection, run_id: str, node: str | None, answer: Answer | None = None) -> None:
    """Leaves one that is closed already, so of two answers, or an answer and a timeout, the first stands.

    With no node, it closes all of the run's.
    """
    still_open = approvals.update().where(approvals.c.run_id == run_id, approvals.c.is_open == sa.true())
    wanted = still_open if node is None else still_open.where(approvals.c.node == node)
    stored = answer and run_secrets.encrypter(connection, run_id)(answer)
    connection.execute(wanted.values(is_open=False, answer=stored))


def of_family(connection: sa.Connection, run_id: str) -> list[ApprovalRow]:
    """Those of a run and, if it is a top-level one, of its sub-workflows."""
    query = _ROWS.join(runs).where((runs.c.id == run_id) | (runs.c.root_id == run_id))
    return [ApprovalRow(*row) for row in connection.execute(query)]


def all_open(connection: sa.Connection, now: float, limit: int, offset: int) -> list[ApprovalRow]:
    """The oldest first."""
    in_time = approvals.c.expires_at.is_(None) | (approvals.c.expires_at > now)
    query = _ROWS.where(approvals.c.is_open == sa.true(), in_time).limit(limit).offset(offset)
    return [ApprovalRow(*row) for row in connection.execute(query)]
