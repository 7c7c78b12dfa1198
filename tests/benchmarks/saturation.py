"""How many busy cores one runner can feed. The runner, its store and Ray are real, and the workers simulated.

python -m tests.benchmarks.saturation [--cores 1000,4000] [--fan-outs N] [--database URL]

For each size of cluster it prints how busy the cores were, and what that took of the runner and the store.
The simulator has one core, and its own share shows whether it was the first to give way.
"""

import argparse
import os
import pickle
import tempfile
import time
from contextlib import closing
from functools import partial

from rayflow.api.running import Connection
from rayflow.client.local import LocalClient
from rayflow.cluster import embedded
from rayflow.protocol import messages
from rayflow.settings import Settings
from tests.benchmarks.fanout_jobs import Integers
from tests.support.waiting import until

_WORK_LEFT = 60
"""Seconds of work that are left at the end, since batches shorten as it runs out."""
_REPORT = (
    "{cores:>6,} cores: {busy:.1%} busy, {done:,.0f} subtasks and {calls:,.0f} calls a second. The runner "
    "takes {runner:.0%} of a core, its commits {committing:.0%} of the time, "
    "and the simulator {simulator:.0%} of a core"
)


def measure(client, cores, given):
    import ray

    from tests.benchmarks import simulated_workers

    connection, name, each = Connection(client), f"workers-{cores}", given.milliseconds / 1000
    options = {"name": name, "namespace": messages.NAMESPACE, "num_cpus": 0, "max_concurrency": 10**6}
    workers = ray.remote(simulated_workers.Workers).options(**options).remote(cores, each)
    ray.get(workers.figures.remote())
    [runner] = (ray.get_actor(**found) for found in ray.util.list_named_actors(True) if found["name"] != name)

    def in_runner(function):
        return ray.get(runner.handle.remote(messages.ClientCall(pickle.dumps(function))))

    def figures():
        of_runner = in_runner(simulated_workers.runners_figures)
        return {**of_runner, **ray.get(workers.figures.remote()), "at": time.time()}

    in_runner(partial(simulated_workers.join, name, cores))
    size = int(cores / each * (2 * given.seconds + _WORK_LEFT) / given.fan_outs)
    runs = [connection.submit(Integers, {"size": size}) for _ in range(given.fan_outs)]

    def counts():
        return [client.describe(run.id)["subtasks"]["succeeded"] for run in runs]

    until(lambda: all(counts()), "every fan-out to begin", seconds=600, every=1)
    time.sleep(given.seconds)
    before = figures()
    time.sleep(given.seconds)
    after = figures()
    for run in runs:
        client.kill(run.id)
    assert {run.wait().status for run in runs} == {"KILLED"}
    assert sum(counts()) == figures()["done"], "a subtask has no record"
    ray.kill(workers)
    return {name: (after[name] - before[name]) / (after["at"] - before["at"]) for name in after}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.saturation", description=__doc__)
    parser.add_argument("--cores", default="1000,2000,4000,8000,16000", help="multiples of 50")
    parser.add_argument("--milliseconds", type=float, default=10, help="what a subtask takes")
    parser.add_argument("--fan-outs", type=int, default=1, help="how many share the cores")
    parser.add_argument(
        "--seconds", type=float, default=20, help="it warms up for so long, and then measures"
    )
    parser.add_argument("--database", help="a PostgreSQL URL, in place of SQLite")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        embedded.prepare_environment()
        embedded.start(folder, os.cpu_count())
        with closing(LocalClient(Settings(home=f"{folder}/home", database_url=given.database))) as client:
            Connection(client).run(Integers, {"size": 1})
            for cores in map(int, given.cores.split(",")):
                rates = measure(client, cores, given)
                print(_REPORT.format(cores=cores, busy=rates["worked"] / cores, **rates), flush=True)


if __name__ == "__main__":
    main()
