"""A runner's writes. They are committed in order on one thread, as many to a transaction as are waiting."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, TypeVar

import sqlalchemy as sa

from rayflow.store import run_queue, runs
from rayflow.store.database import Database, StoreUnavailableError

T = TypeVar("T")

_MOST = 500
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _QueuedWrite:
    lease: runs.Lease | None
    work: Callable[[sa.Connection], Any] | None
    done: asyncio.Future[Any]


class GroupCommitter:
    """Writes wait out a database outage. Each must be safe to repeat: a commit's answer can be lost."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._loop = asyncio.get_running_loop()
        self._queue: SimpleQueue[_QueuedWrite] = SimpleQueue()
        threading.Thread(target=self._write_for_ever, name="rayflow-commit", daemon=True).start()

    def commit(
        self, lease: runs.Lease | None, work: Callable[[sa.Connection], T] | None
    ) -> asyncio.Future[T]:
        """Futures resolve in the order of the calls. With no work, the future only keeps that order."""
        entry = _QueuedWrite(lease, work, self._loop.create_future())
        self._queue.put(entry)
        return entry.done

    def _write_for_ever(self) -> None:
        while True:
            entries = [self._queue.get()]
            while len(entries) < _MOST and not self._queue.empty():
                entries.append(self._queue.get())
            self._loop.call_soon_threadsafe(_resolve, entries, self._write(entries))

    def _write(self, entries: list[_QueuedWrite]) -> list[Any]:
        """Commits the entries, and returns the value or the exception of each."""
        if not any(entry.work for entry in entries):
            return [None] * len(entries)
        pause, leases = 0.05, {entry.lease for entry in entries if entry.lease and entry.work}
        while True:
            try:
                with self._database.write() as connection:
                    run_queue.fence(connection, *leases)
                    return [entry.work and entry.work(connection) for entry in entries]
            except StoreUnavailableError as error:
                _log.warning("%s", error)
                time.sleep(pause := min(pause * 2, 2))
            except Exception as error:
                # One run's lost lease or bad value must not fail the others.
                return [error] if len(entries) == 1 else [self._write([entry])[0] for entry in entries]


def _resolve(entries: list[_QueuedWrite], values: list[Any]) -> None:
    for entry, value in zip(entries, values, strict=True):
        if entry.done.cancelled():
            continue
        if isinstance(value, Exception):
            entry.done.set_exception(value)
        else:
            entry.done.set_result(value)
