"""Decides which alerts and notifications are due. Each goes to the outbox in the transaction of its cause."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import sqlalchemy as sa

from rayflow.engine.sla import check_sla
from rayflow.model.errors import InputError
from rayflow.model.ids import is_schedule
from rayflow.model.records import NodeRecord
from rayflow.model.run import RunSpec
from rayflow.model.sla import (
    ACTION_URL,
    ALERT_CONTACTS,
    SLOT_URL,
    WORKFLOW_URL,
    AlertKind,
    Sla,
    is_webhook,
    read_contacts,
)
from rayflow.model.slot import Slot, SlotCause, SlotStatus
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.model.units import format_duration, format_time
from rayflow.oozie.coordinator.sla import are_alerts_disabled, slas_of_run
from rayflow.oozie.coordinator.slots import sla_of
from rayflow.store import alerts, runs, schedules, status_changes
from rayflow.store.alerts import TrackedSla
from rayflow.store.runs import RunRow
from rayflow.store.schedules import ScheduleRow

_log = logging.getLogger(__name__)


def _datetime(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


@dataclass(frozen=True, slots=True)
class AlertRules:
    connection: sa.Connection
    scope: str
    now: datetime

    def slot_changed(self, row: ScheduleRow, slot: Slot) -> None:
        assert row.definition
        subject, schedule = f"{row.id}@{slot.number}", row.definition.schedule
        self._notify(row.id, row.definition.properties.get(SLOT_URL), actionId=subject, status=slot.status)
        if (row.definition.sla or schedule.sla) and slot.count == 1:
            self._track_slot(row, slot)
        if schedule.contacts and not row.progress.killed and (problem := self._problem_of(slot)):
            self._alert(
                row.id, subject, row.name, slot.nominal_time, schedule.contacts, *problem, slot.run_id
            )

    def run_changed(
        self, row: RunRow, changes: Iterable[status_changes.StatusChange], seen: Mapping[str, str]
    ) -> None:
        spec, seen = runs.spec_of(self.connection, row.id), dict(seen)
        if not seen:
            self._begin_tracking(row, spec)
        for change in changes:
            if seen.get(change.node) != change.status:
                seen[change.node] = change.status
                self._report_status(row, spec, change)
        status_changes.save_seen(self.connection, row.id, seen)
        if tracked := alerts.slas_of(self.connection, row.id):
            records = {record.name: record for record in runs.records_of(self.connection, row.id)}
            for each in tracked:
                self._track_run(each, row, records.get(each.part))

    def check(self, tracked: TrackedSla) -> None:
        """Alerts of the SLA's missed limits, each only once, and saves when to check again."""
        sla, started_at, ended_at = tracked.sla, _datetime(tracked.started_at), _datetime(tracked.ended_at)
        missed, next_check = check_sla(
            sla, self.now, started_at=started_at, ended_at=ended_at, succeeded=tracked.succeeded
        )
        newly_missed = [kind for kind in missed if kind not in tracked.missed]
        for kind in newly_missed:
            if kind in sla.alert_on and sla.nominal_time:
                upstream = sla.upstream and f"Upstream: {sla.upstream}"
                text = "\n".join(filter(None, (_miss(kind, sla), sla.message, upstream)))
                self._alert(
                    tracked.run_id, tracked.subject, tracked.name, sla.nominal_time, sla.contacts, kind, text
                )
        checked = replace(tracked, missed=(*tracked.missed, *newly_missed), check_at=_seconds(next_check))
        alerts.save_sla(self.connection, checked)

    # Slots.

    def _track_slot(self, row: ScheduleRow, slot: Slot) -> None:
        assert row.definition
        if slot.cause not in (SlotCause.CLOCK, SlotCause.DATA):  # A backfill or a rerun is always late.
            return
        tracked = next(iter(alerts.slas_of(self.connection, row.id, str(slot.number))), None)
        if tracked is None:
            try:
                sla = sla_of(row.definition, slot, row.id)
            except InputError as error:
                _log.warning("the SLA of %s@%d is not tracked: %s", row.id, slot.number, error)
                return
            assert sla
            with suppress(InputError):  # A new coordinator is refused for this. A stored one keeps alerting.
                if are_alerts_disabled(row.definition, row.id, slot, self.now):
                    sla = replace(sla, alert_on=())
            tracked = TrackedSla(row.id, str(slot.number), self.scope, row.name, sla)
        if slot.status is SlotStatus.SKIPPED or row.progress.killed:
            tracked = replace(tracked, sla=replace(tracked.sla, alert_on=()))
        started_at, ended_at = _seconds(slot.started_at), _seconds(slot.ended_at)
        succeeded = slot.status is SlotStatus.SUCCEEDED
        self.check(replace(tracked, started_at=started_at, ended_at=ended_at, succeeded=succeeded))

    def _problem_of(self, slot: Slot) -> tuple[AlertKind, str] | None:
        if slot.status is SlotStatus.TIMEDOUT:
            return AlertKind.TIMEOUT, f"It never started: it {slot.error}"
        if slot.status is SlotStatus.SKIPPED:
            what = "It was"
            if slot.last_time:
                what = f"The {slot.count:,} times up to {format_time(slot.last_time)} were"
            return AlertKind.NEVER_STARTED, f"{what} skipped"
        if slot.status.went_wrong and slot.started_at and slot.run_id:
            return self._failure(slot.run_id, slot.status, slot.error)
        if slot.status is SlotStatus.FAILED:
            return AlertKind.NEVER_STARTED, f"Its run could not be made: {slot.error}"
        return None

    # Runs.

    def _begin_tracking(self, row: RunRow, spec: RunSpec) -> None:
        try:
            found = slas_of_run(spec, row.id)
        except InputError as error:
            _log.warning("the SLAs of %s are not tracked: %s", row.id, error)
            return
        known = {each.part for each in alerts.slas_of(self.connection, row.id)}
        for part in found.keys() - known:
            alerts.save_sla(self.connection, TrackedSla(row.id, part, self.scope, row.name, found[part]))

    def _track_run(self, tracked: TrackedSla, row: RunRow, record: NodeRecord | None) -> None:
        state = row.state
        started_at, ended_at = state.started_at, state.ended_at
        succeeded = state.status is RunStatus.SUCCEEDED
        if tracked.part and record and record.reached:
            started_at, ended_at = record.started_at, record.ended_at
            succeeded = record.status is ActionStatus.OK
        elif tracked.part and succeeded:
            # An action on a route that was not taken misses no limit.
            alerts.save_sla(self.connection, replace(tracked, ended_at=ended_at, check_at=None))
            return
        elif tracked.part:
            started_at = None
        self.check(replace(tracked, started_at=started_at, ended_at=ended_at, succeeded=succeeded))

    def _report_status(self, row: RunRow, spec: RunSpec, change: status_changes.StatusChange) -> None:
        status = change.status
        if change.node:
            self._notify(
                row.id, spec.params.get(ACTION_URL), jobId=row.id, nodeName=change.node, status=status
            )
        elif status != RunStatus.PREP:
            parent = row.parent_id or ""
            self._notify(row.id, spec.params.get(WORKFLOW_URL), jobId=row.id, parentId=parent, status=status)
            if status in (RunStatus.FAILED, RunStatus.KILLED) and (contacts := self._contacts(row, spec)):
                failure = self._failure(row.id, status, row.state.error)
                self._alert(row.id, row.id, row.name, spec.nominal_time, contacts, *failure, row.id)

    def _contacts(self, row: RunRow, spec: RunSpec) -> list[str]:
        """The run's own contacts, less those whom its schedule or its parent alerts anyway."""
        if row.parent_id and not is_schedule(row.parent_id):
            return []
        told: tuple[str, ...] = ()
        if row.parent_id:
            parent = schedules.get(self.connection, row.parent_id)
            if parent.progress.killed or not parent.definition:
                return []
            told = parent.definition.schedule.contacts
        return [each for each in read_contacts(str(spec.params.get(ALERT_CONTACTS, ""))) if each not in told]

    def _failure(self, run_id: str, status: str, error: str | None) -> tuple[AlertKind, str]:
        errors = [r for r in runs.records_of(self.connection, run_id) if r.status is ActionStatus.ERROR]
        timed_out = any(record.error_code == "TIMEOUT" for record in errors)
        text = f"It ended as {status}" + (f": {error}" if error else "")
        return AlertKind.TIMEOUT if timed_out else AlertKind.FAILURE, text

    # The outbox.

    def _notify(self, job_id: str, template: object, **values: str) -> None:
        if not isinstance(template, str) or not (url := template.strip()):
            return
        for name, value in values.items():
            url = url.replace(f"${name}", quote(value, safe="@:"))
        if is_webhook(url):
            alerts.enqueue_delivery(self.connection, job_id, self.scope, url, None, self.now.timestamp())
        else:
            _log.warning("%s has a notification URL that is not http(s)", job_id)

    def _alert(
        self,
        job_id: str,
        subject: str,
        name: str,
        nominal_time: datetime,
        contacts: Iterable[str],
        kind: AlertKind,
        message: str,
        run_id: str | None = None,
    ) -> None:
        alert = alerts.Alert(kind, subject, name, nominal_time, run_id, message)
        alerts.enqueue_alert(self.connection, job_id, self.scope, contacts, alert, self.now.timestamp())


def _seconds(time: datetime | None) -> float | None:
    return time.timestamp() if time else None


def _miss(kind: AlertKind, sla: Sla) -> str:
    assert sla.nominal_time
    if kind is AlertKind.DURATION_MISS:
        return f"It has taken longer than {format_duration(sla.max_duration or 0)}"
    is_start = kind is AlertKind.START_MISS
    verb, seconds = ("start", sla.should_start) if is_start else ("succeed", sla.should_end)
    return f"It did not {verb} by {format_time(sla.nominal_time + timedelta(seconds=seconds or 0))}"
