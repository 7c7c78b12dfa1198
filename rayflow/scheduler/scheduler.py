"""All of a process's background work: a runner, the schedules' time, alerts and retention."""

from __future__ import annotations

import logging
import threading
from enum import Enum, auto
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rayflow.model.errors import RayflowError
from rayflow.model.ids import is_schedule
from rayflow.settings import Settings
from rayflow.store import owners, runs
from rayflow.store.store import Store

if TYPE_CHECKING:
    from rayflow.driver.runner_supervisor import RunnerSupervisor
    from rayflow.scheduler.foreground import ForegroundJob
    from rayflow.scheduler.schedule_loop import ScheduleLoop
    from rayflow.submission.resolve import Resolver

_ARRIVAL_SECONDS = 0.1
_PURGE_SECONDS = 3600.0
_log = logging.getLogger(__name__)


class Scope(Enum):
    STORE = auto()
    """A gateway's: every job that has no owner. New jobs queue in the store for any gateway."""
    OWN_JOBS = auto()
    """A command's or a script's: the jobs that it has started or taken over. It owns them until they end."""


class Scheduler:
    """Opens the store, starts Ray and imports the readers of users' code only when each is first needed."""

    def __init__(self, settings: Settings, scope: Scope) -> None:
        self.settings, self.scope = settings, scope
        self.supervisor: RunnerSupervisor | None = None
        self.loop: ScheduleLoop | None = None
        """The loop for the whole store. With `OWN_JOBS`, each foreground job has its own."""
        self._foreground: dict[str, ForegroundJob] = {}
        self._store: Store | None = None
        self._lock = threading.RLock()
        self._arrived, self._stopping = threading.Event(), threading.Event()

    @property
    def store(self) -> Store:
        with self._lock:
            self._store = self._store or Store.of(self.settings)
            return self._store

    @property
    def resolver(self) -> Resolver:
        from rayflow.submission.resolve import Resolver

        return Resolver(self.store, self.settings, lambda: self.connect().cluster)

    def connect(self) -> RunnerSupervisor:
        """Starts or joins Ray, without waiting for it."""
        from rayflow.driver import ray_connection
        from rayflow.driver.runner_supervisor import RunnerSupervisor

        with self._lock:
            if not self.supervisor:
                cluster = ray_connection.connect(self.settings)  # First, so Ray starts while the store opens.
                try:
                    self.supervisor = RunnerSupervisor(
                        self.settings, self.store, cluster, self.scope is Scope.STORE
                    )
                except BaseException:
                    cluster.close()
                    raise
            return self.supervisor

    def start(self) -> None:
        """Takes up the whole store. With `OWN_JOBS` there is nothing to do until `drive`."""
        from rayflow.scheduler.schedule_loop import ScheduleLoop

        self.connect()
        self.loop = ScheduleLoop(self.resolver, on_runs=self.wake_runner)
        self.loop.start()
        threading.Thread(target=self._pass_on_arrivals, name="rayflow arrivals", daemon=True).start()
        if retention := self.settings.retention:
            threading.Thread(target=self._purge, args=[retention], name="rayflow purge", daemon=True).start()

    def close(self) -> None:
        self._stopping.set()
        self._arrived.set()
        if self.loop:
            self.loop.stop()
        while self._foreground:
            self._foreground.popitem()[1].close()
        with self._lock:
            supervisor, store, self.supervisor, self._store = self.supervisor, self._store, None, None
        if supervisor:
            supervisor.close()
        if store:
            store.database.close()

    # After this process has changed the store. Without these, the change would be found at the next poll.

    def wake(self) -> None:
        self.wake_runner()
        self.wake_schedules()

    def wake_runner(self) -> None:
        if supervisor := self.supervisor:
            supervisor.wake()

    def wake_schedules(self) -> None:
        if self.loop:
            self.loop.wake()

    def runs_arrived(self) -> None:
        """Wakes the runner at once for the first of a burst, then at a pace that gives it time to work."""
        self._arrived.set()

    def _pass_on_arrivals(self) -> None:
        while self._arrived.wait() and not self._stopping.is_set():
            self._arrived.clear()
            self.wake_runner()
            self._stopping.wait(_ARRIVAL_SECONDS)

    def _purge(self, retention: float) -> None:
        from rayflow.scheduler.purge import purge

        while not self._stopping.wait(min(max(retention / 10, 1), _PURGE_SECONDS)):
            try:
                if (
                    self.loop
                    and self.loop.has_lease
                    and (count := purge(self.store, retention, user="retention")["runs"])
                ):
                    _log.info("Purged %d runs", count)
            except (RayflowError, OSError) as error:
                _log.warning("The purge failed, and will be tried again: %s", error)

    # Jobs

    def owner(self, connection: sa.Connection) -> str | None:
        """The owner to give a job that is being started. With None it queues."""
        return self.connect().holder(connection) if self.scope is Scope.OWN_JOBS else None

    def drive(self, job_id: str) -> None:
        """Sees a job through that has just been given `owner`, or has none."""
        from rayflow.store import status_changes

        if self.scope is Scope.STORE:
            return self.wake()
        if not is_schedule(job_id):
            self.connect().drive(job_id)
            with self.store.database.read() as connection:
                watch = status_changes.get_watch(connection, job_id)
            if not (watch and watch.scope == job_id):  # Only SLAs and alerts need a loop for a run.
                return None
        return self._run_in_foreground(job_id)

    def adopt(self, job_id: str) -> None:
        """Drives a job if nothing else does. Not a deployed app's schedule: Ctrl-C would kill it."""
        from rayflow.store import schedules

        owners.revoke_dead(self.store.database)
        with self.store.database.read() as connection:
            if is_schedule(job_id):
                job = schedules.get(connection, schedules.get(connection, job_id).scope)
                top, is_free = (
                    job.id,
                    self._is_alive(job.id) or not (job.app or schedules.has_scheduler(connection, job)),
                )
            else:
                run = runs.get(connection, job_id)
                top, is_free = run.root_id, run.owner is None and not (run.state.status.ended or run.held)
        self.drive(top) if is_free else self.wake()

    def _run_in_foreground(self, job_id: str) -> None:
        from rayflow.scheduler.foreground import ForegroundJob

        if former := self._foreground.get(job_id):
            former.close()  # It may be on its way out, having seen the job's end before this rerun.
        self._foreground = {name: job for name, job in self._foreground.items() if job.is_alive}
        self._foreground[job_id] = ForegroundJob(self.resolver, self.connect(), job_id)

    def _is_alive(self, job_id: str) -> bool:
        return job_id in self._foreground and self._foreground[job_id].is_alive

    def _top_of(self, job_id: str) -> str:
        """A coordinator is driven with its bundle, and a sub-workflow with its parents."""
        with self.store.database.read() as connection:
            row = runs.get(connection, job_id)
        return (row.parent_id or row.id) if is_schedule(job_id) else row.root_id

    def is_driving(self, job_id: str) -> bool:
        if not self.supervisor:
            return False
        top = self._top_of(job_id)
        return self._is_alive(top) if is_schedule(job_id) else self.supervisor.is_driving(top)

    def raise_if_given_up(self, job_id: str) -> None:
        """Raises the error for which this process gave the job up, such as a cluster that is not there."""
        if self.supervisor:
            self.supervisor.raise_if_given_up(job_id)
        if (
            self._foreground
            and is_schedule(job_id)
            and (job := self._foreground.get(self._top_of(job_id)))
            and job.failure
        ):
            raise job.failure

    def drain(self) -> None:
        """Waits until no job needs this process."""
        for job_id, job in list(self._foreground.items()):
            if is_schedule(job_id):
                job.join()
        if self.supervisor:
            self.supervisor.drain()

    def stop_idle_ray(self) -> None:
        if self.supervisor:
            self.supervisor.disconnect_if_idle()
