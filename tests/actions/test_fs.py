import grp
import itertools
import os
import uuid

import pytest
from fsspec.implementations.memory import MemoryFileSystem

from rayflow.files.filesystem import Files
from rayflow.files.local import LocalBackend
from tests.support.actions import NAME_NODE, configuration, tree, write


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


def test_an_empty_choice_in_braces_does_not_delete_the_folder(bench):
    for name in ("d/a", "d/b"):
        write(bench.lake / name)
    bench.run(fs('<delete path="/d/{a,}"/>'))
    assert tree(bench.lake) == ["d", "d/b"]


@pytest.mark.parametrize("umask", ["027", "u=rwx,g=rx,o="])
def test_the_umask_of_the_configuration_holds_for_what_is_made(bench, umask):
    (bench.lake / "old").mkdir(0o700)
    settings = configuration({"fs.permissions.umask-mode": umask})
    bench.run(fs(f'{settings}<mkdir path="/old/a/b"/><touchz path="/c/flag"/>'))
    assert modes(bench, "old", "old/a", "old/a/b", "c", "c/flag") == ["700", "750", "750", "750", "640"]


@pytest.mark.parametrize(
    ("name", "value", "is_refused"),
    [
        ("endpoint", "store.example.org", True),
        ("bucket.BUCKET.encryption.algorithm", "SSE-KMS", True),
        ("bucket.other.endpoint", "store.example.org", False),
        ("connection.maximum", "9", False),
    ],
)
def test_an_s3_property_that_cannot_be_honoured_is_refused(bench, s3_url, name, value, is_refused):
    key = f"fs.s3a.{name.replace('BUCKET', s3_url.removeprefix('s3://'))}"
    body = fs(f'{configuration({key: value})}<mkdir path="{s3_url}/d"/>')
    assert f"{key} cannot be honoured" in str(bench.error(body)) if is_refused else bench.run(body)
    assert Files({}).exists(f"{s3_url}/d") != is_refused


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
        ('<delete path="/a" skip-trash="never"/>', "FS005"),
        ('<move source="/{a,d/a}" target="/d/.."/>', "FS008"),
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


class Lost(BaseException):
    """No handler runs, as when a worker dies."""


@pytest.mark.parametrize("store", ["local", "memory"])
@pytest.mark.parametrize(
    "commands",
    ['<move source="/new" target="/live"/>', '<mkdir path="/live"/><move source="/new/*" target="/live"/>'],
)
def test_recovery_finishes_a_move_from_any_step_of_it(bench, monkeypatch, store, commands):
    body, steps_left = fs(f'<delete path="/live"/>{commands}'), [-1]

    def mortal(real):
        def call(*args, **options):
            steps_left[0] -= 1
            if steps_left[0] == 0:
                raise Lost
            return real(*args, **options)

        return call

    for owner, name in (
        (MemoryFileSystem, "cp_file"),
        (MemoryFileSystem, "rm_file"),
        (LocalBackend, "rename"),
    ):
        monkeypatch.setattr(owner, name, mortal(getattr(owner, name)))
    for step in itertools.count(1):
        place = str(bench.lake / str(step)) if store == "local" else f"memory://{uuid.uuid4().hex}"
        bench.mounts = {NAME_NODE: place}
        files = Files(bench.mounts, NAME_NODE)
        for name in ("/new/a", "/new/b", "/new/sub/c", "/live/old"):
            files.write_bytes(name, b"data")
        steps_left[0] = step
        try:
            bench.run(body)
        except Lost:
            bench.run(body, recovering=True)
        found = [each.uri.removeprefix(NAME_NODE) for each in files.walk("/") if each.name != "new"]
        assert found == ["/live", "/live/a", "/live/b", "/live/sub", "/live/sub/c"]
        if steps_left[0] > 0:
            break
        steps_left[0] = -1
    assert step > 1


def test_recovery_does_not_pass_over_a_move_whose_target_is_taken(bench):
    for name in ("new", "live"):
        write(bench.lake / name, name)
    assert bench.error(fs('<move source="/new" target="/live"/>'), recovering=True).code == "FS008"


def test_recovery_still_makes_a_source_that_the_action_makes_itself(bench):
    write(bench.lake / "out/kept")
    bench.run(fs('<touchz path="/flag"/><move source="/flag" target="/out"/>'), recovering=True)
    assert tree(bench.lake) == ["out", "out/flag", "out/kept"]
