"""One job kept by this process, with no gateway: a coordinator, a bundle, or a workflow that has alerts."""

import logging
import threading
import time
from contextlib import suppress

from rayflow.driver.runner_supervisor import RunnerSupervisor
from rayflow.model.errors import RayflowError
from rayflow.model.ids import is_schedule
from rayflow.scheduler.schedule_loop import ScheduleLoop
from rayflow.settings import Settings
from rayflow.store import runs, schedules
from rayflow.store.database import StoreUnavailableError
from rayflow.store.store import Store

_log = logging.getLogger(__name__)

_INTERVAL = 0.25
_RENEWAL = 30.0
_LAST_WORDS = 15.0
"""Seconds that the job's last alerts may take. What is not sent by then stays in the outbox for a gateway."""


class Foreground:
    def __init__(self, store: Store, settings: Settings, keeper: RunnerSupervisor, job_id: str) -> None:
        self._store, self._keeper, self._job_id = store, keeper, job_id
        self._stirred, self._closing = threading.Event(), threading.Event()
        self._timekeeper = ScheduleLoop(store, settings, on_runs=self._stirred.set, only=job_id)
        self._driven: set[str] = set()
        self._renewed_at = 0.0
        self.failure: RayflowError | None = None
        """Why it gave the job up."""
        self._thread = threading.Thread(target=self._keep, name=f"rayflow {job_id}", daemon=True)
        self._take(mine=True)
        self._timekeeper.start()
        self._thread.start()

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def join(self) -> None:
        self._thread.join()

    def close(self) -> None:
        self._closing.set()
        self._stirred.set()
        self._thread.join()

    def _keep(self) -> None:
        has_ended = False
        try:
            while True:
                is_last = self._closing.is_set()
                try:
                    has_ended = self._sweep()
                except StoreUnavailableError as error:
                    _log.warning("%s", error)
                if has_ended or is_last:
                    break
                self._stirred.wait(_INTERVAL)
                self._stirred.clear()
        except RayflowError as error:
            self.failure = error
        finally:
            self._timekeeper.stop()
        with suppress(StoreUnavailableError):
            if has_ended:
                self._timekeeper.settle(_LAST_WORDS)
            self._take(mine=False)

    def _sweep(self) -> bool:
        """Hands the slots' runs to the runner, and says whether the job has ended."""
        with self._store.database.read() as connection:
            if runs.get(connection, self._job_id).state.status.ended:
                return True
            live = schedules.unfinished(connection, schedules.live_runs(connection, self._job_id))
        if not is_schedule(self._job_id):
            return False
        for run_id in self._driven:
            self._keeper.check(run_id)  # Without a cluster, every slot would fail in its turn.
        self._driven = live
        for run_id in live:
            if not self._keeper.is_driving(run_id):
                self._keeper.drive(run_id)
        if time.monotonic() - self._renewed_at > _RENEWAL:
            self._take(mine=True)
        return False

    def _take(self, *, mine: bool) -> None:
        if is_schedule(self._job_id):
            with self._store.database.write() as connection:
                schedules.lock(connection)
                schedules.take(connection, self._job_id, self._keeper.holder(connection) if mine else None)
            self._renewed_at = time.monotonic()
