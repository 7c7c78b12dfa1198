"""rayflow beside Ray Data, Dask, DBOS and Prefect: mapped items a second, and the cost of a step in a chain.

    pip install -e '.[peers]'
    python -m tests.benchmarks.peers [--only rayflow,dask] [--scale 1]

The work is one call of a Python function that adds one to an integer, so nothing is vectorised. Each system
has a process of its own and its default local set-up, with telemetry off. Each form runs once at a tenth of
its size to warm up, and is then timed once, from the call to the result, at a size that takes it a few
seconds. They do not record the same things: read the last lines.
"""

import argparse
import logging
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from importlib.util import find_spec
from typing import NamedTuple

MAP, CHAIN = "map", "chain"
CPUS = os.cpu_count()


class Form(NamedTuple):
    kind: str
    name: str
    size: int
    run: Callable[[int], int]
    """Does that many items or steps, and returns how many it finds done."""


def rayflow(folder):
    os.environ["RAYFLOW_HOME"] = folder
    import rayflow as rf
    from tests.benchmarks import peer_jobs as jobs

    def processor(size):
        run = rf.run(jobs.Numbers, {"size": size})
        return run._client.describe(run.id)["subtasks"]["succeeded"]

    yield Form(MAP, "MapJobProcessor", 2_000_000, processor)
    yield Form(MAP, "step.map", 300_000, lambda size: rf.run(jobs.mapped, {"size": size}).result)
    yield Form(CHAIN, "steps", 1_000, lambda size: rf.run(jobs.chain, {"size": size}).result)
    rf.api.running._default()._client.close()  # Before its home folder goes.


def ray_data(folder):
    from rayflow.cluster import embedded

    embedded.prepare_environment()
    embedded.start(folder, CPUS)
    import ray

    ray.data.DataContext.get_current().enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)

    def add_one(number):
        return number + 1

    def row(row):
        return {"id": add_one(row["id"])}

    def batch(batch):
        return {"id": [add_one(number) for number in batch["id"].tolist()]}

    def rows(size):
        return ray.data.range(size).map(row).materialize().count()

    def batches(size):
        return ray.data.range(size).map_batches(batch).materialize().count()

    yield Form(MAP, "map", 200_000, rows)
    yield Form(MAP, "map_batches, with a loop", 10_000_000, batches)
    ray.shutdown()


def dask(folder):
    from dask import bag
    from distributed import Client

    def add_one(number):
        return number + 1

    def futures(size):
        return len(client.gather(client.map(add_one, range(size), pure=False)))

    def partitions(size):
        return bag.range(size, npartitions=4 * CPUS).map(add_one).count().compute()

    def chain(size):
        number = 0
        for _ in range(size):
            number = client.submit(add_one, number, pure=False)
        return number.result()

    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder}
    with Client(n_workers=CPUS, threads_per_worker=1, **local) as client:
        yield Form(MAP, "client.map", 3_000, futures)
        yield Form(MAP, "bag.map", 30_000_000, partitions)
        yield Form(CHAIN, "client.submit", 1_000, chain)


def dbos(folder):
    from dbos import DBOS

    database = f"sqlite:///{folder}/dbos.sqlite"
    DBOS(
        config={"name": "peers", "system_database_url": database, "enable_otlp": False, "log_level": "ERROR"}
    )

    @DBOS.step()
    def add_one(number):
        return number + 1

    @DBOS.workflow()
    def item(number):
        return number + 1

    @DBOS.workflow()
    def queued(size):
        handles = [queue.enqueue(item, number) for number in range(size)]
        return len([handle.get_result(polling_interval_sec=0.05) for handle in handles])

    @DBOS.workflow()
    def chain(size):
        number = 0
        for _ in range(size):
            number = add_one(number)
        return number

    DBOS.launch()
    queue = DBOS.register_queue("items", polling_interval_sec=0.05)  # By default it would idle for a second.
    yield Form(MAP, "a queue", 200, queued)
    yield Form(CHAIN, "steps", 1_000, chain)
    DBOS.destroy()


def prefect(folder):
    os.environ.update(
        DO_NOT_TRACK="1",
        PREFECT_HOME=folder,
        PREFECT_LOGGING_LEVEL="ERROR",
        PREFECT_SERVER_LOGGING_LEVEL="CRITICAL",  # Stopped amid its records, it prints pages of tracebacks.
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        PREFECT_SERVER_EPHEMERAL_ENABLED="true",
        PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS="300",
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
        PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="false",
    )
    from prefect import flow, task
    from prefect.events.worker import EventsWorker
    from prefect.server.api.server import SubprocessASGIServer

    @task
    def add_one(number):
        return number + 1

    @flow
    def mapped(size):
        return len(add_one.map(range(size)).result())

    @flow
    def chain(size):
        number = 0
        for _ in range(size):
            number = add_one(number)
        return number

    # The chain comes first, so that it does not share the machine with the late records of the map.
    yield Form(CHAIN, "tasks", 200, chain)
    yield Form(MAP, "task.map", 200, mapped)
    EventsWorker.drain_all()
    SubprocessASGIServer().stop()


class System(NamedTuple):
    title: str
    package: str
    forms: Callable
    records: str


SYSTEMS = {
    "rayflow": System(
        "rayflow",
        "rayflow",
        rayflow,
        "each item's payload, result, host and times, and each step's start, end and value, synced to disk "
        "before the run ends. The work runs in worker processes",
    ),
    "ray-data": System(
        "Ray Data",
        "ray",
        ray_data,
        "nothing; results stay in memory. It fuses a chain of maps into one, so it has no figure for a step",
    ),
    "dask": System(
        "Dask",
        "distributed",
        dask,
        "nothing; the scheduler knows each future or partition in memory. The bag's results are only counted",
    ),
    "dbos": System(
        "DBOS",
        "dbos",
        dbos,
        "each item and step in SQL before it goes on (SQLite here; it advises PostgreSQL for production). "
        "The work runs in the caller's process",
    ),
    "prefect": System(
        "Prefect",
        "prefect",
        prefect,
        "each task's states, but no values, in a local server's SQLite, in the background: what is left of "
        "that when a flow returns is not timed. The work runs in the caller's process",
    ),
}


def measure(name, scale):
    """Gives the kind, name, size and seconds of each form."""
    for variable in [
        each for each in os.environ if each.startswith(("RAYFLOW_", "PREFECT_", "DBOS", "DASK_"))
    ]:
        del os.environ[variable]  # They could name a real server.
    os.environ.pop("RAY_ADDRESS", None)
    figures = []
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        for form in SYSTEMS[name].forms(folder):
            size = max(round(form.size * scale), 2)
            form.run(max(size // 10, 2))
            began = time.perf_counter()
            done = form.run(size)
            figures.append((form.kind, form.name, size, time.perf_counter() - began))
            assert done == size, f"{form.name} did {done} of {size}"
    return figures


def show(rows, kind, heading, figure):
    """Every form is compared with rayflow's first."""
    rows = [(label, size, seconds) for of, label, size, seconds in rows if of == kind]
    ours = next((seconds / size for label, size, seconds in rows if label.startswith("rayflow")), None)
    print(f"\n{heading:<50}{'size':>12}{'seconds':>9}")
    for number, (label, size, seconds) in enumerate(rows):
        each, verdict = seconds / size, ""
        if ours and number and not label.startswith("rayflow"):
            verdict = f"rayflow is {max(each / ours, ours / each):,.1f} times "
            verdict += "faster" if ours < each else "SLOWER"
        print(f"{label:<38}{figure(each):>12}{size:>12,}{seconds:>9.1f}  {verdict}".rstrip())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", default=",".join(SYSTEMS), help="default: %(default)s")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    given = parser.parse_args()
    if unknown := set(names := given.only.split(",")) - set(SYSTEMS):
        parser.error(f"there is no system {unknown.pop()}")
    rows, notes, failed = [], [], []
    for name in filter(names.__contains__, SYSTEMS):
        system = SYSTEMS[name]
        if not find_spec(system.package):
            print(f"{system.title} is skipped: it is not installed (pip install -e '.[peers]')", flush=True)
            continue
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            outcome = process.submit(measure, name, given.scale)
        if error := outcome.exception():
            print(f"{system.title} failed: {error.__cause__ or error}", flush=True)
            failed.append(system.title)
            continue
        rows += [(kind, f"{system.title}: {form}", *rest) for kind, form, *rest in outcome.result()]
        notes.append(f"{system.title} {version(system.package)} records {system.records}.")
    show(rows, MAP, "Mapped items a second", lambda each: f"{1 / each:,.0f}")
    show(rows, CHAIN, "Milliseconds for a step in a chain", lambda each: f"{each * 1000:.2f}")
    print("", *notes, sep="\n")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
