"""Compares a dataset's done flags with what the store knows. It reads files, so call it in no transaction."""

import math
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum, auto

from rayflow.files.filesystem import Entry, Files
from rayflow.hive import partitions
from rayflow.model.dataset import Dataset, Instance
from rayflow.model.site import Site
from rayflow.schedules.instance_paths import InstancePaths
from rayflow.store import datasets
from rayflow.store.database import Database
from rayflow.store.datasets import InstanceRow

_SKEW = 30.0
"""How far a filesystem's clock may be ahead, for a run's own flag to be recognised at the first look."""
_UNSEEN_SECONDS = 600.0
_IN_ONE_TRANSACTION = 100


class _Finding(Enum):
    NEW_VERSION = auto()
    DONE = auto()
    """It is there, and that is no news: a run has announced it, or it was there before anything watched."""
    GONE = auto()


_Change = tuple[Instance, InstanceRow | None, _Finding, float | None]
"""An instance, its row before the look, what was found, and when its files were last changed."""


@dataclass(frozen=True, slots=True)
class FlagLook:
    database: Database
    site: Site
    key: str
    dataset: Dataset
    files: Files
    since: float
    """When a schedule began to watch it."""

    def record(
        self,
        likely: Iterable[Instance],
        announced: Collection[Instance],
        now: datetime,
        *,
        sweeps: bool,
        has_swept: bool,
    ) -> list[str]:
        """Looks at those instances or, with `sweeps`, at all. Returns the dataset's readers if any changed.

        `announced` were said to be ready. With `has_swept`, one that is not known has appeared since.
        """
        wanted = {each.label: each for each in (*likely, *announced)}
        told = {each.label for each in announced}
        sweeps = sweeps and not partitions.is_partition(self.dataset.uri)
        with self.database.read() as connection:  # First, so that a run which ends meanwhile is noticed.
            known = datasets.instances_of(connection, self.key, None if sweeps else wanted)
            unseen = datasets.unseen(connection, self.key, time.time() - _UNSEEN_SECONDS)
        known |= {row.label: row for row in unseen}
        for label in known.keys() - wanted.keys():
            if instance := self.dataset.labelled(label, datetime.fromtimestamp(known[label].time, UTC)):
                wanted[label] = instance
        if sweeps:
            flags = self._sweep(now)
            wanted = {label: instance for label, (instance, _) in flags.items()} | wanted
            stamps = {label: _modified(instance, entry) for label, (instance, entry) in flags.items()}
        else:
            stamps = {label: at for label, each in wanted.items() if (at := self._stat(each)) is not None}
        changes = []
        for label, instance in wanted.items():
            row, stamp = known.get(label), stamps.get(label)
            if stamp is not None and label in told:
                stamp = self._with_contents(instance, stamp)
            since = -math.inf if has_swept and not row else self.since
            if finding := self._judge(row, stamp, since, is_announced=label in told):
                if stamp is not None and (finding is _Finding.NEW_VERSION or (row and row.version)):
                    stamp = self._with_contents(instance, stamp)
                changes.append((instance, row, finding, stamp))
        changes.sort(key=lambda change: change[0].label)
        readers: list[str] = []
        for at in range(0, len(changes), _IN_ONE_TRANSACTION):
            readers = self._save(changes[at : at + _IN_ONE_TRANSACTION], told)
        return readers

    def _judge(
        self, row: InstanceRow | None, stamp: float | None, since: float, *, is_announced: bool
    ) -> _Finding | None:
        if stamp is None:  # A coordinator's success counts even if its workflow wrote no flag.
            return _Finding.GONE if row and row.is_done and row.modified is not None else None
        version, is_done = (row.version, row.is_done) if row else (0, False)
        counted = row.modified if row else None
        if counted is None:
            counted = row.updated_at + _SKEW if row and version else -math.inf
        if is_announced and (stamp > counted or not version):
            return _Finding.NEW_VERSION
        # With no flag, a folder changes with each file that is put into it.
        has_changed = stamp > counted and bool(self.dataset.done_flag or not is_done)
        if has_changed and _latest_moment(stamp) >= since:
            return _Finding.NEW_VERSION
        return _Finding.DONE if has_changed or not is_done or (row and row.modified is None) else None

    def _save(self, changes: list[_Change], announced: Collection[str]) -> list[str]:
        with self.database.write() as connection:
            rows = [
                datasets.lock_instance(connection, self.key, i.label, i.time.timestamp()) for i, *_ in changes
            ]
            # A run that has written a flag is still among these, or has changed the instance's row.
            being_written = datasets.writers(connection, self.key)
            failed = [
                each for each in datasets.failed_writes(connection, self.key) if each[0] not in announced
            ]
            for row, (instance, before, finding, stamp) in zip(rows, changes, strict=True):
                was = (before.version, before.modified) if before else (0, None)
                if row.label in being_written or (row.version, row.modified) != was:
                    continue
                # Spark leaves a flag as soon as it has written, even if a check then fails the run.
                spans = ((began, ended) for label, began, ended in failed if label == row.label)
                is_left_over = stamp and any(
                    began <= _latest_moment(stamp) and stamp <= ended for began, ended in spans
                )
                if finding is _Finding.NEW_VERSION and not is_left_over:
                    at = instance.time.timestamp()
                    datasets.add_version(connection, self.key, row.label, at, modified=stamp)
                else:
                    modified = max((at for at in (stamp, row.modified) if at is not None), default=None)
                    is_done = finding is not _Finding.GONE
                    datasets.update_instance(
                        connection, self.key, row.label, is_done=is_done, modified=modified
                    )
            return datasets.readers(connection, self.key)

    def _sweep(self, now: datetime) -> dict[str, tuple[Instance, Entry]]:
        paths = InstancePaths(self.dataset, self.files)
        found = ((paths.instance_at(e.uri, now), e) for e in self.files.glob(paths.flags_glob, limit=None))
        return {each.label: (each, entry) for each, entry in found if each and not entry.is_dangling}

    def _stat(self, instance: Instance) -> float | None:
        if partitions.is_partition(instance.flag):
            return (
                _modified(instance, None) if partitions.exists(self.site, self.files, instance.flag) else None
            )
        return _modified(instance, entry) if (entry := self.files.stat(instance.flag)) else None

    def _with_contents(self, instance: Instance, stamp: float) -> float:
        """The latest change to its flag or to what lies directly in its folder."""
        if partitions.is_partition(instance.uri) or not self.files.is_dir(instance.uri):
            return stamp
        return max([stamp, *(entry.modified for entry in self.files.listdir(instance.uri))])


def _modified(instance: Instance, entry: Entry | None) -> float:
    """A partition, or a folder of an object store, has no such time. It is taken to be done at its end."""
    return entry.modified if entry and entry.modified else instance.end.timestamp()


def _latest_moment(stamp: float) -> float:
    """Filesystems round times down: object stores to the second, and Linux to its clock's tick."""
    return stamp + (0.01 if stamp % 1 else 1)
