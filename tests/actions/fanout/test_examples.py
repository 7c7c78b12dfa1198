import csv
import gzip
import os
import sqlite3
import sys
from contextlib import closing

import pytest

import rayflow as rf
from tests.support.manual import blocks
from tests.support.runs import EXAMPLES, write_app
from tests.support.waiting import until

pytestmark = pytest.mark.ray

FOLDER = EXAMPLES / "processors"


@pytest.fixture
def shop(tmp_path):
    rows = [(n, ("eu", "us", "asia")[n % 3], 2, n, 2 * n + (n % 1000 == 1)) for n in range(1, 6001, 2)]
    with closing(sqlite3.connect(path := tmp_path / "shop ?.db")) as database, database:
        database.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, region, quantity, price, total)")
        database.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?)", rows)
    return path


def test_scan_table(shop):
    run = rf.run(f"{FOLDER}/scan_table.py:ScanTable", {"database": shop, "page": 70}, concurrency=1)
    assert run.result == "3,000 orders, 6 with a wrong total"
    assert run.subtasks(search="order 2001 ")["task"].tolist() == ["range(1961, 2031)"]


def test_walk_folder(tmp_path):
    (deep := tmp_path.joinpath(*"abcdefgh")).mkdir(parents=True)
    for path, text in {deep / "x.csv": "1", tmp_path / "a/caf\udce9": "1", tmp_path / "y.txt": "2"}.items():
        path.write_text(text)
    (deep / "loop").symlink_to(tmp_path)
    run = rf.run(f"{FOLDER}/walk_folder.py:WalkFolder", {"folder": tmp_path}, concurrency=1)
    assert run.result == "3 files, 1 duplicates"
    assert run.subtasks(labels={"suffix": ".csv"})["task"].tolist() == [str(deep / "x.csv")]


def test_clean_up(tmp_path):
    for name in ("old.tmp", "new.tmp", "old.txt"):
        (tmp_path / name).write_text("12345")
        if name.startswith("old"):
            os.utime(tmp_path / name, (0, 0))
    run = rf.run(f"{FOLDER}/clean_up.py:CleanUp", {"folder": tmp_path}, mode="broadcast")
    assert run.result == "5 bytes freed on 1 of 1 nodes"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.tmp", "old.txt"]


def test_export_shards(shop, tmp_path):
    params = {"database": shop, "out": (out := tmp_path / "out")}
    run = rf.run(f"{FOLDER}/export_shards.py:ExportShards", params, shards="0=eu,1=us", concurrency=1)
    assert run.result == "2,000 rows"
    assert sorted(path.name for path in out.iterdir()) == ["_SUCCESS", "part-0.csv", "part-1.csv"]
    assert [row["region"] for row in csv.DictReader((out / "part-1.csv").read_text().splitlines())] == [
        "us"
    ] * 1000


def test_compress_inbox(jobs):
    (jobs.folder / "a.log").write_text("a line\n")
    run = rf.submit(f"{FOLDER}/compress_inbox.py:CompressInbox", {"folder": jobs.folder}, grace="1m")
    jobs.started.append(run)
    until(lambda: not (jobs.folder / "a.log").exists())
    assert run.kill().wait().status == "KILLED"
    assert run.logs() == "stopped after 1 files\n"
    assert gzip.decompress((jobs.folder / "a.log.gz").read_bytes()) == b"a line\n"


def test_the_guide(tmp_path, monkeypatch):
    primes, *uses = blocks("processors.md", "python")
    (xml,) = blocks("processors.md", "xml")
    app = write_app(tmp_path / "app", xml, start="count", files={"primes.py": primes})
    monkeypatch.chdir(app)
    monkeypatch.syspath_prepend(app)
    assert len(uses) == 2
    for code in uses:
        exec(code, {})
    del sys.modules["primes"]
    assert rf.run(app, {"below": 100}).actions()["data"].tolist() == [{"result": "25"}]
