"""A store of revision 0004 has its secrets in the clear. Opening it protects them, and loses nothing."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command, config

from rayflow.api.running import Connection
from rayflow.client.local import LocalClient
from rayflow.model.errors import SecretKeyError
from rayflow.settings import Settings
from rayflow.store import late_secrets, migrations, run_secrets
from rayflow.store.database import Database
from rayflow.store.store import Store

FIXTURE = Path(__file__).parent / "clear_secrets"
PROPERTY, CAPTURED, XML = "Prop-4Jq8-Vt2m-Zx7c", "Capt-9Lw3-Hd6n-Yb1r", "Xml-5Tg2-Rk8p-Wc3s"
FLOW, SCAN = "Flow-7Nc4-Qa9e-Bu2h", "Scan-3Fs6-Kz1v-Md8w"
SECRETS = {PROPERTY, CAPTURED, XML, FLOW, SCAN}


@pytest.fixture
def old(tmp_path):
    shutil.copytree(FIXTURE / "storage", (home := tmp_path / "home") / "storage")
    with closing(sqlite3.connect(home / "rayflow.db")) as database:
        database.executescript((FIXTURE / "rayflow.sql").read_text(encoding="utf-8"))
    return home


def found_in(text):
    return {each for each in SECRETS if any(each[at : at + 8] in text for at in range(len(each) - 7))}


def stored(home):
    return "".join(path.read_bytes().decode("latin-1") for path in home.rglob("*") if path.is_file())


@pytest.mark.ray
def test_its_secrets_are_encrypted_or_masked_and_its_runs_go_on(old, tmp_path, monkeypatch):
    assert found_in(stored(old)) == SECRETS
    monkeypatch.setenv("NOTES", str(notes := tmp_path / "notes"))
    with closing(LocalClient(Settings(home=old, cpus=2))) as local_client:
        export, pages, scan = runs = [Connection(local_client).get_run(f"000000{n}") for n in (1, 2, 3)]
        assert not found_in(stored(old)) and b"PAR1" not in stored(old / "storage").encode("latin-1")
        shown = [(run.logs(), run.subtasks().to_dict(), local_client.describe(run.id)) for run in runs]
        assert not found_in(str(shown)) and "signing in with *** ***\n" in export.logs()

        for run in runs:
            assert run.rerun(failed=True, same_code=True).status == "SUCCEEDED", run.error
        assert notes.read_text() == f"{CAPTURED} {PROPERTY}\n"
        assert (pages.result, scan.result) == (([True] * 3, 70_000), str([SCAN, ""]))
    assert not found_in(stored(old))


def test_the_migration_waits_for_a_key_and_survives_being_cut_off(old, monkeypatch):
    elsewhere = {"database_url": f"sqlite:///{old}/rayflow.db", "storage_url": str(old / "storage")}
    with pytest.raises(SecretKeyError, match="set RAYFLOW_SECRET_KEY"):
        Store.of(Settings(home=old.parent / "pod", **elsewhere))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(late_secrets, "encrypt_files", lambda *_: 1 / 0)
        Store.of(Settings(home=old))
    assert found_in(stored(old))
    Store.of(Settings(home=old)).database.close()
    assert not found_in(stored(old))


def copy_rows(home, url):
    """Into a database that has the same revision's tables."""
    with closing(Database(url)) as target, target.write() as connection:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(settings, "0004")
        (schema := sa.MetaData()).reflect(connection, only=lambda name, _: name != "alembic_version")
        with closing(Database(f"sqlite:///{home}/rayflow.db")) as source, source.read() as reading:
            for table in schema.sorted_tables:
                connection.execute(table.delete())
                for row in reading.execute(table.select()).mappings():
                    connection.execute(table.insert(), dict(row))


def test_it_is_migrated_on_postgresql_once_there_is_a_key(old, postgres, postgres_url):
    def on_disk():
        with closing(Database(postgres_url)) as database, database.write() as connection:
            connection.exec_driver_sql("CHECKPOINT")
            name = "SELECT oid FROM pg_database WHERE datname = current_database()"
            folder = postgres.folder / "data/base" / str(connection.scalar(sa.text(name)))
        return found_in(stored(folder))

    copy_rows(old, postgres_url)
    assert {CAPTURED, SCAN} <= on_disk()
    pod = {"home": old.parent / "pod", "database_url": postgres_url, "storage_url": str(old / "storage")}
    with pytest.raises(SecretKeyError, match="set RAYFLOW_SECRET_KEY"):
        Store.of(Settings(**pod))
    with closing(LocalClient(Settings(**pod, secret_key="made-up-" * 4))) as local_client:
        export = Connection(local_client).get_run("0000001")
        assert not on_disk() | found_in(stored(old / "storage"))
        assert "signing in with *** ***\n" in export.logs()
        with local_client.store.database.read() as connection:
            assert run_secrets.of(connection, export.id) >= {PROPERTY, CAPTURED, XML}
