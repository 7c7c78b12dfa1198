import grp
import os

import pytest

from tests.support.actions import NAME_NODE, tree, write


def fs(commands):
    return f"<fs><name-node>{NAME_NODE}</name-node>{commands}</fs>"


def modes(bench, *paths):
    return [oct((bench.lake / path).stat().st_mode & 0o7777)[2:] for path in paths]


def test_commands_run_in_order(bench):
    bench.run(
        fs(
            '<mkdir path="/a/b"/><touchz path=" /a/b/x "/><touchz path="/a/b/x"/><mkdir path="/a/b/x"/>'
            '<move source="/a/b" target="/c"/><delete path="/a"/><delete path="/never"/>'
            '<setrep path="/c/x" replication-factor="2"/>'
        )
    )
    assert tree(bench.lake) == ["c", "c/x"]


def test_a_glob_moves_into_a_folder_and_deletes(bench):
    for name in ("in/a.csv", "in/b[1].csv", "in/c.txt", "in/d.log", "in/e.tmp", "out/old"):
        write(bench.lake / name)
    bench.run(fs('<move source="/in/*.csv" target="/out"/><delete path="/in/*.{txt,log}"/>'))
    assert tree(bench.lake) == ["in", "in/e.tmp", "out", "out/a.csv", "out/b[1].csv", "out/old"]


def test_delete_can_use_the_trash_more_than_once(bench):
    for content in ("first", "second"):
        write(bench.lake / "data/f", content)
        bench.run(fs('<delete path="/data/f" skip-trash="false"/>'))
    kept = sorted(path.read_text() for path in (bench.lake / "user/ada/.Trash/Current/data").iterdir())
    assert (kept, tree(bench.lake / "data")) == (["first", "second"], [])


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ('<chmod path="/d" permissions="750" dir-files="false"><recursive/></chmod>', "750 700 700 700"),
        ('<chmod path="/d" permissions="750"/>', "750 750 750 700"),
        ('<chmod path="/d" permissions="-rwxr-x--x"><recursive/></chmod>', "751 751 751 751"),
        ('<chmod path="/d/su?" permissions="drwxrwxrwt" dir-files="false"/>', "700 700 1777 700"),
    ],
)
def test_chmod_reaches_as_far_as_oozies(bench, command, expected):
    paths = ("d", "d/f", "d/sub", "d/sub/g")
    write(bench.lake / "d/f")
    write(bench.lake / "d/sub/g")
    (bench.lake / "d/link").symlink_to(write(bench.lake / "outside"))
    for path in (*paths, "outside"):
        (bench.lake / path).chmod(0o700)
    bench.run(fs(command))
    assert modes(bench, *paths, "outside") == [*expected.split(), "700"]


def test_chgrp(bench):
    group = grp.getgrgid(1 if os.getuid() == 0 else os.getgroups()[-1])
    file = write(bench.lake / "d/f")
    bench.run(fs(f'<chgrp path="/d" group="{group.gr_name}"/>'))
    assert file.stat().st_gid == group.gr_gid


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ('<mkdir path="relative"/>', "FS011"),
        ('<mkdir path="/a/under-a-file"/>', "FS004"),
        ('<delete path="/"/>', "FS005"),
        ('<delete path="/d/.."/>', "FS005"),
        ('<delete path="/../lake"/>', "FS005"),
        ('<move source="/absent" target="/x"/>', "FS006"),
        ('<move source="/a" target="hdfs://other:8020/a"/>', "FS007"),
        ('<move source="/a" target="/b"/>', "FS008"),
        ('<move source="/a" target="/d"/>', "FS008"),
        ('<move source="/a" target="/no/parent"/>', "FS008"),
        ('<move source="/d" target="/d/inside"/>', "FS008"),
        ('<move source="/[ab]" target="/x"/>', "FS012"),
        ('<chmod path="/absent" permissions="755"/>', "FS009"),
        ('<chgrp path="/absent" group="g"/>', "FS009"),
        ('<chgrp path="/a" group="no-such-group"/>', "IOException"),
        ('<chmod path="/a" permissions="0755"/>', "FS010"),
        ('<touchz path="/a"/>', "Exception"),
        ('<touchz path="/d"/>', "Exception"),
        (f'<delete path="/{"{a,b}" * 20}"/>', "FS013"),
    ],
)
def test_errors_have_oozies_codes_and_change_nothing(bench, command, code):
    for name in ("a", "b", "d/a"):
        write(bench.lake / name, name)
    assert bench.error(fs(command)).code == code
    assert tree(bench.lake) == ["a", "b", "d", "d/a"]
    assert (bench.lake / "a").read_text() == "a"


def test_without_a_name_node_a_path_needs_a_scheme(bench):
    assert bench.error('<fs><mkdir path="/a"/></fs>').code == "FS001"
    bench.run(f'<fs><mkdir path="{NAME_NODE}/a"/><move source="{NAME_NODE}/a" target="/b"/></fs>')
    assert tree(bench.lake) == ["b"]


SWAP = [
    '<delete path="/old"/>',
    '<move source="/live" target="/old"/>',
    '<move source="/new" target="/live"/>',
]


@pytest.mark.parametrize("done", range(len(SWAP) + 1))
def test_recovery_finishes_a_swap_from_wherever_it_was_lost(bench, done):
    for name in ("old", "live", "new"):
        write(bench.lake / name / "f", name)
    bench.run(fs("".join(SWAP[:done])))
    bench.run(fs("".join(SWAP)), recovering=True)
    assert tree(bench.lake) == ["live", "live/f", "old", "old/f"]
    assert [(bench.lake / name / "f").read_text() for name in ("live", "old")] == ["new", "live"]


def test_recovery_still_makes_a_source_that_the_action_makes_itself(bench):
    write(bench.lake / "out/kept")
    bench.run(fs('<touchz path="/flag"/><move source="/flag" target="/out"/>'), recovering=True)
    assert tree(bench.lake) == ["out", "out/flag", "out/kept"]
