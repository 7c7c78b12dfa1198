"""Backups, restores and moves."""

import shutil
import threading
from contextlib import closing
from dataclasses import replace

import pytest

import rayflow as rf
from rayflow.client.local import LocalClient
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.named_secret import NamedSecret
from rayflow.model.status import RunStatus
from rayflow.settings import Settings
from rayflow.store import commands, copying, named_secrets, owners, run_writes, runs, snapshots
from rayflow.store.storage import log_key
from tests.support.runs import cli, cli_json, lines_of
from tests.support.stores import SPEC, new_run, read, write
from tests.support.waiting import until

KEY = "k" * 40


@pytest.fixture
def opened(tmp_path):
    clients = []

    def open_(name, **settings):
        clients.append(LocalClient(Settings(home=tmp_path / name, secret_key=KEY, **settings)))
        return clients[-1]

    yield open_
    for client in clients:
        client.close()


def ended_run(store):
    run_id = new_run(store.database).id
    write(store.database, commands.add, run_id, commands.Verb.KILL, user="ana")
    write(store.database, run_writes.abort, run_id, RunStatus.KILLED, "stopped")
    store.storage.write(f"runs/{run_id}/a/values/value", b"kept")
    for line in (b"one\n", b"two\n"):
        store.storage.append(log_key(run_id, "a"), line)
    return run_id


def assert_whole(store, run_id):
    assert read(store.database, runs.spec_of, run_id) == SPEC
    assert store.storage.read(f"runs/{run_id}/a/values/value") == b"kept"
    assert store.storage.read_log(log_key(run_id, "a"), 0, 99) == b"one\ntwo\n"
    assert ended_run(store) > run_id, "ids and serial columns go on from where they were"


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_store_comes_back_whole_from_either_kind_to_the_other(opened, tmp_path, request, kind):
    servers = {}
    if kind == "postgresql":
        servers = {
            "database_url": request.getfixturevalue("postgres_url"),
            "storage_url": request.getfixturevalue("s3_url"),
        }
    first, second, third = opened("first"), opened("second", **servers), opened("third")
    first.set_secret(NamedSecret("db", "value", "hunter2hunter2"))
    run_id, snapshot = ended_run(first.store), snapshots.save(first.store.storage, {"a.py": b"pass"})
    for number, (source, target) in enumerate([(first, second), (second, third)]):
        folder = tmp_path / f"backup{number}"
        assert copying.back_up(source.store, folder).has_secrets
        assert not any(b"hunter2" in path.read_bytes() for path in folder.rglob("*") if path.is_file())
        copying.restore(folder, target.settings)
        assert_whole(target.store, run_id)
        assert read(target.store.database, named_secrets.get, "db").value() == "hunter2hunter2"
        assert snapshots.keep(target.store.storage, snapshot)


def during_the_copy(monkeypatch, action):
    """Runs it once, after the rows are copied and before any file is."""
    copy_files, pending = copying._copy_files, [action]
    monkeypatch.setattr(
        copying, "_copy_files", lambda *args: (pending and pending.pop()(), copy_files(*args))
    )


def test_a_purge_takes_no_file_from_under_a_backup_and_the_next_one_does(opened, tmp_path, monkeypatch):
    run_id = ended_run((client := opened("home")).store)
    during_the_copy(monkeypatch, lambda: client.purge(0))
    copying.back_up(client.store, tmp_path / "backup")
    assert client.runs() == []
    assert_whole(opened("backup").store, run_id)
    client.purge(0)
    assert client.store.storage.listing("runs") == {}


def test_a_run_that_is_rerun_meanwhile_is_copied_again(opened, tmp_path, monkeypatch):
    run_id = ended_run(store := opened("home").store)

    def rerun():
        write(
            store.database,
            run_writes.reopen,
            read(store.database, runs.get, run_id),
            SPEC,
            owner=None,
            root_id=run_id,
        )
        store.storage.write(f"runs/{run_id}/a/values/value", b"new")

    during_the_copy(monkeypatch, rerun)
    copying.back_up(store, tmp_path / "backup")
    assert read(opened("backup").store.database, runs.get, run_id).number == 1


@pytest.mark.ray
@pytest.mark.slow
def test_a_fan_out_that_was_backed_up_in_mid_run_resumes_with_every_record(
    tmp_path, local_client, monkeypatch
):
    log, gate = tmp_path / "log", tmp_path / "gate"

    def item(n):
        threading.Event().wait(0 if gate.exists() else 0.1)
        with log.open("a") as file:
            print(n, file=file)
        return n

    def segments():
        return {key for key in local_client.store.storage.files(f"runs/{run.id}") if "/ledger/" in key}

    run = rf.submit(rf.workflow(lambda: rf.step(sum)(rf.step(item).map(range(2000)))))
    until(lambda: len(segments()) > 5)
    # By then the runner has merged the files that the copied rows name, and would have deleted them.
    during_the_copy(monkeypatch, lambda: until(lambda: len(segments()) > 18))
    copying.back_up(local_client.store, tmp_path / "backup")
    run.kill().wait(), gate.touch(), log.unlink()
    cli("restore", tmp_path / "backup", "--home", home := tmp_path / "home")
    recorded = cli_json("status", run.id, "--home", home)["subtasks"]["succeeded"]
    assert cli_json("resume", run.id, "--home", home)["result"] == sum(range(2000))
    assert len(lines_of(log)) == 2000 - recorded < 2000


def test_the_commands_say_where_the_key_is_and_overwrite_nothing(tmp_path):
    with closing(LocalClient(Settings(home=(home := tmp_path / "home")))) as client:
        client.set_secret(NamedSecret("db", "value", "hunter2hunter2"))
    assert (
        f"in {home}/secret.key, and not in the backup" in cli("backup", tmp_path / "b", "--home", home).stdout
    )
    assert "not an empty folder" in cli("backup", tmp_path / "b", "--home", home, status=2).stderr
    assert "there is no store" in cli("backup", tmp_path / "c", "--home", tmp_path / "typo", status=2).stderr
    assert "give an empty one" in cli("restore", tmp_path / "b", "--home", home, status=2).stderr
    assert "not a whole backup" in cli("restore", tmp_path, "--home", home, status=2).stderr
    assert (
        f"Put it in {tmp_path}/new/secret.key"
        in cli("restore", tmp_path / "b", "--home", tmp_path / "new").stdout
    )


def test_a_store_moves_to_postgresql_once_nothing_uses_it(opened, postgres_url):
    run_id = ended_run(store := opened("home").store)
    owner = write(store.database, owners.register, 60, is_runner=True)
    with pytest.raises(ConflictError, match="stop it first"):
        copying.move(store, postgres_url)
    write(store.database, owners.unregister, owner)
    assert copying.move(store, postgres_url).runs == 1
    assert_whole(opened("home", database_url=postgres_url).store, run_id)
    with pytest.raises(InputError, match="was moved to PostgreSQL"):
        opened("home").runs()


def test_a_backup_is_private_and_a_restore_only_reads_it(opened, tmp_path, monkeypatch):
    ended_run(store := opened("home").store)
    (folder := tmp_path / "backup").mkdir(0o755)
    copying.back_up(store, folder)
    assert folder.stat().st_mode & 0o077 == 0
    before, upgrade = (folder / "rayflow.db").read_bytes(), copying.upgrade

    def later_release(database):
        upgrade(database)
        with database.write() as connection:
            connection.exec_driver_sql("CREATE TABLE IF NOT EXISTS later (x)")

    monkeypatch.setattr(copying, "upgrade", later_release)
    assert copying.restore(folder, opened("new").settings).runs == 1
    assert (folder / "rayflow.db").read_bytes() == before


def test_a_backup_with_the_wrong_storage_is_refused(opened, tmp_path):
    store = opened("home", storage_url=str(tmp_path / "files")).store
    code = replace(SPEC.code, snapshot=snapshots.save(store.storage, {"a.py": b"pass"}))
    write(store.database, run_writes.replace_spec, new_run(store.database).id, replace(SPEC, code=code))
    with pytest.raises(InputError, match="RAYFLOW_STORAGE_URL"):
        copying.back_up(opened("home").store, tmp_path / "backup")
    assert copying.back_up(store, tmp_path / "backup").runs == 1


def test_a_restore_takes_nothing_from_under_another_store_or_a_gateway(opened, tmp_path):
    copying.back_up(opened("home").store, folder := tmp_path / "backup")
    other = opened("other", storage_url=(shared := str(tmp_path / "shared"))).store
    snapshots.save(other.storage, {"a.py": b"pass"})
    with pytest.raises(ConflictError, match="another store's"):
        copying.restore(folder, opened("new", storage_url=shared).settings)
    assert other.storage.exists(other.id)

    write((served := opened("served")).store.database, owners.register, 60, is_runner=False)
    with pytest.raises(ConflictError, match="stop it first"):
        copying.restore(folder, served.settings)

    shutil.rmtree(folder / "storage")
    with pytest.raises(InputError, match="not a whole backup"):
        copying.restore(folder, opened("third").settings)
