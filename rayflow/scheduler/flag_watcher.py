"""Finds the versions that no run announces: done flags that appear, or are written again, by themselves.

Only datasets that start a schedule are watched. Their newest instances are looked at often, and all of them
as often as is cheap. It runs on the schedule loop's thread, and looks on others. What it has found is in the
store, so a second watcher or a restart counts nothing twice.
"""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from rayflow.files.uris import Uri
from rayflow.model.dataset import Instance
from rayflow.model.errors import RayflowError
from rayflow.model.secret_masking import Masker
from rayflow.model.site import Site
from rayflow.scheduler.keyed_thread_pool import KeyedThreadPool
from rayflow.schedules.data_flow import Flow
from rayflow.schedules.found_versions import FlagLook
from rayflow.schedules.instance_paths import InstancePaths
from rayflow.store import datasets, schedules
from rayflow.store.database import Database

_log = logging.getLogger(__name__)

_LOCAL_INTERVAL, _REMOTE_INTERVAL = 2.0, 10.0
_SWEEP_SHARE, _LONGEST_SWEEP_INTERVAL = 0.01, 3600.0
"""A look at all of a dataset takes this share of the time, unless that would make it too rare."""
_NEWEST = range(-2, 1)
_MOST_AWAITED = 200


@dataclass(eq=False, slots=True)
class _Watched:
    source: tuple[str, int, float]
    """The schedule whose definition is used, its revision, and since when it has watched."""
    look: FlagLook
    look_at: float = 0.0
    sweep_at: float = 0.0
    is_busy: bool = False
    has_swept: bool = False
    announced: set[Instance] = field(default_factory=set)
    error: str | None = None

    @property
    def host(self) -> str:
        place = Uri.parse(datasets.real_place(self.look.dataset.uri, self.look.files))
        return f"{place.store}://{place.host}"


class FlagWatcher:
    def __init__(
        self,
        database: Database,
        threads: KeyedThreadPool,
        clock: Callable[[], float],
        site: Site,
        wake: Callable[[Iterable[str]], None],
    ) -> None:
        """`wake` gets the schedules that may have been waiting for an instance that was found."""
        self._database, self._threads, self._clock = database, threads, clock
        self._site, self._wake = site, wake
        self._watched: dict[str, _Watched] = {}
        self._awaited: dict[str, Mapping[str, Collection[Instance]]] = {}
        self._list_at = 0.0

    def clear(self) -> None:
        self._watched, self._awaited, self._list_at = {}, {}, 0.0

    def await_instances(self, schedule_id: str, wanted: Mapping[str, Collection[Instance]]) -> None:
        """Replaces the instances, by their datasets' keys, that a schedule's slots wait for."""
        self._awaited.pop(schedule_id, None)
        if wanted:
            self._awaited[schedule_id] = wanted

    def notice(self, notices: Collection[tuple[str, float]]) -> None:
        """Each is a URI that was said to be ready, and when."""
        self._list()
        now = datetime.fromtimestamp(self._clock(), UTC)
        for watched in self._watched.values():
            paths = InstancePaths(watched.look.dataset, watched.look.files)
            for uri in (uri for uri, at in notices if at >= watched.look.since):
                if instance := paths.instance_at(uri, now):
                    watched.announced.add(instance)
                    watched.look_at = 0
                elif paths.may_lie_under(uri):
                    watched.look_at = watched.sweep_at = 0

    def poll(self) -> None:
        now = self._clock()
        if abs(now - self._list_at) >= _LOCAL_INTERVAL:
            self._list()
        for watched in self._watched.values():
            if watched.look_at <= now and not watched.is_busy:
                self._start(watched, now)

    def _list(self) -> None:
        with self._database.read() as connection:
            listed = {}
            for key, (schedule_id, since) in datasets.watched(connection).items():
                source = (schedule_id, schedules.revision(connection, schedule_id), since)
                if (known := self._watched.get(key)) and known.source == source:
                    listed[key] = known
                elif key in (flow := Flow.of(connection, schedule_id)).triggers:
                    look = FlagLook(self._database, self._site, key, flow.triggers[key], flow.files, since)
                    listed[key] = _Watched(source, look)
        self._watched, self._list_at = listed, self._clock()

    def _start(self, watched: _Watched, now: float) -> None:
        moment, dataset = datetime.fromtimestamp(now, UTC), watched.look.dataset
        awaited = [each for wanted in self._awaited.values() for each in wanted.get(watched.look.key, ())]
        newest = filter(None, (dataset.current(moment, offset) for offset in _NEWEST))
        sweeps, announced = watched.sweep_at <= now, watched.announced
        work = partial(
            watched.look.record,
            [*awaited[:_MOST_AWAITED], *newest],
            announced,
            moment,
            sweeps=sweeps,
            has_swept=watched.has_swept,
        )
        is_local = watched.host.startswith("file:")
        watched.is_busy, watched.announced = True, set()
        watched.look_at = now + (_LOCAL_INTERVAL if is_local else _REMOTE_INTERVAL)
        if sweeps:
            watched.sweep_at = now + _LONGEST_SWEEP_INTERVAL
        done = partial(self._looked, watched, announced, time.monotonic() if sweeps else None)
        # Not under the host's own key, where a long sweep would keep slots from being checked.
        self._threads.submit(f"flags {watched.host}", work, done)

    def _looked(
        self,
        watched: _Watched,
        announced: set[Instance],
        swept_from: float | None,
        outcome: Future[list[str]],
    ) -> None:
        watched.is_busy = False
        if swept_from is not None:
            pause = (time.monotonic() - swept_from) / _SWEEP_SHARE
            watched.sweep_at = min(watched.sweep_at, self._clock() + pause)
        if error := outcome.exception():
            watched.announced |= announced
            if (text := Masker().text(str(error))) != watched.error:
                level = logging.WARNING if isinstance(error, RayflowError) else logging.ERROR
                _log.log(level, "the dataset %s cannot be watched: %s", watched.look.dataset.name, text)
            watched.error = text
            return
        watched.error, watched.has_swept = None, watched.has_swept or swept_from is not None
        self._wake(outcome.result())
