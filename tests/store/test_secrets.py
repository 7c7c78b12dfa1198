"""Encryption at rest, with no Ray: columns, files, keys and their rotation."""

import os
import random
from contextlib import closing
from datetime import UTC, datetime

import pytest

from rayflow.model.errors import DamagedError, SecretKeyError
from rayflow.model.graph import WorkflowGraph
from rayflow.model.named_secret import NamedSecret
from rayflow.model.records import NodeRecord
from rayflow.model.run import Code, RunSpec
from rayflow.model.secret_masking import Masker
from rayflow.settings import Settings
from rayflow.store import late_secrets, named_secrets, run_secrets, run_writes, runs, snapshots
from rayflow.store.secret_scan import holds_secret
from rayflow.store.store import Store

SECRET = "Zq7-made-up-4Kx9"
KEY, OTHER_KEY = "a" * 32, "b" * 32


def opened(home, **settings):
    return Store.of(Settings(home=home, **settings))


def add_run(store, params, **options):
    now = datetime.now(UTC)
    spec = RunSpec(WorkflowGraph("job", "", {}), params, Code("0", ""), now, now)
    with store.database.write() as connection:
        return run_writes.create(connection, run_writes.new_id(connection), spec, user="ada", **options).id


def params_of(store, run_id):
    with store.database.read() as connection:
        assert runs.inputs_of(connection, run_id).params == runs.spec_of(connection, run_id).params
        return runs.inputs_of(connection, run_id).params


def holding(home, text=SECRET):
    return [path.name for path in home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_a_run_with_a_secret_is_encrypted_and_one_without_needs_no_key(tmp_path):
    store = opened(tmp_path)
    plain = add_run(store, {"day": "2026-01-05"})
    assert not (tmp_path / "secret.key").exists() and holding(tmp_path, "2026-01-05")
    secret = add_run(store, {"db_password": SECRET})
    child = add_run(store, {"renamed": SECRET}, parent_id=secret, root_id=secret)
    with store.database.write() as connection:
        run_writes.save_records(connection, child, [NodeRecord("a", "shell", data={"x": SECRET})])
    assert not holding(tmp_path) and (tmp_path / "secret.key").stat().st_mode & 0o777 == 0o600
    assert params_of(opened(tmp_path), child) == {"renamed": SECRET}

    key = (tmp_path / "secret.key").read_text()
    for change, cause in ((os.remove, "is missing"), (lambda path: path.write_text(KEY), "is not that key")):
        change(tmp_path / "secret.key")
        store = opened(tmp_path)
        assert params_of(store, plain) == {"day": "2026-01-05"}
        with pytest.raises(SecretKeyError, match=rf"secret\.key {cause}"):
            params_of(store, secret)
        with pytest.raises(SecretKeyError, match=cause):
            add_run(store, {"password": "another"})
        with pytest.raises(SecretKeyError, match=cause):
            store.rotate_key()
    assert params_of(opened(tmp_path, secret_key=key), secret) == {"db_password": SECRET}


def test_a_database_elsewhere_takes_its_key_from_the_setting(tmp_path, database_url):
    place = {"database_url": database_url, "storage_url": str(tmp_path / "storage")}
    with closing((store := opened(tmp_path / "pod", **place)).database):
        add_run(store, {})
        with pytest.raises(SecretKeyError, match="set RAYFLOW_SECRET_KEY"):
            add_run(store, {"password": SECRET})
    with closing((store := opened(tmp_path / "pod", secret_key=KEY, **place)).database):
        run_id = add_run(store, {"password": SECRET})
    with closing((store := opened(tmp_path / "pod", secret_key=f"{OTHER_KEY},{KEY}", **place)).database):
        store.rotate_key()
        store.database.erase_old_rows()
    with closing((store := opened(tmp_path / "pod", secret_key=OTHER_KEY, **place)).database):
        assert params_of(store, run_id) == {"password": SECRET}
    store = opened(tmp_path / "pod", secret_key=KEY, **place)
    with closing(store.database), pytest.raises(SecretKeyError):
        params_of(store, run_id)
    assert not (tmp_path / "pod/secret.key").exists()


def test_a_rotation_ends_the_old_key_and_disturbs_no_open_store(tmp_path, monkeypatch):
    store, other = opened(tmp_path), opened(tmp_path)
    run_id = add_run(store, {"password": SECRET})
    with store.database.write() as connection:
        named_secrets.save(connection, NamedSecret("db", "value", SECRET), user="ada")
    old = (tmp_path / "secret.key").read_text()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(named_secrets, "encrypt_again", lambda connection: 1 / 0)
        other.rotate_key()
    assert params_of(opened(tmp_path), run_id) == {"password": SECRET}
    other.rotate_key()
    assert old not in (tmp_path / "secret.key").read_text()
    with store.database.read() as connection:
        assert named_secrets.get(connection, "db").value() == SECRET
    assert params_of(opened(tmp_path), add_run(store, {"pw": SECRET})) == {"pw": SECRET}
    with pytest.raises(SecretKeyError):
        params_of(opened(tmp_path, secret_key=old), run_id)


def test_a_secret_that_is_found_late_is_taken_out_of_what_was_written(tmp_path):
    run_id = add_run(store := opened(tmp_path), {"innocent": SECRET})
    store.storage.append(log := f"runs/{run_id}/a/log", f"é {SECRET} and on\n".encode())
    with store.database.write() as connection:
        run_secrets.add(connection, run_id, [SECRET])
    late_secrets.mask_logs(store.storage, run_id, Masker(known=[SECRET]))
    assert store.storage.read_log(log, 0, 99).decode() == f"é {'***':\0<16} and on\n"
    store.database.close()
    assert not holding(tmp_path) and params_of(store, run_id) == {"innocent": SECRET}


@pytest.mark.parametrize("size", [0, 1, 2**16 - 1, 2**16, 2**16 + 1, 300_000])
def test_any_part_of_an_encrypted_file_is_read_back(tmp_path, size):
    storage, data = opened(tmp_path).storage, (draw := random.Random(size)).randbytes(size)
    storage.encrypting().write("file", data)
    assert storage.read("file") == data and storage.is_encrypted("file")
    for offset, count in [
        (0, 0),
        (size, 5),
        (1, None),
        *(draw.choices(range(size + 9), k=2) for _ in range(30)),
    ]:
        assert storage.read("file", offset, count) == data[offset:][:count]


def test_damage_to_an_encrypted_file_is_named(tmp_path):
    (storage := opened(tmp_path).storage).encrypting().write("file", bytes(1000))
    stored = (path := tmp_path / "storage/file").read_bytes()
    for at in (10, 30, 500):
        path.write_bytes(stored[:at] + b"\xff\xfe" + stored[at + 2 :])
        with pytest.raises(DamagedError, match="the file file in"):
            storage.read("file")


def test_a_snapshot_with_a_password_is_encrypted(tmp_path):
    storage = opened(tmp_path / "home").storage
    snapshot = snapshots.save(storage, {"job.properties": f"db.password={SECRET}\n".encode()})
    assert not holding(tmp_path / "home")
    assert SECRET in (snapshots.unpack(storage, snapshot, tmp_path / "cache") / "job.properties").read_text()
    assert not storage.is_encrypted(snapshots.key_of(snapshots.save(storage, {"job.properties": b"day=1"})))


@pytest.mark.parametrize(
    ("name", "text", "is_secret"),
    [
        ("job.properties", "dbpass = x", True),
        ("job.properties", "api_key:x", True),
        ("job.properties", "password x", True),
        ("job.properties", "password=$ecret", True),
        ("job.properties", "password=<x", True),
        ("job.properties", "password=${other}", False),
        ("job.properties", "a=x\ndb_password=${a}", True),
        ("job.properties", "a=x\nurl=mysql://ada:${a}@db", True),
        ("job.properties", "a=${secret('db')}\ndb_password=${a}", False),
        ("workflow.xml", "<property><name>pw</name><value>${pw}</value></property>", False),
        ("workflow.xml", "<property><name>pw</name><value>\n  x\n</value></property>", True),
        ("workflow.xml", "<property><name>pw</name><value><![CDATA[x&y]]></value></property>", True),
        ("workflow.xml", "<property><name>pw</name><description/><value>x</value></property>", True),
        ("workflow.xml", "<property><value>x</value><name>pw</name></property>", True),
        ("workflow.xml", "<property><name>pw</name><value>\n${secret('db')}\n</value></property>", False),
        ("workflow.xml", "<?xml version='1.0' encoding='UTF-16'?><param xmlns='a' name='pw'>x</param>", True),
        ("job.properties", "url=jdbc:oracle:thin:etl/x@db", True),
        (
            "job.properties",
            "password=${secret('db')}\npassword_file=/etc/x\n# the password is elsewhere",
            False,
        ),
        ("workflow.xml", "<name>fs.s3a.secret.key</name>\n  <value>x</value>", True),
        ("workflow.xml", "<env-var>PGPASSWORD=x</env-var>", True),
        ("workflow.xml", '<param name="api_key">x</param>', True),
        ("workflow.xml", "<arg>--password</arg>\n<arg>x</arg>", True),
        ("workflow.xml", "<password>x</password>", True),
        ("workflow.xml", '<password>${pw}</password><action name="token"><ok to="end"/></action>', False),
        ("flow.py", "def flow(password: str = 'x'): ...", True),
        ("flow.py", "connect(password='x')", True),
        ("flow.py", "connect(password=rf.secret('db'))", False),
        ("graph.json", '{"params": {"password": "x"}}', True),
    ],
)
def test_which_files_hold_a_secret(name, text, is_secret):
    assert (
        holds_secret([name], lambda _: text.encode())
        is holds_secret([name], lambda _: text.encode("utf-16")[2:])
        is is_secret
    )


def test_a_file_that_two_migrations_encrypt_at_once_is_encrypted_once(tmp_path, monkeypatch):
    first, second = opened(tmp_path).storage, opened(tmp_path).storage
    first.write("file", b"whole")
    monkeypatch.setattr(
        first, "is_encrypted", second.encrypt
    )  # The other comes between the look and the read.
    first.encrypt("file")
    assert second.is_encrypted("file") and second.read("file") == b"whole"


def test_a_gateway_whose_key_file_has_gone_does_not_rotate(tmp_path):
    add_run(store := opened(tmp_path), {"password": SECRET})
    (tmp_path / "secret.key").unlink()
    with pytest.raises(SecretKeyError, match="is missing"):
        store.rotate_key()


@pytest.mark.parametrize("variable", ["${a}", "${wf:conf('a')}"])
def test_a_snapshot_whose_password_is_set_in_another_file_is_encrypted(tmp_path, variable):
    xml = f"<env-var>PGPASSWORD={variable}</env-var>".encode()
    snapshots.save(opened(tmp_path).storage, {"job.properties": f"a={SECRET}".encode(), "workflow.xml": xml})
    assert not holding(tmp_path)


def test_a_snapshot_is_encrypted_once_its_text_is_known_to_be_secret(tmp_path, monkeypatch):
    monkeypatch.setattr("rayflow.store.storage._BLOCK", 7)
    storage = opened(tmp_path).storage
    snapshot = snapshots.save(storage, {"job.properties": f"a={SECRET}".encode()})
    late_secrets.encrypt_snapshot(storage, snapshot, ["not in there", "a"])
    assert holding(tmp_path)
    late_secrets.encrypt_snapshot(storage, snapshot, [SECRET])
    assert not holding(tmp_path)
    assert SECRET in (snapshots.unpack(storage, snapshot, tmp_path / "cache") / "job.properties").read_text()


def test_a_range_is_read_whole_while_its_file_is_being_encrypted(tmp_path, monkeypatch):
    reader, other = opened(tmp_path).storage, opened(tmp_path).storage
    reader.write("file", b"0123456789")

    def read_then_encrypt(key, offset, size):
        data = other.read_raw(key, offset, size)
        other.encrypt(key)
        return data

    monkeypatch.setattr(reader, "read_raw", read_then_encrypt)
    assert reader.read("file", 2, 5) == b"23456"
