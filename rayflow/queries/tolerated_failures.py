"""The subtasks that a run's sub-workflows have failed at and gone past, which its own counts leave out."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rayflow.model.status import RunStatus
from rayflow.store import fanouts, runs
from rayflow.store.tables import chunks
from rayflow.store.tables import runs as table

if TYPE_CHECKING:
    from rayflow.queries.responses import ToleratedFailures

_MOST_RUNS = 100


def below(connection: sa.Connection, top: runs.RunRow) -> list[ToleratedFailures]:
    # An ended fan-out keeps a chunk's row only if some of its subtasks have not succeeded.
    query = runs.ROWS.where(
        table.c.root_id == top.root_id,
        table.c.id != top.id,
        table.c.status == RunStatus.SUCCEEDED,
        sa.exists().where(chunks.c.run_id == table.c.id),
    )

    @cache
    def awaited_by(run_id: str) -> set[str | None]:
        return {record.external_id for record in runs.records_of(connection, run_id) if record.reached}

    candidates = runs.select(connection, query.order_by(table.c.serial.desc()).limit(_MOST_RUNS))
    found = [row for row in reversed(candidates) if _is_part_of(connection, row, top.id, awaited_by)]
    states = fanouts.states_of(connection, [row.id for row in found])
    return [
        {"run_id": row.id, "name": row.name, "action": node, "count": count}
        for row in found
        for node, state in states[row.id].items()
        if (count := state.counts.total - state.counts.succeeded)
    ]


def _is_part_of(
    connection: sa.Connection, row: runs.RunRow, top_id: str, awaited_by: Callable[[str], set[str | None]]
) -> bool:
    """Not so the child of an earlier round or attempt, which another has replaced."""
    while row.id != row.root_id and row.parent_id and row.id in awaited_by(row.parent_id):
        if row.parent_id == top_id:
            return True
        row = runs.get(connection, row.parent_id)
    return False
