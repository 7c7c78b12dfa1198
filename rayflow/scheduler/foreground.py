"""A schedule loop for one job, with no gateway: a coordinator, a bundle, or a workflow that has alerts."""

import logging
import threading
import time
from contextlib import suppress

from rayflow.driver.runner_supervisor import RunnerSupervisor
from rayflow.model.errors import RayflowError
from rayflow.model.ids import is_schedule
from rayflow.scheduler.schedule_loop import ScheduleLoop
from rayflow.store import runs, schedules
from rayflow.store.database import StoreUnavailableError
from rayflow.submission.resolve import Resolver

_log = logging.getLogger(__name__)

_INTERVAL = 0.25
_RENEWAL = 30.0
_LAST_ALERTS_SECONDS = 15.0
"""What is not sent by then stays in the outbox for a gateway."""


class ForegroundJob:
    def __init__(self, resolver: Resolver, supervisor: RunnerSupervisor, job_id: str) -> None:
        self._store, self._supervisor, self._job_id = resolver.store, supervisor, job_id
        self._woken, self._closing = threading.Event(), threading.Event()
        self._schedule_loop = ScheduleLoop(resolver, on_runs=self._woken.set, only=job_id)
        self._driven: set[str] = set()
        self._renewed_at = 0.0
        self.failure: RayflowError | None = None
        """Why it gave the job up."""
        self._thread = threading.Thread(target=self._loop, name=f"rayflow {job_id}", daemon=True)
        self._set_owner(mine=True)
        self._schedule_loop.start()
        self._thread.start()

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def join(self) -> None:
        self._thread.join()

    def close(self) -> None:
        self._closing.set()
        self._woken.set()
        self._thread.join()

    def _loop(self) -> None:
        has_ended = False
        try:
            while True:
                is_last = self._closing.is_set()
                try:
                    has_ended = self._hand_over_runs()
                except StoreUnavailableError as error:
                    _log.warning("%s", error)
                if has_ended or is_last:
                    break
                self._woken.wait(_INTERVAL)
                self._woken.clear()
        except RayflowError as error:
            self.failure = error
        finally:
            self._schedule_loop.stop()
        with suppress(StoreUnavailableError):
            if has_ended:
                self._schedule_loop.settle(_LAST_ALERTS_SECONDS)
            self._set_owner(mine=False)

    def _hand_over_runs(self) -> bool:
        """Hands the slots' runs to the runner, and says whether the job has ended."""
        with self._store.database.read() as connection:
            if runs.get(connection, self._job_id).state.status.ended:
                return True
            live = schedules.unfinished(connection, schedules.live_runs(connection, self._job_id))
        if not is_schedule(self._job_id):
            return False
        for run_id in self._driven:
            self._supervisor.raise_if_given_up(
                run_id
            )  # Without a cluster, every slot would fail in its turn.
        self._driven = live
        for run_id in live:
            if not self._supervisor.is_driving(run_id):
                self._supervisor.drive(run_id)
        if time.monotonic() - self._renewed_at > _RENEWAL:
            self._set_owner(mine=True)
        return False

    def _set_owner(self, *, mine: bool) -> None:
        if is_schedule(self._job_id):
            with self._store.database.write() as connection:
                schedules.lock(connection)
                schedules.set_owner(
                    connection, self._job_id, self._supervisor.holder(connection) if mine else None
                )
            self._renewed_at = time.monotonic()
