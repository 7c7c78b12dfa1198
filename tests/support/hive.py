"""One engine for all tests. Each test has a lake and a database of its own."""

import fcntl
import itertools
import shutil
from contextlib import contextmanager
from importlib.util import find_spec
from xml.sax.saxutils import escape

import pytest

from rayflow.model.site import Hive, Site
from tests.support.actions import Bench
from tests.support.waiting import until

_NUMBERS = itertools.count()


def has_ended(folder):
    with (folder / "engine.lock").open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@contextmanager
def engine_in(folder):
    if not (find_spec("pyspark") and shutil.which("javac")):
        pytest.skip("it needs pyspark and a JDK")
    try:
        yield folder
    finally:
        (folder / "engine.sock").unlink(missing_ok=True)  # An engine that nobody can reach ends.
        until(lambda: has_ended(folder), "the engine's end")


@pytest.fixture(scope="session")
def engine_folder(tmp_path_factory):
    with engine_in(tmp_path_factory.mktemp("engine")) as folder:
        yield folder


class HiveBench(Bench):
    def __init__(self, folder, engine, database=None, **settings):
        folder.mkdir(exist_ok=True)
        super().__init__(folder)
        self.site = Site(hive=Hive(engine="spark", folder=str(engine), **settings))
        self.database = database or f"db{next(_NUMBERS)}"
        self.tables = self.lake / f"user/hive/warehouse/{self.database}.db"

    def body(self, script, more=""):
        start = f"CREATE DATABASE IF NOT EXISTS {self.database}; USE {self.database};"
        return f"<hive><query>{start} {escape(script)}</query>{more}</hive>"

    def rows(self, script, more=""):
        """What the script's queries print."""
        before = len(self.log) if (self.folder / "log").exists() else 0
        self.run(self.body(script, more))
        said = ("query.hql:", "running on", "starting Spark", "waiting for", "warning:", "passing over", "$ ")
        return [line for line in self.log[before:].splitlines() if not line.startswith(said)]


@pytest.fixture
def hive(tmp_path, engine_folder):
    return HiveBench(tmp_path, engine_folder)
