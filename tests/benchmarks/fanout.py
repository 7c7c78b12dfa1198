"""Fan-outs beside one Ray task per item and multiprocessing.Pool, as ratios from one run.

python -m tests.benchmarks.fanout [--only integers,spin] [--integers N] [--memory N,N,N] ...

A fan-out is timed from `rf.run` to its return, on a Ray that has run a small one before.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from statistics import median
from timeit import repeat

import psutil

import rayflow as rf
from rayflow.cluster import embedded
from tests.benchmarks import fanout_jobs as jobs
from tests.benchmarks.fanout_memory import peak_memory

PARTS = ("integers", "dataclasses", "spin", "skew", "memory")


def descendants():
    return psutil.Process().children(recursive=True)


def cpu_seconds():
    seconds = {}
    for process in [psutil.Process(), *descendants()]:
        with suppress(psutil.Error):
            seconds[process.pid] = sum(process.cpu_times()[:2])
    return seconds


def timed(job, size, **params):
    """Returns the seconds that it took, and the CPU seconds of all processes."""
    before, began = cpu_seconds(), time.perf_counter()
    run = rf.run(job, {"size": size, **params})
    seconds = time.perf_counter() - began
    cpu = sum(each - before.get(pid, 0) for pid, each in cpu_seconds().items())
    assert command("status", run.id)[0]["subtasks"]["succeeded"] == size
    return seconds, cpu


def command(*words):
    """Returns what it printed, and the seconds that it took in a process of its own."""
    began = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-m", "rayflow", *words, "--json"])
    return json.loads(output), time.perf_counter() - began


def show(what, figure, target, detail):
    print(f"{what:<46}{figure:>14}  (target: {target})  {detail}", flush=True)


def ray_tasks_a_second(size, cpus):
    """The better of two timings."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        embedded.prepare_environment()
        embedded.start(folder, cpus)
        import ray

        task = ray.remote(lambda item: None)
        ray.get([task.remote(item) for item in range(500)])
        seconds = min(repeat(lambda: ray.get(list(map(task.remote, range(size)))), number=1, repeat=2))
        ray.shutdown()
    return size / seconds


def against_ray(job, size, baseline, target):
    seconds, cpu = map(median, zip(*(timed(job, size) for _ in range(3)), strict=True))
    detail = f"{size / seconds:,.0f}/s against {baseline:,.0f}/s; {cpu / size * 1e6:.2f} µs of CPU each"
    show(f"{size:,} no-op {job.__name__.lower()}", f"{size / seconds / baseline:,.0f} times", target, detail)


def against_pool(size, cpus):
    """Medians of three alternating repeats, since the margin is smaller than one timing's noise."""
    repeats = []
    with multiprocessing.get_context("spawn").Pool(cpus) as pool:
        pool.map(jobs.spin, range(2000))
        for _ in range(3):
            began = time.perf_counter()
            pool.map(jobs.spin, range(size))
            repeats.append((time.perf_counter() - began, *timed(jobs.Spinning, size)))
    theirs, seconds, cpu = map(median, zip(*repeats, strict=True))
    detail = f"{seconds:.1f} s against {theirs:.1f} s; {cpu / size * 1e6:.0f} µs of CPU each"
    show(f"{size:,} of 150 µs, against Pool", f"{theirs / seconds:.2f}", "0.92, aim 0.97", detail)


def skew(cpus, nap):
    ideal = nap * -(-8 // cpus)
    for where, slow in {"spread": range(6000, 100_000, 12_500), "in a row": range(70_000, 70_008)}.items():
        seconds, _ = timed(jobs.Skewed, 100_000, slow=list(slow), nap=nap)
        detail = f"{seconds:.1f} s against {ideal:g} s"
        show(f"8 slow among 100,000, {where}", f"{seconds / ideal:.2f} times", "1.5 at most", detail)


def memory_and_queries(sizes):
    first = None
    for size in sizes:
        with peak_memory() as peak:
            run = rf.run(jobs.Ledger, {"size": size}, tolerance="1%")
        assert run.result == str(size)
        first = first or peak.size
        detail = f"{peak.size / first:.2f} times the first; {peak.name}"
        target = "600 MB; 1.3 times at ten million, 1.5 at a hundred"
        show(f"{size:,}: peak memory of a process", f"{peak.size / 1e6:.0f} MB", target, detail)
        last = f"{(size - 1) * 2654435761 % 2**32:08x}"
        for what, words in {"failed": ("--status", "FAILED"), "search": ("--search", last)}.items():
            rows, seconds = command("subtasks", run.id, *words)
            assert len(rows) == (len(range(7, size, 10_000)) if what == "failed" else 1)
            detail = f"{len(rows):,} rows, with the command's start"
            show(f"{size:,}: subtasks {' '.join(words)}", f"{seconds:.2f} s", "2 s at ten million", detail)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(PARTS), help="default: %(default)s")
    parser.add_argument("--cpus", type=int, default=psutil.cpu_count())
    parser.add_argument("--ray-tasks", type=int, default=10_000)
    parser.add_argument("--integers", type=int, default=10_000_000)
    parser.add_argument("--dataclasses", type=int, default=10_000_000)
    parser.add_argument("--spin", type=int, default=200_000)
    parser.add_argument("--slow", type=float, default=2, help="seconds that each slow subtask takes")
    parser.add_argument("--memory", default="1_000_000,10_000_000,100_000_000", help="default: %(default)s")
    given = parser.parse_args()
    parts = given.only.split(",")
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if {"integers", "dataclasses"} & set(parts):
        # In a process of its own, so that rayflow starts its usual private Ray afterwards.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            baseline = pool.apply(ray_tasks_a_second, (given.ray_tasks, given.cpus))
    with tempfile.TemporaryDirectory() as home:
        for name in [name for name in os.environ if name.startswith(("RAYFLOW_", "RAY_ADDRESS"))]:
            del os.environ[name]
        os.environ.update(RAYFLOW_HOME=home, RAYFLOW_CPUS=str(given.cpus))
        rf.run(jobs.Spinning, {"size": 20_000})
        if "memory" in parts:  # First, while no process has grown.
            memory_and_queries([int(size) for size in given.memory.split(",")])
        if "integers" in parts:
            against_ray(jobs.Integers, given.integers, baseline, "750, aim 1,500")
        if "dataclasses" in parts:
            against_ray(jobs.Dataclasses, given.dataclasses, baseline, "300, aim 600")
        if "spin" in parts:
            against_pool(given.spin, given.cpus)
        if "skew" in parts:
            skew(given.cpus, given.slow)


if __name__ == "__main__":
    main()
