import os
import shutil

import pytest

from rayflow.files import syncing
from rayflow.files.filesystem import Files


@pytest.fixture
def synced(monkeypatch):
    """The inode of each file and folder that is synced."""
    inodes = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: inodes.append(os.fstat(descriptor).st_ino))
    return inodes


def test_a_tree_that_another_program_made_again_is_synced_up_to_the_root(tmp_path, synced):
    day = tmp_path / "out" / "2026" / "01"
    for _ in range(2):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        day.mkdir(parents=True)
        (part := day / "part").touch()
        synced.clear()
        syncing.sync_tree(day)
        assert {each.stat().st_ino for each in (part, *part.parents)} <= set(synced)


def test_a_write_does_not_fail_because_its_folder_was_moved_meanwhile(tmp_path):
    with Files({}).open(f"file://{tmp_path}/incoming/part", "wb") as file:
        file.write(b"rows")
        (tmp_path / "incoming").rename(tmp_path / "taken")
    assert (tmp_path / "taken" / "part").read_bytes() == b"rows"


def test_a_delete_does_not_fail_because_another_took_the_parent(tmp_path, monkeypatch):
    (tmp_path / "out" / "day").mkdir(parents=True)
    remove = shutil.rmtree
    monkeypatch.setattr(shutil, "rmtree", lambda _: remove(tmp_path / "out"))
    Files({}).delete(f"file://{tmp_path}/out/day")
    assert not (tmp_path / "out").exists()
