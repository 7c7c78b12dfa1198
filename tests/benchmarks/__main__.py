"""Runs the benchmarks one after another, each in a process of its own, and exits with 1 if any failed.

They need the extra `test`, `peers` for the peers and the model, and `spark` for Hive.
Each also runs alone and takes sizes of its own: see `python -m tests.benchmarks.NAME --help`.
"""

import argparse
import os
import platform
import subprocess
import sys
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import psutil

QUICK = {
    "fanout": "--ray-tasks 200 --integers 9000 --dataclasses 900 --spin 2000 --memory 5000,20000 --slow 0.2",
    "batches": "--only bad,memory,requests --rows 50000 --requests 400 --repeats 1",
    "saturation": "--cores 50 --seconds 1",
    "workflows": "--repeats 1 --chain 5 --fork 2",
    "peers": "--scale 0.01",
    "python_values": "--megabytes 4 --items 500",
    "cache": "--items 2000 --repeats 1",
    "schedules": "--schedules 20 --rate 1 --seconds 3 --idle 1 --lead 200",
    "triggers": "--burst 20 --connections 4 --rounds 1",
    "revisions": "--tree . --burst 4 --subtasks 5000 --repeats 1",
    "console": "--runs 200 --subtasks 5000 --schedules 5 --repeats 1",
    "finding": "--runs 200 --repeats 1",
    "wordcount": "--megabytes 1",
    "hive": "--actions 3",
    "fs_shell": "--repeats 1 --files 5",
}
"""Every benchmark, with the flags that make it tiny."""


def machine():
    processor = platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return (
        f"{processor}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB; "
        f"{platform.system()} {platform.release()}; Python {platform.python_version()}, "
        f"Ray {version('ray')}, rayflow {version('rayflow')}"
    )


def run(name, flags):
    print(f"\n== {name} (load average before it: {os.getloadavg()[0]:.1f})", flush=True)
    # The examples' scripts find Python on the PATH, and no worker should spend its time compiling.
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    command, began = [sys.executable, "-m", f"tests.benchmarks.{name}", *flags], time.perf_counter()
    status = subprocess.run(command, env=env, cwd=Path(__file__).parents[2]).returncode
    ending = f"FAILED with status {status} after" if status else "took"
    print(f"== {name} {ending} {time.perf_counter() - began:.0f} s", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("--only", default=",".join(QUICK), metavar="NAME,...", help="default: %(default)s")
    parser.add_argument(
        "--quick", action="store_true", help="tiny sizes, which only show that each one works"
    )
    given = parser.parse_args()
    names = [name.strip() for name in given.only.split(",")]
    if unknown := [name for name in names if name not in QUICK]:
        parser.error(f"there is no benchmark {unknown[0]!r}; there are {', '.join(QUICK)}")
    print(machine())
    if given.quick:
        print("The sizes are tiny, so the figures mean nothing.")
    if failed := [name for name in names if not run(name, QUICK[name].split() if given.quick else [])]:
        sys.exit(f"\nFailed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
