"""Workflows with batches, setups and async steps. They count their calls in files."""

import asyncio
import os
import sqlite3
import time
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import rayflow as rf


def note(folder, name, text):
    with Path(folder, name).open("a") as file:
        file.write(f"{text}\n")


def wait_for(path):
    while not Path(path).exists():
        time.sleep(0.01)


def double(rows: pa.Table, folder, bad=(), how="raise"):
    numbers = rows["n"].to_pylist()
    note(folder, "calls", len(numbers))
    if (hit := set(numbers) & set(bad)) and not Path(folder, "mended").exists():
        if how == "crash":
            os._exit(1)
        if how == "hang":
            time.sleep(600)
        raise ValueError(f"bad {min(hit)}")
    return pa.table({"twice": pc.multiply(rows["n"], 2)})


def doubling(source, folder, bad=(), how="raise", **options):
    return rf.workflow(lambda: rf.step(double, **options).map(source, folder=folder, bad=bad, how=how))


@dataclass
class Point:
    x: int


def as_table(rows: pa.Table):
    return rows.append_column("day", pa.array([date(2026, 1, 5)] * len(rows)))


def as_frame(rows: pd.DataFrame):
    return rows.assign(kind=pd.Categorical(["a"] * len(rows)), half=rows["n"] / 2)


def as_array(rows: np.ndarray):
    rows = np.array([row["n"] for row in rows]) if rows.dtype == object else rows
    return np.ones((len(rows), 3), np.float32) * rows.reshape(-1, 1).astype(np.float32)


async def as_list(rows: list):
    await asyncio.sleep(0)
    return [(Point(row["n"]), Decimal(row["n"])) for row in rows]


def same(value):
    return value


@rf.workflow
def every_form(path: str):
    table = pa.table({"n": range(7)})
    sources = [table, table.to_pandas(), table.to_pylist(), rf.parquet(path)]
    functions = (as_table, as_frame, as_array, as_list)
    return [[rf.step(function, batch=3).map(source) for source in sources] for function in functions]


@rf.step(tolerance=1)
def invert(n):
    return 12 // n


@rf.step(batch=2, tolerance=1)
def invert_all(numbers: list):
    return [12 // n for n in numbers]


@rf.step(batch=3)
def add_all(left: np.ndarray, right: np.ndarray):
    return (left + right).tolist()


@rf.step
def add(left, right, more=0):
    return left + right + more


@rf.workflow
def chains():
    firsts = invert, invert_all
    return [second.map(first.map([1, 0, 3, 24, 6])) for first in firsts for second in firsts]


@rf.workflow
def pairs(size: int = 3):
    left = invert.map([1, 2, 3])
    return add.map(left, range(size), more=100), list_of(add_all.map(left, range(size)))


@rf.step
def list_of(values: list):
    return values


def connection():
    """SQLite refuses to be closed from another thread."""
    folder, opened = os.environ["NOTES"], sqlite3.connect(":memory:")
    note(folder, "setups", f"open {os.getpid()}")
    yield opened
    opened.close()
    print("closing the connection")
    note(folder, "setups", f"close {os.getpid()}")
    if Path(folder, "fails").exists():
        raise OSError("the commit failed")


@rf.step(setup=connection)
def query(n, database):
    return database.execute("select ? + 1", [n]).fetchone()[0]


@rf.workflow
def querying():
    return query(10), query.map(range(50))


def no_model():
    note(os.environ["NOTES"], "setups", "tried")
    raise FileNotFoundError("model.bin")


@rf.workflow
def without_model():
    return rf.step(lambda rows, model: rows, name="embed", batch=10, setup=no_model).map(range(100_000))


@rf.workflow
def one(n: int, folder: str):
    return counted(n, folder)


@rf.step(num_cpus=0)
def counted(n, folder):
    note(folder, "at-once", 1)
    time.sleep(0.05)
    note(folder, "at-once", -1)
    return 12 // (n or Path(folder, "mended").exists())


@rf.workflow
def each(folder: str, tolerance: int):
    return one.map([1, 0, 2, 3, 4], folder=folder, concurrency=2, tolerance=tolerance)


def slow_first(item, folder):
    note(folder, "first", item)
    if item == 0:
        wait_for(Path(folder, "gate"))
        if not Path(folder, "mended").exists():
            raise ValueError("the slowest failed")
    return item * 10


def second(item, folder):
    note(folder, "second", item)
    return item + 1


def overlapping(folder, batched):
    def as_step(function):
        if not batched:
            return rf.step(function)
        return rf.step(
            lambda items, folder: [function(e, folder) for e in items], batch=1, name=function.__name__
        )

    first, then = as_step(slow_first), as_step(second)
    return rf.workflow(lambda: then.map(first.map(range(6), folder=folder), folder=folder))
