"""Pools and their tickets. Every change locks the pool's row, so its limits hold across all runners.

Each write is safe to repeat, since the answer to a commit can be lost.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from math import inf
from typing import Any

import sqlalchemy as sa

from rayflow.model.errors import NotFoundError, did_you_mean
from rayflow.model.pool import Pool
from rayflow.store.database import clock, insert_missing
from rayflow.store.tables import owners, pools, runs
from rayflow.store.tables import pool_tickets as tickets

_AHEAD = 0.1
"""Seconds before its time under a rate at which a ticket is granted, so that it has a worker by then."""
_MOST_GRANTS = 200
_TURNS_KEPT = 100
_IS_GOING = sa.exists().where(runs.c.id == tickets.c.run_id, runs.c.ended_at.is_(None))
_ABANDONED = tickets.c.owner.not_in(sa.select(owners.c.id)) & ~sa.and_(
    tickets.c.granted, tickets.c.outlives_owner, _IS_GOING
)


@dataclass(frozen=True, slots=True)
class TicketRow:
    id: str
    pool: str
    owner: str
    run_id: str
    node: str
    app: str
    rank: int
    slots: int
    """The most that it can use. It may be granted fewer."""
    starts: int
    """How much of the rate it uses."""
    outlives_owner: bool
    """Whether its work goes on without a runner, as an outside job does."""
    created_at: float


@dataclass(frozen=True, slots=True)
class PoolState:
    limits: Pool
    is_overridden: bool
    running: int
    waiting: int


def lock(connection: sa.Connection, names: Collection[str]) -> None:
    """In one order, so that two runners cannot each wait for the other."""
    for name in sorted(names) if connection.dialect.name != "sqlite" else ():
        _lock(connection, name)


def _lock(connection: sa.Connection, name: str) -> Any:
    blank = {"name": name, "declared_by": 0, "admitted_until": 0, "started_until": 0, "turns": []}
    query = sa.select(pools, clock(connection).label("now")).where(pools.c.name == name).with_for_update()
    if (row := connection.execute(query).first()) is None:
        insert_missing(connection, pools, [blank])
    return row or connection.execute(query).one()


def _update(connection: sa.Connection, name: str, **columns: Any) -> None:
    connection.execute(pools.update().where(pools.c.name == name).values(columns))


def _limits(row: Any) -> Pool:
    """An override replaces only the limits that it gives."""
    given = asdict(row.override) if row.override else {}
    return replace(row.declared or Pool(row.name), **{k: v for k, v in given.items() if v is not None})


def _change_limits(connection: sa.Connection, row: Any, **columns: Any) -> None:
    _update(connection, row.name, **columns)
    # Or a start that was put far ahead by a low rate would hold up a higher one.
    if (_limits(_lock(connection, row.name)).rate or inf) > (_limits(row).rate or inf):
        _update(connection, row.name, admitted_until=row.now, started_until=row.now)


def declare(connection: sa.Connection, pool: Pool, serial: int) -> None:
    """Takes the limits from a run's code, unless a newer run has given some."""
    row = _lock(connection, pool.name)
    if pool.has_limits and serial >= row.declared_by and (serial, pool) != (row.declared_by, row.declared):
        _change_limits(connection, row, declared=pool, declared_by=serial)


def override(connection: sa.Connection, pool: Pool) -> None:
    row = _lock(connection, pool.name)
    earlier = row.override or pool
    slots = earlier.slots if pool.slots is None else pool.slots
    _change_limits(connection, row, override=replace(pool, slots=slots, rate=pool.rate or earlier.rate))


def reset(connection: sa.Connection, name: str) -> None:
    if name not in (known := list(connection.scalars(sa.select(pools.c.name)))):
        raise NotFoundError(f"there is no pool {name!r}{did_you_mean(name, known)}")
    _change_limits(connection, _lock(connection, name), override=None)


def states(connection: sa.Connection) -> list[PoolState]:
    sums = sa.select(tickets.c.pool, tickets.c.granted, sa.func.sum(tickets.c.slots)).where(~_ABANDONED)
    slots = {
        (pool, granted): n
        for pool, granted, n in connection.execute(sums.group_by(*sums.selected_columns[:2]))
    }
    return [
        PoolState(
            _limits(row), bool(row.override), slots.get((row.name, True), 0), slots.get((row.name, False), 0)
        )
        for row in connection.execute(sa.select(pools).order_by(pools.c.name))
    ]


def add_tickets(connection: sa.Connection, rows: Collection[TicketRow]) -> None:
    insert_missing(connection, tickets, [{**asdict(row), "granted": False} for row in rows])


def resize_ticket(connection: sa.Connection, ticket_id: str, slots: int) -> None:
    """With no slots, the ticket is gone."""
    change = tickets.update().values(slots=slots) if slots else tickets.delete()
    connection.execute(change.where(tickets.c.id == ticket_id))


def granted_to(connection: sa.Connection, owner: str) -> dict[str, int]:
    """The slots of each of the owner's tickets that is in its pool."""
    query = sa.select(tickets.c.id, tickets.c.slots).where(tickets.c.owner == owner, tickets.c.granted)
    return dict(connection.execute(query).all())


def take_over(
    connection: sa.Connection, run_id: str, nodes: Collection[str], owner: str
) -> dict[str, TicketRow]:
    """Gives a run's new owner the tickets of the nodes whose work has gone on.

    Frees the run's others, so call it only once the last owner's processes are gone.
    """
    of_run = tickets.c.run_id == run_id
    lock(connection, set(connection.scalars(sa.select(tickets.c.pool).where(of_run))))
    kept = sa.and_(of_run, tickets.c.outlives_owner, tickets.c.granted, tickets.c.node.in_(nodes))
    connection.execute(tickets.delete().where(of_run, ~kept, tickets.c.owner != owner))
    connection.execute(tickets.update().where(kept).values(owner=owner, expires_at=None))
    rows = connection.execute(sa.select(*(tickets.c[name] for name in TicketRow.__slots__)).where(kept))
    return {row.node: TicketRow(*row) for row in rows}


def grant(connection: sa.Connection, name: str, linger: float) -> tuple[Pool, float]:
    """Lets waiting tickets in, the apps in turn.

    Returns the limits, and the seconds until the rate allows more. The slots of an owner that is gone are
    freed after `linger` seconds.
    """
    row = _lock(connection, name)
    _free_abandoned(connection, name, row.now, linger)
    if not (limits := _limits(row)).has_limits:
        return limits, 0
    in_use = sa.select(tickets.c.app, sa.func.sum(tickets.c.slots)).where(
        tickets.c.pool == name, tickets.c.granted
    )
    used = Counter(dict(connection.execute(in_use.group_by(tickets.c.app)).all()))
    free = 10**9 if limits.slots is None else limits.slots - used.total()
    until, turns = max(row.admitted_until, row.now), list(row.turns)
    queues = _waiting_by_app(connection, name, min(free, _MOST_GRANTS)) if free > 0 else {}

    def place(app: str) -> tuple[int, int, int, float]:
        return (
            queues[app][0].rank,
            used[app],
            turns.index(app) if app in turns else -1,
            queues[app][0].created_at,
        )

    while queues and free > 0 and not (limits.rate and until > row.now + _AHEAD):
        ticket = queues[app := min(queues, key=place)].popleft()
        slots = min(ticket.slots, free)
        connection.execute(
            tickets.update().where(tickets.c.id == ticket.id).values(granted=True, slots=slots)
        )
        free, used[app] = free - slots, used[app] + slots
        until += ticket.starts / limits.rate if limits.rate else 0
        turns = [*(each for each in turns[-_TURNS_KEPT:] if each != app), app]
        _update(connection, name, admitted_until=until, turns=turns)
        if not queues[app]:
            del queues[app]
    return limits, max(0, until - row.now - _AHEAD) if limits.rate else 0


def _waiting_by_app(connection: sa.Connection, name: str, most: int) -> dict[str, deque[Any]]:
    place = (
        sa.func.row_number()
        .over(partition_by=tickets.c.app, order_by=(tickets.c.rank, tickets.c.created_at))
        .label("place")
    )
    waiting = sa.select(tickets, place).where(tickets.c.pool == name, ~tickets.c.granted).subquery()
    queues: dict[str, deque[Any]] = defaultdict(deque)
    for ticket in connection.execute(
        sa.select(waiting).where(waiting.c.place <= most).order_by(waiting.c.place)
    ):
        queues[ticket.app].append(ticket)
    return dict(queues)


def _free_abandoned(connection: sa.Connection, name: str, now: float, linger: float) -> None:
    abandoned = sa.and_(tickets.c.pool == name, _ABANDONED)
    if connection.scalar(sa.select(sa.exists().where(abandoned))):
        connection.execute(
            tickets.delete().where(abandoned, ~tickets.c.granted | (tickets.c.expires_at <= now))
        )
        connection.execute(
            tickets.update().where(abandoned, tickets.c.expires_at.is_(None)).values(expires_at=now + linger)
        )


def reserve_starts(connection: sa.Connection, name: str, starts: int) -> float:
    """Returns the seconds until the first of so many starts, which then follow at the pool's rate.

    Tickets are granted at that rate too, but may all get their workers at once.
    """
    row = _lock(connection, name)
    if not (rate := _limits(row).rate):
        return 0.0
    first = max(row.started_until, row.now)
    _update(connection, name, started_until=first + starts / rate)
    return float(first - row.now)
