"""Fills `param_index` for the runs from before revision 0008. It is safe to interrupt and repeat."""

from contextlib import suppress

import sqlalchemy as sa

from rayflow.model.errors import SecretKeyError
from rayflow.store.database import Database
from rayflow.store.tables import counters
from rayflow.store.tables import runs as run_table

PENDING = counters.c.name == "index params until"
_BATCH = 500


def fill(database: Database, last_serial: int) -> None:
    """Works from the newest down. Without the store's key it stops, and the next open that has it goes on."""
    from rayflow.store import run_writes  # Every command imports this module.

    with suppress(SecretKeyError):
        for last in range(last_serial, 0, -_BATCH):
            with database.write() as connection:
                batch = sa.select(run_table.c.id).where(run_table.c.serial.between(last - _BATCH + 1, last))
                run_writes.index_params(connection, connection.scalars(batch).all())
                connection.execute(counters.update().where(PENDING).values(value=last - _BATCH))
        with database.write() as connection:
            connection.execute(counters.delete().where(PENDING))
