import os
import shutil

import pytest

from rayflow.actions.context import TaskDone
from rayflow.actions.distcp_options import parse_options
from rayflow.model.errors import ActionError
from tests.support.actions import NAME_NODE, Bench, configuration, tree
from tests.support.streaming import contents, counters, fail, submit, succeed
from tests.support.waiting import until
from tests.support.webhdfs import webhdfs
from tests.support.workflows import write

SOURCE = {"src/a": "new a", "src/sub dir/ü[1]": "new u", "other/b": "b"}
COPIED = {"a": b"new a", "sub dir/ü[1]": b"new u"}


def distcp(folder, arguments):
    """A word that starts with a slash is a path in the folder."""
    words = (f"file://{folder}{word}" if word.startswith("/") else word for word in arguments.split())
    return f'<distcp xmlns="uri:oozie:distcp-action:1.0">{"".join(f"<arg>{w}</arg>" for w in words)}</distcp>'


def under(name, files):
    return {f"{name}/{path}": content for path, content in files.items()}


@pytest.mark.parametrize(
    ("arguments", "before", "after"),
    [
        ("/src /dst", {}, COPIED),
        ("-atomic /src /dst", {}, COPIED),
        ("/src /dst", {"src/a": b"kept"}, under("src", COPIED) | {"src/a": b"kept"}),
        ("/src /other /dst", {}, under("src", COPIED) | {"other/b": b"b"}),
        ("/*/{a,b} /dst", {}, {"a": b"new a", "b": b"b"}),
        ("/src/a /dst", {"x": b""}, {"x": b"", "a": b"new a"}),
        ("/src/a /dst/x", {"x": b"old"}, {"x": b"new a"}),
        ("-update /src /dst", {"a": b"old a", "x": b""}, COPIED | {"x": b""}),
        ("-update -skipcrccheck /src /dst", {"a": b"old a"}, COPIED | {"a": b"old a"}),
        ("-overwrite -delete /src /dst", {"a": b"", "x/y": b"", "sub dir/z": b""}, COPIED),
        ("-Dmapreduce.map.memory.mb=9 -pb -m 2 -filters skip.txt /src /dst", {}, {"a": b"new a"}),
    ],
)
@pytest.mark.ray
def test_what_goes_where(tmp_path, arguments, before, after):
    write(tmp_path, SOURCE | under("dst", before))
    succeed(tmp_path, distcp(tmp_path, arguments), {"skip.txt": "\ufeff.*/sub dir.*\r\n"})
    assert contents(tmp_path / "dst") == after
    assert not list(tmp_path.rglob("[._]distcp*"))


@pytest.mark.ray
def test_many_files_are_shared_out_and_an_update_skips_them(tmp_path):
    write(tmp_path, {f"src/{n % 7}/{n}": str(n) for n in range(300)})
    (tmp_path / "src/empty").mkdir()
    (tmp_path / "src/0/0").chmod(0o750)
    os.utime(tmp_path / "src/0/0", (5, 5))
    first, second = (counters(succeed(tmp_path, distcp(tmp_path, "-update -p /src /dst"))) for _ in range(2))
    assert contents(tmp_path / "dst") == contents(tmp_path / "src") and (tmp_path / "dst/empty").is_dir()
    assert [(each["COPY"], each["SKIP"]) for each in (*first.values(), *second.values())] == [
        (300, 0),
        (0, 300),
    ]
    copy = (tmp_path / "dst/0/0").stat()
    assert (copy.st_mode & 0o777, copy.st_mtime) == (0o750, 5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("/absent /dst", "there is nothing at"),
        ("/src /other/b", "only a single file"),
        ("-update /src /twin /dst", "would both become"),
        ("-update -delete /src/sub* /src", "-delete would remove"),
        ("-atomic /src /other", "must be new"),
    ],
)
@pytest.mark.ray
def test_a_copy_that_would_go_wrong_changes_nothing(tmp_path, arguments, cause):
    before = contents(write(tmp_path / "data", SOURCE | {"twin/a": ""}))
    assert cause in fail(tmp_path, distcp(tmp_path / "data", arguments))
    assert contents(tmp_path / "data") == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a", "and then a target"),
        ("-updat a b", "did you mean '-update'"),
        ("-diff s1 s2 a b", "-diff is not supported"),
        ("-delete a b", "needs -update"),
        ("-m x a b", "takes a number"),
        ("a b -m", "needs a value"),
        ("-v a b", "needs -log"),
        ("-Ddistcp.filters.class=my.Filter a b", "names the Java class my.Filter"),
    ],
)
def test_bad_arguments_are_explained(arguments, cause):
    with pytest.raises(ActionError, match=cause):
        parse_options(arguments.split())


@pytest.mark.ray
def test_a_kill_leaves_the_old_file_whole(tmp_path):
    write(tmp_path, {"src/a": b"x" * 2**20, "dst/a": "old"})
    run = submit(tmp_path, distcp(tmp_path, "-overwrite -bandwidth 0.001 /src /dst"))
    until(lambda: list(tmp_path.glob("dst/.distcp*/*")), seconds=60)
    assert run.kill().wait().status == "KILLED"
    assert [path.read_text() for path in (tmp_path / "dst").iterdir()] == ["old"]


class InThisProcess:
    width = 1

    def __init__(self, ctx):
        self.ctx = ctx

    def run(self, tasks, **_):
        return {name: TaskDone(*task(0)(self.ctx), ()) for name, task in tasks.items()}


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr("rayflow.actions.distcp.RetryingPool", InThisProcess)
    write((bench := Bench(tmp_path)).lake, SOURCE)
    return bench


def on_lake(arguments, properties=None):
    words = "".join(f"<arg>{word}</arg>" for word in arguments.split())
    return f"<distcp>{configuration(properties or {})}{words}</distcp>"


def test_the_attempt_after_a_lost_one_does_not_copy_into_the_folder_that_it_made(bench, monkeypatch):
    def run(self, tasks, real=InThisProcess.run, **_):
        if not self.ctx.recovering:
            shutil.copytree(bench.lake / "dst", bench.folder / "as a crash leaves it")
        return real(self, tasks)

    monkeypatch.setattr(InThisProcess, "run", run)
    bench.run(on_lake("/src /dst"))
    shutil.rmtree(bench.lake / "dst")
    (bench.folder / "as a crash leaves it").rename(bench.lake / "dst")
    bench.run(on_lake("/src /dst"), recovering=True)
    assert contents(bench.lake / "dst") == COPIED and not list(bench.lake.rglob(".distcp*"))


def test_only_a_source_that_cannot_be_read_is_passed_over_and_the_log_names_it(bench):
    (bench.lake / "src/lost").symlink_to("nowhere")
    assert "src/lost" in str(bench.error(on_lake("-update /src /first")))
    write(bench.lake, {"dst/a": "new a"})
    (counts,) = bench.run(on_lake("-update -i -v -log /logs /src /dst")).counters.values()
    assert (counts["COPY"], counts["SKIP"], counts["FAIL"], contents(bench.lake / "dst")) == (1, 1, 1, COPIED)
    logged = (bench.lake / "logs/part-m-00000").read_text().splitlines()
    assert [line.partition(":")[0] for line in logged] == ["SKIP", "FAIL", "FILE_COPIED", "FILE_SKIPPED"]
    write(bench.lake, {"taken/a/b": ""})
    assert "cannot replace the folder" in str(bench.error(on_lake("-update -i /src /taken")))


def test_the_properties_that_change_the_result_take_effect(bench):
    write(bench.app, {"skip.txt": ".*/a"})
    bench.run(on_lake("-D distcp.filters.file=skip.txt /src /one"))
    assert list(contents(bench.lake / "one")) == ["sub dir/ü[1]"]
    by_pattern = {
        "distcp.filters.class": "org.apache.hadoop.tools.RegexpInConfigurationFilter",
        "distcp.exclude-file-regex": ".*ü.*",
    }
    bench.run(on_lake("-Dfs.permissions.umask-mode=077 /src /two/deep", by_pattern))
    assert list(contents(bench.lake / "two/deep")) == ["a"]
    modes = [(bench.lake / path).stat().st_mode & 0o777 for path in ("two", "two/deep/sub dir", "two/deep/a")]
    assert modes == [0o700, 0o700, 0o600]
    bench.run(on_lake(f"-Dfs.defaultFS=file:/// {NAME_NODE}/src {bench.folder}/three"))
    assert contents(bench.folder / "three") == COPIED


def test_a_filter_that_matches_a_folder_leaves_out_only_what_it_matches_in_it(bench):
    write(bench.lake, {"src/sub dir/x.csv": "x", "src/none/y": "y"})
    write(bench.app, {"skip.txt": r".*(?<!\.csv)"})
    bench.run(on_lake("-update -delete -filters skip.txt /src /dst"))
    assert tree(bench.lake / "dst") == ["sub dir", "sub dir/x.csv"]


def test_a_folder_that_is_synchronised_into_keeps_its_own_permissions(bench):
    (bench.lake / "dst").mkdir(0o700)
    (bench.lake / "src/sub dir").chmod(0o710)
    bench.run(on_lake("-update -p /src /dst"))
    assert [(bench.lake / path).stat().st_mode & 0o777 for path in ("dst", "dst/sub dir")] == [0o700, 0o710]


def test_attributes_are_kept_on_another_filesystem_and_for_a_file_that_is_skipped(bench):
    (bench.lake / "src/a").chmod(0o640)
    os.utime(bench.lake / "src/a", (5, 5))
    write(bench.folder, {"remote/dst/a": "new a"})
    with webhdfs(bench.folder / "remote") as server:
        bench.run(on_lake(f"-update -p /src/a webhdfs://127.0.0.1:{server.server_port}/dst"))
    changes = {
        key: value for call in server.calls if call["op"].startswith("SET") for key, value in call.items()
    }
    assert (changes["permission"], changes["modificationtime"]) == ("640", "5000")
    assert (changes["owner"], changes["group"]) == (
        (bench.lake / "src").owner(),
        (bench.lake / "src").group(),
    )
    assert "only between local disks" in str(bench.error(on_lake("-pa /src memory://x/dst")))


def test_a_file_that_is_replaced_loses_its_checksum(bench):
    write(bench.lake, {"src/.a.crc": "of new a", "dst/a": "old", "dst/.a.crc": "of old"})
    bench.run(on_lake("-update /src /dst"))
    assert contents(bench.lake / "dst") == COPIED
