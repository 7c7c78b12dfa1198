"""A map whose items are all cached, against the same map of no-ops with no cache.

python -m tests.benchmarks.cache [--items 1000000] [--repeats 3] [--files]

Each time is that of a whole run on a Ray that is up, and the best of the repeats.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import rayflow as rf
from tests.benchmarks import cache_jobs


def timed(count, cache, folder):
    """The run's seconds, and how many items were cached."""
    began = time.perf_counter()
    run = rf.run(cache_jobs.mapped, {"count": count, "cache": cache, "folder": folder})
    return time.perf_counter() - began, run.actions()["cached_items"].sum()


def measure(count, repeats, folder):
    timed(1, False, folder)
    filling, cached = timed(count, True, folder)
    assert cached == 0
    pairs = [(timed(count, False, folder), timed(count, True, folder)) for _ in range(repeats)]
    assert all((plain[1], reused[1]) == (0, count) for plain, reused in pairs)
    plain, reused = (min(seconds for seconds, _ in each) for each in zip(*pairs, strict=True))
    print(f"{count:,} {'names of files' if folder else 'integers'}")
    print(f"  no-ops with no cache: {plain:.2f} s")
    print(f"  no-ops that fill the cache: {filling:.2f} s")
    print(f"  all cached: {reused:.2f} s, {reused / plain:.2f} times the no-ops")


def main(home):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--files", action="store_true", help="make that many empty files, and map over those")
    given = parser.parse_args()
    folder = f"{home}/files" if given.files else None
    for path in map(Path, cache_jobs.items(given.items, folder)) if folder else ():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    measure(given.items, given.repeats, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["RAYFLOW_HOME"] = home
        main(home)
