"""A runner's tickets for pools. One loop keeps them in step with the store, and learns which are granted."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import sqlalchemy as sa

from rayflow.model.pool import Pool
from rayflow.runner.group_commit import GroupCommitter
from rayflow.runner.sweeps import longest_survival
from rayflow.store import pools, runs

_POLL = 0.2
"""How soon a slot that another runner frees is noticed."""


@dataclass(eq=False)
class Ticket:
    id: str
    pool: str
    run_id: str
    slots: int
    is_granted: asyncio.Event = field(default_factory=asyncio.Event)
    lender: "Ticket | None" = None
    """The ticket whose slot it uses, if it has none of its own."""
    borrower: "Ticket | None" = None


class PoolBroker:
    def __init__(self, committer: GroupCommitter, owner: str, lease: float) -> None:
        self._committer, self._owner = committer, owner
        self._linger = longest_survival(lease)
        self._numbers = count(1)
        self._open: dict[str, dict[str, Ticket]] = defaultdict(dict)
        """By run, and then by id."""
        self._waiting: dict[str, Ticket] = {}
        self._borrowers: list[tuple[Ticket, Ticket]] = []
        """Tickets that still wait, each with one whose slot it may use."""
        self._new: list[tuple[Pool, int, pools.TicketRow]] = []
        self._resized: list[Ticket] = []
        self._changed = asyncio.Event()
        self.limits: dict[str, Pool] = {}

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def request(
        self,
        pool: Pool,
        run: runs.RunRow,
        app: str,
        node: str,
        *,
        slots: int = 1,
        starts: int = 1,
        outlives_owner: bool = False,
        of_parent: Ticket | None = None,
    ) -> Ticket:
        """A parent that is in the same pool only waits for this work, and so lends its slot to it."""
        ticket = Ticket(f"{self._owner}.{next(self._numbers)}", pool.name, run.id, slots)
        row = pools.TicketRow(
            ticket.id,
            pool.name,
            self._owner,
            run.id,
            node,
            app,
            run.rank,
            slots,
            starts,
            outlives_owner,
            time.time(),
        )
        self._waiting[ticket.id] = self._open[run.id][ticket.id] = ticket
        self._new.append((pool, run.serial, row))
        if of_parent:
            self._borrowers.append((ticket, of_parent))
        self._changed.set()
        return ticket

    def take_over(self, row: pools.TicketRow) -> Ticket:
        ticket = self._open[row.run_id][row.id] = Ticket(row.id, row.pool, row.run_id, row.slots)
        ticket.is_granted.set()
        return ticket

    def tickets_of(self, run_id: str) -> list[Ticket]:
        return list(self._open.get(run_id, {}).values())

    def shrink(self, ticket: Ticket, slots: int) -> None:
        """Gives back all but so many slots. With none, the ticket is gone."""
        if slots < ticket.slots:
            ticket.slots = slots
            self._waiting.pop(ticket.id, None)
            if not slots:
                del self._open[ticket.run_id][ticket.id]
                if not self._open[ticket.run_id]:
                    del self._open[ticket.run_id]
            # A slot goes back up a chain of lenders only from its lower end, where the work runs.
            while ticket.lender and not (ticket.slots or ticket.borrower):
                ticket = ticket.lender
                ticket.borrower = None
            if not (ticket.lender or ticket.borrower):
                self._resized.append(ticket)
            self._changed.set()

    async def reserve_starts(self, ticket: Ticket, starts: int) -> float:
        """The seconds until the first of them may begin, under the pool's rate."""
        if not self.limits.get(ticket.pool, Pool(ticket.pool)).rate:
            return 0.0
        return await self._committer.commit(
            None, partial(pools.reserve_starts, name=ticket.pool, starts=starts)
        )

    def waits_for(self, ticket: Ticket) -> str:
        limits = self.limits.get(ticket.pool)
        if limits and not limits.has_limits:
            return (
                f"the pool '{ticket.pool}' to be defined, as by `rayflow pools set {ticket.pool} --slots 1`"
            )
        slots = [f"{limits.slots:,} at once"] if limits and limits.slots is not None else []
        rate = [f"{limits.rate:g} starts a second"] if limits and limits.rate else []
        return f"its turn in the pool '{ticket.pool}'" + (f" ({', '.join(slots + rate)})" if limits else "")

    async def keep_in_step(self) -> None:
        pause = _POLL
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), pause if self._waiting else None)
            self._changed.clear()
            new, self._new, resized, self._resized = self._new, [], self._resized, []
            sizes = {each.id: 0 if each.lender else each.slots for each in resized}
            names = {each.pool for each in (*self._waiting.values(), *resized)}
            states, granted = await self._committer.commit(None, partial(self._exchange, new, sizes, names))
            self.limits |= {limits.name: limits for limits, _ in states}
            pause = min([_POLL, *(seconds for _, seconds in states if seconds)])
            for ticket in [self._waiting.pop(each) for each in granted if each in self._waiting]:
                ticket.slots = granted[ticket.id]
                ticket.is_granted.set()
            self._lend()

    def _exchange(
        self,
        new: list[tuple[Pool, int, pools.TicketRow]],
        sizes: dict[str, int],
        names: set[str],
        connection: sa.Connection,
    ) -> tuple[list[tuple[Pool, float]], dict[str, int]]:
        pools.lock(connection, names | {pool.name for pool, *_ in new})
        for pool, serial in {(pool, serial) for pool, serial, _ in new}:
            pools.declare(connection, pool, serial)
        pools.add_tickets(connection, [row for *_, row in new])
        for ticket_id, slots in sizes.items():
            pools.resize_ticket(connection, ticket_id, slots)
        states = [pools.grant(connection, name, self._linger) for name in names]
        return states, pools.granted_to(connection, self._owner)

    def _lend(self) -> None:
        for ticket, parent in self._borrowers:
            if (
                ticket.id in self._waiting
                and ticket.pool in self.limits
                and parent.slots
                and not parent.borrower
            ):
                self._resized.append(self._waiting.pop(ticket.id))
                ticket.slots, ticket.lender, parent.borrower = 1, parent, ticket
                ticket.is_granted.set()
                self._changed.set()
        self._borrowers = [pair for pair in self._borrowers if pair[0].id in self._waiting]
