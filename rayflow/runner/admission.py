"""Chooses the queued runs that a gateway's runner takes, and when it is worth looking for more."""

from collections import Counter
from collections.abc import Mapping

import sqlalchemy as sa

from rayflow.engine import fair_turns
from rayflow.engine.fair_turns import Lane
from rayflow.store import run_queue


class Admission:
    """`waiting` has, by lane, how many of the runner's runs cannot go on yet."""

    def __init__(self, backlog: int) -> None:
        self._backlog = backlog
        self._queued: dict[Lane, int] = {}
        """What the last choice left in the queue."""
        self._refill_at: dict[Lane, int] = {}
        """For each lane that has more in the queue: half of what was waiting after the last choice."""

    @property
    def has_left_some(self) -> bool:
        return bool(self._refill_at)

    def is_running_low(self, waiting: Mapping[Lane, int]) -> bool:
        """In a burst there must not be a claim for each run that ends."""
        return any(waiting.get(lane, 0) <= low for lane, low in self._refill_at.items())

    def choose(self, connection: sa.Connection, waiting: Counter[Lane], *, recount: bool) -> dict[str, Lane]:
        """Counting reads the whole queue, so a refill between two polls goes by the last count."""
        queued = run_queue.queue_lengths(connection) if recount else self._queued
        taken = fair_turns.admit(queued, waiting, self._backlog)
        self._queued = {lane: count - taken[lane] for lane, count in queued.items() if count > taken[lane]}
        self._refill_at = {lane: (waiting[lane] + taken[lane]) // 2 for lane in self._queued}
        return {
            each: lane
            for lane, count in taken.items()
            for each in run_queue.oldest_queued(connection, *lane, count)
        }
