"""What the comparison with Hadoop cannot show: S3, mounts, and that a failure loses nothing."""

import pyarrow as pa
import pytest

from rayflow.actions.hadoop.fs_shell.call import UnsupportedError
from rayflow.actions.hadoop.fs_shell.listing import human
from rayflow.files.filesystem import Files
from tests.support.actions import tree, write
from tests.support.fs_shell import PIPED, fs


@pytest.fixture
def lake(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "lake/d/a", "alpha")
    return tmp_path / "lake"


@pytest.fixture
def files(lake):
    return Files({"hdfs://": str(lake)}, "hdfs://nn", user="ada")


@pytest.mark.slow
def test_a_mount_on_s3(s3_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "day/part-0", "one\n")
    files = Files({"hdfs://": f"{s3_url}/lake"}, "hdfs://nn", user="ada")
    for line in (
        "-mkdir -p /in /old",
        "-put day /in",
        "-appendToFile - /in/day/part-0",
        "-touchz /in/day/_SUCCESS",
        "-chmod -R 755 /in",
        "-cp -p /in/day /in/copy",
        "-mv /in/day /old",
        "-rm /in/copy/_*",
        "-test -d /in/copy",
        "-getmerge /old/day merged",
    ):
        assert fs(files, *line.split())[::2] == (0, ""), line
    assert (tmp_path / "merged").read_bytes() == fs(files, "-tail", "/in/copy/part-0")[1] == b"one\n" + PIPED
    rows = [line.split() for line in fs(files, "-ls", "-R", "/old")[1].decode().splitlines()]
    assert [(row[0], row[4], row[7]) for row in rows] == [
        ("drwxrwxrwx", "0", "/old/day"),
        ("-rw-rw-rw-", "0", "/old/day/_SUCCESS"),
        ("-rw-rw-rw-", "10", "/old/day/part-0"),
    ]
    assert fs(files, "-count", "/")[1].split() == [b"5", b"3", b"20", b"/"]
    assert fs(files, "-put", "day", "/in/copy/part-0")[0] == 1


@pytest.mark.parametrize(
    "line",
    [
        "-rm -r /",
        "-rm -r ",
        "-mv / /x",
        "-moveFromLocal -f lake/d/a /d/a",
        "-moveFromLocal lake/d /d/inside",
        "-appendToFile lake/d/a /d/a",
        "-appendToFile lake/d/a absent /d/b",
        "-put -f /proc/self/mem /d/a",
    ],
)
def test_a_failure_leaves_the_data_as_it_was(files, lake, line):
    assert fs(files, *line.split(" "))[0] != 0
    assert (tree(lake), (lake / "d/a").read_text()) == (["d", "d/a"], "alpha")


def test_a_folder_that_was_not_wholly_copied_is_not_deleted(files, tmp_path):
    write(tmp_path / "src/a", "a")
    (tmp_path / "src/dangling").symlink_to("nowhere")
    assert fs(files, "-moveFromLocal", "src", "/d")[0] == 1
    assert tree(tmp_path / "src") == ["a", "dangling"]


def test_the_folders_that_every_cluster_has_need_not_be_made(files, lake):
    assert fs(files, "-ls") == (0, b"", "")
    assert fs(files, "-cp", "/d/a", "/tmp")[0] == fs(files, "-touchz", "flag")[0] == 0
    assert {"tmp/a", "user/ada/flag"} < set(tree(lake))


def test_a_move_crosses_mounts_and_a_stale_checksum_is_dropped(lake, tmp_path):
    files = Files({"hdfs://": str(lake), "hdfs:///cold": str(tmp_path / "cold")}, "hdfs://nn")
    write(lake / "d/.a.crc")
    assert fs(files, "-appendToFile", "-", "/d/a")[0] == fs(files, "-mv", "/d", "/cold")[0] == 0
    assert (tree(lake), tree(tmp_path / "cold")) == ([], ["d", "d/a"])


@pytest.mark.parametrize(("suffix", "codec"), [("snappy", "snappy"), ("lz4", "lz4_raw")])
def test_text_reads_hadoops_blocks(files, lake, suffix, codec):
    parts = [b"line\n" * 500 + bytes(range(256)) * 2, b"last\n"]
    pieces = b"".join(len(p := pa.compress(part, codec, asbytes=True)).to_bytes(4) + p for part in parts)
    block = sum(map(len, parts)).to_bytes(4) + pieces
    write(lake / f"t.{suffix}", block * 2)
    assert fs(files, "-text", f"/t.{suffix}") == (0, b"".join(parts) * 2, "")
    write(lake / f"t.{suffix}", block[:-3])
    assert fs(files, "-text", f"/t.{suffix}")[0] == 1


def test_text_does_not_print_a_sequence_file_as_it_is(files, lake):
    write(lake / "s", b"SEQ\x06...")
    with pytest.raises(UnsupportedError, match="SequenceFile"):
        fs(files, "-text", "/s")


def test_sizes():
    sizes = {1023: "1023", 1024: "1 K", 1025: "1.0 K", 1280: "1.3 K", 2**20 - 1: "1.0 M", 3 * 2**30: "3 G"}
    assert {size: human(size) for size in sizes} == sizes
