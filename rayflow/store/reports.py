"""Each action's progress, reports and checks. Every function works inside its caller's transaction."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import sqlalchemy as sa

from rayflow.model.errors import InputError
from rayflow.model.reports import MOST_PER_ACTION, Check, Content, Entry, Progress, Report
from rayflow.store import run_secrets
from rayflow.store.database import upsert
from rayflow.store.tables import fan_outs, reports, runs


@dataclass(frozen=True, slots=True)
class ReportRow:
    run_id: str
    node: str
    entry: Entry


_ROWS = sa.select(reports.c.run_id, reports.c.node, reports.c.entry).order_by(
    reports.c.created_at, reports.c.key
)


def save(connection: sa.Connection, run_id: str, node: str, entry: Entry, content: Content) -> bool:
    """Replaces a report, or adds to a check's counts. Returns whether this has made a check a warning."""
    key = _key(entry)
    found = sa.select(reports.c.created_at, reports.c.entry).where(_of(run_id, node), reports.c.key == key)
    created_at, earlier = connection.execute(found).first() or (time.time(), None)
    if earlier is None and not isinstance(entry, Progress):
        count = connection.execute(sa.select(sa.func.count()).where(_of(run_id, node))).scalar_one()
        if count >= MOST_PER_ACTION:
            raise InputError(f"an action can have {MOST_PER_ACTION:,} differently named reports and checks")
    if isinstance(entry, Check) and earlier:
        entry = earlier + entry
    is_warning = isinstance(entry, Check) and entry.is_warning
    encrypt = run_secrets.encrypter(connection, run_id)
    row = {"run_id": run_id, "node": node, "key": key, "created_at": created_at, "is_warning": is_warning}
    upsert(connection, reports, [{**row, "entry": encrypt(entry), "content": encrypt(content)}])
    return is_warning and not (earlier and earlier.is_warning)


def reset(connection: sa.Connection, run_id: str, node: str) -> None:
    """Before an action runs again. A fan-out that goes on keeps what its finished subtasks have said."""
    if not connection.scalar(
        sa.select(sa.exists().where(fan_outs.c.run_id == run_id, fan_outs.c.node == node))
    ):
        connection.execute(reports.delete().where(_of(run_id, node)))
        return
    encrypt = run_secrets.encrypter(connection, run_id)
    for entry in connection.scalars(sa.select(reports.c.entry).where(_of(run_id, node))).all():
        if isinstance(entry, Check) and entry.failed and not entry.warn:  # Those subtasks are checked again.
            same = reports.update().where(_of(run_id, node), reports.c.key == _key(entry))
            connection.execute(same.values(entry=encrypt(replace(entry, failed=0))))


def nodes_of(connection: sa.Connection, run_id: str) -> set[str]:
    return set(connection.scalars(sa.select(reports.c.node).where(reports.c.run_id == run_id)))


def of_run(connection: sa.Connection, run_id: str) -> list[ReportRow]:
    """In the order in which they were first made."""
    return [ReportRow(*row) for row in connection.execute(_ROWS.where(reports.c.run_id == run_id))]


def content_of(connection: sa.Connection, run_id: str, node: str, report: Report) -> Content:
    content: Content = connection.scalar(
        sa.select(reports.c.content).where(_of(run_id, node), reports.c.key == _key(report))
    )
    return content


def warnings_of(connection: sa.Connection, run_ids: Collection[str]) -> dict[str, list[ReportRow]]:
    """By run. A top-level run also has those of its sub-workflows."""
    query = _ROWS.add_columns(runs.c.root_id).join(runs).where(reports.c.is_warning == sa.true())
    found = defaultdict(list)
    for *row, root_id in connection.execute(
        query.where(runs.c.id.in_(run_ids) | runs.c.root_id.in_(run_ids))
    ):
        for run_id in {row[0], root_id}:
            found[run_id].append(ReportRow(*row))
    return found


def numbers_of(connection: sa.Connection, run_ids: Iterable[str]) -> list[ReportRow]:
    query = _ROWS.where(reports.c.run_id.in_(run_ids), reports.c.key.startswith("report "))
    rows = (ReportRow(*row) for row in connection.execute(query))
    return [row for row in rows if row.entry.kind == "number"]


def _of(run_id: str, node: str) -> sa.ColumnElement[bool]:
    return (reports.c.run_id == run_id) & (reports.c.node == node)


def _key(entry: Entry) -> str:
    if isinstance(entry, Progress):
        return "progress"
    kind = "report" if isinstance(entry, Report) else "warning" if entry.warn else "check"
    return (
        f"{kind} {hashlib.blake2b(entry.name.encode(errors='backslashreplace'), digest_size=16).hexdigest()}"
    )
