"""Reading runs. Every function works inside its caller's transaction."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa

from rayflow.model.errors import InputError, NotFoundError
from rayflow.model.records import NodeRecord, RunState
from rayflow.store import tables
from rayflow.store.column_types import decrypted
from rayflow.store.tables import nodes, runs, specs

if TYPE_CHECKING:  # The commands that only read have no use for a graph, and start sooner without.
    from rayflow.model.run import RunSpec


@dataclass(frozen=True, slots=True)
class Lease:
    run_id: str
    owner: str
    epoch: int


@dataclass(frozen=True, slots=True)
class RunRow:
    id: str
    serial: int
    name: str
    user: str
    created_at: float
    nominal_time: float
    root_id: str
    held: bool
    owner: str | None
    parent_id: str | None = None
    number: int = 0
    epoch: int = 0
    state: RunState = RunState()
    waiting_for: tuple[str, ...] | None = None
    rank: int = 0

    @property
    def lease(self) -> Lease:
        return Lease(self.id, self.owner or "", self.epoch)


ROWS = sa.select(*(runs.c[name] for name in RunRow.__slots__))
AMONG = runs.c.id.in_(sa.bindparam("runs", expanding=True))
HAS_SECRETS = sa.exists().where(tables.run_secrets.c.root_id == runs.c.root_id)
_SPEC = sa.select(specs.c.spec).where(specs.c.run_id == sa.bindparam("run"))
SPEC_TEXT = sa.type_coerce(specs.c.spec, sa.Text)
_RECORDS = sa.select(nodes.c.record).where(nodes.c.run_id == sa.bindparam("run"))
_RECORDS_OF_MANY = sa.select(nodes.c.run_id, nodes.c.record).where(
    nodes.c.run_id.in_(sa.bindparam("runs", expanding=True))
)
_GET = ROWS.where(runs.c.id == sa.bindparam("run"))


def select(connection: sa.Connection, query: sa.Select[Any]) -> list[RunRow]:
    """Runs a query built on `ROWS`."""
    return [RunRow(**row) for row in connection.execute(query).mappings()]


def get(connection: sa.Connection, run_id: str, *, lock: bool = False) -> RunRow:
    if row := connection.execute(_GET.with_for_update() if lock else _GET, {"run": run_id}).first():
        return RunRow(*row)
    raise NotFoundError(f"there is no run {run_id}")


def get_all(connection: sa.Connection, run_ids: Collection[str]) -> list[RunRow]:
    return select(connection, ROWS.where(runs.c.id.in_(run_ids)))


def family_of(connection: sa.Connection, root_id: str) -> list[str]:
    """The ids of a top-level run and its sub-workflows."""
    return list(connection.scalars(sa.select(runs.c.id).where(runs.c.root_id == root_id)))


def ids_starting(connection: sa.Connection, prefix: str) -> list[str]:
    """Up to three ids with that prefix."""
    serial, dash, _ = prefix.partition("-")
    query = sa.select(runs.c.id).where(runs.c.id.startswith(prefix, autoescape=True))
    if not serial.isascii() or not serial.isdigit() or not prefix.isprintable():
        return []
    if len(serial) < 18 and (dash or len(serial) >= 7):
        query = query.where(runs.c.serial == int(serial))  # Neither database serves LIKE from the index.
    return list(connection.scalars(query.limit(3)))


def unique_match(prefix: str, ids: list[str]) -> str:
    if not ids:
        raise NotFoundError(f"there is no run {prefix!r}; `rayflow runs` lists them")
    if len(ids) > 1:
        raise InputError(f"{prefix!r} fits more than one run, such as {ids[0]} and {ids[1]}")
    return ids[0]


def spec_of(connection: sa.Connection, run_id: str) -> RunSpec:
    spec: RunSpec = connection.execute(_SPEC, {"run": run_id}).scalar_one()
    return spec


class Inputs(NamedTuple):
    """The parts of a spec that are shown. Building its graph would take most of a command's time."""

    params: dict[str, Any]
    mounts: dict[str, str]
    source: dict[str, Any] | None


def inputs_of(connection: sa.Connection, run_id: str) -> Inputs:
    text = sa.select(SPEC_TEXT).where(specs.c.run_id == run_id)
    stored = json.loads(decrypted(connection, connection.execute(text).scalar_one()))
    return Inputs(stored["params"], stored["mounts"], stored["source"])


def records_of(connection: sa.Connection, run_id: str) -> list[NodeRecord]:
    """The run's nodes in order of start. Those that never started come last."""
    return sorted(connection.scalars(_RECORDS, {"run": run_id}), key=_order_of_start)


def records_by_run(connection: sa.Connection, run_ids: Collection[str]) -> dict[str, list[NodeRecord]]:
    found: dict[str, list[NodeRecord]] = {run_id: [] for run_id in run_ids}
    for run_id, record in connection.execute(_RECORDS_OF_MANY, {"runs": list(run_ids)}):
        found[run_id].append(record)
    return {run_id: sorted(records, key=_order_of_start) for run_id, records in found.items()}


def _order_of_start(record: NodeRecord) -> tuple[bool, float | None, str]:
    return record.started_at is None, record.started_at, record.name


def children_of(connection: sa.Connection, run_id: str) -> list[RunRow]:
    """The unfinished runs that this one has started, and that share its owner."""
    query = ROWS.where(runs.c.parent_id == run_id, runs.c.ended_at.is_(None), runs.c.root_id != runs.c.id)
    return select(connection, query)
