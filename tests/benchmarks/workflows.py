"""What durability costs a workflow, beside bare Ray, as ratios from one run.

python -m tests.benchmarks.workflows [--only chain,fork,cold] [--repeats 5] [--chain 200] [--fork 100]

Each figure is the median of the repeats, which alternate between the sides.

In the chain, a step and a bare task both add one to the number before. Every run starts workers of its own,
so a step has two figures: on warm workers, from the end of the first step to that of the last as the store
has them, and as its share of the whole call of `rf.run`. Short steps share Ray tasks, and bare tasks do not.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import rayflow as rf
from rayflow.cluster import embedded
from rayflow.store import runs
from tests.benchmarks import peer_jobs

NOTHING = '<python xmlns="uri:rayflow:action:1.0"><function>steps.py:nothing</function></python>'
BARE = "import ray; ray.init('local', include_dashboard=False); ray.get(ray.remote(lambda: 0).remote())"


def app(folder, start, nodes):
    """Graphs share a folder, and so their workers."""
    folder.mkdir(exist_ok=True)
    (folder / "steps.py").write_text("def nothing():\n    pass\n")
    path = folder / f"{start}-{len(nodes)}.xml"
    path.write_text(
        f'<workflow-app xmlns="uri:oozie:workflow:1.0" name="{path.stem}"><start to="{start}"/>'
        f'{"".join(nodes)}<kill name="fail"><message>failed</message></kill><end name="end"/></workflow-app>'
    )
    return path


def action(name, then):
    return f'<action name="{name}">{NOTHING}<ok to="{then}"/><error to="fail"/></action>'


def chain_of(folder, size):
    return app(folder, "a0", [action(f"a{n}", f"a{n + 1}" if n + 1 < size else "end") for n in range(size)])


def fork_of(folder, size):
    paths = "".join(f'<path start="a{n}"/>' for n in range(size))
    nodes = [f'<fork name="fork">{paths}</fork><join name="join" to="end"/>']
    return app(folder, "fork", nodes + [action(f"a{n}", "join") for n in range(size)])


def side_by_side(repeats, *sides):
    """After one round that is not counted."""
    rounds = []
    for _ in range(repeats + 1):
        seconds = []
        for side in sides:
            began = time.perf_counter()
            side()
            seconds.append(time.perf_counter() - began)
        rounds.append(seconds)
    return [median(each) for each in zip(*rounds[1:], strict=True)]


def chain(folder, repeats, size):
    import ray

    task, path, rounds = ray.remote(peer_jobs.add_one), chain_of(folder, size), []

    def bare():
        number = 0
        for _ in range(size):
            number = task.remote(number)
        assert ray.get(number) == size

    def steps():
        rounds.append(run := rf.run(peer_jobs.chain, {"size": size}))
        assert run.result == size

    def actions():
        rounds.append(rf.run(path))

    of_steps, theirs, of_actions = (each / size for each in side_by_side(repeats, steps, bare, actions))
    print(f"chain of {size}: {theirs * 1000:.2f} ms a bare task")
    for name, whole, timed in (("step", of_steps, rounds[2::2]), ("XML action", of_actions, rounds[3::2])):
        warm = median(map(seconds_between_ends, timed))
        print(
            f"  {warm * 1000:.2f} ms a Python {name} on warm workers: {warm / theirs:.1f} times; "
            f"{whole * 1000:.2f} ms with the whole run's start and end: {whole / theirs:.1f} times"
        )


def seconds_between_ends(run):
    with run._client.store.database.read() as connection:
        ends = [each.ended_at for each in runs.records_of(connection, run.id) if each.kind != "return"]
    return (max(ends) - min(ends)) / (len(ends) - 1)


def fork(folder, repeats, size):
    small, large = fork_of(folder, size), fork_of(folder, 10 * size)
    short, long = side_by_side(repeats, lambda: rf.run(small), lambda: rf.run(large))
    print(f"fork of {10 * size:,}: {long:.2f} s, of {size:,}: {short:.2f} s: {long / short:.1f} times")


def cold(folder, repeats):
    path = chain_of(folder, 3)
    # Without this file in its home, stock Ray asks the cloud metadata addresses where it is.
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    private = {"HOME": str(folder), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

    def ours():
        with tempfile.TemporaryDirectory() as home:
            command = [sys.executable, "-m", "rayflow", "run", path, "--home", home]
            subprocess.run(command, check=True, capture_output=True)

    def bare():
        subprocess.run(
            [sys.executable, "-c", BARE], env=os.environ | private, check=True, capture_output=True
        )

    mine, theirs = side_by_side(repeats, ours, bare)
    print(f"cold 3-step run: {mine:.2f} s, stock Ray and one task: {theirs:.2f} s: {mine / theirs:.2f} times")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="cold,chain,fork")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--chain", type=int, default=200)
    parser.add_argument("--fork", type=int, default=100, help="the other fork is ten times as wide")
    options = parser.parse_args()
    parts = options.only.split(",")
    with tempfile.TemporaryDirectory() as top:
        os.environ["RAYFLOW_HOME"] = f"{top}/home"
        if "cold" in parts:
            cold(Path(top, "cold"), options.repeats)
        if warm := [part for part in (chain, fork) if part.__name__ in parts]:
            embedded.prepare_environment()
            embedded.start(Path(top), None)
        for part in warm:
            part(Path(top, part.__name__), options.repeats, getattr(options, part.__name__))


if __name__ == "__main__":
    main()
