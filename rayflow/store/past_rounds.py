"""How a run ended before each of its reruns. Every function works inside its caller's transaction."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import sqlalchemy as sa

from rayflow.model.records import NodeRecord, PastRound, RunState
from rayflow.model.status import ActionStatus
from rayflow.store import run_secrets
from rayflow.store.database import upsert
from rayflow.store.tables import past_rounds, runs

_MOST_ACTIONS, _LONGEST_ERROR = 100, 2000


def save(
    connection: sa.Connection, run_id: str, number: int, state: RunState, records: Iterable[NodeRecord]
) -> None:
    masker = run_secrets.masker(connection, run_id)
    failed = [r for r in records if r.reached and r.status in (ActionStatus.ERROR, ActionStatus.FAILED)]
    errors = {each.name: masker.text(each.error or "")[:_LONGEST_ERROR] for each in failed[:_MOST_ACTIONS]}
    outcome = PastRound(number, state.status, state.error, state.started_at, state.ended_at, errors)
    row = {"run_id": run_id, "number": number, "status": state.status}
    upsert(connection, past_rounds, [{**row, "outcome": run_secrets.encrypter(connection, run_id)(outcome)}])


def of(connection: sa.Connection, run_ids: Collection[str]) -> dict[str, list[PastRound]]:
    found: dict[str, list[PastRound]] = defaultdict(list)
    query = sa.select(past_rounds.c.run_id, past_rounds.c.outcome).where(past_rounds.c.run_id.in_(run_ids))
    for run_id, outcome in connection.execute(query.order_by(past_rounds.c.number)) if run_ids else ():
        found[run_id].append(outcome)
    return found


def had_status(statuses: Collection[str]) -> sa.ColumnElement[bool]:
    """A condition on `runs`."""
    return runs.c.id.in_(sa.select(past_rounds.c.run_id).where(past_rounds.c.status.in_(statuses)))
