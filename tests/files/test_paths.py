"""URIs, mounts and globs."""

import pytest

from rayflow.files import globs
from rayflow.files.app_files import AppFiles
from rayflow.files.errors import FilesError, TooManyMatchesError
from rayflow.files.filesystem import Files
from rayflow.files.mounts import parse_mounts
from rayflow.model.errors import InputError
from rayflow.model.run import Code
from tests.support.actions import tree, write

NN = "hdfs://nn:8020"


@pytest.fixture
def files(tmp_path):
    return Files({NN: str(tmp_path / "lake"), f"{NN}/data/raw": str(tmp_path / "raw")}, NN, user="ada")


@pytest.mark.parametrize(
    ("written", "real"),
    [
        ("/etc/passwd", "lake/etc/passwd"),
        ("out", "lake/user/ada/out"),
        ("hdfs:///a//b/./c/", "lake/a/b/c"),
        ("HDFS://NN/a/../b", "lake/b"),
        ("/data/raw/x", "raw/x"),
        ("/data/rawer", "lake/data/rawer"),
        ("/data/raw/../x", "lake/data/x"),
        ("/a b/%41#?", "lake/a b/%41#?"),
    ],
)
def test_a_path_belongs_to_the_name_node_and_its_longest_mount(files, tmp_path, written, real):
    assert files.local_path(written) == tmp_path / real


def test_a_named_host_beats_any_host():
    files = Files({"hdfs://b": "/b", "hdfs://": "/any", "s3a://in": "s3://other/in"})
    given = ("hdfs://a:9000/x", "hdfs://b:8020/x", "s3n://in/x", "s3://out/x")
    assert list(map(files.translate, given)) == [
        "file:///any/x",
        "file:///b/x",
        "s3://other/in/x",
        "s3://out/x",
    ]


@pytest.mark.parametrize("path", ["/..", "/a/../../b", "", "/a\0"])
def test_a_path_cannot_leave_its_mount(files, path):
    with pytest.raises(FilesError):
        files.resolve(path)


@pytest.mark.parametrize("path", ["/", f"{NN}//", "/a/..", "/data", "/data/raw"])
def test_no_root_is_deleted(files, tmp_path, path):
    kept = [write(tmp_path / name) for name in ("lake/data/x", "raw/x")]
    with pytest.raises(FilesError, match="refusing to delete"):
        files.delete(path)
    assert all(each.exists() for each in kept)


def test_a_relative_path_after_file_is_not_read_from_the_root(files, tmp_path):
    kept = write(tmp_path / "x")
    with pytest.raises(FilesError, match="names the host 'data'; write a local path like file:///"):
        files.delete(f"file://data{kept}")
    assert files.exists(f"file://localhost{kept}")


def test_a_mount_inside_another_is_listed_and_can_be_moved_to(files, tmp_path):
    write(tmp_path / "raw/x")
    write(tmp_path / "lake/new/y")
    files.move("/new", "/data/raw/new")
    assert [entry.uri for entry in files.glob("/*/*/*")] == [f"{NN}/data/raw/new", f"{NN}/data/raw/x"]
    assert tree(tmp_path / "lake") == []


def test_deleting_a_link_leaves_what_it_leads_to(files, tmp_path):
    kept = write(tmp_path / "elsewhere/x")
    (tmp_path / "lake").mkdir()
    (tmp_path / "lake/link").symlink_to(kept.parent)
    files.delete("/link")
    assert (kept.exists(), tree(tmp_path / "lake")) == (True, [])


def test_a_link_to_nothing_does_not_exist_but_is_listed_and_can_be_deleted(files, tmp_path):
    (tmp_path / "lake/d").mkdir(parents=True)
    (tmp_path / "lake/d/latest").symlink_to("gone")
    assert (files.exists("/d/latest"), files.glob("/d/latest")) == (False, [])
    assert files.glob_to_delete("/d/latest") == files.listdir("/d") != []
    files.delete("/d/latest")
    assert files.listdir("/d") == []


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("a?", "a* a1 a2"),
        ("a[^1]", "a* a2"),
        ("[a-b]1", "a1 b1"),
        ("{a{1,2},b*}", "a1 a2 b1"),
        (r"a\*", "a*"),
        (globs.escape("{x}"), "{x}"),
        ("*", ".h a* a1 a2 b1 {x}"),
        ("z*", ""),
        ("{,a1,.,..}", "a1"),
        ("a{,1}", "a1"),
        ("{../d/a1,b1}", "a1 b1"),
        (r"?\d", "a1 a2 b1"),
        ("[]b]1", "b1"),
        ("*a" * 40 + "b", ""),
    ],
)
def test_globs_are_hadoops(files, tmp_path, pattern, names):
    for name in ("a1", "a2", "b1", "a*", "{x}", ".h"):
        write(tmp_path / "lake/d" / name)
    assert [entry.name for entry in files.glob(f"/d/{pattern}")] == names.split()


def test_globs_have_limits_and_clear_errors(files, tmp_path):
    for name in "abc":
        write(tmp_path / "lake/d" / name)
    with pytest.raises(TooManyMatchesError):
        files.glob("/d/*", limit=2)
    with pytest.raises(TooManyMatchesError):
        list(globs.alternatives("{a,b}" * 40))
    for pattern in ("/d/{a", "/d/[a"):
        with pytest.raises(FilesError, match="never closed"):
            files.glob(pattern)
    for pattern, cause in {"/absent/*/[z-a]": "bad character range", "/d/a\\": "escapes nothing"}.items():
        with pytest.raises(FilesError, match=cause):
            files.glob(pattern)


@pytest.mark.parametrize(
    "spec", ["hdfs://nn", "lake=./lake", "hdfs://nn=", "hdfs://nn/a/..=x", "hdfs://=file://lake"]
)
def test_a_bad_mount_is_refused(spec):
    with pytest.raises(InputError, match="the mount"):
        parse_mounts([spec])


def test_an_apps_files_come_from_its_snapshot_by_any_name(files, tmp_path):
    write(tmp_path / "snapshot/run.sh", "pinned")
    write(tmp_path / "lake/apps/demo/run.sh", "edited since")
    write(tmp_path / "lake/apps/shared.sh", "shared")
    app = AppFiles(tmp_path / "snapshot", Code("0", f"{NN}/apps/demo"), files)
    names = ("run.sh", "/apps/demo/run.sh", f"file://{tmp_path}/lake/apps/demo/run.sh", "../shared.sh")
    assert list(map(app.read, names)) == [b"pinned", b"pinned", b"pinned", b"shared"]


def test_the_snapshot_answers_for_an_app_only_if_that_was_never_uploaded(files, tmp_path):
    for name in ("snapshot/workflow.xml", "snapshot/in/a", "lake/apps/demo/out/b"):
        write(tmp_path / name)
    app = AppFiles(tmp_path / "snapshot", Code("0", f"{NN}/apps/demo"), files)

    def found(*patterns):
        uris = [f"{NN}/apps/demo/{pattern}" for pattern in patterns]
        return [bool(app.files_for(uri, Files.glob).glob(uri)) for uri in uris]

    assert found("in/*", "out/b", "absent") == [True, True, False]
    write(tmp_path / "lake/apps/demo/workflow.xml")
    assert found("in/*", "out/b") == [False, True]
