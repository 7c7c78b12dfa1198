"""Reading and writing runs. Every function works inside its caller's transaction."""

import json
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Self

import sqlalchemy as sa

from rayflow.model.errors import InputError, NotFoundError, RayflowError
from rayflow.model.ids import JobKind, is_schedule
from rayflow.model.run import NodeRecord, RunSpec, RunState
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.store import (
    approvals,
    commands,
    param_index,
    reports,
    run_secrets,
    run_specs,
    status_changes,
    tables,
)
from rayflow.store.column_types import decrypted, encrypted
from rayflow.store.database import upsert
from rayflow.store.tables import counters, nodes, owners, runs, specs


class LeaseLostError(RayflowError):
    """The run has passed to another owner."""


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
_NEXT_SERIAL = (
    counters.update()
    .where(counters.c.name == "serial")
    .values(value=counters.c.value + sa.bindparam("count"))
).returning(counters.c.value)
_AMONG = runs.c.id.in_(sa.bindparam("runs", expanding=True))
_LEASES = sa.select(runs.c.id, runs.c.owner, runs.c.epoch).with_for_update(key_share=True)
_LEASE_OF_ONE = _LEASES.where(runs.c.id == sa.bindparam("run"))
_LEASES_OF_MANY = _LEASES.where(_AMONG).order_by(runs.c.serial)
_HAS_SECRETS = sa.exists().where(tables.run_secrets.c.root_id == runs.c.root_id)
_TRAITS = sa.select(
    _HAS_SECRETS,
    sa.exists().where(tables.watches.c.run_id == runs.c.id),
    sa.exists().where(tables.dataset_writes.c.run_id == runs.c.id),
).where(runs.c.id == sa.bindparam("run"))
_SPEC = sa.select(specs.c.spec).where(specs.c.run_id == sa.bindparam("run"))
_SPEC_TEXT = sa.type_coerce(specs.c.spec, sa.Text)
_WITH_SPECS = ROWS.add_columns(_SPEC_TEXT, _HAS_SECRETS).where(specs.c.run_id == runs.c.id, _AMONG)
_RECORDS = sa.select(nodes.c.record).where(nodes.c.run_id == sa.bindparam("run"))
_RECORDS_OF_MANY = sa.select(nodes.c.run_id, nodes.c.record).where(
    nodes.c.run_id.in_(sa.bindparam("runs", expanding=True))
)
_GET = ROWS.where(runs.c.id == sa.bindparam("run"))
_UPDATE = runs.update().where(runs.c.id == sa.bindparam("run"))


def new_id(connection: sa.Connection, kind: JobKind = JobKind.WORKFLOW) -> str:
    """An id as Oozie's clients expect it. Its leading serial number alone is enough to name the run."""
    return _new_ids(connection, 1, kind)[0]


def _new_ids(connection: sa.Connection, count: int, kind: JobKind) -> list[str]:
    last = connection.execute(_NEXT_SERIAL, {"count": count}).scalar_one()
    rest = f"{datetime.now(UTC).strftime('%y%m%d%H%M%S%f')[:-3]}-rayflow{kind.suffix}"
    return [f"{serial:07}-{rest}" for serial in range(last - count + 1, last + 1)]


def create(
    connection: sa.Connection,
    run_id: str,
    spec: RunSpec,
    *,
    user: str,
    owner: str | None = None,
    parent_id: str | None = None,
    root_id: str | None = None,
    held: bool = False,
) -> RunRow:
    """With no owner, the run queues for a gateway's runner, unless it is held."""
    row = replace(_new_row(run_id, spec, user, owner, held), parent_id=parent_id, root_id=root_id or run_id)
    _insert(connection, [row], [spec])
    return row


def create_all(
    connection: sa.Connection, wanted: Sequence[tuple[RunSpec, str, str | None, bool]]
) -> list[RunRow]:
    """Creates many runs in three statements. Each is a spec, a user, an owner and whether it is held."""
    if not wanted:
        return []
    ids = _new_ids(connection, len(wanted), JobKind.WORKFLOW)
    rows = [_new_row(run_id, *each) for run_id, each in zip(ids, wanted, strict=True)]
    _insert(connection, rows, [each[0] for each in wanted])
    return rows


def _new_row(run_id: str, spec: RunSpec, user: str, owner: str | None, held: bool) -> RunRow:
    serial, nominal_time = _serial_of(run_id), spec.nominal_time.timestamp()
    return RunRow(
        run_id, serial, spec.name, user, time.time(), nominal_time, run_id, held, owner, rank=spec.rank
    )


def _insert(connection: sa.Connection, rows: Sequence[RunRow], their_specs: Sequence[RunSpec]) -> None:
    from rayflow.store import datasets

    pairs = list(zip(rows, their_specs, strict=True))
    values = [{name: getattr(row, name) for name in RunRow.__slots__} for row in rows]
    connection.execute(runs.insert(), [{**each, "status": each["state"].status} for each in values])
    _save_specs(connection, [(row, spec, row.parent_id) for row, spec in pairs])
    workflows = [(row.id, spec, row.parent_id) for row, spec in pairs if not is_schedule(row.id)]
    status_changes.start_watching_all(connection, workflows)
    for run_id, spec, _ in workflows:
        datasets.expect(connection, run_id, spec)


def _save_specs(connection: sa.Connection, wanted: Iterable[tuple[RunRow, RunSpec, str | None]]) -> None:
    """Each comes with the run whose secrets it starts with."""
    new = (run_specs.NewSpec(row.id, row.serial, row.root_id, spec, source) for row, spec, source in wanted)
    run_specs.save(connection, new)


def index_params(connection: sa.Connection, run_ids: Iterable[str]) -> None:
    """Indexes stored runs anew, as they must be once a value has turned out to be a secret."""
    index = [
        param_index.row(_serial_of(each), params_of(connection, each), run_secrets.of(connection, each))
        for each in run_ids
    ]
    upsert(connection, tables.param_index, index)


def _serial_of(run_id: str) -> int:
    return int(run_id.partition("-")[0])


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


def with_specs(connection: sa.Connection, run_ids: Collection[str]) -> list[tuple[RunRow, RunSpec, bool]]:
    """Each run with its spec, and whether it has any secret."""
    found = connection.execute(_WITH_SPECS, {"runs": list(run_ids)}).all()
    read = run_specs.reader(connection)
    return [(RunRow(*row), read(text), has_secrets) for *row, text, has_secrets in found]


def params_of(connection: sa.Connection, run_id: str) -> dict[str, Any]:
    """Reads only the parameters. For a list of runs, building each graph would take most of the time."""
    text = sa.select(_SPEC_TEXT).where(specs.c.run_id == run_id)
    return dict(json.loads(decrypted(connection, connection.execute(text).scalar_one()))["params"])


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


def update(connection: sa.Connection, run_id: str, **columns: Any) -> None:
    for name in ("state", "waiting_for"):
        if columns.get(name):
            columns[name] = run_secrets.encrypter(connection, run_id)(columns[name])
    connection.execute(_UPDATE, {"run": run_id, **columns})


def save_state(connection: sa.Connection, run_id: str, state: RunState) -> None:
    _Writer.of(connection, run_id).save_state(state)


def save_records(connection: sa.Connection, run_id: str, records: Iterable[NodeRecord]) -> None:
    _Writer.of(connection, run_id).save_records(records)


def save_progress(
    connection: sa.Connection, run_id: str, records: Collection[NodeRecord], state: RunState | None
) -> None:
    """Saves what has changed. A state that has ended finishes the run."""
    writer = _Writer.of(connection, run_id)
    writer.save_records(records)
    if state and state.status.ended:
        writer.save_state(state, waiting_for=None)
        commands.discard_pending(connection, run_id)
    elif state:
        writer.save_state(state)


@dataclass(frozen=True, slots=True)
class _Writer:
    """Every change of a run's or an action's status passes through here.

    Most runs have nothing that such a change must also attend to, which one query finds out.
    """

    connection: sa.Connection
    run_id: str
    has_secrets: bool
    is_watched: bool
    has_outputs: bool

    @classmethod
    def of(cls, connection: sa.Connection, run_id: str) -> Self:
        traits = connection.execute(_TRAITS, {"run": run_id}).first()
        return cls(connection, run_id, *(traits or (False, False, False)))

    def save_state(self, state: RunState, **more: Any) -> None:
        connection, run_id = self.connection, self.run_id
        columns = {"state": self._stored(state), "status": state.status, "ended_at": state.ended_at, **more}
        connection.execute(_UPDATE, {"run": run_id, **columns})
        if self.is_watched and (watch := status_changes.get_watch(connection, run_id)):
            status_changes.record_run_status(connection, run_id, watch, state.status)
            if watch.lineage is not None:
                from rayflow.store import lineage

                lineage.record(connection, run_id, watch, state)
        if self.has_outputs and state.status is RunStatus.SUCCEEDED:
            from rayflow.store import datasets

            datasets.publish(connection, run_id)

    def save_records(self, records: Iterable[NodeRecord]) -> None:
        latest = {record.name: record for record in records}.values()
        rows = [{"run_id": self.run_id, "name": each.name, "record": self._stored(each)} for each in latest]
        upsert(self.connection, nodes, rows)
        if self.is_watched:
            status_changes.record_node_statuses(self.connection, self.run_id, latest)

    def _stored(self, value: Any) -> Any:
        return encrypted(self.connection)(value) if self.has_secrets else value


def fence(connection: sa.Connection, *leases: Lease) -> None:
    """Checks the leases, and locks the runs' rows so that they still hold at the commit."""
    if len(leases) > 1:
        rows = connection.execute(_LEASES_OF_MANY, {"runs": [each.run_id for each in leases]}).all()
    else:  # A statement with a list is compiled in part each time.
        rows = connection.execute(_LEASE_OF_ONE, {"run": leases[0].run_id}).all() if leases else []
    for lost in set(leases).difference(Lease(*row) for row in rows):
        raise LeaseLostError(f"{lost.run_id} has another owner now")


_QUEUED = sa.and_(
    runs.c.ended_at.is_(None),
    runs.c.owner.is_(None),
    runs.c.held == sa.false(),
    runs.c.root_id == runs.c.id,
    ~sa.exists().where(owners.c.id == runs.c.isolated_by),
)


def queue_lengths(connection: sa.Connection) -> dict[tuple[str, int], int]:
    """How many unfinished top-level runs nobody owns or holds, by name and rank. The oldest come first."""
    query = (
        sa.select(runs.c.name, runs.c.rank, sa.func.count()).where(_QUEUED).group_by(runs.c.name, runs.c.rank)
    )
    return {
        (name, rank): n for name, rank, n in connection.execute(query.order_by(sa.func.min(runs.c.serial)))
    }


def oldest_queued(connection: sa.Connection, name: str, rank: int, limit: int) -> list[str]:
    query = sa.select(runs.c.id).where(
        _QUEUED, runs.c.name + "" == name, runs.c.rank == rank
    )  # Not by the name's index.
    return list(connection.scalars(query.order_by(runs.c.serial).limit(limit)))


def roots_of(connection: sa.Connection, owner: str) -> list[str]:
    """The unfinished top-level runs that the owner has, or had until it was lost."""
    query = sa.select(runs.c.id).where(
        runs.c.ended_at.is_(None),
        (runs.c.owner == owner) | (runs.c.lost_by == owner),
        runs.c.root_id == runs.c.id,
    )
    return list(connection.scalars(query.order_by(runs.c.serial)))


def isolate(connection: sa.Connection, run_ids: Collection[str], holder: str) -> None:
    """Keeps the runs out of the queue for as long as the holder lives."""
    connection.execute(runs.update().where(runs.c.id.in_(run_ids)).values(isolated_by=holder))


def children_of(connection: sa.Connection, run_id: str) -> list[RunRow]:
    """The unfinished runs that this one has started, and that share its owner."""
    query = ROWS.where(runs.c.parent_id == run_id, runs.c.ended_at.is_(None), runs.c.root_id != runs.c.id)
    return select(connection, query)


_CLAIMABLE = (
    sa.select(runs.c.id)
    .where(_AMONG, runs.c.ended_at.is_(None))
    .where(runs.c.owner.is_(None) | (runs.c.owner == sa.bindparam("holder")))
    .order_by(runs.c.serial)
    .with_for_update()
)
_CLAIM = (
    runs.update()
    .where(runs.c.root_id.in_(sa.bindparam("runs", expanding=True)), runs.c.ended_at.is_(None))
    .values(owner=sa.bindparam("claimant"), epoch=runs.c.epoch + 1, held=False)
)
_OWNED = (
    sa.select(runs.c.id)
    .where(_AMONG, runs.c.ended_at.is_(None), runs.c.owner == sa.bindparam("owner"))
    .order_by(runs.c.serial)
)


def claim(connection: sa.Connection, root_ids: Collection[str], owner: str, holder: str | None) -> None:
    """Takes over unfinished runs and their sub-workflows, if they have no owner or belong to `holder`."""
    if taken := connection.scalars(_CLAIMABLE, {"runs": list(root_ids), "holder": holder}).all():
        connection.execute(_CLAIM, {"runs": taken, "claimant": owner})


def owned(connection: sa.Connection, run_ids: Collection[str], owner: str) -> list[str]:
    """Those of the runs that have this owner and have not ended, oldest first."""
    return list(connection.scalars(_OWNED, {"runs": list(run_ids), "owner": owner}))


def reopen(
    connection: sa.Connection, row: RunRow, spec: RunSpec, *, owner: str | None, root_id: str
) -> RunRow:
    """Resets an ended run for a rerun under the same id. Its records have been reset already."""
    from rayflow.store import datasets

    run_secrets.add(connection, root_id, run_secrets.of(connection, row.id))
    kept = {record.name for record in records_of(connection, row.id) if record.status.ended}
    for node in reports.nodes_of(connection, row.id) - kept:
        reports.reset(connection, row.id, node)
    save_state(connection, row.id, RunState())
    update(
        connection,
        row.id,
        name=spec.name,
        rank=spec.rank,
        number=row.number + 1,
        owner=owner,
        epoch=row.epoch + 1,
        root_id=root_id,
        held=False,
        waiting_for=None,
        isolated_by=None,
    )
    _save_specs(connection, [(replace(row, root_id=root_id), spec, row.id)])
    status_changes.start_watching(connection, row.id, spec, row.parent_id)
    datasets.expect(connection, row.id, spec, again=True)
    return get(connection, row.id)


def replace_spec(connection: sa.Connection, run_id: str, spec: RunSpec) -> None:
    update(connection, run_id, name=spec.name)
    _save_specs(connection, [(get(connection, run_id), spec, run_id)])


def release(connection: sa.Connection, run_id: str, owner: str | None) -> None:
    """Lets a held run queue."""
    held = runs.update().where(runs.c.id == run_id, runs.c.held == sa.true())
    connection.execute(held.values(held=False, owner=owner, waiting_for=None))


def finish(connection: sa.Connection, run_id: str, state: RunState) -> None:
    """The last write of a run."""
    save_progress(connection, run_id, (), state)


def abort(connection: sa.Connection, run_id: str, status: RunStatus, reason: str) -> list[str]:
    """Ends a run and its sub-workflows when no state machine is driving them. Returns their ids."""
    state, now = get(connection, run_id, lock=True).state, time.time()
    if state.status.ended:
        return []
    unfinished = [each for each in records_of(connection, run_id) if each.reached and not each.status.ended]
    below = [
        each
        for child in children_of(connection, run_id)
        for each in abort(connection, child.id, status, reason)
    ]
    stopped = (
        replace(record, status=ActionStatus.KILLED, ended_at=now, retry_at=None, handed_to=None)
        for record in unfinished
    )
    save_records(connection, run_id, stopped)
    approvals.close(connection, run_id, None)
    finish(connection, run_id, replace(state, status=status, verdict=status, error=reason, ended_at=now))
    return [run_id, *below]
