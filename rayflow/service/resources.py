"""What a service holds open."""

import threading

from rayflow.cluster import access
from rayflow.service.keeper import Keeper
from rayflow.settings import Settings
from rayflow.store.store import Store


class Resources:
    """The store and the keeper, each made when it is first needed."""

    def __init__(self, settings: Settings, serves_queue: bool) -> None:
        self.settings, self.serves_queue = settings, serves_queue
        self.started: Keeper | None = None
        self._store: Store | None = None
        self._turn = threading.RLock()

    @property
    def store(self) -> Store:
        with self._turn:
            self._store = self._store or Store.open(self.settings.database, self.settings.storage)
            return self._store

    @property
    def keeper(self) -> Keeper:
        with self._turn:
            if not self.started:
                cluster = access.connect(self.settings)  # First, so that Ray starts while the store opens.
                try:
                    self.started = Keeper(
                        self.settings, self.store, serves_queue=self.serves_queue, cluster=cluster
                    )
                except BaseException:
                    cluster.close()
                    raise
            return self.started

    def close(self) -> None:
        with self._turn:
            keeper, store, self.started, self._store = self.started, self._store, None, None
        if keeper:
            keeper.close()
        if store:
            store.database.close()
