"""Each dataset with its producers, its consumers and its latest instances, with secrets hidden."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from graphlib import CycleError, TopologicalSorter
from queue import Empty, SimpleQueue
from typing import Literal

import sqlalchemy as sa

from rayflow.files.errors import FilesError
from rayflow.files.filesystem import Files
from rayflow.hive import partitions
from rayflow.model.dataset import Dataset, Instance
from rayflow.model.errors import NotFoundError, did_you_mean
from rayflow.model.secret_masking import Masker
from rayflow.model.site import Site
from rayflow.model.units import format_epoch, format_time
from rayflow.queries.responses import DatasetJob, DatasetView, InstanceView
from rayflow.queries.schedule_views import frequency_of
from rayflow.schedules.data_flow import Flow
from rayflow.store import datasets, run_secrets, runs, schedules
from rayflow.store.datasets import InstanceRow, Writer
from rayflow.store.store import Store

_THREADS = 8
_PATIENCE = 5.0
"""Seconds for all looks at filesystems. One that hangs must not hide what the store knows."""


@dataclass(eq=False, slots=True)
class _Known:
    """A dataset, as the first job that names it has it."""

    key: str
    dataset: Dataset
    files: Files
    masker: Masker
    names: set[str] = field(default_factory=set)
    producers: dict[str, DatasetJob] = field(default_factory=dict)
    consumers: dict[str, DatasetJob] = field(default_factory=dict)
    window: list[Instance] = field(default_factory=list)
    """Newest first."""
    rows: Mapping[str, InstanceRow] = field(default_factory=dict)
    writers: Mapping[str, Writer] = field(default_factory=dict)
    done_span: tuple[float, float] | None = None
    exists: dict[str, bool] = field(default_factory=dict)
    """By label, for the instances that were looked for."""
    error: str | None = None


def listing(
    store: Store, site: Site, *, name: str | None = None, periods: int = 30, now: datetime | None = None
) -> list[DatasetView]:
    """Upstream first. `name` is what any app calls a dataset, or its id."""
    with store.database.read() as connection:
        found = _in_order(_all_known(connection))
        if name is not None:
            names = sorted({name for each in found for name in each.names})
            if not (found := [each for each in found if name in (*each.names, each.key)]):
                raise NotFoundError(f"there is no dataset {name!r:.100}{did_you_mean(name[:100], names)}")
        for each in found:
            _read_instances(connection, each, periods, now or datetime.now(UTC))
    _look_for_flags(found, site)
    return list(map(_view, found))


def _all_known(connection: sa.Connection) -> list[_Known]:
    """Those of deployed apps, of schedules that are going, and of whatever has written one."""
    known: dict[str, _Known] = {}
    for row in schedules.current(connection):
        schedule = row.definition.schedule if row.definition and not row.retired else None
        if not (schedule and (schedule.outputs or schedule.inputs or schedule.on_data)):
            continue
        flow = Flow.of(connection, row.id)
        masker = run_secrets.masker(connection, row.id, flow.definition.properties)
        job = DatasetJob(
            id=row.id, name=masker.text(row.name), status=row.state.status.value, is_triggered=False
        )
        for key, output in flow.outputs:
            # A producer's definition says best when the instances are.
            if key not in known or not known[key].producers:
                first = known.get(key) or _Known(key, output.dataset, flow.files, masker)
                known[key] = replace(first, dataset=output.dataset, files=flow.files, masker=masker)
            known[key].producers[row.id] = job
            known[key].names.add(output.dataset.name)
        for key, dataset in (*((key, each.dataset) for key, each in flow.inputs), *flow.triggers.items()):
            reader = known.setdefault(key, _Known(key, dataset, flow.files, masker))
            reader.consumers[row.id] = {**job, "is_triggered": key in flow.triggers}
            reader.names.add(dataset.name)
    for key, run_id in datasets.last_writers(connection).items():
        if key not in known or not known[key].producers:
            run, spec = runs.get(connection, run_id), runs.spec_of(connection, run_id)
            files, masker = Files(spec.mounts), run_secrets.masker(connection, run_id)
            job = DatasetJob(
                id=run_id, name=masker.text(run.name), status=run.state.status.value, is_triggered=False
            )
            for each in (
                each for each in spec.workflow.outputs if datasets.key_of(each.dataset, files) == key
            ):
                known.setdefault(key, _Known(key, each.dataset, files, masker)).producers[run_id] = job
                known[key].names.add(each.dataset.name)
    return sorted(known.values(), key=lambda each: (each.dataset.name, each.key))


def _in_order(found: list[_Known]) -> list[_Known]:
    read_by = defaultdict(list)
    for each in found:
        for job_id in each.consumers:
            read_by[job_id].append(each)
    sources = {each: [s for job in each.producers for s in read_by[job] if s is not each] for each in found}
    with suppress(CycleError):  # One that passes through earlier instances is allowed.
        return list(TopologicalSorter(sources).static_order())
    return found


def _read_instances(connection: sa.Connection, known: _Known, periods: int, now: datetime) -> None:
    """The window ends now, or at the newest instance that is done if that is not in it."""
    known.done_span, known.writers = (
        datasets.span_of(connection, known.key),
        datasets.writers(connection, known.key),
    )
    known.window = list(_window(known.dataset, now, periods))
    if known.done_span:
        newest = datetime.fromtimestamp(known.done_span[1], UTC)
        if newest > now or not known.window or newest < known.window[-1].time:
            known.window = list(_window(known.dataset, newest, periods))
    known.rows = datasets.instances_of(connection, known.key, (each.label for each in known.window))


def _window(dataset: Dataset, end: datetime, periods: int) -> Iterator[Instance]:
    """Periods that share a path are one instance."""
    labels = set()
    with suppress(OverflowError):
        for instance in filter(None, (dataset.current(end, -offset) for offset in range(periods))):
            if instance.label not in labels:
                labels.add(instance.label)
                yield instance


def _look_for_flags(found: list[_Known], site: Site) -> None:
    """For the instances that have no version: only datasets that start a schedule are watched."""
    pending, answers = SimpleQueue[_Known](), SimpleQueue[tuple[_Known, dict[str, bool], str | None]]()
    deadline = time.monotonic() + _PATIENCE

    def look() -> None:
        with suppress(Empty):
            while known := pending.get_nowait():
                exists, error = {}, None
                try:
                    for each in known.window:
                        row = known.rows.get(each.label)
                        if not (row and row.is_done) and time.monotonic() < deadline:
                            exists[each.label] = partitions.exists(site, known.files, each.flag)
                except FilesError as fault:
                    error = str(fault)
                answers.put((known, exists, error))

    for known in found:
        pending.put(known)
    for _ in range(min(_THREADS, len(found))):  # Daemons, which an executor's threads are not.
        threading.Thread(target=look, name="rayflow datasets", daemon=True).start()
    with suppress(Empty):
        for _ in found:
            known, known.exists, known.error = answers.get(timeout=max(deadline + 1 - time.monotonic(), 0))


def _view(known: _Known) -> DatasetView:
    hide, instances = known.masker.text, [_instance(known, each) for each in known.window]
    done = [each.time for each, view in zip(known.window, instances, strict=True) if view["status"] == "DONE"]
    ends = [*done, *(datetime.fromtimestamp(at, UTC) for at in known.done_span or ())]
    for each, view in zip(known.window, instances, strict=True):
        if view["status"] == "ABSENT" and ends and min(ends) < each.time and done and each.time < done[0]:
            view["status"] = "HOLE"
    is_unsure = any(view["status"] == "UNKNOWN" for view in instances)
    return {
        "id": known.key,
        "name": hide(known.dataset.name),
        "uri": hide(known.dataset.uri),
        "frequency": frequency_of(known.dataset.period),
        "producers": list(known.producers.values()),
        "consumers": list(known.consumers.values()),
        "latest": format_time(done[0]) if done else None,
        "instances": instances,
        "holes": [view["time"] for view in instances if view["status"] == "HOLE"],
        "error": hide(known.error or "its filesystem did not answer in time") if is_unsure else None,
    }


def _instance(known: _Known, instance: Instance) -> InstanceView:
    row, writer = known.rows.get(instance.label), known.writers.get(instance.label)
    exists = True if row and row.is_done else known.exists.get(instance.label)
    status: Literal["WRITING", "DONE", "ABSENT", "UNKNOWN"] = (
        "WRITING" if writer else "DONE" if exists else "UNKNOWN" if exists is None else "ABSENT"
    )
    return {
        "time": format_time(instance.time),
        "label": instance.label,
        "uri": known.masker.text(instance.uri),
        "status": status,
        "version": row.version if row else 0,
        "run_id": writer.run_id if writer else row.run_id if row else None,
        "updated_at": format_epoch(row.updated_at) if row and row.version else None,
    }
