"""The `.NAME.crc` files that Hadoop and Spark leave in a mounted folder."""

import pytest

from rayflow.files.filesystem import Files
from rayflow.oozie.workflow.functions import evaluate_template
from tests.support.actions import NAME_NODE, tree, write


@pytest.fixture
def files(tmp_path):
    """With an empty result, as Spark writes it."""
    for name in ("part-0", "_SUCCESS"):
        write(tmp_path / "out" / name)
        write(tmp_path / "out" / f".{name}.crc", b"crc\0\0\0\2\0")
    return Files({NAME_NODE: str(tmp_path)}, NAME_NODE)


def test_they_are_not_listed_counted_matched_or_copied(files, tmp_path):
    assert evaluate_template("${fs:dirSize('/out')} ${fs:exists('/out/.*')}", {}, files) == "0 false"
    assert [entry.name for entry in files.glob("/out/*")] == ["_SUCCESS", "part-0"]
    write(tmp_path / "out/0001.crc")
    files.copy("/out", "/copy")
    assert tree(tmp_path / "copy") == ["0001.crc", "_SUCCESS", "part-0"]


@pytest.mark.parametrize(
    "change",
    [
        lambda files: files.write_bytes("/out/part-0", b"new"),
        lambda files: files.copy("/new", "/out/part-0"),
        lambda files: files.replace("/new", "/out/part-0"),
        lambda files: files.delete("/out/part-0"),
    ],
)
def test_none_outlives_the_contents_that_it_was_made_for(files, tmp_path, change):
    write(tmp_path / "new", "new")
    change(files)
    assert [name for name in tree(tmp_path / "out") if name.endswith(".crc")] == ["._SUCCESS.crc"]


def test_one_follows_its_file_and_a_stray_one_is_not_inherited(files, tmp_path):
    write(tmp_path / "new", "new")
    write(tmp_path / "to/.b.crc", "stray")
    files.move("/out/part-0", "/to/a")
    files.move("/new", "/to/b")
    files.chmod("/to/a", 0o604)
    assert tree(tmp_path) == ["out", "out/._SUCCESS.crc", "out/_SUCCESS", "to", "to/.a.crc", "to/a", "to/b"]
    assert (tmp_path / "to/.a.crc").stat().st_mode & 0o777 == 0o604


def test_a_name_that_leaves_no_room_for_one_is_fine(files):
    files.write_bytes(name := "/" + "n" * 255, b"")
    files.delete(name)
    assert not files.exists(name)
