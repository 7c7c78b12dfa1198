"""Keeps a runner's lease, and says when the runner must stop for the lack of it."""

import logging
import threading
import time

from rayflow.store import owners
from rayflow.store.database import Database, StoreUnavailableError

_RENEWALS = 6
"""In the length of one lease."""
_WAITS = 20
_log = logging.getLogger(__name__)


def hold(database: Database, owner: str, seconds: float) -> str:
    """Renews the lease for as long as it can. Returns why it cannot, before the lease has run out."""
    while True:
        time.sleep(seconds / _RENEWALS)
        if reason := _Renewal(database, owner, seconds).wait():
            return reason


class _Renewal:
    """On a thread of its own, since a call to a database that has gone silent does not return in time."""

    def __init__(self, database: Database, owner: str, seconds: float) -> None:
        self._database, self._owner, self._seconds = database, owner, seconds
        self._ended = threading.Event()
        self._refusal: str | None = None
        # SQLite is silent only while another writer has its lock, and then nobody can revoke the lease.
        self._is_at_risk = not database.is_sqlite
        threading.Thread(target=self._renew, name="rayflow-renewal", daemon=True).start()

    def wait(self) -> str | None:
        """Counted in waits, so that a pause of this whole machine is not taken for the database's silence."""
        waits = 0
        while not self._ended.wait(self._seconds * 2 / 3 / _WAITS):
            if (waits := waits + self._is_at_risk) == _WAITS:
                self._ended.set()
                return "it could not reach the database to renew its lease"
        return self._refusal

    def _renew(self) -> None:
        while not self._ended.is_set():
            try:
                with self._database.write() as connection:
                    is_held = owners.renew(connection, self._owner, self._seconds)
            except Exception as error:
                if not isinstance(error, StoreUnavailableError):
                    _log.exception("the lease could not be renewed")
                self._is_at_risk = True
                self._ended.wait(min(self._seconds / _WAITS, 1))
            else:
                self._refusal = None if is_held else "its lease was revoked"
                self._ended.set()
