"""Large values in Python workflows. Linux only.

python -m tests.benchmarks.python_values [--only frame,many,large] [--megabytes 500] [--items 1000000]

A DataFrame goes through a fork and a join, and the rise of each coordinating process's peak memory is given
as a share of its size. Then `step.map` doubles numbers, and a last step reads them back in order.
Last, maps over 100 KB items, twice as many megabytes in all, give the peak memory of any one process.
"""

import argparse
import os
import tempfile
import time

import rayflow as rf
from tests.authoring import flows
from tests.benchmarks import fanout_jobs as jobs
from tests.benchmarks.fanout_memory import peak_memory
from tests.support.memory import peak_growth

PARTS = ("frame", "many", "large")


def timed(workflow, **params):
    began = time.perf_counter()
    return rf.run(workflow, params).result, time.perf_counter() - began


def frame(megabytes):
    driver, runner = rf.run(flows.family).result
    timed(flows.diamond, megabytes=1)
    with peak_growth(driver, runner) as grown:
        result, seconds = timed(flows.diamond, megabytes=megabytes)
    assert result == 5 * (megabytes * 2**20 // 32)
    print(f"{megabytes} MB through a fork and a join, three frames saved: {seconds:.1f} s")
    for name, size in zip(("the caller", "Ray's driver", "the runner"), grown.values(), strict=True):
        print(f"  {name} rose by {size / 2**20:.1f} MB, {size / 2**20 / megabytes:.1%} of the frame")


def many(items):
    _, least = min((timed(flows.many, count=1) for _ in range(2)), key=lambda each: each[1])
    result, seconds = timed(flows.many, count=items)
    assert result == (items, True)
    print(f"map over {items:,} items, read back in order: {seconds:.1f} s")
    print(f"  {seconds / least:.0f} times a map over one item")


def large(size):
    params = {"count": size // jobs.ITEM_BYTES}
    maps = {
        "step.map, read by a step": lambda: rf.run(jobs.large_map, params).result,
        "a processor's map and reduce": lambda: int(
            rf.run(jobs.LargeItems, params, result_limit=jobs.ITEM_BYTES).result
        ),
        "step.map, read by the caller": lambda: sum(map(len, rf.run(jobs.large_result, params).result)),
    }
    print(f"{size / 1e6:,.0f} MB of 100 KB items, with results as large (target: 1.5 times, aim 1.1)")
    for what, run in maps.items():
        began = time.perf_counter()
        with peak_memory() as peak:
            assert run() == size
        figure = f"{peak.size / 1e6:,.0f} MB, {peak.size / size:.2f} times the value"
        print(f"  {what}: {figure}, in {peak.name}; {time.perf_counter() - began:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(PARTS), help="default: %(default)s")
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--items", type=int, default=1_000_000)
    given = parser.parse_args()
    parts = given.only.split(",")
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if "frame" in parts:
        frame(given.megabytes)
    if "many" in parts:
        many(given.items)
    if "large" in parts:
        large(2 * given.megabytes * 10**6)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["RAYFLOW_HOME"] = home
        main()
