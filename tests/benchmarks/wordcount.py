"""Word count as a streaming job, beside the same mapper and reducer in a `LC_ALL=C sort` pipeline.

    python -m tests.benchmarks.wordcount [--megabytes 1000] [--uniq]

The job is timed as a whole `rayflow run`, with the start and end of its Ray. Its output must equal both the
pipeline's and, with `--uniq`, that of `sort | uniq -c`.
"""

import argparse
import filecmp
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from tests.support.runs import EXAMPLES, RAYFLOW

APP = EXAMPLES / "wordcount"


def write_text(path, size, vocabulary):
    """Lines of twelve words, whose frequencies follow Zipf's law as those of real text do."""
    draw = np.random.default_rng(1)
    letters = draw.integers(ord("a"), ord("z") + 1, (vocabulary, 12), np.uint8)
    lengths = np.minimum(
        2 + np.log10(np.arange(1, vocabulary + 1)).astype(int) + draw.integers(0, 4, vocabulary), 12
    )
    words = np.array([row[:length].tobytes() for row, length in zip(letters, lengths, strict=True)], object)
    with path.open("wb") as file:
        while file.tell() < size:
            ranks = (vocabulary ** draw.random((10_000, 12))).astype(int) - 1
            file.write(b"".join(b" ".join(line) + b"\n" for line in words[ranks].tolist()))


def measure(command, **options):
    """Seconds, CPU seconds, and the most memory that any one of its processes had resident."""
    mark = str(time.time_ns())
    env = os.environ | {"WORDCOUNT_BENCHMARK": mark, "LC_ALL": "C"} | options.pop("env", {})
    began, peak, ours, cpu = time.perf_counter(), 0, {}, {}
    with subprocess.Popen(command, env=env, **options) as top:
        while True:
            # By their environment, since a program's guard is no descendant of the command.
            for process in psutil.process_iter():
                with suppress(psutil.Error):
                    if ours.get(process) or process.environ().get("WORDCOUNT_BENCHMARK") == mark:
                        ours[process] = True
                        peak, cpu[process] = (
                            max(peak, process.memory_info().rss),
                            sum(process.cpu_times()[:2]),
                        )
            with suppress(subprocess.TimeoutExpired):
                top.wait(0.5)
                break
    if top.returncode:
        sys.exit(f"{command} exited with status {top.returncode}")
    return time.perf_counter() - began, sum(cpu.values()), peak


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument(
        "--vocabulary", type=int, default=200_000, help="how many words there are to draw from"
    )
    parser.add_argument("--uniq", action="store_true", help="also compare the output with `sort | uniq -c`")
    given = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "books").mkdir()
        write_text(folder / "books/text.txt", given.megabytes * 10**6, given.vocabulary)
        job = [*RAYFLOW, "run", APP, "--home", folder / "home", "--mount", f"hdfs://={folder}"]
        pipeline = 'set -o pipefail; cat books/* | "$0/mapper.py" | sort | "$0/reducer.py" > pipeline'
        results = {
            "rayflow": measure(job, stdout=subprocess.DEVNULL),
            "sort pipeline": measure(["bash", "-c", pipeline, APP], cwd=folder, stderr=subprocess.DEVNULL),
        }
        if given.uniq:
            uniq = (
                r"""cat books/* | tr ' ' '\n' | sort | uniq -c | awk '$2 != "" {print $2 "\t" $1}' > uniq"""
            )
            measure(["bash", "-c", uniq], cwd=folder)
        for peer in ["pipeline", "uniq"][: 1 + given.uniq]:
            if not filecmp.cmp(folder / "counts/part-00000", folder / peer, shallow=False):
                sys.exit(f"the job's output differs from that of the {peer}")

    print(f"{given.megabytes:,} MB on {os.cpu_count()} cores; the outputs are equal")
    for name, (seconds, cpu, peak) in results.items():
        print(f"{name:14} {seconds:7.1f} s {cpu:7.1f} s of CPU   largest process {peak / 10**6:5.0f} MB")
    print(
        f"rayflow takes {results['rayflow'][0] / results['sort pipeline'][0]:.2f} times the pipeline's time"
    )


if __name__ == "__main__":
    main()
