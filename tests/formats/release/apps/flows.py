"""Code that a worker imports. With BROKEN set, parts of it fail. With STALL, parts of it never end."""

import os
import time
from dataclasses import dataclass
from datetime import date

import rayflow as rf


@dataclass(frozen=True)
class Order:
    number: int


def samples():
    """One of each record that users can make."""
    sales = rf.Dataset("/data/sales/${YEAR}${MONTH}${DAY}", every="1w", done_flag="done", name="sales")
    return [
        rf.Failure("load", "OSError: full", "OSError", "Traceback", 2, (("7", "odd"),), "some-run"),
        rf.TaskResult(1, "page", True, "result", "error", "node"),
        rf.ProcessResult(True, 5),
        rf.Cron("30 2 * * *", tz="Europe/Berlin", catch_up="none"),
        rf.Every("1h", concurrency=2),
        rf.FixedDelay("5m"),
        rf.Once("2031-01-01"),
        sales,
        sales.current(-1, 0),
        rf.JobContext(shard_id=3, shard_parameter="east").task,
        Order(1),
    ]


def key_unless_broken(key):
    if os.environ.get("BROKEN"):
        raise RuntimeError(key)
    return key


@rf.step
def make_samples():
    return samples()


@rf.step
def make_others():
    context = rf.JobContext(7, run_id="some-run", task_results=[samples()[1]])
    try:
        rf.Cron("never")
    except rf.RayflowError as error:
        return context, error


@rf.step(tolerance=1)
def invert(number):
    return 1 / number


@rf.step
def frame(number):
    import pandas as pd

    return pd.DataFrame({"number": [number]})


@rf.step
def same(value):
    return value


@rf.step
def refuse():
    raise ValueError("no")


@rf.step
def key_of(item):
    return key_unless_broken(rf.key())


@rf.step
def total(inverses, frames, keys):
    numbers = [each for each in inverses if not isinstance(each, rf.Failure)]
    return sum(numbers) + sum(int(each["number"][0]) for each in frames) + len(keys)


@rf.workflow
def inner(inverses):
    return same(inverses)


@rf.workflow
def values():
    return {
        "samples": make_samples(),
        "mapped": same.map([*samples(), samples()]),
        "others": make_others(),
        "inverses": inner(invert.map([0, 1, 2])),
        "handled": refuse().on_error(same),
        "chosen": rf.switch(same(True), {True: lambda: samples()[0], False: lambda: None}),
    }


@rf.workflow
def mended(given):
    echo, inverses, frames = same(given), invert.map([0, 1, 2]), frame.map([10, 20])
    handled = same(refuse().on_error(same))
    keys = key_of.map(samples()).after(echo, inverses, frames, handled)
    return echo, handled, total(inverses, frames, keys)


@rf.step
def slowly(item):
    while item.id > 1 and os.environ.get("STALL"):
        time.sleep(1)
    return item


def start(url):
    return rf.ProcessResult(True, "the handle")


def poll(handle):
    return None if os.environ.get("STALL") else handle


@rf.workflow
def unfinished():
    items = [rf.TaskResult(number, "item", True, None, None) for number in range(4)]
    return rf.external(start, poll, "1s"), slowly.options(concurrency=1).map(items)


@rf.workflow(schedule=rf.Cron("30 2 * * *", tz="Europe/Berlin"))
def nightly(day: date = rf.nominal_date(-1)):
    return same(day)
