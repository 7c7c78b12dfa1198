"""Creating runs and changing them. Every function works inside its caller's transaction."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Self

import sqlalchemy as sa

from rayflow.model.ids import JobKind, is_schedule
from rayflow.model.records import NodeRecord, RunState
from rayflow.model.run import RunSpec
from rayflow.model.secret_detection import secrets_of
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
from rayflow.store.column_types import encrypted
from rayflow.store.database import upsert
from rayflow.store.runs import HAS_SECRETS, RunRow, children_of, get, inputs_of, records_of
from rayflow.store.tables import counters, nodes, runs

_NEXT_SERIAL = (
    counters.update()
    .where(counters.c.name == "serial")
    .values(value=counters.c.value + sa.bindparam("count"))
).returning(counters.c.value)
_TRAITS = sa.select(
    HAS_SECRETS,
    sa.exists().where(tables.watches.c.run_id == runs.c.id),
    sa.exists().where(tables.dataset_writes.c.run_id == runs.c.id),
).where(runs.c.id == sa.bindparam("run"))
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
    index = []
    for run_id in run_ids:
        params = inputs_of(connection, run_id).params
        secrets = run_secrets.of(connection, run_id) | secrets_of(params)
        index.append(param_index.row(_serial_of(run_id), params, secrets))
    upsert(connection, tables.param_index, index)


def _serial_of(run_id: str) -> int:
    return int(run_id.partition("-")[0])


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
