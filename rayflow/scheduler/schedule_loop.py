"""The loop that wakes schedules, starts their runs, checks SLAs and sends alerts.

All that it holds in memory can be worked out again from the store. The lease only spares a second gateway the
same work: two loops at once are safe, since each change is checked and made in one transaction.
"""

import logging
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

import sqlalchemy as sa

from rayflow.engine import coordinator_events as events
from rayflow.files.uris import Uri, is_relative
from rayflow.model.errors import InputError, NotFoundError
from rayflow.model.ids import is_schedule
from rayflow.model.run import RunSpec
from rayflow.model.slot import Slot
from rayflow.scheduler.dataset_sensor import DatasetSensor, SensorResult, WaitingSlot
from rayflow.scheduler.flag_watcher import FlagWatcher
from rayflow.scheduler.keyed_thread_pool import KeyedThreadPool
from rayflow.scheduler.outbox import OutboxSender
from rayflow.schedules.alert_rules import AlertRules
from rayflow.schedules.transaction import CoordinatorTransaction
from rayflow.store import alerts, datasets, due_work, owners, run_secrets, runs, schedules, status_changes
from rayflow.store.database import StoreUnavailableError
from rayflow.submission.app_runs import SlotStart, for_slot
from rayflow.submission.resolve import Resolver

_log = logging.getLogger(__name__)

_POLL = 0.1
"""Seconds between looks at what other processes have written."""
_LEASE = 20.0
_BATCH = 50
_PREPARE_TRIES, _PREPARE_DELAY = 5, 5.0
_FAULT_DELAY = 60.0


@dataclass(slots=True)
class _Inbox:
    """Results of other threads for one schedule. They are kept until their effect is committed."""

    runs: set[str] = field(default_factory=set)
    sensed: list[tuple[WaitingSlot, SensorResult]] = field(default_factory=list)
    prepared: list[tuple[int, Slot, RunSpec | Exception]] = field(default_factory=list)


class ScheduleLoop:
    def __init__(
        self,
        resolver: Resolver,
        *,
        prepare: Callable[[Resolver, SlotStart], RunSpec] = for_slot,
        on_runs: Callable[[], None] | None = None,
        only: str | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """Runs all schedules that have no owner, while it has the lease. Or it runs the one job `only`.

        `on_runs` is called after a commit that has given the runner something to do.
        """
        store, settings = resolver.store, resolver.settings
        self._store, self._settings, self._only, self._clock = store, settings, only, clock
        self._prepare, self._on_runs = partial(prepare, resolver), on_runs
        self._id = secrets.token_hex(8)
        self._owner: str | None = None
        self.has_lease = False
        """False while another gateway has the lease."""
        self._renew_at = 0.0
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._loop, name="rayflow schedules", daemon=True)
        self._threads = KeyedThreadPool(self.wake)
        self._sensor = DatasetSensor(self._threads, clock, self._on_sensor_result, settings.site)
        self._flags = FlagWatcher(store.database, self._threads, clock, settings.site, self._wake_schedules)
        self._outbox = OutboxSender(store.database, settings.site.smtp, self._threads, only, clock)
        self._due_work = due_work.DueWorkQuery(only)
        self._last_notice = 0
        self._has_runner_work = False
        self._inboxes: dict[str, _Inbox] = defaultdict(_Inbox)
        self._preparing: set[str] = set()
        self._prepare_retries: dict[str, tuple[int, float]] = {}
        """For a schedule whose runs could not be prepared: how often, and when to try again."""

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        """Makes the loop look now, and not at its next poll, after this process has changed a schedule."""
        self._woken.set()

    def stop(self) -> None:
        """Gives up the lease, so that another gateway takes over at once."""
        self._stopping.set()
        self.wake()
        if self._thread.is_alive():
            self._thread.join()
        if self._owner:
            with suppress(StoreUnavailableError), self._store.database.write() as connection:
                owners.unregister(connection, self._owner)

    def settle(self, timeout: float) -> bool:
        """Steps on the caller's thread until nothing is left to do now. False if that takes too long."""
        limit = time.monotonic() + timeout
        while self._step() == 0 or self._threads.outstanding:
            if time.monotonic() > limit:
                return False
            self._woken.wait(_POLL if self._threads.outstanding else 0)
        return True

    def _loop(self) -> None:
        while not self._stopping.is_set():
            try:
                self._woken.wait(self._step())
            except Exception as error:
                is_unexpected = not isinstance(error, StoreUnavailableError)
                _log.error("the schedule loop failed: %s", error, exc_info=is_unexpected)
                self._stopping.wait(1)

    def _step(self) -> float:
        """Does what is due, and returns the seconds until it should be called again."""
        self._woken.clear()
        self._threads.collect()
        if abs(self._clock() - self._renew_at) >= self._lease / 10:
            self._renew()
        if not self.has_lease:
            return _POLL
        now = self._clock()
        with self._store.database.read() as connection:
            due = self._due_work.read(connection, now, self._outbox.busy)
            is_news = due.last_notice > self._last_notice
            notices = schedules.notices_after(connection, self._last_notice) if is_news else []
        if notices:
            self._sensor.notice([uri for uri, _ in notices])
            if due.watches_data:
                self._flags.notice(notices)
            self._last_notice = due.last_notice
        self._sensor.poll()
        if due.watches_data:
            self._flags.poll()
        wakes = due.wake_at is not None and due.wake_at <= now
        if wakes or due.changes or due.arrivals or due.slas or self._inboxes:
            self._do_due_work(datetime.fromtimestamp(now, UTC), due)
        elif not due.deliveries:
            return _POLL if due.wake_at is None else min(due.wake_at - now, _POLL)
        if due.deliveries:
            self._outbox.dispatch()
        return 0

    @property
    def _lease(self) -> float:
        return min(_LEASE, self._settings.lease)

    def _renew(self) -> None:
        with self._store.database.write() as connection:
            is_leader, owner = True, self._owner
            if not self._only:
                if not (owner and owners.renew(connection, owner, self._lease)):
                    owner = owners.register(connection, self._lease, is_runner=False)
                is_leader = schedules.become_leader(connection, owner)
            if is_leader:
                schedules.wake_abandoned(connection, self._only, self._id, self._clock())
        if self.has_lease and not is_leader:
            self._sensor.clear()
            self._flags.clear()
            self._id = secrets.token_hex(8)
        self.has_lease, self._owner, self._renew_at = is_leader, owner, self._clock()

    def _do_due_work(self, now: datetime, due: due_work.DueWork) -> None:
        follow_ups = []
        with self._store.database.write() as connection:
            schedules.lock(connection)
            changes_left = due.changes and self._read_changes(connection, now)
            for schedule_id in datasets.notice_arrivals(connection) if due.arrivals else ():
                schedules.update(connection, schedule_id, wake_at=now.timestamp())
            ids = due_work.due_schedules(connection, self._only, now.timestamp(), _BATCH)
            ids = list(dict.fromkeys([*ids, *list(self._inboxes)[:_BATCH]]))
            for schedule_id in ids:
                with _isolating_faults(connection, schedule_id) as faults:
                    follow_ups.append(self._advance(connection, schedule_id, now))
                if faults:
                    schedules.update(connection, schedule_id, wake_at=now.timestamp() + _FAULT_DELAY)
            # Last, so that work which ended in time during a downtime is not judged late.
            if due.slas and not changes_left and not self._inboxes.keys() - ids:
                for tracked in alerts.slas_due(connection, self._only, now.timestamp(), _BATCH):
                    AlertRules(connection, tracked.scope, now).check(tracked)
        for schedule_id in ids:
            self._inboxes.pop(schedule_id, None)
        for follow_up in follow_ups:
            follow_up()
        if self._on_runs and self._has_runner_work:
            self._has_runner_work = False
            self._on_runs()

    def _read_changes(self, connection: sa.Connection, now: datetime) -> bool:
        """Acts on a batch of changes to runs' statuses. Returns whether there may be more."""
        changes = status_changes.oldest(connection, self._only, _BATCH)
        by_run: dict[str, list[status_changes.StatusChange]] = defaultdict(list)
        for change in changes:
            by_run[change.run_id].append(change)
        for run_id, own in by_run.items():
            if watch := status_changes.get_watch(connection, run_id):
                row = runs.get(connection, run_id)
                if row.parent_id and is_schedule(row.parent_id) and row.state.status.ended:
                    schedules.update(connection, row.parent_id, wake_at=now.timestamp())
                    if row.held:
                        self._inboxes[row.parent_id].runs.add(run_id)
                if watch.of_run:
                    with _isolating_faults(connection, run_id):
                        AlertRules(connection, watch.scope, now).run_changed(row, own, watch.seen)
        status_changes.delete(connection, [change.id for change in changes])
        return len(changes) == _BATCH

    def _on_sensor_result(self, waiter: WaitingSlot, finding: SensorResult) -> None:
        self._inboxes[waiter.schedule_id].sensed.append((waiter, finding))

    def _wake_schedules(self, schedule_ids: Iterable[str]) -> None:
        for schedule_id in schedule_ids:
            self._inboxes.setdefault(schedule_id, _Inbox())

    def _advance(self, connection: sa.Connection, schedule_id: str, now: datetime) -> Callable[[], None]:
        """Moves one coordinator on. Returns what to do once the transaction has committed."""
        try:
            coordinator = CoordinatorTransaction(connection, schedule_id, now)
        except NotFoundError:
            return partial(self._sensor.watch, schedule_id, ())
        self._deliver(coordinator, self._inboxes.get(schedule_id, _Inbox()))
        machine, row = coordinator.machine, coordinator.row
        # Time is not advanced while a run is prepared, or one that takes over a period would be skipped.
        paused = schedule_id in self._preparing and machine.schedule.order.skips
        if not paused:
            coordinator.advance(create=True)
        moments = () if paused else (machine.wake_at(now), coordinator.check_at())
        wake_at = min(filter(None, moments), default=None)
        startable, waiting = machine.startable, machine.waiting
        retry_at = datetime.fromtimestamp(self._prepare_retries.get(schedule_id, (0, 0))[1], UTC)
        slow = [slot for slot in startable if coordinator.needs_preparing(slot) and not slot.live_run]
        if not paused and (coordinator.has_more_to_admit or startable[:1] != slow[:1]):
            wake_at = now
        elif slow and retry_at > now:
            wake_at, slow = min(retry_at, wake_at or retry_at), []
        is_tended = startable or waiting or coordinator.gathering.absent
        coordinator.save(wake_at=wake_at, tended_by=self._id if is_tended else None)
        waiters = []
        if waiting:
            definition, files = coordinator.definition, coordinator.files
            waiters = [WaitingSlot(schedule_id, row.revision, definition, files, slot) for slot in waiting]
        starts = [self._slot_start(coordinator, slot) for slot in slow if schedule_id not in self._preparing]
        key = _thread_key(coordinator) if starts else ""

        def follow_up() -> None:
            self._has_runner_work |= coordinator.has_runner_work
            self._sensor.watch(schedule_id, waiters)
            self._flags.await_instances(schedule_id, coordinator.gathering.absent)
            if starts:
                self._preparing.add(schedule_id)
                done = partial(self._on_prepared, schedule_id, row.revision)
                self._threads.submit(key, partial(_prepare_each, self._prepare, starts[:_BATCH]), done)

        return follow_up

    def _deliver(self, coordinator: CoordinatorTransaction, inbox: _Inbox) -> None:
        connection, schedule_id = coordinator.connection, coordinator.row.id
        if inbox.runs:
            coordinator.include(schedules.find_slots(connection, schedule_id, run_ids=inbox.runs))
        for waiter, finding in inbox.sensed:
            slot = coordinator.machine.slots.get(finding.number)
            if slot and (coordinator.row.revision, slot.since) == (waiter.revision, waiter.slot.since):
                coordinator.handle(finding)
        for revision, slot, outcome in inbox.prepared:
            if revision == coordinator.row.revision and coordinator.machine.slots.get(slot.number) == slot:
                if isinstance(outcome, RunSpec):
                    coordinator.start(slot, outcome)
                else:
                    masker = run_secrets.masker(connection, schedule_id, coordinator.definition.properties)
                    error = masker.text(str(outcome) or repr(outcome))
                    coordinator.handle(events.SlotInvalid(slot.number, error))

    def _slot_start(self, coordinator: CoordinatorTransaction, slot: Slot) -> SlotStart:
        triggered_run = coordinator.former_spec(slot) if slot.triggered else None
        return SlotStart(
            coordinator.row.id, coordinator.definition, coordinator.spec_at(slot), slot, triggered_run
        )

    def _on_prepared(
        self, schedule_id: str, revision: int, outcome: Future[list[tuple[Slot, RunSpec | Exception]]]
    ) -> None:
        self._preparing.discard(schedule_id)
        inbox, tries = self._inboxes[schedule_id], self._prepare_retries.pop(schedule_id, (0, 0))[0]
        for slot, result in outcome.result():
            if isinstance(result, RunSpec | InputError) or tries + 1 >= _PREPARE_TRIES:
                inbox.prepared.append((revision, slot, result))
                tries = 0
            else:
                _log.warning("slot %d of %s could not be prepared yet: %r", slot.number, schedule_id, result)
                self._prepare_retries[schedule_id] = (tries + 1, self._clock() + _PREPARE_DELAY * 2**tries)
                break


def _prepare_each(
    prepare: Callable[[SlotStart], RunSpec], starts: list[SlotStart]
) -> list[tuple[Slot, RunSpec | Exception]]:
    results: list[tuple[Slot, RunSpec | Exception]] = []
    for start in starts:
        try:
            results.append((start.slot, prepare(start)))
        except Exception as error:
            results.append((start.slot, error))
    return results


def _thread_key(coordinator: CoordinatorTransaction) -> str:
    path = coordinator.definition.app_path
    return "prepare" if not path or is_relative(path) else f"prepare {Uri.parse(path).host}"


@contextmanager
def _isolating_faults(connection: sa.Connection, subject: str) -> Iterator[list[Exception]]:
    """A fault in one job is undone and logged, and the others of the transaction go on."""
    faults: list[Exception] = []
    try:
        with connection.begin_nested():
            yield faults
    except (sa.exc.OperationalError, sa.exc.InterfaceError):
        raise
    except Exception as error:
        _log.exception("the schedule loop failed for %s", subject)
        faults.append(error)
