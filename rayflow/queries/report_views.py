"""A run's progress, reports and checks as JSON, with secrets hidden."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rayflow.model.errors import NotFoundError
from rayflow.model.reports import Check, Progress, Report, Table
from rayflow.model.secret_masking import Masker
from rayflow.model.units import format_epoch, format_time
from rayflow.store import reports, run_secrets, runs
from rayflow.store.reports import ReportRow
from rayflow.store.store import Store
from rayflow.store.tables import runs as table

if TYPE_CHECKING:
    from rayflow.queries.responses import (
        CheckView,
        NumberPoint,
        ProgressView,
        ReportSummary,
        ReportView,
        TableView,
    )

_RUNS_PLOTTED = 60

Series = dict[tuple[str, str], list["NumberPoint"]]
"""By action and report's name."""


def progress_of(rows: Iterable[ReportRow]) -> dict[str, ProgressView]:
    """By action."""
    found = ((row.node, row.entry) for row in rows)
    return {node: {"done": e.done, "total": e.total} for node, e in found if isinstance(e, Progress)}


def checks_of(rows: Iterable[ReportRow], masker: Masker) -> list[CheckView]:
    return [
        {
            "run_id": row.run_id,
            "action": row.node,
            "name": masker.text(check.name),
            "status": "WARNING" if check.is_warning else "FAILED" if check.failed else "PASSED",
            "passed": check.passed,
            "failed": check.failed,
        }
        for row in rows
        if isinstance(check := row.entry, Check)
    ]


def summaries_of(rows: Iterable[ReportRow], masker: Masker) -> list[ReportSummary]:
    return [_summary(row.node, row.entry, masker) for row in rows if isinstance(row.entry, Report)]


def whole(
    store: Store, run_id: str, *, with_figures: bool = True, limit: int | None = None, offset: int = 0
) -> list[ReportView]:
    """A number comes with its values in the runs of the same name up to this one."""
    with store.database.read() as connection:
        run, masker = runs.get(connection, run_id), run_secrets.masker(connection, run_id)
        found = [(r.node, r.entry) for r in reports.of_run(connection, run_id) if isinstance(r.entry, Report)]
        found = found[offset:][:limit]
        has_numbers = any(report.kind == "number" for _, report in found)
        series = _series(connection, run.name, run.serial) if has_numbers else {}
        views: list[ReportView] = []
        for node, report in found:
            is_wanted = report.kind != "number" and (with_figures or report.kind != "figure")
            content = reports.content_of(connection, run_id, node, report) if is_wanted else None
            summary, text = _summary(node, report, masker), content if isinstance(content, str) else None
            views.append(
                {
                    **summary,
                    "markdown": masker.text(text or "") if report.kind == "markdown" else None,
                    "table": _table(content, masker) if isinstance(content, Table) else None,
                    "png": text if report.kind == "figure" else None,
                    "history": series.get((node, summary["name"]), []),
                }
            )
    return views


def figure(store: Store, run_id: str, action: str, name: str) -> str:
    """The PNG, in base 64. `name` is as it is shown."""
    with store.database.read() as connection:
        masker = run_secrets.masker(connection, run_id)
        for row in reports.of_run(connection, run_id):
            if row.node == action and row.entry.kind == "figure" and masker.text(row.entry.name) == name:
                return str(reports.content_of(connection, run_id, action, row.entry))
    raise NotFoundError(f"{run_id} has no figure {name!r:.200}")


def numbers_of_app(store: Store, name: str) -> Series:
    with store.database.read() as connection:
        return _series(connection, name, None)


def _series(connection: sa.Connection, name: str, last_serial: int | None) -> Series:
    """In the order of the runs' nominal times, so that a backfill's values fall into place."""
    latest = sa.select(table.c.id, table.c.nominal_time).where(table.c.name == name)
    latest = latest if last_serial is None else latest.where(table.c.serial <= last_serial)
    found = connection.execute(latest.order_by(table.c.serial.desc()).limit(_RUNS_PLOTTED))
    times = {row.id: row.nominal_time for row in found}
    rows = sorted(reports.numbers_of(connection, times), key=lambda row: (times[row.run_id], row.run_id))
    maskers = {run_id: run_secrets.masker(connection, run_id) for run_id in {row.run_id for row in rows}}
    series: Series = defaultdict(list)
    for row in rows:
        assert isinstance(row.entry, Report)
        shown = _summary(row.node, row.entry, maskers[row.run_id])
        if shown["number"] is not None:
            at = format_time(datetime.fromtimestamp(times[row.run_id], UTC))
            point: NumberPoint = {"run_id": row.run_id, "nominal_time": at, "number": shown["number"]}
            series[row.node, shown["name"]].append(point)
    return dict(series)


def _summary(node: str, report: Report, masker: Masker) -> ReportSummary:
    number = report.number if masker.value(report.number) == report.number else None
    return {
        "action": node,
        "name": masker.text(report.name),
        "kind": report.kind,
        "number": number,
        "made_at": format_epoch(report.made_at),
    }


def _table(content: Table, masker: Masker) -> TableView:
    view: TableView = masker.value(asdict(content))
    return view
