"""Alerts that a run raises while it goes on: a warning, or a question. Each is queued with its cause."""

import time
from datetime import UTC, datetime

import sqlalchemy as sa

from rayflow.model.ids import is_schedule
from rayflow.model.sla import ALERT_CONTACTS, AlertKind, read_contacts
from rayflow.store import alerts, outside_jobs, runs, schedules


def raise_alert(connection: sa.Connection, run_id: str, kind: AlertKind, message: str) -> None:
    """Tells the contacts of the top-level run and of its schedule."""
    top = runs.get(connection, runs.get(connection, run_id).root_id)
    params = runs.inputs_of(connection, top.id).params
    contacts, scope = read_contacts(str(params.get(ALERT_CONTACTS, ""))), top.id
    if top.parent_id and is_schedule(top.parent_id):
        schedule = schedules.get(connection, top.parent_id)
        contacts += schedule.definition.schedule.contacts if schedule.definition else ()
        scope = schedule.scope
    if gateway := outside_jobs.gateway_url(connection):
        message += f"\n{gateway}/runs/{run_id}"
    nominal_time = datetime.fromtimestamp(top.nominal_time, UTC)
    alert = alerts.Alert(kind, run_id, top.name, nominal_time, run_id, message)
    alerts.enqueue_alert(connection, run_id, scope, dict.fromkeys(contacts), alert, time.time())
