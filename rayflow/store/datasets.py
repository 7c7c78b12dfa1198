"""The versions of datasets' instances, and the schedules that they start.

A run's version is recorded, and queued for each schedule that it starts, in the transaction of the run's
success. So a crash can neither lose nor double one. Every function works inside its caller's transaction.
"""

import hashlib
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from rayflow.files.errors import FilesError
from rayflow.files.filesystem import Files
from rayflow.files.uris import Uri
from rayflow.model.dataset import Dataset, InstanceVersion
from rayflow.model.run import RunSpec
from rayflow.store.database import insert_missing
from rayflow.store.tables import dataset_arrivals as arrivals
from rayflow.store.tables import dataset_instances as instances
from rayflow.store.tables import dataset_links as links
from rayflow.store.tables import dataset_writes as writes
from rayflow.store.tables import runs

_IN_ONE_QUERY = 5000


@dataclass(frozen=True, slots=True)
class InstanceRow:
    dataset: str
    label: str
    time: float
    version: int
    """0 for an instance that was there before any schedule watched its dataset."""
    is_done: bool
    modified: float | None
    updated_at: float
    run_id: str | None


@dataclass(frozen=True, slots=True)
class Arrival:
    """A version that a schedule has yet to make a slot for."""

    version: InstanceVersion
    time: datetime
    """The instance's, as its producer has it."""
    is_backfill: bool
    no_cache: bool


@dataclass(frozen=True, slots=True)
class Writer:
    time: datetime
    """The instance's."""
    run_id: str
    name: str


def real_place(uri: str, files: Files) -> str:
    """One spelling for all the URIs that lead to a place."""
    with suppress(FilesError):  # A partition is on no filesystem.
        uri = files.translate(uri)
    place = Uri.parse(uri)
    return f"{place.store}://{place.host}{place.path}"


def key_of(dataset: Dataset, files: Files) -> str:
    """Apps mean the same dataset if its URI leads to the same place. Hashed, since that may be secret."""
    return hashlib.sha256(real_place(dataset.uri, files).encode(errors="replace")).hexdigest()[:32]


# Runs.

_UNPUBLISHED = sa.select(writes).where(writes.c.run_id == sa.bindparam("run"), writes.c.version.is_(None))
_GOING = writes.join(runs, runs.c.id == writes.c.run_id)
_IS_WRITING = writes.c.version.is_(None) & runs.c.ended_at.is_(None) & (runs.c.held == sa.false())


def expect(connection: sa.Connection, run_id: str, spec: RunSpec, *, again: bool = False) -> None:
    """Notes what a new run will write or, with `again`, one that is reopened."""
    if again:
        connection.execute(writes.delete().where(writes.c.run_id == run_id))
    if spec.workflow.outputs:
        files, how = Files(spec.mounts), {"is_backfill": spec.is_backfill, "no_cache": spec.no_cache}
        rows = [
            {"dataset": key_of(each.dataset, files), "label": each.label, "time": each.time.timestamp()}
            for each in spec.workflow.outputs
        ]
        insert_missing(connection, writes, [{**row, **how, "run_id": run_id} for row in rows])


def publish(connection: sa.Connection, run_id: str) -> None:
    """Records a version of all that a run has written. Repeating it adds none."""
    query = _UNPUBLISHED.order_by(writes.c.dataset, writes.c.label)
    for row in connection.execute(query, {"run": run_id}).all():
        lock_instance(connection, row.dataset, row.label, row.time)
        number = add_version(
            connection,
            row.dataset,
            row.label,
            row.time,
            run_id=run_id,
            is_backfill=row.is_backfill,
            no_cache=row.no_cache,
        )
        same = (writes.c.run_id == run_id, writes.c.dataset == row.dataset, writes.c.label == row.label)
        connection.execute(writes.update().where(*same).values(version=number))


def writers(connection: sa.Connection, key: str) -> dict[str, Writer]:
    """By label, a run that is writing that instance now."""
    query = sa.select(writes.c.label, writes.c.time, runs.c.id, runs.c.name).select_from(_GOING)
    rows = connection.execute(query.where(writes.c.dataset == key, _IS_WRITING))
    return {row.label: Writer(datetime.fromtimestamp(row.time, UTC), row.id, row.name) for row in rows}


def failed_writes(connection: sa.Connection, key: str) -> list[tuple[str, float, float]]:
    """For each run that was to write an instance and went wrong: the label, and when it began and ended."""
    query = sa.select(writes.c.label, runs.c.created_at, runs.c.ended_at).select_from(_GOING)
    went_wrong = (writes.c.dataset == key, writes.c.version.is_(None), runs.c.ended_at.is_not(None))
    return [(row.label, row.created_at, row.ended_at) for row in connection.execute(query.where(*went_wrong))]


# Instances.


def _is(key: str, label: str) -> sa.ColumnElement[bool]:
    return (instances.c.dataset == key) & (instances.c.label == label)


def lock_instance(connection: sa.Connection, key: str, label: str, at: float) -> InstanceRow:
    """Makes its row if it has none, as one that is not done."""
    blank = {"time": at, "version": 0, "is_done": False, "updated_at": time.time()}
    insert_missing(connection, instances, [{"dataset": key, "label": label, **blank}])
    row = connection.execute(sa.select(instances).where(_is(key, label)).with_for_update()).one()
    return InstanceRow(**row._mapping)


def update_instance(connection: sa.Connection, key: str, label: str, **columns: object) -> None:
    connection.execute(instances.update().where(_is(key, label)).values(**columns))


def add_version(
    connection: sa.Connection,
    key: str,
    label: str,
    at: float,
    *,
    run_id: str | None = None,
    modified: float | None = None,
    is_backfill: bool = False,
    no_cache: bool = False,
) -> int:
    """Returns its number. The caller has locked the instance."""
    values = {"time": at, "is_done": True, "modified": modified, "updated_at": time.time(), "run_id": run_id}
    update = instances.update().where(_is(key, label)).values(version=instances.c.version + 1, **values)
    number: int = connection.execute(update.returning(instances.c.version)).scalar_one()
    row = {"dataset": key, "label": label, "version": number, "time": at, "is_noticed": False}
    row |= {"is_backfill": is_backfill, "no_cache": no_cache}
    insert_missing(connection, arrivals, [{**row, "schedule_id": each} for each in readers(connection, key)])
    return number


def instances_of(
    connection: sa.Connection, key: str, labels: Iterable[str] | None = None
) -> dict[str, InstanceRow]:
    """By label. Without `labels`, all that are known."""
    query = sa.select(instances).where(instances.c.dataset == key)
    if labels is None:
        queries = [query]
    else:
        wanted = sorted(set(labels))
        starts = range(0, len(wanted), _IN_ONE_QUERY)
        queries = [query.where(instances.c.label.in_(wanted[at : at + _IN_ONE_QUERY])) for at in starts]
    return {row.label: InstanceRow(**row._mapping) for each in queries for row in connection.execute(each)}


def unseen(connection: sa.Connection, key: str, since: float) -> list[InstanceRow]:
    """The instances that runs have completed since then, and whose flags nobody has looked at."""
    fresh = (instances.c.dataset == key, instances.c.modified.is_(None), instances.c.updated_at >= since)
    return [InstanceRow(**row._mapping) for row in connection.execute(sa.select(instances).where(*fresh))]


def span_of(connection: sa.Connection, key: str) -> tuple[float, float] | None:
    """The times of the first and the last instance that are done."""
    ends = sa.select(sa.func.min(instances.c.time), sa.func.max(instances.c.time))
    first, last = connection.execute(ends.where(instances.c.dataset == key, instances.c.is_done)).one()
    return None if first is None else (first, last)


def last_writers(connection: sa.Connection) -> dict[str, str]:
    """For each dataset, the newest run that has written it."""
    query = sa.select(writes.c.dataset, sa.func.max(writes.c.run_id)).where(writes.c.version.is_not(None))
    return {row[0]: row[1] for row in connection.execute(query.group_by(writes.c.dataset))}


# The schedules that data starts.

_LIVE_LINKS = links.join(runs, (runs.c.id == links.c.schedule_id) & runs.c.ended_at.is_(None))


def link(
    connection: sa.Connection, schedule_id: str, reads: Collection[str], makes: Collection[str], *, anew: bool
) -> None:
    """Sets the datasets that start a schedule, and those that it makes. With `anew`, it forgets the past."""
    own = links.c.schedule_id == schedule_id
    is_kept = sa.case((links.c.is_output, links.c.dataset.in_(makes)), else_=links.c.dataset.in_(reads))
    connection.execute(links.delete().where(own, sa.true() if anew else ~is_kept))
    rows = [(key, False) for key in reads] + [(key, True) for key in makes]
    shared = {"schedule_id": schedule_id, "since": time.time()}
    insert_missing(connection, links, [{"dataset": key, "is_output": out, **shared} for key, out in rows])


def _linked(connection: sa.Connection, key: str, *, is_output: bool) -> list[str]:
    query = sa.select(links.c.schedule_id).select_from(_LIVE_LINKS).order_by(links.c.schedule_id)
    return list(connection.scalars(query.where(links.c.dataset == key, links.c.is_output == is_output)))


def readers(connection: sa.Connection, key: str) -> list[str]:
    """The schedules that the dataset starts."""
    return _linked(connection, key, is_output=False)


def makers(connection: sa.Connection, key: str) -> list[str]:
    """The schedules that make the dataset, among those that data starts."""
    return _linked(connection, key, is_output=True)


def watched(connection: sa.Connection) -> dict[str, tuple[str, float]]:
    """For each dataset that starts a schedule: the schedule that has watched it longest, and since when."""
    query = sa.select(links).select_from(_LIVE_LINKS).where(~links.c.is_output)
    rows = connection.execute(query.order_by(links.c.since.desc(), links.c.schedule_id))
    return {row.dataset: (row.schedule_id, row.since) for row in rows}


def notice_arrivals(connection: sa.Connection) -> set[str]:
    """Returns the schedules that have to be woken for new versions, each only once."""
    update = arrivals.update().where(arrivals.c.is_noticed == sa.false()).values(is_noticed=True)
    return set(connection.scalars(update.returning(arrivals.c.schedule_id)))


def arrivals_for(connection: sa.Connection, schedule_id: str, limit: int | None = None) -> list[Arrival]:
    """In order of time and number."""
    query = sa.select(arrivals).where(arrivals.c.schedule_id == schedule_id).limit(limit)
    return [
        Arrival(
            InstanceVersion(row.dataset, row.label, row.version),
            datetime.fromtimestamp(row.time, UTC),
            row.is_backfill,
            row.no_cache,
        )
        for row in connection.execute(query.order_by(arrivals.c.time, arrivals.c.version, arrivals.c.dataset))
    ]


def drop_arrivals(connection: sa.Connection, schedule_id: str, taken: Iterable[Arrival]) -> None:
    keys = [(each.version.dataset, each.version.label, each.version.number) for each in taken]
    is_taken = sa.tuple_(arrivals.c.dataset, arrivals.c.label, arrivals.c.version).in_(keys)
    connection.execute(arrivals.delete().where(arrivals.c.schedule_id == schedule_id, is_taken))
