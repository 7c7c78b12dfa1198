"""Keeps a runner alive for this process's runs. Its thread restarts the runner, and Ray if need be."""

import logging
import os
import threading
from collections.abc import Mapping
from contextlib import suppress

import sqlalchemy as sa

from rayflow.driver import ray_connection
from rayflow.driver.crashes import CrashTracker
from rayflow.driver.messages import RunnerCrashedError
from rayflow.model.errors import RayflowError
from rayflow.model.status import RunStatus
from rayflow.protocol.end_notices import EndListener
from rayflow.protocol.messages import GAVE_UP, Claim, Retire
from rayflow.settings import Settings
from rayflow.store import owners, run_queue, run_writes, runs
from rayflow.store.database import StoreUnavailableError
from rayflow.store.store import Store

_INTERVAL = 1.0
_HOLD_SECONDS = 600.0
"""Longer than Ray can take to start. If the holder dies on this host, that is noticed at once anyway."""
_log = logging.getLogger(__name__)


class RunnerSupervisor:
    """With `claims_queue`, as in a gateway, the runner also takes every run that has no owner."""

    def __init__(
        self, settings: Settings, store: Store, cluster: ray_connection.Cluster, claims_queue: bool
    ) -> None:
        self._settings, self._store, self._claims_queue = settings, store, claims_queue
        self._cluster: ray_connection.Cluster | None = cluster
        self._holder: str | None = None
        self._runs: dict[str, Mapping[str, str]] = {}
        """Each with this process's environment as it was when the run was asked for."""
        self._unsent: set[str] = set()
        self._failures: dict[str, RayflowError] = {}
        self._crashes = CrashTracker()
        self._ends: EndListener | None = None
        self._changed = threading.Condition()
        self._woken = threading.Event()
        self._is_closed = self._has_connected = False
        self.trouble: str | None = None
        """Why there is no runner at the moment."""
        self._thread = threading.Thread(target=self._loop, name="rayflow supervisor", daemon=True)
        self._thread.start()
        self.wake()

    @property
    def cluster(self) -> ray_connection.Cluster:
        with self._changed:
            self._cluster = self._cluster or ray_connection.connect(self._settings)
            return self._cluster

    def holder(self, connection: sa.Connection) -> str:
        """The owner to give a run until the runner has it, so that no gateway takes it meanwhile."""
        if not (self._holder and owners.renew(connection, self._holder, _HOLD_SECONDS)):
            self._holder = owners.register(connection, _HOLD_SECONDS, is_runner=False)
        return self._holder

    def drive(self, run_id: str) -> None:
        with self._changed:
            self._ends = self._ends or EndListener()
            self._ends.expect(run_id)
            self._runs[run_id] = dict(os.environ)
            self._unsent.add(run_id)
            self._failures.pop(run_id, None)
        self.wake()

    def is_driving(self, run_id: str) -> bool:
        return run_id in self._runs

    def end_of(self, run_id: str) -> threading.Event | None:
        """For a run that it drives, an event that is set soon after the run's end, if not always at once."""
        return self._ends.event_of(run_id) if self._ends else None

    def raise_if_given_up(self, run_id: str) -> None:
        if failure := self._failures.get(run_id):
            raise failure

    def wake(self) -> None:
        self._woken.set()

    def drain(self) -> None:
        """Waits until this process is no longer needed: a standing cluster's runner carries on without it."""
        self._forget_ended()
        with self._changed:
            self._changed.wait_for(
                lambda: not self._runs or (not self._unsent and self.cluster.is_standing())
            )

    def disconnect_if_idle(self) -> None:
        with self._changed:
            self._forget_ended()
            if not self._runs:
                self._disconnect()

    def close(self) -> None:
        self._is_closed = True
        self.wake()
        self._disconnect()
        self._thread.join(5)
        if self._ends:
            self._ends.close()
        with suppress(StoreUnavailableError):
            if self._holder:
                with self._store.database.write() as connection:
                    owners.unregister(connection, self._holder)

    def _loop(self) -> None:
        failures = 0
        while not self._is_closed:
            self._woken.wait(_INTERVAL)
            self._woken.clear()
            try:
                self._hand_over_runs()
                failures, self.trouble = 0, None
            except StoreUnavailableError as error:
                self.trouble = str(error)
            except Exception as error:
                if self._is_closed:
                    return
                self._disconnect()
                failures, self.trouble = failures + 1, str(error)
                if self._claims_queue:
                    _log.warning("%s", error)
                elif failures > 1 or not self._has_connected:
                    self._give_up(error if isinstance(error, RayflowError) else RayflowError(f"Ray: {error}"))

    def _hand_over_runs(self) -> None:
        with self._changed:
            wanted = dict(self._runs)
        if self._is_closed or not (wanted or self._claims_queue):
            return
        changes = {run_id: self.cluster.changes_to(environ) for run_id, environ in sorted(wanted.items())}
        isolated = self._crashes.isolated
        shared = {run_id: each for run_id, each in changes.items() if run_id not in isolated}
        port = self._ends.port if self._ends else None
        is_claimed = self._claim(Claim(shared, self._holder, self._claims_queue, notice_port=port))
        for name, group in list(self._crashes.groups.items()):
            apart = {each: changes.get(each, {}) for each in group}
            self._claim(Claim(apart, self._holder, False, name, port))
        if isolated:
            with self._store.database.write() as connection:
                self.holder(connection)
        with self._store.database.read() as connection:
            unused = self._crashes.forget_ended(connection)
        for name in unused:
            self.cluster.handle(Retire(name))
        self._has_connected = True
        with self._changed:
            self._unsent -= wanted.keys() if is_claimed else set()
            self._changed.notify_all()
        self._forget_ended()

    def _claim(self, claim: Claim) -> bool:
        """False if the runner was dead. The next round starts another."""
        try:
            self.cluster.handle(claim)
        except RunnerCrashedError as crash:
            owner, cause = crash.args
            self.wake()
            with self._store.database.write() as connection:
                if cause.startswith(GAVE_UP):
                    had = run_queue.roots_of(connection, owner)
                else:
                    had = self._crashes.record(
                        connection, claim.runner, owner, cause, self.holder(connection)
                    )
            if had or self._claims_queue:  # A script's runner ends by itself between two runs.
                _log.warning(
                    "The runner has ended, and its runs (%d) go to another. The cause: %s", len(had), cause
                )
            return False
        return True

    def _forget_ended(self) -> None:
        # Under the lock, so that a run which is being rerun just now is not dropped as ended.
        with self._changed:
            if self._runs:
                with self._store.database.read() as connection:
                    rows = runs.get_all(connection, self._runs)
                self._keep_only({row.id for row in rows if not row.state.status.ended})

    def _keep_only(self, run_ids: set[str]) -> None:
        for run_id in self._runs.keys() - run_ids:
            assert self._ends
            self._ends.notice(run_id)
        self._runs = {run_id: self._runs[run_id] for run_id in run_ids}
        self._changed.notify_all()

    def _give_up(self, error: RayflowError) -> None:
        """A run that never started fails, or a gateway would start it later to everyone's surprise."""
        with self._changed:
            with suppress(StoreUnavailableError), self._store.database.write() as connection:
                for row in runs.get_all(connection, self._runs):
                    if row.owner == self._holder and row.state.status == RunStatus.PREP:
                        run_writes.abort(connection, row.id, RunStatus.FAILED, str(error))
            self._failures |= dict.fromkeys(self._runs, error)
            self._unsent = set()
            self._keep_only(set())

    def _disconnect(self) -> None:
        with self._changed:
            cluster, self._cluster = self._cluster, None
        if cluster:
            with suppress(Exception):  # It is being dropped because it is broken.
                cluster.close()
