"""Large values in Python workflows. Linux only.

python -m tests.benchmarks.python_values [--megabytes 500] [--items 1000000]

A DataFrame goes through a fork and a join, and the rise of each coordinating process's peak memory is given
as a share of its size. Then `step.map` doubles numbers, and a last step reads them back in order.
"""

import argparse
import os
import tempfile
import time

import rayflow as rf
from tests.authoring import flows
from tests.support.memory import peak_growth


def timed(workflow, **params):
    began = time.perf_counter()
    return rf.run(workflow, params).result, time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--items", type=int, default=1_000_000)
    given = parser.parse_args()
    driver, runner = rf.run(flows.family).result
    timed(flows.diamond, megabytes=1)
    with peak_growth(driver, runner) as grown:
        result, seconds = timed(flows.diamond, megabytes=given.megabytes)
    assert result == 5 * (given.megabytes * 2**20 // 32)
    print(f"{given.megabytes} MB through a fork and a join, three frames saved: {seconds:.1f} s")
    for name, size in zip(("the caller", "Ray's driver", "the runner"), grown.values(), strict=True):
        print(f"  {name} rose by {size / 2**20:.1f} MB, {size / 2**20 / given.megabytes:.1%} of the frame")
    _, least = min((timed(flows.many, count=1) for _ in range(2)), key=lambda each: each[1])
    result, seconds = timed(flows.many, count=given.items)
    assert result == (given.items, True)
    print(f"map over {given.items:,} items, read back in order: {seconds:.1f} s")
    print(f"  {seconds / least:.0f} times a map over one item")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["RAYFLOW_HOME"] = home
        main()
