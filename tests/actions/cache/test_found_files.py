"""The files that a call finds by itself: which changes there make it run again."""

import asyncio
import importlib
import shutil
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from rayflow.actions.cache import file_events, found_files
from rayflow.actions.cache.contents import UncacheableError
from rayflow.actions.cache.file_states import FileStates
from rayflow.actions.cache.found_files import FoundFiles, is_in_state
from rayflow.actions.cache.mentions import Mentions
from rayflow.files.filesystem import Files

DAY = Path("lake/day.csv")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DAY.parent.mkdir()
    DAY.write_text("n\n1")


def called(work, *, in_code=()):
    """Returns a function that says whether its value still stands."""
    found, mentions = FoundFiles("/app"), Mentions()
    with file_events.listening(found.note):
        mentions.notice_texts(work())
    states = found.states(FileStates(Files({})), mentions.files, reads=2**20)
    states |= found.of_unseen(FileStates(Files({})), in_code, states)
    return lambda: all(is_in_state(FileStates(Files({})), *each) for each in states.items())


def in_a_thread():
    with ThreadPoolExecutor() as pool:
        return pool.submit(DAY.read_text).result()


@pytest.mark.parametrize("read", [DAY.read_text, lambda: pd.read_csv(DAY), in_a_thread])
def test_a_file_that_it_reads_counts_by_its_bytes(read):
    stands = called(read, in_code=["lake"])
    DAY.write_text("n\n1")
    Path("lake/other.csv").touch()
    assert stands()
    DAY.write_text("n\n2")
    assert not stands()


def test_a_file_that_was_missing_and_a_listing_count():
    def optional():
        with pytest.raises(FileNotFoundError):
            Path("lake/late.csv").read_text()

    calls = called(optional), called(lambda: len(list(Path("lake").glob("*.csv"))))
    assert all(stands() for stands in calls)
    Path("lake/late.csv").touch()
    assert not any(stands() for stands in calls)


def test_a_database_of_sqlites_counts():
    def execute(sql):
        with closing(sqlite3.connect("lake/orders.db")) as database:
            database.execute(sql)

    execute("create table orders (id)")
    stands = called(lambda: execute("select * from orders"))
    assert stands()
    execute("drop table orders")
    assert not stands()


@pytest.mark.parametrize(
    "work",
    [
        lambda: DAY.write_text("mine"),
        lambda: Path(shutil.copy(__file__, "part")).rename(DAY) and None,
        lambda: ("rows", [{"path": str(DAY)}]),
    ],
)
def test_a_file_that_it_writes_or_returns_must_be_as_it_was_left(work):
    stands = called(work)
    assert stands()
    DAY.unlink()
    assert not stands()


def test_a_call_that_changes_what_it_has_read_runs_again():
    assert not called(lambda: DAY.write_text(DAY.read_text() + "0"))()


def test_a_folder_in_the_code_counts_whole_where_python_opened_nothing_in_it():
    stands = called(lambda: None, in_code=["lake/"])
    assert stands()
    DAY.write_text("n\n2")
    assert not stands()


def test_temporary_files_logs_and_imports_do_not_count(tmp_path, monkeypatch):
    def work():
        importlib.import_module("found_late")
        with tempfile.TemporaryDirectory(dir=".") as scratch, tempfile.NamedTemporaryFile(dir="."):
            Path(shutil.copy(DAY, scratch)).read_text()
        with Path("run.log").open("a") as log:
            log.write("called")

    monkeypatch.syspath_prepend(tmp_path)
    Path("found_late.py").touch()
    stands = called(work)
    Path("run.log").unlink()
    Path("found_late.py").unlink()
    assert stands()


def test_calls_that_run_together_each_have_their_own_files():
    async def call(name, together):
        with file_events.listening((found := FoundFiles("/app")).note):
            await together.wait()
            await asyncio.to_thread(Path(name).read_text)
            await together.wait()
        return [Path(each).name for each in found.inputs]

    async def both():
        together = asyncio.Barrier(2)
        return await asyncio.gather(call("a", together), call("b", together))

    Path("a").touch(), Path("b").touch()
    assert asyncio.run(both()) == [["a"], ["b"]]


def test_too_many_files_are_not_cached(monkeypatch):
    monkeypatch.setattr(found_files, "_MOST", 1)
    with pytest.raises(UncacheableError, match="more than 1 files"):
        called(lambda: [Path(name).touch() for name in "abc"])
