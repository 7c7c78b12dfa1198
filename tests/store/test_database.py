import importlib
import pkgutil
import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from rayflow.model.errors import InputError
from rayflow.store import run_writes, tables
from rayflow.store.database import Database, StoreUnavailableError
from rayflow.store.store import Store
from rayflow.store.tables import counters
from tests.support.stores import new_run, read


def test_the_migrations_give_exactly_the_tables(database):
    for module in pkgutil.iter_modules(importlib.import_module("rayflow.store").__path__):
        importlib.import_module(f"rayflow.store.{module.name}")  # Any of them may define tables.
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_store_keeps_its_id_and_marks_its_storage(database_url, tmp_path):
    first, second = (Store.open(database_url, str(tmp_path)) for _ in range(2))
    assert first.id == second.id and first.storage.exists(first.id)


@pytest.mark.slow
def test_processes_that_open_a_fresh_store_together_get_the_same_one(database_url, tmp_path):
    script = (
        "import sys, alembic.command; from rayflow.store.store import Store;"
        "print(flush=True); input(); print(Store.open(*sys.argv[1:]).id)"
    )
    command = [sys.executable, "-c", script, database_url, tmp_path]
    openers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for opener in openers:
        opener.stdout.readline()
    for opener in openers:
        opener.stdin.write(b"\n")
        opener.stdin.flush()
    assert len({opener.communicate()[0] for opener in openers}) == 1
    assert [opener.returncode for opener in openers] == [0, 0, 0]


def test_a_store_from_a_newer_version_is_refused_untouched(database, database_url, tmp_path):
    def contents(connection):
        names = sa.inspect(connection).get_table_names()
        return {name: connection.exec_driver_sql(f"SELECT * FROM {name}").all() for name in names}

    new_run(database)
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    before = read(database, contents)
    with pytest.raises(InputError, match="written by a newer rayflow"):
        Store.open(database_url, str(tmp_path / "new"))
    assert read(database, contents) == before and not (tmp_path / "new").exists()


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    (path := tmp_path / "notes.db").write_text("notes " * 100)
    with pytest.raises(InputError, match="is not a rayflow store"):
        Store.open(f"sqlite:///{path}", str(tmp_path))
    assert path.read_text() == "notes " * 100


def test_another_programs_database_is_not_taken_for_a_newer_store(database_url, tmp_path):
    (tmp_path / "home").mkdir()
    with Database(database_url).write() as connection:
        connection.exec_driver_sql("CREATE TABLE alembic_version (version_num text)")
        connection.exec_driver_sql("INSERT INTO alembic_version VALUES ('a1b2c3d4e5f6')")
    with pytest.raises(InputError, match="another program"):
        Store.open(database_url, str(tmp_path))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("nonsense", "malformed"),
        ("postgresql://db:port/x", "malformed"),
        ("mysql://db/x", "not mysql"),
        ("sqlite://", "must be a file"),
        ("sqlite:///:memory:", "must be a file"),
    ],
)
def test_a_bad_url_is_explained(url, cause):
    with pytest.raises(InputError, match=cause):
        Database(url)


def test_sqlite_is_durable_and_private(tmp_path):
    with Store.open(f"sqlite:///{tmp_path}/home/x.db", str(tmp_path)).database.read() as connection:
        found = [
            connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("journal_mode", "synchronous")
        ]
    assert found == ["wal", 2]
    assert (tmp_path / "home").stat().st_mode & 0o077 == 0


def test_a_failed_transaction_leaves_nothing(database):
    with pytest.raises(ZeroDivisionError), database.write() as connection:
        run_writes.new_id(connection)
        raise ZeroDivisionError
    assert new_run(database).serial == 1


def test_a_reader_sees_one_moment(database):
    serial = sa.select(counters.c.value).where(counters.c.name == "serial")
    with database.read() as connection:
        assert connection.scalar(serial) == 0
        new_run(database)
        assert connection.scalar(serial) == 0


def test_a_restart_of_postgresql_is_a_passing_fault(postgres, postgres_url, tmp_path):
    database = Store.open(postgres_url.replace("rayflow@", "rayflow:hunter2@"), str(tmp_path)).database
    postgres.stop()
    try:
        with pytest.raises(StoreUnavailableError) as refusal:
            new_run(database)
    finally:
        postgres.start()
    assert "hunter2" not in str(refusal.value)
    assert new_run(database).serial == 1


def test_a_transaction_that_postgresql_ended_for_idling_is_a_passing_fault(postgres_url):
    database, alive = Database(postgres_url), sa.text("SELECT 1 FROM pg_stat_activity WHERE pid = :pid")
    with pytest.raises(StoreUnavailableError), database.write() as connection:
        pid = connection.scalar(sa.select(sa.func.pg_backend_pid()))
        connection.exec_driver_sql("SET idle_in_transaction_session_timeout = 1")
        while read(database, sa.Connection.scalar, alive, {"pid": pid}):
            pass
        connection.exec_driver_sql("SELECT 1")


def test_options_in_a_postgresql_url_are_kept(postgres_url):
    database = Database(f"{postgres_url}&options=-csearch_path%3Dscheduler")
    assert read(database, sa.Connection.scalar, sa.text("SHOW search_path")) == "scheduler"


def test_a_password_among_the_options_is_not_shown():
    pytest.importorskip("psycopg")
    assert Database("postgresql://u@/x?password=hunter2&port=1").name == "postgresql://u@/x?port=1"


def execute(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


def test_a_database_in_which_the_tables_cannot_be_made_says_why(postgres_url, tmp_path):
    execute(postgres_url, "CREATE TABLE runs (x int)")
    with pytest.raises(InputError, match=r'"runs" already exists\. Give rayflow an empty database'):
        Store.open(postgres_url, str(tmp_path))


def test_a_standby_is_a_passing_fault(postgres_url, tmp_path):
    with pytest.raises(StoreUnavailableError, match="read-only"):
        Store.open(f"{postgres_url}&options=-cdefault_transaction_read_only%3Don", str(tmp_path))


def test_a_database_without_an_encoding_holds_any_text(postgres, tmp_path):
    execute(postgres.url("postgres"), "CREATE DATABASE plain ENCODING 'SQL_ASCII' TEMPLATE template0")
    database = Store.open(postgres.url("plain"), str(tmp_path)).database
    with database.read() as connection:
        assert connection.scalar(sa.select(sa.literal("grüße"))) == "grüße"
    database.close()


def test_hosts_that_share_a_database_must_share_its_storage(postgres_url, tmp_path):
    first = Store.open(postgres_url, str(tmp_path / "one"))
    with pytest.raises(InputError, match=f"RAYFLOW_STORAGE_URL.*two/{first.id}"):
        Store.open(postgres_url, str(tmp_path / "two"))
    (tmp_path / "two").mkdir()
    (tmp_path / "two" / first.id).touch()
    assert Store.open(postgres_url, str(tmp_path / "two")).id == first.id


def test_a_missing_bucket_is_named(s3_url, tmp_path):
    with pytest.raises(InputError, match=f"cannot write to the storage {s3_url}-not: .*does not exist"):
        Store.open(f"sqlite:///{tmp_path}/db", f"{s3_url}-not")
