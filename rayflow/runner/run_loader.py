"""Reads runs for their runner. Those that are asked for together, as in a burst, share their queries."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa

from rayflow.model.records import NodeRecord
from rayflow.model.run import RunSpec
from rayflow.store import commands, run_secrets, run_specs, runs


@dataclass(frozen=True, slots=True)
class StoredRun:
    row: runs.RunRow
    spec: RunSpec
    records: list[NodeRecord]
    commands: list[commands.RunCommand]
    """Those that wait."""
    secrets: frozenset[str]
    secrets_in_spec: frozenset[str]
    """An older release may not have recorded these among `secrets`."""


class RunLoader:
    def __init__(self, read: Callable[[Callable[[sa.Connection], Any]], Awaitable[Any]]) -> None:
        self._read = read
        self._wanted: set[str] = set()
        self._next_read: asyncio.Task[dict[str, StoredRun]] | None = None

    async def load(self, run_id: str) -> StoredRun:
        self._wanted.add(run_id)
        self._next_read = self._next_read or asyncio.create_task(self._read_wanted())
        try:
            return (await asyncio.shield(self._next_read))[run_id]
        except Exception:  # One run that cannot be read must not fail the others.
            alone: dict[str, StoredRun] = await self._read(partial(_stored, run_ids=[run_id]))
            return alone[run_id]

    async def _read_wanted(self) -> dict[str, StoredRun]:
        run_ids, self._wanted, self._next_read = self._wanted, set(), None
        found: dict[str, StoredRun] = await self._read(partial(_stored, run_ids=list(run_ids)))
        return found


def _stored(connection: sa.Connection, run_ids: Collection[str]) -> dict[str, StoredRun]:
    records, waiting = runs.records_by_run(connection, run_ids), commands.pending(connection, run_ids)
    finder = run_specs.SecretFinder()
    return {
        row.id: StoredRun(
            row,
            spec,
            records[row.id],
            [each for each in waiting if each.run_id == row.id],
            run_secrets.of(connection, row.id) if has_secrets else frozenset(),
            finder.of(spec),
        )
        for row, spec, has_secrets in run_specs.with_rows(connection, run_ids)
    }
