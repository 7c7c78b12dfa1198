"""The files that a call names: when an earlier value still stands, and when none is kept."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from rayflow.actions.cache import file_events, file_states
from rayflow.actions.cache.contents import UncacheableError
from rayflow.actions.cache.file_states import FileStates
from rayflow.actions.cache.named_files import NamedFiles
from rayflow.files.filesystem import Files


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lake/day").mkdir(parents=True)
    (tmp_path / "lake/day/a.csv").write_text("1")


def called(work=lambda: None, **names):
    """Returns a function that says whether its value still stands."""

    def named():
        files = Files({"viewfs://lake": str(Path("lake").absolute())})
        return NamedFiles(files, **{"paths": [], "texts": [], "in_code": [], **names})

    with file_events.listening((first := named()).note):
        work()
    inputs = first.of_inputs(outputs := first.outputs())
    return lambda: (now := named()).of_inputs(outputs) == inputs and now.are_intact(outputs)


@pytest.mark.parametrize(
    "names",
    [
        {"paths": ["lake"]},
        {"texts": ["lake/day"]},
        {"texts": ["lake/day/a.csv"]},
        {"texts": ["lake/*/*.csv"]},
        {"texts": ["viewfs://lake/day"]},
        {"in_code": ["lake/day/a.csv"]},
    ],
    ids=str,
)
def test_an_input_counts_by_its_bytes(names):
    stands = called(**names)
    Path("lake/day/a.csv").write_text("1")
    assert stands()
    Path("lake/day/a.csv").write_text("2")
    assert not stands()


def test_a_file_that_appears_counts():
    of_folder, of_file = called(texts=["lake/day"]), called(texts=["lake/day/b.csv"])
    of_prefix, of_words = called(in_code=["lake/day"]), called(texts=["/", ".", "https://lake/day/b.csv"])
    Path("lake/day/b.csv").touch()
    assert not of_folder() and not of_file() and of_prefix() and of_words()


def test_a_copy_that_keeps_size_and_time_is_noticed_without_reading():
    states, before = FileStates(Files({})), Path(name := "lake/day/a.csv").stat()
    first = states.of(name)
    Path(name).write_text("2")
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert states.of(name) != first


def test_an_output_file_must_be_as_the_call_left_it():
    stands = called(lambda: Path("out.csv").write_text("mine"), texts=["out.csv"])
    assert stands()
    Path("out.csv").write_text("another call's")
    assert not stands()


def test_a_log_and_a_folder_of_outputs_may_grow():
    def work():
        Path("out/x").mkdir(parents=True, exist_ok=True)
        Path("out/x", os.urandom(4).hex()).write_text("")
        with Path("calls.log").open("a") as log:
            log.write("called")

    stands = called(work, texts=["out/x", "calls.log"])
    work()
    assert stands()
    Path("out").rename("moved")
    assert not stands()


def read_and_write():
    Path("lake/day/b.csv").write_text(Path("lake/day/a.csv").read_text())


@pytest.mark.parametrize(
    ("work", "names"),
    [
        (read_and_write, {"texts": ["lake/day"]}),
        (lambda: Path("lake/b.csv").write_text(""), {"paths": ["lake"]}),
        (lambda: os.system("echo 2 > lake/day/a.csv"), {"texts": ["lake/day/a.csv"]}),
    ],
)
def test_an_input_that_changes_during_the_call_is_not_cached(work, names):
    with pytest.raises(UncacheableError, match="has changed while it ran"):
        called(work, **names)


def test_a_folder_too_large_to_compare_is_not_cached(monkeypatch):
    monkeypatch.setattr(file_states, "_MOST_IN_FOLDER", 1)
    with pytest.raises(UncacheableError, match="more than 1 files"):
        called(paths=["lake"])


@pytest.mark.parametrize("lists", [False, True])
def test_objects_in_s3_count(s3_url, monkeypatch, lists):
    monkeypatch.setattr(file_states, "_LISTED_FROM", 1)
    monkeypatch.setattr(file_states, "_COARSE_TICK", 0)
    files, names = Files({}), [f"{s3_url}/day/a.csv", f"{s3_url}/day", f"{s3_url}/day/*.csv"]
    seen = set()
    for text in (b"1", b"22"):
        files.write_bytes(names[0], text)
        states = [FileStates(files, lists=lists).of(name) for name in names]
        assert states == [FileStates(files).of(name) for name in names]
        seen.update(states)
    assert len(seen) == 6


def test_looking_at_an_open_database_leaves_its_lock():
    write = [
        sys.executable,
        "-c",
        "import sqlite3; sqlite3.connect('a.db', timeout=0).execute('BEGIN IMMEDIATE')",
    ]
    with closing(sqlite3.connect("a.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE t (n)")
        database.execute("BEGIN IMMEDIATE")
        called(paths=["a.db"])
        assert "database is locked" in subprocess.run(write, capture_output=True, text=True).stderr
