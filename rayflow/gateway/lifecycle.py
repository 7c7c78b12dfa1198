"""What a gateway holds and runs beside its HTTP server."""

import logging
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from prometheus_client import Metric

from rayflow.client.local import LocalClient
from rayflow.gateway.first_token import FirstToken
from rayflow.queries import metrics
from rayflow.queries.cluster_status import ClusterStatus
from rayflow.queries.segment_stats import SegmentStatsCache
from rayflow.scheduler.scheduler import Scope
from rayflow.settings import Settings
from rayflow.store import outside_jobs, tokens
from rayflow.store.database import StoreUnavailableError
from rayflow.store.tokens import Principal
from rayflow.submission.intake import Intake

_log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, settings: Settings, url: str) -> None:
        """`url` is where outside jobs can reach this gateway."""
        # Without the token, since the settings are sent on to the runner.
        self.settings = settings.model_copy(update={"token": None})
        self.client = LocalClient(self.settings, Scope.STORE)
        self.scheduler, self.store = self.client.scheduler, self.client.store
        self._check_key()
        self._first_token = FirstToken(self.store.database, settings)
        self._url, self._stopping = url, threading.Event()
        self._announce()
        self.intake = Intake(
            self.scheduler.resolver, self.scheduler.runs_arrived, self.scheduler.wake_schedules
        )

    def start(self) -> None:
        self.scheduler.start()
        threading.Thread(target=self._renew, name="rayflow address", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self.intake.close()
        with suppress(StoreUnavailableError):
            self._first_token.release()
        self.client.close()

    @cached_property
    def cluster_status(self) -> ClusterStatus:
        return ClusterStatus(self.scheduler.supervisor)

    @cached_property
    def segment_stats(self) -> SegmentStatsCache:
        return SegmentStatsCache(self.store.storage)

    def principal_of(self, token: str) -> Principal | None:
        """None for a token that is unknown or revoked."""
        with self.store.database.read() as connection:
            return tokens.check(connection, token)

    def collect(self) -> Iterator[Metric]:
        """Prometheus calls this at each scrape."""
        with self.store.database.read() as connection:
            yield from metrics.of_store(connection)
        has_lease = bool(self.scheduler.loop and self.scheduler.loop.has_lease)
        yield metrics.gauge(
            "keeps_time", "Whether this gateway is the one that runs the schedules.", has_lease
        )

    def _check_key(self) -> None:
        self.store.database.keyring.check()
        if self.settings.secret_key:
            # Makes the first data key now, before a command without the setting can make a different one.
            self.store.find_key(None)
        elif not self.settings.key_file:
            _log.warning(
                "The database is not in the home folder and RAYFLOW_SECRET_KEY is not set, so whatever has a "
                "secret will be refused. `openssl rand -hex 32` makes a key"
            )

    def _announce(self) -> None:
        with self.store.database.write() as connection:
            outside_jobs.register_gateway(connection, self._url)

    def _renew(self) -> None:
        """Renews the token's lease, and the URL for callbacks, which a gateway that has died may hold."""
        while not self._stopping.wait(self.settings.lease / 3):
            with suppress(StoreUnavailableError):
                self._announce()
                self._first_token.renew()
