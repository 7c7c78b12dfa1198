"""Saves what a task reports, and raises the alert of each new warning in the same commit."""

import sqlalchemy as sa

from rayflow.model.errors import InputError
from rayflow.model.reports import Check
from rayflow.model.sla import AlertKind
from rayflow.protocol.messages import SaveReports
from rayflow.store import reports, run_alerts


def save(connection: sa.Connection, run_id: str, node: str, message: SaveReports) -> InputError | None:
    """Returns a refusal instead of raising it, so that the other entries are kept."""
    refusal = None
    for entry, content in message.entries:
        try:
            if reports.save(connection, run_id, node, entry, content):
                assert isinstance(entry, Check)
                text = f"The check '{entry.name}' of {node} failed. The run goes on."
                run_alerts.raise_alert(connection, run_id, AlertKind.WARNING, text)
        except InputError as error:
            refusal = error
    return refusal
