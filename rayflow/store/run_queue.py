"""Who owns each run: the queue of those with no owner, claims, and the check of a lease."""

from collections.abc import Collection

import sqlalchemy as sa

from rayflow.model.errors import RayflowError
from rayflow.store.runs import AMONG, Lease
from rayflow.store.tables import owners, runs


class LeaseLostError(RayflowError):
    """The run has passed to another owner."""


_LEASES = sa.select(runs.c.id, runs.c.owner, runs.c.epoch).with_for_update(key_share=True)
_LEASE_OF_ONE = _LEASES.where(runs.c.id == sa.bindparam("run"))
_LEASES_OF_MANY = _LEASES.where(AMONG).order_by(runs.c.serial)


def fence(connection: sa.Connection, *leases: Lease) -> None:
    """Checks the leases, and locks the runs' rows so that they still hold at the commit."""
    if len(leases) > 1:
        rows = connection.execute(_LEASES_OF_MANY, {"runs": [each.run_id for each in leases]}).all()
    else:  # A statement with a list is compiled in part each time.
        rows = connection.execute(_LEASE_OF_ONE, {"run": leases[0].run_id}).all() if leases else []
    for lost in set(leases).difference(Lease(*row) for row in rows):
        raise LeaseLostError(f"{lost.run_id} has another owner now")


_QUEUED = sa.and_(
    runs.c.ended_at.is_(None),
    runs.c.owner.is_(None),
    runs.c.held == sa.false(),
    runs.c.root_id == runs.c.id,
    ~sa.exists().where(owners.c.id == runs.c.isolated_by),
)
_OLDEST_QUEUED = (
    sa.select(runs.c.id)
    .where(_QUEUED, runs.c.rank == sa.bindparam("rank"))
    .where(runs.c.name + "" == sa.bindparam("name"))  # Not by the name's index.
    .order_by(runs.c.serial)
    .limit(sa.bindparam("limit"))
)


def queue_lengths(connection: sa.Connection) -> dict[tuple[str, int], int]:
    """How many unfinished top-level runs nobody owns or holds, by name and rank. The oldest come first."""
    query = (
        sa.select(runs.c.name, runs.c.rank, sa.func.count()).where(_QUEUED).group_by(runs.c.name, runs.c.rank)
    )
    return {
        (name, rank): n for name, rank, n in connection.execute(query.order_by(sa.func.min(runs.c.serial)))
    }


def oldest_queued(connection: sa.Connection, name: str, rank: int, limit: int) -> list[str]:
    return list(connection.scalars(_OLDEST_QUEUED, {"name": name, "rank": rank, "limit": limit}))


def roots_of(connection: sa.Connection, owner: str) -> list[str]:
    """The unfinished top-level runs that the owner has, or had until it was lost."""
    query = sa.select(runs.c.id).where(
        runs.c.ended_at.is_(None),
        (runs.c.owner == owner) | (runs.c.lost_by == owner),
        runs.c.root_id == runs.c.id,
    )
    return list(connection.scalars(query.order_by(runs.c.serial)))


def isolate(connection: sa.Connection, run_ids: Collection[str], holder: str) -> None:
    """Keeps the runs out of the queue for as long as the holder lives."""
    connection.execute(runs.update().where(runs.c.id.in_(run_ids)).values(isolated_by=holder))


_CLAIMABLE = (
    sa.select(runs.c.id)
    .where(AMONG, runs.c.ended_at.is_(None))
    .where(runs.c.owner.is_(None) | (runs.c.owner == sa.bindparam("holder")))
    .order_by(runs.c.serial)
    .with_for_update()
)
_CLAIM = (
    runs.update()
    .where(runs.c.root_id.in_(sa.bindparam("runs", expanding=True)), runs.c.ended_at.is_(None))
    .values(owner=sa.bindparam("claimant"), epoch=runs.c.epoch + 1, held=False)
)
_OWNED = (
    sa.select(runs.c.id)
    .where(AMONG, runs.c.ended_at.is_(None), runs.c.owner == sa.bindparam("owner"))
    .order_by(runs.c.serial)
)


def claim(connection: sa.Connection, root_ids: Collection[str], owner: str, holder: str | None) -> None:
    """Takes over unfinished runs and their sub-workflows, if they have no owner or belong to `holder`."""
    if taken := connection.scalars(_CLAIMABLE, {"runs": list(root_ids), "holder": holder}).all():
        connection.execute(_CLAIM, {"runs": taken, "claimant": owner})


def owned(connection: sa.Connection, run_ids: Collection[str], owner: str) -> list[str]:
    """Those of the runs that have this owner and have not ended, oldest first."""
    return list(connection.scalars(_OWNED, {"runs": list(run_ids), "owner": owner}))


def release(connection: sa.Connection, run_id: str, owner: str | None) -> None:
    """Lets a held run queue."""
    held = runs.update().where(runs.c.id == run_id, runs.c.held == sa.true())
    connection.execute(held.values(held=False, owner=owner, waiting_for=None))
