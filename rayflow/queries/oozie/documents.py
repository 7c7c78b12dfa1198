"""Jobs, actions and slots under Oozie's JSON keys."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from email.utils import format_datetime
from itertools import islice
from typing import Any

import javaproperties
import sqlalchemy as sa

from rayflow.model.clock import TICK, in_zone
from rayflow.model.element import Element
from rayflow.model.errors import NotFoundError, did_you_mean
from rayflow.model.graph import Action, Fork, Join, WorkflowGraph
from rayflow.model.ids import JobKind, is_schedule, kind_of
from rayflow.model.records import NodeRecord
from rayflow.model.run import RunSpec
from rayflow.model.schedule import Delayed
from rayflow.model.secret_masking import Masker
from rayflow.model.slot import Slot
from rayflow.model.status import ActionStatus
from rayflow.model.values import as_properties
from rayflow.oozie import el
from rayflow.oozie.apps import PATH_PROPERTIES
from rayflow.oozie.workflow.functions import property_functions
from rayflow.queries import run_views
from rayflow.queries.oozie import search, xml_documents
from rayflow.queries.run_detail import route
from rayflow.queries.schedule_views import upcoming_times
from rayflow.render.drawing import START
from rayflow.store import evaluated_actions, run_secrets, runs, schedules
from rayflow.store.runs import RunRow
from rayflow.store.store import Store

Document = dict[str, Any]

_LISTS = {"workflow": "workflows", "coordinator": "coordinatorjobs", "bundle": "bundlejobs"}
_TYPES = {"decision": "switch", **{k: f":{k.upper()}:" for k in ("start", "end", "fork", "join", "kill")}}


class OozieDocuments:
    """`console` is the gateway's address as the client knows it, and `zone` is the zone to write times in."""

    def __init__(self, store: Store, console: str, zone: tzinfo) -> None:
        self._store, self._console, self._zone = store, console.rstrip("/"), zone

    def listing(self, kind: JobKind, rows: Sequence[RunRow], total: int, limit: int, offset: int) -> Document:
        return {_LISTS[kind]: self.jobs(rows), "total": total, "offset": offset + 1, "len": limit}

    def jobs(self, rows: Sequence[RunRow]) -> list[Document]:
        with self._store.database.read() as connection:
            return [self._job(connection, row) for row in rows]

    def workflow(self, run_id: str, page: slice) -> Document:
        """A run with that page of its actions and control nodes, whose bodies are as they were written."""
        with self._store.database.read() as connection:
            row, spec = runs.get(connection, run_id), runs.spec_of(connection, run_id)
            masker, records = run_secrets.masker(connection, run_id), _records(connection, row, spec.workflow)
            actions = [self._action(run_id, spec, record, masker) for record in records[page]]
            return self._job(connection, row, spec) | {"actions": actions}

    def coordinator(self, job_id: str, slots: Sequence[Slot], total: int) -> Document:
        with self._store.database.read() as connection:
            job = self._job(connection, runs.get(connection, job_id), runs.spec_of(connection, job_id))
        return job | {"actions": self.slots(job_id, slots), "total": total}

    def bundle(self, job_id: str, page: slice) -> Document:
        with self._store.database.read() as connection:
            job = self._job(connection, runs.get(connection, job_id), runs.spec_of(connection, job_id))
            members = [runs.get(connection, each.id) for each in schedules.members(connection, job_id)[page]]
        return job | {"bundleCoordJobs": self.jobs(members)}

    def definition(self, job_id: str) -> str:
        """The job's XML, with secrets hidden."""
        with self._store.database.read() as connection:
            spec, known = runs.spec_of(connection, job_id), run_secrets.of(connection, job_id)
        path = xml_documents.pinned_definition(self._store.storage, job_id, spec)
        return xml_documents.definition(path, spec.params, known)

    def _job(self, connection: sa.Connection, row: RunRow, spec: RunSpec | None = None) -> Document:
        """A job without its actions. With no `spec`, as in a list, only a bundle has `conf`."""
        kind = kind_of(row.id)
        given = spec.params if spec else runs.inputs_of(connection, row.id).params
        masker = run_secrets.masker(connection, row.id, given)
        params = as_properties(masker.params())
        has_conf = spec is not None or kind is JobKind.BUNDLE
        group = params.get("oozie.job.acl") or params.get("group.name")
        shared = {
            "status": search.status_of(row).value,
            "user": row.user,
            "group": group,
            "acl": group,
            "conf": xml_documents.configuration({"user.name": row.user, **params}) if has_conf else None,
            "createdTime": self._time(row.created_at),
            "consoleUrl": f"{self._console}/{'runs' if kind is JobKind.WORKFLOW else 'schedules'}/{row.id}",
        }
        if kind is JobKind.WORKFLOW:
            path = _path(row.id, spec, masker) if spec else None
            return shared | self._workflow(connection, row, path, params)
        schedule = schedules.get(connection, row.id)
        path = _path(row.id, spec or runs.spec_of(connection, row.id), masker)
        if kind is JobKind.BUNDLE:
            return shared | self._bundle(schedule, path)
        return shared | self._coordinator(connection, schedule, path)

    def _workflow(
        self, connection: sa.Connection, row: RunRow, path: str | None, params: Document
    ) -> Document:
        state = row.state
        return {
            "id": row.id,
            "appName": row.name,
            "appPath": path,
            "externalId": params.get("oozie.wf.external.id"),
            "parentId": _parent(connection, row),
            "run": row.number,
            "startTime": self._time(state.started_at),
            "endTime": self._time(state.ended_at),
            "lastModTime": self._time(_last_change(connection, row)),
            "actions": [],
            "toString": f"Workflow id[{row.id}] status[{search.status_of(row).value}]",
        }

    def _coordinator(self, connection: sa.Connection, row: schedules.ScheduleRow, path: str) -> Document:
        assert row.definition
        schedule, progress = row.definition.schedule, row.progress
        frequency, unit = search.frequency_of(schedule)
        upcoming = list(islice(upcoming_times(row), 1))
        latest = schedules.find_slots(connection, row.id, limit=1, newest_first=True)
        if latest and not upcoming and not isinstance(schedule.timetable, Delayed):
            # Oozie tells how far it has come by the first time without an action, even past the end.
            last = latest[0].last_time or latest[0].nominal_time
            upcoming = list(islice(replace(schedule, end=None).nominal_times(last + TICK), 1))
        reached = self._time(upcoming[0] if upcoming else None)
        return {
            "coordJobId": row.id,
            "coordJobName": row.name,
            "coordJobPath": path,
            "coordExternalId": None,
            "bundleId": row.parent_id,
            "frequency": frequency,
            "timeUnit": unit,
            "timeZone": schedule.zone,
            "executionPolicy": schedule.order.value,
            "concurrency": -1 if schedule.concurrency is None else schedule.concurrency,
            "mat_throttling": schedule.throttle,
            "timeOut": -1 if schedule.timeout is None else int(schedule.timeout // 60),
            "startTime": self._time(schedule.start),
            "endTime": self._time(schedule.end),
            "pauseTime": self._time(progress.pause_at),
            "lastAction": reached if latest else None,
            "nextMaterializedTime": reached,
            "actions": [],
            "total": 0,
            "toString": f"Coordinator application id[{row.id}] status[{row.state.status}]",
        }

    def _bundle(self, row: schedules.ScheduleRow, path: str) -> Document:
        return {
            "bundleJobId": row.id,
            "bundleJobName": row.name,
            "bundleJobPath": path,
            "bundleExternalId": None,
            "timeUnit": "NONE",
            "timeOut": 0,
            "kickoffTime": self._time(row.progress.kick_off),
            "startTime": self._time(row.state.started_at),
            "endTime": self._time(row.state.ended_at),
            "pauseTime": self._time(row.progress.pause_at),
            "bundleCoordJobs": [],
            "toString": f"Bundle id[{row.id}] status[{row.state.status}]",
        }

    def slots(self, schedule_id: str, slots: Sequence[Slot]) -> list[Document]:
        with self._store.database.read() as connection:
            masker = run_secrets.masker(connection, schedule_id)
        return [
            {
                "id": f"{schedule_id}@{slot.number}",
                "coordJobId": schedule_id,
                "actionNumber": slot.number,
                "status": slot.status.value,
                "externalId": slot.run_id,
                "consoleUrl": slot.run_id and f"{self._console}/runs/{slot.run_id}",
                "nominalTime": self._time(slot.nominal_time),
                "createdTime": self._time(slot.created_at),
                "lastModifiedTime": self._time(slot.ended_at or slot.started_at or slot.created_at),
                "missingDependencies": masker.text("#".join(slot.missing)),
                "errorMessage": slot.error and masker.text(slot.error),
                "toString": f"CoordinatorAction name[{schedule_id}@{slot.number}] status[{slot.status}]",
                **dict.fromkeys(("type", "createdConf", "runConf", "externalStatus", "trackerUri")),
                **dict.fromkeys(("errorCode", "pushMissingDependencies")),
            }
            for slot in slots
        ]

    def action(self, run_id: str, name: str) -> Document:
        """One action, with its body as its latest attempt saw it."""
        with self._store.database.read() as connection:
            spec, masker = runs.spec_of(connection, run_id), run_secrets.masker(connection, run_id)
            records = {r.name: r for r in _records(connection, runs.get(connection, run_id), spec.workflow)}
        if name not in records:
            hint = did_you_mean(name[:100], records)
            raise NotFoundError(f"{run_id} has not come to an action {name!r:.200}{hint} [E0605]")
        body = evaluated_actions.latest(self._store.storage, run_id, name) if records[name].attempts else None
        return self._action(run_id, spec, records[name], masker, body)

    def _action(
        self, run_id: str, spec: RunSpec, record: NodeRecord, masker: Masker, body: Element | None = None
    ) -> Document:
        node = spec.workflow.nodes.get(record.name)
        action = node if isinstance(node, Action) else None
        is_retrying = record.status == ActionStatus.PREP and record.retries
        status = "USER_RETRY" if is_retrying else record.status.value
        data = masker.value(record.data)
        conf = ""
        if action and action.templated:
            conf = xml_documents.action_body(body or action.body, spec.params, masker.secrets)
        # Oozie has a dash in these for a node that starts no job.
        blank = "-" if record.started_at or record.ended_at else None
        console = record.external_id if record.kind == "sub-workflow" else action and run_id
        credentials = action.body.all("credential") if action else ()
        return {
            "id": f"{run_id}@{record.name}",
            "name": record.name,
            "type": _TYPES.get(record.kind, record.kind),
            "status": status,
            "conf": conf,
            "transition": record.transition,
            "startTime": self._time(record.started_at),
            "endTime": self._time(record.ended_at),
            "data": javaproperties.dumps(data, timestamp=False, ensure_ascii=False) if data else None,
            "errorCode": masker.value(record.error_code),
            "errorMessage": record.error and masker.text(record.error),
            "externalId": run_views.external_id(record, masker) or (blank if record.status.ended else None),
            "externalStatus": masker.value(record.external_status),
            "consoleUrl": f"{self._console}/runs/{console}" if console else blank,
            "trackerUri": blank and masker.text(_tracker(action, spec) or blank),
            "cred": ",".join(each.attributes.get("name", "") for each in credentials) or None,
            "retries": record.losses,
            "userRetryCount": record.retries,
            "userRetryMax": action.policy.retry.times if action else 0,
            "userRetryInterval": int(action.policy.retry.delay // 60) if action else 0,
            "toString": f"Action name[{record.name}] status[{status}]",
            **dict.fromkeys(("stats", "externalChildIDs")),
        }

    def _time(self, time: datetime | float | None) -> str | None:
        """Like `Thu, 01 Jan 2009 00:00:00 GMT`, whatever the locale."""
        if time is None:
            return None
        local = in_zone(time if isinstance(time, datetime) else datetime.fromtimestamp(time, UTC), self._zone)
        name = local.strftime("%Z")
        name = name if name.isalpha() else f"GMT{local.isoformat()[-6:]}"
        return f"{format_datetime(local).rpartition(' ')[0]} {name}"


def _last_change(connection: sa.Connection, row: RunRow) -> float:
    if row.state.ended_at:
        return row.state.ended_at
    records = runs.records_of(connection, row.id)
    times = [time for record in records for time in (record.attempt_started_at, record.ended_at) if time]
    return max(row.state.started_at or row.created_at, *times, 0)


def _parent(connection: sa.Connection, row: RunRow) -> str | None:
    """The parent workflow or slot. A slot records only its latest run, so others are found by time."""
    if not (row.parent_id and is_schedule(row.parent_id)):
        return row.parent_id
    at = datetime.fromtimestamp(row.nominal_time, UTC)
    found = schedules.find_slots(connection, row.parent_id, run_ids=[row.id])
    found = found or schedules.find_slots(connection, row.parent_id, times=(at, at), limit=1)
    return f"{row.parent_id}@{found[0].number}" if found else None


def _records(connection: sa.Connection, row: RunRow, workflow: WorkflowGraph) -> list[NodeRecord]:
    """A run's records in order of start, with the control nodes added, as Oozie lists them."""
    records = {each.name: each for each in runs.records_of(connection, row.id) if each.reached}
    if (began := row.state.started_at) is None:
        return []
    found = [_passed(START, "start", began, workflow.start), *_controls(workflow, records, began)]
    found += [record for record in records.values() if record.kind != "return"]
    return sorted(found, key=lambda record: record.started_at or record.ended_at or float("inf"))


def _path(job_id: str, spec: RunSpec, masker: Masker) -> str:
    path = spec.params.get(PATH_PROPERTIES[kind_of(job_id).value]) or spec.code.app_uri
    return masker.text(str(path))


def _tracker(action: Action | None, spec: RunSpec) -> str | None:
    if not (action and action.templated):
        return None
    if action.kind == "sub-workflow":
        return "local"
    template = "".join(map(action.body.value, ("resource-manager", "job-tracker", "host")))
    try:
        return el.render(template, spec.params, property_functions(spec.params))
    except el.ELError:  # It needs the run, or is why the action failed.
        return None


def _passed(name: str, kind: str, at: float, to: str | None) -> NodeRecord:
    return NodeRecord(
        name, kind, ActionStatus.OK, started_at=at, ended_at=at, transition=to, external_status="OK"
    )


def _controls(
    workflow: WorkflowGraph, records: Mapping[str, NodeRecord], began: float
) -> Iterator[NodeRecord]:
    """Forks, joins and the end leave no record. Each was passed when the last of its sources ended."""
    reached, taken = route(workflow, records)
    times = dict.fromkeys(reached - records.keys(), began)
    onward: dict[str, list[str]] = {}
    for source, to in sorted(taken):
        if to in times:
            onward.setdefault(source, []).append(to)
    moving = [(name, record.ended_at or began) for name, record in records.items()]
    order = dict.fromkeys(sorted(times))
    for source, at in moving:
        for to in onward.get(source, ()):
            if at >= times[to]:
                times[to] = at
                order[to] = order.pop(to)  # After its source, where their times are equal.
                moving.append((to, at))
    for name in order:
        node = workflow.nodes[name]
        to_node = "*" if isinstance(node, Fork) else node.to if isinstance(node, Join) else None
        yield _passed(name, node.type, times[name], to_node)
