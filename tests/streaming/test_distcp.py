import os
import shutil

import pytest

from rayflow.actions.distcp_options import parse_options
from rayflow.actions.pool import Done
from rayflow.model.errors import ActionError
from tests.support.actions import Bench
from tests.support.streaming import contents, counters, fail, submit, succeed
from tests.support.waiting import until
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
        ("-update -i /src /dst", {"a/b": b""}, {"a/b": b"", "sub dir/ü[1]": b"new u"}),
        ("-Dmapreduce.map.memory.mb=9 -pb -m 2 -filters skip.txt /src /dst", {}, {"a": b"new a"}),
    ],
)
def test_what_goes_where(tmp_path, arguments, before, after):
    write(tmp_path, SOURCE | under("dst", before))
    succeed(tmp_path, distcp(tmp_path, arguments), {"skip.txt": "\ufeff.*/sub dir\r\n"})
    assert contents(tmp_path / "dst") == after
    assert not list(tmp_path.rglob("[._]distcp*"))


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
    ],
)
def test_bad_arguments_are_explained(arguments, cause):
    with pytest.raises(ActionError, match=cause):
        parse_options(arguments.split())


def test_a_kill_leaves_the_old_file_whole(tmp_path):
    write(tmp_path, {"src/a": b"x" * 2**20, "dst/a": "old"})
    run = submit(tmp_path, distcp(tmp_path, "-overwrite -bandwidth 0.001 /src /dst"))
    until(lambda: list(tmp_path.glob("dst/.distcp*/*")), seconds=60)
    assert run.kill().wait().status == "KILLED"
    assert [path.read_text() for path in (tmp_path / "dst").iterdir()] == ["old"]


def test_the_attempt_after_a_lost_one_does_not_copy_into_the_folder_that_it_made(tmp_path, monkeypatch):
    bench, body = Bench(tmp_path), "<distcp><arg>/src</arg><arg>/dst</arg></distcp>"
    write(bench.lake, SOURCE)

    class InThisProcess:
        width = 1

        def __init__(self, ctx):
            self.ctx = ctx

        def run(self, tasks, **_):
            if not self.ctx.recovering:
                shutil.copytree(bench.lake / "dst", tmp_path / "as a crash leaves it")
            return {name: Done(*task(0)(self.ctx), ()) for name, task in tasks.items()}

    monkeypatch.setattr("rayflow.actions.distcp.Crew", InThisProcess)
    bench.run(body)
    shutil.rmtree(bench.lake / "dst")
    (tmp_path / "as a crash leaves it").rename(bench.lake / "dst")
    bench.run(body, recovering=True)
    assert contents(bench.lake / "dst") == COPIED and not list(bench.lake.rglob(".distcp*"))
