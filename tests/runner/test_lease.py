"""A runner stops for a lease that it cannot renew, however the database fails it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from rayflow.runner import lease
from rayflow.store import owners, tables
from rayflow.store.store import Store
from tests.support.waiting import until

UNREACHED = "it could not reach the database to renew its lease"


@pytest.fixture
def thread():
    with ThreadPoolExecutor(1) as executor:
        yield executor


@contextmanager
def registered(url, folder):
    database = Store.open(url, str(folder / "storage")).database
    with database.write() as connection:
        owner = owners.register(connection, 60, is_runner=True)
    yield database, owner
    database.close()


def expiry(database):
    with database.read() as connection:
        return connection.scalar(sa.select(tables.owners.c.expires_at))


def test_it_is_renewed_until_it_is_revoked(database_url, tmp_path, thread):
    with registered(database_url, tmp_path) as (database, owner):
        first, held = expiry(database), thread.submit(lease.hold, database, owner, 6)
        until(lambda: expiry(database) != first)
        with database.write() as connection:
            owners.unregister(connection, owner)
        assert held.result() == "its lease was revoked"


def test_a_renewal_that_gets_no_answer_ends_it(postgres_url, tmp_path):
    with registered(postgres_url, tmp_path) as (database, owner), database.write() as connection:
        connection.execute(sa.select(tables.owners).with_for_update())
        assert lease.hold(database, owner, 0.3) == UNREACHED


def test_an_error_of_any_kind_ends_it(database_url, tmp_path):
    with registered(database_url, tmp_path) as (database, owner):
        with database.write() as connection:
            connection.exec_driver_sql("ALTER TABLE owners RENAME TO gone")
        assert lease.hold(database, owner, 0.3) == UNREACHED


def test_another_writer_on_sqlite_does_not_end_it(tmp_path, thread):
    with registered(f"sqlite:///{tmp_path}/rayflow.db", tmp_path) as (database, owner):
        with database.write() as connection:
            held = thread.submit(lease.hold, database, owner, 0.12)
            with pytest.raises(TimeoutError):
                held.result(0.5)
            owners.unregister(connection, owner)
        assert held.result() == "its lease was revoked"
