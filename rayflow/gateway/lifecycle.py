"""All that a gateway runs beside its HTTP server."""

import logging
import threading
from collections.abc import Iterator
from contextlib import suppress

from prometheus_client.core import Metric

from rayflow.client.local import LocalClient
from rayflow.gateway.first_token import FirstToken
from rayflow.model.errors import RayflowError
from rayflow.queries import metrics
from rayflow.scheduler.schedule_loop import ScheduleLoop
from rayflow.settings import Settings
from rayflow.store import outside_jobs, tokens
from rayflow.store.database import StoreUnavailableError
from rayflow.store.tokens import Principal
from rayflow.submit.intake import Intake

_NUDGE_SECONDS = 0.1
_PURGE_SECONDS = 3600.0
_log = logging.getLogger(__name__)


class Hub:
    def __init__(self, settings: Settings, url: str) -> None:
        """`url` is where outside jobs can reach this gateway."""
        # Without the token, since the settings are sent on to the runner.
        self.settings = settings.model_copy(update={"token": None})
        self.service = LocalClient(self.settings, serves_queue=True)
        self.store = self.service.store
        self._check_key()
        self._first_token = FirstToken(self.store.database, settings)
        self._url = url
        self._announce()
        self.timekeeper = ScheduleLoop(
            self.store, self.settings, prepare=self.service.apps.spec_for_slot, on_runs=self.nudge
        )
        self._arrived, self._stopping = threading.Event(), threading.Event()
        self.intake = Intake(self.service, self._arrived.set, self.timekeeper.wake)

    def start(self) -> None:
        self.nudge()
        self.timekeeper.start()
        threading.Thread(target=self._pass_on_arrivals, name="rayflow arrivals", daemon=True).start()
        threading.Thread(target=self._stay_announced, name="rayflow address", daemon=True).start()
        if retention := self.settings.retention:
            threading.Thread(target=self._retain, args=[retention], name="rayflow purge", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self.intake.close()
        self._arrived.set()
        self.timekeeper.stop()
        with suppress(StoreUnavailableError):
            self._first_token.release()
        self.service.close()

    def nudge(self) -> None:
        """Tells the runner that the store has news for it."""
        if not self._stopping.is_set():
            self.service.resources.keeper.nudge()

    def principal_of(self, token: str) -> Principal | None:
        """None for a token that is unknown or revoked."""
        with self.store.database.read() as connection:
            return tokens.check(connection, token)

    def collect(self) -> Iterator[Metric]:
        """For Prometheus."""
        with self.store.database.read() as connection:
            yield from metrics.of_store(connection)
        yield metrics.gauge(
            "keeps_time", "Whether this gateway's timekeeper has the lease.", self.timekeeper.is_keeping
        )

    def _check_key(self) -> None:
        self.store.database.keyring.check()
        if self.settings.secret_key:
            self.store.find_key(None)  # Or a command that lacks the setting could encrypt with another key.
        elif not self.settings.key_file:
            _log.warning(
                "The database is not in the home folder and RAYFLOW_SECRET_KEY is not set, so whatever has a "
                "secret will be refused. `openssl rand -hex 32` makes a key"
            )

    def _pass_on_arrivals(self) -> None:
        """The first of a burst at once, and the rest at a pace that leaves the runner time to work."""
        while self._arrived.wait() and not self._stopping.is_set():
            self._arrived.clear()
            self.nudge()
            self._stopping.wait(_NUDGE_SECONDS)

    def _announce(self) -> None:
        with self.store.database.write() as connection:
            outside_jobs.announce(connection, self._url)

    def _stay_announced(self) -> None:
        """Or outside jobs would be sent for ever to a gateway that started later and has died since."""
        while not self._stopping.wait(self.settings.lease / 3):
            with suppress(StoreUnavailableError):
                self._announce()
                self._first_token.renew()

    def _retain(self, retention: float) -> None:
        admin = self.service.acting_for("retention").admin
        while not self._stopping.wait(min(max(retention / 10, 1), _PURGE_SECONDS)):
            try:
                if self.timekeeper.is_keeping and (runs := admin.purge(retention)["runs"]):
                    _log.info("Purged %d runs", runs)
            except (RayflowError, OSError) as error:
                _log.warning("The purge failed, and will be tried again: %s", error)
