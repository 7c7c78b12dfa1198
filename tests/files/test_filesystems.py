"""One contract, on every kind of filesystem."""

import errno
import gzip
import io
import os
import sys
import traceback
import uuid
from types import SimpleNamespace

import fsspec
import pytest
from pyarrow import fs as arrow

from rayflow.files import hdfs, s3
from rayflow.files.errors import DeniedError, FilesError, MissingPathError, UnreachableError
from rayflow.files.filesystem import Files
from tests.support.actions import Bench, configuration, free_port, write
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
    write(
        tmp_path / "hadoop/bin/hadoop", f'#!/bin/sh\necho $HADOOP_USER_NAME "$@" | tee -a {tmp_path}/asked\n'
    ).chmod(0o755)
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
    for ask in (files.read_bytes, files.listdir, files.require):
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
    assert files.block_size("/f") == 2**26
    assert name_node.calls[-1] == {"op": "GETFILESTATUS", "delegation": "t0ken"}


def test_webhdfs_keeps_the_old_file_when_a_write_is_cut_short(name_node):
    files = Files({}, name_node.uri, user="ada")
    fill(files, "/f")
    with pytest.raises(KeyError), files.open("/f", "wb") as file:
        file.write(b"half")
        raise KeyError
    assert files.read_bytes("/f") == b"/f"


def test_webhdfs_signs_in_by_spnego_when_asked_to(name_node, monkeypatch):
    monkeypatch.setenv("RAYFLOW_WEBHDFS_KERBEROS", "true")
    monkeypatch.setitem(sys.modules, "requests_kerberos", None)
    with pytest.raises(UnreachableError, match="needs the package requests-kerberos"):
        Files({}, name_node.uri).exists("/f")
    signed = []
    library = SimpleNamespace(HTTPKerberosAuth=lambda **_: lambda request: signed.append(request) or request)
    monkeypatch.setitem(sys.modules, "requests_kerberos", library)
    assert not Files({}, name_node.uri).exists("/f")
    assert len(signed) == 1 and name_node.calls == [{"op": "GETFILESTATUS"}]


def test_webhdfs_keeps_its_token_out_of_errors(monkeypatch):
    monkeypatch.setenv("RAYFLOW_WEBHDFS_TOKEN", token := "made-up-t0ken")
    with pytest.raises(FilesError, match="refused") as raised:
        Files({}).exists(f"webhdfs://127.0.0.1:{free_port()}/x")
    assert token not in "".join(traceback.format_exception(raised.value))


def test_webhdfs_reads_lines_across_blocks_and_writes_an_empty_file(name_node, monkeypatch):
    monkeypatch.setattr("rayflow.files.webhdfs._BLOCK", 8)
    files = Files({}, name_node.uri, user="ada")
    for lines in ([b"a long first line\n", b"b\n", b"c"], []):
        files.write_bytes("/f", b"".join(lines))
        with files.open("/f") as file:
            assert list(file) == lines


def test_hdfs_attributes_of_a_tree_take_one_hadoop_command_as_the_user(libhdfs, tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("bench"))
    bench.mounts = {}
    fill(Files({}, NN), "/d/a*", "/d/sub/b")
    bench.run(f'<fs><chmod path="{NN}/d" permissions="750"><recursive/></chmod></fs>')
    assert libhdfs.read_text().splitlines()[-1] == (
        f"ada fs -chmod -- 750 {NN}/d/sub/b {NN}/d/sub {NN}/d/a\\* {NN}/d"
    )
    assert libhdfs.read_text().count("-chmod") == 1


QUESTIONS = [Files.exists, Files.is_dir, Files.listdir, Files.glob, Files.delete, Files.read_bytes]


def assert_every_question_fails(files, path, cause):
    for ask in (*QUESTIONS, lambda files, path: files.glob(f"{path}/*"), lambda f, p: f.move(p, f"{p}2")):
        with pytest.raises(FilesError, match=cause) as raised:
            ask(files, path)
        assert not isinstance(raised.value, MissingPathError)


@pytest.mark.parametrize(("number", "cause"), [(255, "name node is out of reach"), (errno.EACCES, "HDFS")])
def test_an_error_of_hdfs_is_not_taken_for_absence(libhdfs, monkeypatch, number, cause):
    class Failing:
        """As pyarrow's client answers with the name node down."""

        def __init__(self, *_, **__):
            pass

        def get_file_info(self, path):
            if isinstance(path, str):
                return arrow.FileInfo(path, arrow.FileType.NotFound)
            return self.open_input_file(path)

        def open_input_file(self, path):
            raise OSError(number, f"HDFS failed: {cause}")

    monkeypatch.setattr(arrow, "HadoopFileSystem", Failing)
    assert_every_question_fails(Files({}, NN), "/x", cause)


@pytest.mark.parametrize("number", [errno.EACCES, errno.EIO, errno.ESTALE])
def test_an_error_of_a_local_disk_is_not_taken_for_absence(tmp_path, monkeypatch, number):
    def failing(real):
        def call(path, *args, **options):
            if str(path).endswith("/bad"):
                raise OSError(number, os.strerror(number))
            return real(path, *args, **options)

        return call

    for module, name in ((os, "lstat"), (os, "listdir"), (os, "scandir"), (io, "open")):
        monkeypatch.setattr(module, name, failing(getattr(module, name)))
    assert_every_question_fails(Files({NN: str(tmp_path)}, NN), "/bad", os.strerror(number))


def test_a_loop_of_links_is_an_error(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    assert_every_question_fails(Files({NN: str(tmp_path)}, NN), "/loop", "Too many levels")


def test_a_mount_whose_disk_is_not_there_is_an_error(tmp_path):
    files = Files({NN: str(tmp_path / "share/lake")}, NN)
    assert_every_question_fails(files, "/x", "does not have. Attach its disk")
    with pytest.raises(FilesError, match="does not have"):
        files.mkdir("/x")
    (tmp_path / "share").mkdir()
    files.mkdir("/x")
    assert (tmp_path / "share/lake/x").is_dir()


def test_a_missing_bucket_is_an_error(bucket):
    for ask in (Files.exists, Files.delete, Files.listdir):
        with pytest.raises(FilesError, match="there is no bucket no-such-bucket"):
            ask(Files({}), "s3://no-such-bucket/x")


def test_s3_looks_past_an_empty_page(bucket, monkeypatch):
    files, call = Files({}), s3.S3Backend._call
    fill(files, f"s3://{bucket}/day/part")

    def with_an_empty_first_page(self, method, **arguments):
        if method == "list_objects_v2" and not arguments.pop("ContinuationToken", None):
            return {"IsTruncated": True, "NextContinuationToken": "more"}
        return call(self, method, **arguments)

    monkeypatch.setattr(s3.S3Backend, "_call", with_an_empty_first_page)
    assert (files.is_dir(f"s3://{bucket}/day"), files.exists(f"s3://{bucket}/night")) == (True, False)


def test_a_client_that_calls_every_failure_not_found_is_seen_through():
    pytest.importorskip("aiohttp")
    with pytest.raises(FilesError, match="cannot look at"):
        Files({}).exists(f"http://127.0.0.1:{free_port()}/x")


@pytest.mark.parametrize("named_by", ["list", "name service"])
def test_webhdfs_fails_over_to_the_name_node_that_is_active(tmp_path, monkeypatch, named_by):
    monkeypatch.setattr("rayflow.files.webhdfs._FAILOVER_ROUNDS", 1)
    (root := tmp_path / "root").mkdir()
    with webhdfs(root) as first, webhdfs(root) as second:
        addresses = [f"127.0.0.1:{port}" for port in (free_port(), first.server_port, second.server_port)]
        site = {f"dfs.namenode.http-address.prod.nn{n}": address for n, address in enumerate(addresses)}
        write(tmp_path / "hdfs-site.xml", configuration({"dfs.ha.namenodes.prod": "nn0, nn1,nn2", **site}))
        monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
        files = Files({}, f"webhdfs://{';'.join(addresses) if named_by == 'list' else 'prod'}", user="ada")
        first.is_standby = True
        fill(files, "/f")
        assert len(first.calls) == 1
        first.is_standby, second.is_standby = False, True
        assert files.read_bytes("/f") == b"/f"
        first.is_standby = True
        assert_every_question_fails(files, "/f", "is a standby name node")


def test_a_filesystem_out_of_reach_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setenv("HADOOP_HOME", str(tmp_path))
    with pytest.raises(UnreachableError, match=f"no Hadoop client.*--mount {NN}=FOLDER"):
        Files({}).exists(f"{NN}/x")
    with pytest.raises(UnreachableError, match="no client for nosuch://"):
        Files({}).exists("nosuch://host/x")
    with pytest.raises(FilesError, match=r"cannot look at webhdfs://127.0.0.1:\d+/x .*refused"):
        Files({}).exists(f"webhdfs://127.0.0.1:{free_port()}/x")
