"""A queue of status changes, for the runs that a schedule, an SLA or a notification URL depends on.

A change is queued in the transaction that makes it, so none is lost while no scheduler is running.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import sqlalchemy as sa

from rayflow.model.graph import Action
from rayflow.model.ids import is_schedule
from rayflow.model.lineage_settings import emits_lineage
from rayflow.model.records import NodeRecord
from rayflow.model.run import RunSpec
from rayflow.model.sla import ACTION_URL, ALERT_CONTACTS, WORKFLOW_URL, read_contacts
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.store.database import upsert
from rayflow.store.tables import changes, runs, watches

Query = TypeVar("Query", bound="sa.Select[*tuple[Any, ...]]")


@dataclass(frozen=True, slots=True)
class StatusChange:
    id: int
    run_id: str
    scope: str
    node: str
    """Empty for the run itself."""
    status: str
    """For an action, as in Oozie's notifications: `S:RUNNING`, or `T:` and its transition."""


@dataclass(frozen=True, slots=True)
class Watch:
    scope: str
    of_run: bool
    of_actions: bool
    seen: Mapping[str, str]
    lineage: str | None
    """The last OpenLineage event of this round, or empty before the first. None if it emits none."""


_WATCH = sa.select(*(watches.c[name] for name in Watch.__slots__)).where(
    watches.c.run_id == sa.bindparam("run")
)
_PARENT = sa.select(runs.c.parent_id).where(runs.c.id == sa.bindparam("run"))


def start_watching(connection: sa.Connection, run_id: str, spec: RunSpec, parent_id: str | None) -> None:
    """Starts queueing a new or reopened run's changes, if anything needs them. Refuses bad contacts."""
    start_watching_all(connection, [(run_id, spec, parent_id)])


def start_watching_all(connection: sa.Connection, wanted: Iterable[tuple[str, RunSpec, str | None]]) -> None:
    emits = emits_lineage()  # Once, since it looks for files.
    for run_id, spec, parent_id in wanted:
        _watch(connection, run_id, spec, parent_id, emits)


def _watch(connection: sa.Connection, run_id: str, spec: RunSpec, parent_id: str | None, emits: bool) -> None:
    nodes, params = spec.workflow.nodes.values(), spec.params
    of_actions = bool(params.get(ACTION_URL)) or any(isinstance(n, Action) and n.sla for n in nodes)
    # A sub-workflow's failure is its parent's to report.
    alerts = (not parent_id or is_schedule(parent_id)) and read_contacts(str(params.get(ALERT_CONTACTS, "")))
    of_run = bool(of_actions or alerts or spec.workflow.sla or params.get(WORKFLOW_URL))
    has_lineage = emits or _has_lineage(connection, None if is_schedule(parent_id) else parent_id)
    if not (of_run or has_lineage or is_schedule(parent_id)):
        return
    scope = run_id
    while parent_id:
        scope, parent_id = parent_id, connection.scalar(_PARENT, {"run": parent_id})
    row = {"run_id": run_id, "scope": scope, "of_run": of_run, "of_actions": of_actions, "seen": {}}
    upsert(connection, watches, [{**row, "lineage": "" if has_lineage else None}])
    if of_run:
        _insert(connection, run_id, scope, [("", RunStatus.PREP)])


def _has_lineage(connection: sa.Connection, run_id: str | None) -> bool:
    """A sub-workflow is made by a runner, which on a cluster has none of its gateway's variables."""
    return bool(run_id and (watch := get_watch(connection, run_id)) and watch.lineage is not None)


def get_watch(connection: sa.Connection, run_id: str) -> Watch | None:
    row = connection.execute(_WATCH, {"run": run_id}).first()
    return Watch(*row) if row else None


def record_run_status(connection: sa.Connection, run_id: str, watch: Watch, status: RunStatus) -> None:
    if watch.of_run or status.ended:
        _insert(connection, run_id, watch.scope, [("", status)])


def record_node_statuses(connection: sa.Connection, run_id: str, records: Iterable[NodeRecord]) -> None:
    statuses = [
        (record.name, f"T:{record.transition}" if record.transition else f"S:{record.status}")
        for record in records
        if record.reached and record.status is not ActionStatus.PREP
    ]
    if statuses and (watch := get_watch(connection, run_id)) and watch.of_actions:
        _insert(connection, run_id, watch.scope, statuses)


def _insert(connection: sa.Connection, run_id: str, scope: str, statuses: Iterable[tuple[str, str]]) -> None:
    rows = [{"run_id": run_id, "scope": scope, "node": node, "status": status} for node, status in statuses]
    connection.execute(changes.insert(), rows)


def oldest(connection: sa.Connection, scope: str | None, limit: int) -> list[StatusChange]:
    query = sa.select(changes).order_by(changes.c.id).limit(limit)
    return [StatusChange(*row) for row in connection.execute(in_scope(query, changes, scope))]


def delete(connection: sa.Connection, ids: Collection[int]) -> None:
    connection.execute(changes.delete().where(changes.c.id.in_(ids)))


def save_seen(connection: sa.Connection, run_id: str, seen: Mapping[str, str]) -> None:
    connection.execute(watches.update().where(watches.c.run_id == run_id).values(seen=seen))


def in_scope(query: Query, table: sa.FromClause, scope: str | None) -> Query:
    """Restricts a query to one job's rows. None keeps all rows."""
    return query if scope is None else query.where(table.c.scope == scope)
