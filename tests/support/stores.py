"""Stores for tests, and runs to put in them."""

import shutil
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from secrets import randbits

import pytest

from rayflow.model.run import Code, RunSpec
from rayflow.store import run_queue, run_writes
from rayflow.store.database import Database
from rayflow.store.migrations.upgrade import upgrade
from rayflow.store.tables import counters
from tests.support.machines import act, graph

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
SPEC = RunSpec(graph(act("a")), {}, Code("snapshot", "file:///apps/test"), NOON, NOON)


@pytest.fixture(scope="session", autouse=True)
def quick_new_stores(tmp_path_factory):
    """A new SQLite store begins as a copy of a migrated one, since hundreds of tests each make their own."""
    with closing(Database(f"sqlite:///{tmp_path_factory.mktemp('template')}/rayflow.db")) as template:
        upgrade(template)

    def copy_and_upgrade(database):
        if database.is_sqlite and not Path(database.name).exists():
            shutil.copy(template.name, database.name)
            with database.write() as connection:
                connection.execute(
                    counters.update().where(counters.c.name == "store").values(value=randbits(62))
                )
        upgrade(database)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rayflow.store.store.upgrade", copy_and_upgrade)
        yield


def new_run(database, spec=SPEC, **options):
    with database.write() as connection:
        return run_writes.create(connection, run_writes.new_id(connection), spec, user="ana", **options)


def read(database, function, *arguments, **options):
    with database.read() as connection:
        return function(connection, *arguments, **options)


def write(database, function, *arguments, **options):
    with database.write() as connection:
        return function(connection, *arguments, **options)


def queued(connection):
    """The runs that nobody owns or holds."""
    lanes = run_queue.queue_lengths(connection).items()
    return sorted(each for lane, count in lanes for each in run_queue.oldest_queued(connection, *lane, count))
