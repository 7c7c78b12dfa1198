"""One contract, on every kind of filesystem."""

import gzip
import io
import os
import uuid

import fsspec
import pytest
from pyarrow import fs as arrow

from rayflow.files import hdfs, s3
from rayflow.files.errors import DeniedError, FilesError, MissingPathError, UnreachableError
from rayflow.files.layer import Files
from tests.support.actions import free_port, write
from tests.support.webhdfs import webhdfs

NN = "hdfs://nn:8020"


@pytest.fixture
def bucket(s3_url):
    return s3_url.removeprefix("s3://")


@pytest.fixture
def name_node(tmp_path):
    with webhdfs(tmp_path) as server:
        server.uri = f"webhdfs://127.0.0.1:{server.server_port}"
        yield server


@pytest.fixture
def libhdfs(tmp_path, monkeypatch):
    """pyarrow's local filesystem stands in for its HDFS one, and `hadoop` only notes what it is asked."""
    write(tmp_path / "hadoop/bin/hadoop", f'#!/bin/sh\necho "$@" | tee -a {tmp_path}/asked\n').chmod(0o755)
    (root := tmp_path / "root").mkdir()
    monkeypatch.setenv("HADOOP_HOME", str(tmp_path / "hadoop"))
    monkeypatch.setenv("CLASSPATH", "")

    class Client:
        def __init__(self, *_, **__):
            self.inner = arrow.SubTreeFileSystem(str(root), arrow.LocalFileSystem())

        def __getattr__(self, name):
            def inside(path):
                selects = isinstance(path, arrow.FileSelector)
                return arrow.FileSelector(inside(path.base_dir)) if selects else f".{path}"

            return lambda *paths, **options: getattr(self.inner, name)(*map(inside, paths), **options)

    monkeypatch.setattr(arrow, "HadoopFileSystem", Client)
    yield tmp_path / "asked"
    hdfs.connect.cache_clear()


@pytest.fixture(params=["local", "s3", "webhdfs", "hdfs", "fsspec"])
def files(request, tmp_path):
    match request.param:
        case "local":
            mounts = {NN: str(tmp_path)}
        case "s3":
            mounts = {NN: f"s3a://{request.getfixturevalue('bucket')}/lake"}
        case "webhdfs":
            mounts = {NN: request.getfixturevalue("name_node").uri}
        case "hdfs":
            request.getfixturevalue("libhdfs")
            mounts = {}
        case "fsspec":
            mounts = {NN: f"memory://{uuid.uuid4().hex}"}
    return Files(mounts, NN, user="ada")


def fill(files, *paths):
    for path in paths:
        files.write_bytes(path, path.encode())


def paths(entries):
    return [entry.uri.removeprefix(NN) for entry in entries]


def test_files_are_written_listed_and_read(files):
    odd = "/d/数据 a+b%20c#d?e&f=.gz"
    fill(files, "/d/sub/b", "/d-not/x", odd)
    files.write_bytes("/d/empty", b"")
    listed = [(entry.name, entry.is_dir, entry.size) for entry in files.listdir("/d")]
    assert listed == [("empty", False, 0), ("sub", True, 0), (odd[3:], False, len(odd.encode()))]
    assert (files.read_bytes(odd), files.read_bytes("/d/empty")) == (odd.encode(), b"")
    assert (files.is_dir("/d"), files.is_dir("/d/empty"), files.exists("/d/su")) == (True, False, False)


def test_a_file_can_seek_and_be_read_by_lines(files):
    with files.open("/lines", "wb") as file:
        file.write(b"one\ntwo\n")
        file.write(b"three")
    with files.open("/lines") as file:
        file.seek(2)
        assert (file.readline(), file.tell(), list(file)) == (b"e\n", 4, [b"two\n", b"three"])
    files.write_bytes("/lines.gz", gzip.compress(b"packed"))
    with files.open("/lines.gz") as file, gzip.open(file) as unpacked:
        assert io.TextIOWrapper(unpacked).read() == "packed"


def test_folders_exist_while_empty(files):
    files.mkdir("/a/b")
    files.mkdir("/a/b")
    assert files.listdir("/a/b") == []
    fill(files, "/c/only")
    files.delete("/c/only")
    assert files.is_dir("/c")


def test_a_name_is_never_read_as_a_glob_or_a_prefix(files):
    fill(files, "/d/a*/x", "/d/ab/x", "/d/a*b", "/d/[ab]", "/d/a")
    files.delete("/d/a*")
    files.move("/d/[ab]", "/d/moved")
    files.delete("/d/absent")
    assert paths(files.walk("/d")) == ["/d/a", "/d/a*b", "/d/ab", "/d/ab/x", "/d/moved"]


def test_a_folder_moves_whole_and_never_onto_another(files):
    fill(files, "/old/_SUCCESS", "/old/sub/part", "/taken")
    files.mkdir("/old/empty")
    with pytest.raises(FilesError, match="exists already"):
        files.move("/old", "/taken")
    files.move("/old", "/in/new")
    assert paths(files.walk("/in/new")) == [f"/in/new/{p}" for p in ("_SUCCESS", "empty", "sub", "sub/part")]
    assert (files.exists("/old"), files.read_bytes("/in/new/sub/part")) == (False, b"/old/sub/part")


def test_globs_and_copies_to_and_from_the_local_disk(files, tmp_path_factory):
    fill(files, "/logs/01/a.log", "/logs/02/b.log", "/logs/03/c.log", "/logs/02/b.tmp")
    assert paths(files.glob("/logs/{01,02}/*.log")) == ["/logs/01/a.log", "/logs/02/b.log"]
    files.download("/logs", here := tmp_path_factory.mktemp("copy") / "logs")
    files.upload(here / "02", "/again")
    assert files.read_bytes("/again/b.tmp") == b"/logs/02/b.tmp"


def test_what_is_missing_is_named(files):
    for ask in (files.read_bytes, files.listdir, files.size):
        with pytest.raises(MissingPathError, match=f"{NN}/absent"):
            ask("/absent")


def test_s3_is_one_store_under_three_names_and_lists_past_a_page(bucket, monkeypatch):
    monkeypatch.setattr(s3, "_PAGE", 2)
    files = Files({})
    fill(files, *(f"s3n://{bucket}/d/{at}" for at in range(5)))
    files.move(f"s3://{bucket}/d", f"s3a://{bucket}/e")
    assert [entry.name for entry in files.listdir(f"s3a://{bucket}/e")] == list("01234")
    files.delete(f"s3://{bucket}/e")
    assert files.listdir(f"s3://{bucket}/") == []
    assert not files.exists("s3://no-such-bucket/x")


def test_s3_sees_at_once_what_another_writer_did(bucket):
    files = Files({})
    assert not files.exists(f"s3://{bucket}/day/_SUCCESS")
    fsspec.filesystem("s3", skip_instance_cache=True).pipe(f"{bucket}/day/_SUCCESS", b"")
    assert files.exists(f"s3://{bucket}/day/_SUCCESS")


def test_s3_takes_a_file_of_several_parts(bucket):
    files, content = Files({}), os.urandom(9 * 2**20)
    files.write_bytes(f"s3://{bucket}/big", content)
    assert files.read_bytes(f"s3://{bucket}/big") == content


def test_webhdfs_sets_attributes_as_the_user(name_node, monkeypatch):
    files = Files({}, name_node.uri, user="ada")
    fill(files, "/f")
    files.chmod("/f", 0o1750)
    files.chgrp("/f", "etl")
    files.set_replication("/f", 2)
    assert name_node.calls[-3:] == [
        {"op": "SETPERMISSION", "user.name": "ada", "permission": "1750"},
        {"op": "SETOWNER", "user.name": "ada", "group": "etl"},
        {"op": "SETREPLICATION", "user.name": "ada", "replication": "2"},
    ]
    with pytest.raises(DeniedError, match=r"access=WRITE$"):
        Files({}, name_node.uri, user="eve").delete("/f")
    monkeypatch.setenv("RAYFLOW_WEBHDFS_TOKEN", "t0ken")
    assert files.require("/f").block_size == 2**26
    assert name_node.calls[-1] == {"op": "GETFILESTATUS", "delegation": "t0ken"}


def test_webhdfs_keeps_the_old_file_when_a_write_is_cut_short(name_node):
    files = Files({}, name_node.uri, user="ada")
    fill(files, "/f")
    with pytest.raises(KeyError), files.open("/f", "wb") as file:
        file.write(b"half")
        raise KeyError
    assert files.read_bytes("/f") == b"/f"


def test_hdfs_attributes_go_through_the_hadoop_command(libhdfs):
    Files({}, NN).chmod("/a*", 0o750)
    assert libhdfs.read_text().splitlines() == ["classpath --glob", f"fs -chmod -- 750 {NN}/a\\*"]


def test_a_filesystem_out_of_reach_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setenv("HADOOP_HOME", str(tmp_path))
    with pytest.raises(UnreachableError, match=f"no Hadoop client.*--mount {NN}=FOLDER"):
        Files({}).exists(f"{NN}/x")
    with pytest.raises(UnreachableError, match="no client for nosuch://"):
        Files({}).exists("nosuch://host/x")
    with pytest.raises(FilesError, match=r"cannot look at webhdfs://127.0.0.1:\d+/x .*refused"):
        Files({}).exists(f"webhdfs://127.0.0.1:{free_port()}/x")
