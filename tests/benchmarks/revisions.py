"""This tree beside an earlier revision: a burst of shell runs, and the commands that only read.

python -m tests.benchmarks.revisions [--revision COMMIT | --tree FOLDER] [--only burst,commands,subtasks]

The revision is unpacked with `git archive`. Both sides use this Python and its packages, have their bytecode
compiled, and work on a store that their own code has made. A burst is timed from its first trigger to its
last run's end, on a gateway that has done a few runs. A command's time is that of its whole process, and the
median of repeats that alternate between the sides.
"""

import argparse
import compileall
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from tests.benchmarks import triggers
from tests.support.gateway import Gateway
from tests.support.runs import RAYFLOW, lines_of
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
REVISION = "159fade3119bcd26fd9692e200833c120b2bcf89"
PARTS = ("burst", "commands", "subtasks")
WARM_UP = 64
"""Runs before the burst. They also fill the first page of `rayflow runs`."""
FAILS_EVERY = 10_000
SCAN = """
import rayflow as rf

class Scan(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(range({size}), "item")
        return rf.ProcessResult(ctx.task % {every} != 7, format(ctx.task * 2654435761 % 2**32, "08x"))
"""


@dataclass
class Side:
    tree: Path
    folder: Path

    def __post_init__(self):
        self.folder.mkdir()
        self.home = self.folder / "home"
        # Ray's workers inherit this, and it comes before an installed rayflow.
        self.env = {"PYTHONPATH": str(self.tree), "PYTHONDONTWRITEBYTECODE": ""}
        compileall.compile_dir(self.tree / "rayflow", quiet=1)
        found = self._output(sys.executable, "-c", "import rayflow; print(rayflow.__file__)")
        assert Path(found.strip()).is_relative_to(self.tree), f"{found.strip()} is not in {self.tree}"

    def _output(self, *words):
        done = subprocess.run(
            words, env=os.environ | self.env, cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def command(self, *words):
        return self._output(*RAYFLOW, *words, "--home", self.home)

    def burst(self, size, connections):
        """Returns the seconds that it took."""
        gateway, out = Gateway(self.home, env=self.env).start(), self.folder / "out"
        try:
            token = triggers.deploy(gateway, out)
            for numbers in filter(None, (range(WARM_UP), range(WARM_UP, WARM_UP + size))):
                began = time.perf_counter()
                triggers.rate(gateway.process, gateway.port, token, numbers, connections)
                # The file first, since asking the gateway takes time from the runs.
                until(
                    lambda n=numbers.stop: out.exists() and len(lines_of(out)) >= n, seconds=3600, every=0.1
                )
                until(lambda n=numbers.stop: triggers.succeeded(gateway) >= n)
            seconds = time.perf_counter() - began
        finally:
            gateway.stop()
        assert sorted(map(int, lines_of(out))) == list(range(WARM_UP + size)), "a run was lost, or ran twice"
        return seconds

    def fan_out(self, size):
        """Runs one, and returns its id."""
        (app := self.folder / "app").mkdir()
        (app / "scan.py").write_text(SCAN.format(size=size, every=FAILS_EVERY))
        words = f"{app}/scan.py:Scan", "--tolerance", "1%", "--json"
        return json.loads(self.command("run", *words))["id"]


def unpack(revision, folder):
    done = subprocess.run(["git", "archive", revision, "rayflow"], cwd=ROOT, capture_output=True)
    if done.returncode:
        sys.exit(f"cannot unpack {revision}: {done.stderr.decode().strip()}; --tree takes a folder instead")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder


def show(what, now, earlier, target):
    print(
        f"{what}: {now:.2f} s against {earlier:.2f} s, {earlier / now:.2f} times as fast (target: {target})",
        flush=True,
    )


def compare(what, target, commands, check, repeats):
    """`commands` has each side with its words, and `check` is given each output."""
    times = [[] for _ in commands]
    for _ in range(repeats + 1):  # The first only warms up.
        for (side, words), taken in zip(commands, times, strict=True):
            began = time.perf_counter()
            output = side.command(*words)
            taken.append(time.perf_counter() - began)
            assert check(output), output
    show(what, *(median(taken[1:]) for taken in times), target)


def commands(sides, repeats):
    listing = [(side, ["runs"]) for side in sides]
    compare("rayflow runs", "1.5, aim 2.5", listing, lambda text: text.count("SUCCEEDED") == 50, repeats)
    newest = [(side, ["status", json.loads(side.command("runs", "--json"))[0]["id"]]) for side in sides]
    compare("rayflow status", "1.5, aim 2.5", newest, lambda text: "SUCCEEDED" in text, repeats)


def subtasks(sides, size, repeats):
    failed = len(range(7, size, FAILS_EVERY))
    listing = [(side, ["subtasks", side.fan_out(size), "--status", "FAILED"]) for side in sides]
    whole = [(side, [*words, "--json"]) for side, words in listing]
    what, target = f"the {failed:,} failed among {size:,} subtasks", "2, aim 4"
    compare(f"{what}, as JSON", target, whole, lambda text: len(json.loads(text)) == failed, repeats)
    compare(f"{what}, the table's first page", target, listing, lambda text: "FAILED" in text, repeats)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument("--revision", default=REVISION, help="default: %(default)s")
    earlier.add_argument("--tree", type=Path, help="a folder that holds the earlier `rayflow` package")
    parser.add_argument("--only", default=",".join(PARTS), help="default: %(default)s")
    for name, default in {"burst": 5000, "connections": 64, "subtasks": 10_000_000, "repeats": 9}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    if unknown := (parts := set(options.only.split(","))).difference(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}; there are {', '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tree = options.tree.resolve() if options.tree else unpack(options.revision, folder / "tree")
        sides = [Side(ROOT, folder / "now"), Side(tree, folder / "earlier")]
        if parts & {"burst", "commands"}:
            size = options.burst if "burst" in parts else 0
            seconds = [side.burst(size, options.connections) for side in sides]
            if size:
                show(f"{size:,} one-action shell runs", *seconds, "3, aim 6")
        if "commands" in parts:
            commands(sides, options.repeats)
        if "subtasks" in parts:
            subtasks(sides, options.subtasks, options.repeats)


if __name__ == "__main__":
    main()
