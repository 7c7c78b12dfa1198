"""What a service holds open."""

import threading
from typing import TYPE_CHECKING

from rayflow.driver import ray_connection
from rayflow.driver.runner_supervisor import RunnerSupervisor
from rayflow.settings import Settings
from rayflow.store.store import Store

if TYPE_CHECKING:
    from rayflow.scheduler.foreground import Foreground


class Resources:
    """The store and the keeper, each made when it is first needed."""

    def __init__(self, settings: Settings, serves_queue: bool) -> None:
        self.settings, self.serves_queue = settings, serves_queue
        self.started: RunnerSupervisor | None = None
        self.foregrounds: dict[str, Foreground] = {}
        """The jobs whose time or alerts this process keeps, by id."""
        self._store: Store | None = None
        self._turn = threading.RLock()

    @property
    def store(self) -> Store:
        with self._turn:
            self._store = self._store or Store.of(self.settings)
            return self._store

    @property
    def keeper(self) -> RunnerSupervisor:
        with self._turn:
            if not self.started:
                cluster = ray_connection.connect(
                    self.settings
                )  # First, so that Ray starts while the store opens.
                try:
                    self.started = RunnerSupervisor(
                        self.settings, self.store, serves_queue=self.serves_queue, cluster=cluster
                    )
                except BaseException:
                    cluster.close()
                    raise
            return self.started

    def foreground(self, job_id: str) -> "Foreground | None":
        return found if (found := self.foregrounds.get(job_id)) and found.is_alive else None

    def close(self) -> None:
        while self.foregrounds:
            self.foregrounds.popitem()[1].close()
        with self._turn:
            keeper, store, self.started, self._store = self.started, self._store, None, None
        if keeper:
            keeper.close()
        if store:
            store.database.close()
