"""A call of rayflow's `hadoop fs` from a script, beside one of Hadoop's own FsShell on the same folder.

python -m tests.benchmarks.fs_shell [--repeats 9] [--files 1000]
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from rayflow.actions.hadoop.script_path import hadoop_commands
from tests.support.actions import Bench, write
from tests.support.fs_shell import real_classpath


def seconds(argv, env):
    began = time.perf_counter()
    subprocess.run(argv, env=env, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--files", type=int, default=1000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        bench, env = Bench(Path(name)), dict(os.environ)
        for number in range(given.files):
            write(bench.lake / f"many/part-{number}", "line\n")
        large = write(bench.folder / "large", os.urandom(given.files * 100_000))
        real = ["java", "-cp", real_classpath(bench.folder), "org.apache.hadoop.fs.FsShell"]
        ctx = bench.context("<shell/>")
        with ctx.log, hadoop_commands(ctx, env):
            for line in (
                "-test -e @/many",
                "-cat @/many/part-0",
                "-du -s @/many",
                "-ls @/many",
                f"-put -f {large} @/l",
            ):
                sides = (
                    ["hadoop", "fs", *line.replace("@", "").split()],
                    [*real, *line.replace("@", str(bench.lake)).split()],
                )
                rounds = [[seconds(argv, env) for argv in sides] for _ in range(given.repeats)]
                ours, theirs = map(statistics.median, zip(*rounds, strict=True))
                print(f"{line.split()[0]:6} {ours:.2f} s, Hadoop {theirs:.2f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
