"""Polls for the data that slots wait for.

It runs on the schedule loop's thread, and checks files on others.
A slot is assessed once, which names the paths that it lacks. From then on those paths are polled, each once
however many slots want it, and a slot is assessed again when one of them appears.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from rayflow.engine import coordinator_events as events
from rayflow.engine.coordinator_rules import deadline
from rayflow.files.errors import FilesError
from rayflow.files.filesystem import Files
from rayflow.files.uris import Uri
from rayflow.hive import partitions
from rayflow.model.dataset import Junction, Logic
from rayflow.model.schedule import Coordinator
from rayflow.model.secret_masking import Masker
from rayflow.model.site import Site
from rayflow.model.slot import Slot
from rayflow.oozie.coordinator.input_readiness import SlotInputs
from rayflow.scheduler.keyed_thread_pool import KeyedThreadPool

SensorResult = events.InputsFound | events.InputsMissing | events.SlotInvalid

FIRST_INTERVAL, BACK_OFF = 1.0, 1.5
SHORTEST_CEILING, LONGEST_CEILING = 2.0, 60.0
_LOCAL_RATE, _REMOTE_RATE = 100, 10
"""The most checks a second on one filesystem, unless that would stretch the interval past its longest."""
_MOST_POLLED = 200
"""The most paths that are polled for one slot. A slot that lacks more is assessed again as a whole."""
_REASSESS = 600.0
_BATCH = 16


@dataclass(eq=False, slots=True)
class WaitingSlot:
    schedule_id: str
    revision: int
    definition: Coordinator
    files: Files
    slot: Slot
    paths: set[str] = field(default_factory=set)
    assess_at: float | None = None
    """None while it is being assessed."""
    again: bool = False


@dataclass(eq=False, slots=True)
class _Path:
    real: str
    store: str
    exists: Callable[[], bool]
    waiters: set[WaitingSlot] = field(default_factory=set)
    interval: float = FIRST_INTERVAL
    check_at: float | None = None
    """None while it is being checked."""


class DatasetSensor:
    def __init__(
        self,
        threads: KeyedThreadPool,
        clock: Callable[[], float],
        report: Callable[[WaitingSlot, SensorResult], None],
        site: Site = Site(),  # noqa: B008 (it is frozen)
    ) -> None:
        self._exists = partial(partitions.exists, site)
        self._threads, self._clock, self._report = threads, clock, report
        self._waiters: dict[str, dict[int, WaitingSlot]] = {}
        self._paths: dict[str, _Path] = {}
        self._load: Counter[str] = Counter()
        self._timers: list[tuple[float, int, WaitingSlot | _Path]] = []
        self._order = count()
        self._recent: dict[str, Future[bool]] = {}
        """Answers that assessments share. They are forgotten every second."""
        self._recent_since = 0.0

    def watch(self, schedule_id: str, wanted: Iterable[WaitingSlot]) -> None:
        """Replaces the schedule's waiting slots with these."""
        old, new = self._waiters.pop(schedule_id, {}), {}
        for waiter in wanted:
            known = old.get(number := waiter.slot.number)
            if known and (known.revision, known.slot.since) == (waiter.revision, waiter.slot.since):
                known.slot, new[number] = waiter.slot, old.pop(number)
            else:
                new[number] = waiter
                self._assess(waiter)
        if new:
            self._waiters[schedule_id] = new
        for waiter in old.values():
            self._set_missing_paths(waiter, {})

    def clear(self) -> None:
        for schedule_id in list(self._waiters):
            self.watch(schedule_id, ())

    def notice(self, uris: Iterable[str]) -> None:
        """Checks the wanted paths at or under these URIs now. A notice alone never starts a run."""
        tops = {(top.store, top.host, top.parts) for top in map(Uri.parse, uris)}
        mounts_seen: dict[int, set[tuple[str, str, tuple[str, ...]]]] = {}
        self._recent = {}
        for path in self._paths.values():
            files = next(iter(path.waiters)).files
            if (key := hash((*files.mounts.items(), files.default_fs))) not in mounts_seen:
                mounts_seen[key] = tops | _translated(uris, files)
            real = Uri.parse(path.real)
            above = ((real.store, real.host, real.parts[:depth]) for depth in range(len(real.parts) + 1))
            if not mounts_seen[key].isdisjoint(above):
                for waiter in path.waiters:
                    self._check_soon(waiter)

    def poll(self) -> None:
        now, due = self._clock(), dict[str, list[_Path]]()
        if now - self._recent_since >= FIRST_INTERVAL:
            self._recent, self._recent_since = {}, now
        while self._timers and self._timers[0][0] <= now:
            at, _, what = heapq.heappop(self._timers)
            if isinstance(what, WaitingSlot):
                if what.assess_at == at and self._is_current(what):
                    self._assess(what)
            elif what.check_at == at and what.waiters:
                what.check_at = None
                due.setdefault(what.store, []).append(what)
        for store, paths in due.items():
            for batch in (paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH)):
                self._threads.submit(store, partial(_present, batch), partial(self._checked, batch))

    def _checked(self, batch: list[_Path], outcome: Future[set[_Path]]) -> None:
        for path in batch:
            if path in outcome.result():
                self._recent.pop(path.real, None)
                for waiter in path.waiters:
                    self._check_soon(waiter)
            rate = _LOCAL_RATE if path.store.startswith("file:") else _REMOTE_RATE
            ceiling = min(max(self._load[path.store] / rate, SHORTEST_CEILING), LONGEST_CEILING)
            path.interval = min(path.interval * BACK_OFF, ceiling)
            self._check_later(path)

    def _check_later(self, path: _Path) -> None:
        path.check_at = self._clock() + path.interval
        heapq.heappush(self._timers, (path.check_at, next(self._order), path))

    def _check_soon(self, waiter: WaitingSlot) -> None:
        if waiter.assess_at is None:
            waiter.again = True
        else:
            self._assess_at(waiter, self._clock())

    def _assess_at(self, waiter: WaitingSlot, at: float) -> None:
        waiter.assess_at = at
        heapq.heappush(self._timers, (at, next(self._order), waiter))

    def _assess(self, waiter: WaitingSlot) -> None:
        waiter.assess_at, waiter.again = None, False
        stores = set()
        for selection in waiter.definition.schedule.inputs:
            with suppress(FilesError):  # The assessment reports it.
                stores.add(_store_of(waiter.files.translate(selection.dataset.uri)))
        # A slot that reads a fast store and a slow one must not use up the fast one's threads.
        now, key = self._clock(), " ".join(sorted(stores))
        self._threads.submit(
            key, partial(self._check_inputs, waiter, now), partial(self._assessed, waiter, now)
        )

    def _check_inputs(self, waiter: WaitingSlot, now: float) -> tuple[SensorResult, dict[str, str]]:
        """Runs in the thread pool. Also returns the paths to poll, by the place that each stands for."""
        slot, files, lacking = waiter.slot, waiter.files, dict[str, str]()
        assert slot.since
        hide = Masker(waiter.definition.properties).text

        def exists(uri: str) -> bool:
            real, mine = files.translate(uri), Future[bool]()
            if (answer := self._recent.setdefault(real, mine)) is mine:
                try:
                    mine.set_result(self._exists(files, uri))
                except Exception as error:
                    mine.set_exception(error)
            if (answer.exception() or not answer.result()) and len(lacking) < _MOST_POLLED:
                lacking[real] = uri
            return answer.result()

        limit, inputs = deadline(waiter.definition.schedule, slot), SlotInputs(waiter.definition, slot)
        try:
            is_last = bool(limit and limit.timestamp() <= now)
            found = inputs.assess(exists, now - slot.since.timestamp(), is_last=is_last)
        except FilesError as error:
            # Not taken for absence, or `coord:latest` would settle for an older instance.
            paths = lacking.values() or [each.dataset.uri for each in waiter.definition.schedule.inputs]
            return events.InputsMissing(slot.number, tuple(map(hide, paths)), hide(str(error))), lacking
        if found.ready:
            return events.InputsFound(slot.number, found.inputs), {}
        return events.InputsMissing(slot.number, tuple(map(hide, found.missing))), lacking

    def _assessed(
        self, waiter: WaitingSlot, began: float, outcome: Future[tuple[SensorResult, dict[str, str]]]
    ) -> None:
        if not self._is_current(waiter):
            return
        slot, schedule = waiter.slot, waiter.definition.schedule
        assert slot.since
        error = outcome.exception()
        finding, lacking = (events.SlotInvalid(slot.number, str(error)), {}) if error else outcome.result()
        self._set_missing_paths(waiter, lacking)
        moments = [slot.since.timestamp() + seconds for seconds in _input_waits(schedule.logic)]
        limit = deadline(schedule, slot)
        moments += [limit.timestamp()] if limit else []
        unchanged = finding == events.InputsMissing(slot.number, slot.missing, slot.error)
        if not unchanged or (limit and limit.timestamp() <= began):
            self._report(waiter, finding)
        later = self._clock() + (LONGEST_CEILING if len(lacking) >= _MOST_POLLED else _REASSESS)
        self._assess_at(waiter, began if waiter.again else min([later, *(m for m in moments if m > began)]))

    def _set_missing_paths(self, waiter: WaitingSlot, lacking: dict[str, str]) -> None:
        for real in waiter.paths - lacking.keys():
            path = self._paths[real]
            path.waiters.discard(waiter)
            if not path.waiters:
                self._load[self._paths.pop(real).store] -= 1
        for real, uri in lacking.items():
            if real not in self._paths:
                self._paths[real] = path = _Path(
                    real, _store_of(real), partial(self._exists, waiter.files, uri)
                )
                self._load[path.store] += 1
                self._check_later(path)
            self._paths[real].waiters.add(waiter)
        waiter.paths = set(lacking)

    def _is_current(self, waiter: WaitingSlot) -> bool:
        return self._waiters.get(waiter.schedule_id, {}).get(waiter.slot.number) is waiter


def _present(paths: list[_Path]) -> set[_Path]:
    found = set()
    for path in paths:
        with suppress(FilesError):
            if path.exists():
                found.add(path)
    return found


def _store_of(real: str) -> str:
    uri = Uri.parse(real)
    return f"{uri.store}://{uri.host}"


def _translated(uris: Iterable[str], files: Files) -> set[tuple[str, str, tuple[str, ...]]]:
    """A bare path may be a local one, or the name node's."""
    found = set()
    for uri in uris:
        for spelling in (uri, f"file://{uri}") if uri.startswith("/") else (uri,):
            with suppress(FilesError):
                real = Uri.parse(files.translate(spelling))
                found.add((real.store, real.host, real.parts))
    return found


def _input_waits(logic: Logic | None) -> set[float]:
    if isinstance(logic, Junction):
        return {seconds for part in logic.parts for seconds in _input_waits(part)}
    return {logic.patience} if logic and logic.patience else set()
