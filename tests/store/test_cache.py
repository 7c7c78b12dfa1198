"""The rows that lead to cached values."""

import sqlalchemy as sa

from rayflow.model.cache import CachedItems, CachedValue, Origin
from rayflow.model.status import RunStatus
from rayflow.store import cache, retention, run_secrets, run_writes
from rayflow.store.master_key import MasterKey
from rayflow.store.store import Store
from rayflow.store.tables import cache_entries
from tests.support.stores import new_run, read, write

VALUE = CachedValue(
    "runs/1/a/values", (1, 2), Origin("1", 5.0, "files", {"out.csv": "state"}, {"s": "digest"})
)
ITEMS = CachedItems("keys", ("part",))


def found(database, scope="app", key="key"):
    return read(database, cache.find, scope, key)


def test_the_newest_comes_first_and_replaces_only_entries_of_its_own_key(database):
    run = new_run(database).id
    for scope, content, made_at in (("app", VALUE, 2), ("app", ITEMS, 1), ("other", ITEMS, 3)):
        write(database, cache.add, run, scope, "key", content, made_at, ())
    assert [each.content for each in found(database)] == [VALUE, ITEMS] and not found(database, key="no")
    every = [each.id for each in found(database) + found(database, "other")]
    write(database, cache.add, run, "app", "key", ITEMS, 0, every)
    assert len(found(database)) == len(found(database, "other")) == 1


def test_an_entry_is_purged_with_its_run(database):
    write(database, cache.add, run := new_run(database).id, "app", "key", VALUE, 1, ())
    write(database, run_writes.abort, run, RunStatus.KILLED, "ended")
    assert write(database, retention.drop_runs, [run], 2e10) == [run] and not found(database)


def test_a_secret_that_is_learnt_later_comes_with_the_entry_and_encrypts_it(database_url, tmp_path):
    database = Store.open(database_url, str(tmp_path), MasterKey("k" * 40, tmp_path / "key")).database
    write(database, cache.add, run := new_run(database).id, "app", "key", VALUE, 1, ())
    write(database, run_secrets.add, run, ["a late secret"])
    (entry,) = found(database)
    assert (entry.content, entry.secrets) == (VALUE, {"a late secret"})
    assert "out.csv" not in read(
        database, sa.Connection.scalar, sa.select(sa.cast(cache_entries.c.content, sa.Text))
    )
    database.close()
