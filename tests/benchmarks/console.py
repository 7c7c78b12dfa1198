"""How long each page of the console takes with a large store, and a search through a large fan-out.

python -m tests.benchmarks.console [--runs 100000] [--subtasks 10000000] [--schedules 1000] [--repeats 10]

It fills a fresh home, or the empty database in RAYFLOW_DATABASE_URL, and starts `rayflow serve` on it. The
records are made up, not run: all of the runs ended in the last day, and they are the slots of one schedule.
Times are of the whole answer over loopback. It exits with 1 if a page's median is over its budget.
"""

import argparse
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from rayflow.authoring.schedules import Once, build_schedule
from rayflow.model.package import DeployOptions, Manifest, Package
from rayflow.model.records import RunState
from rayflow.model.slot import Slot, SlotStatus
from rayflow.model.status import RunStatus
from rayflow.schedules import lifecycle
from rayflow.schedules.spec import ScheduleSpec
from rayflow.settings import Settings
from rayflow.store import apps, runs, tables
from rayflow.store import schedules as schedule_rows
from rayflow.store.storage import log_key
from rayflow.store.store import Store
from tests.support import history
from tests.support.gateway import Gateway
from tests.support.waiting import until

PAGE_BUDGET, SEARCH_BUDGET = 0.3, 2.0
BATCH = 5_000


def deploy(connection, count):
    spec, never = history.spec_of(history.chain("job-0", 3)), build_schedule(Once("2099-01-01"))
    manifest = Manifest("workflow", "job-0", "")
    for name in (f"app-{number}" for number in range(count)):
        apps.add(connection, name, Package("none"), manifest, DeployOptions(), user="benchmark")
        lifecycle.deploy(connection, name, ScheduleSpec.of_run(spec, never), user="benchmark")
    return lifecycle.of_app(connection, "app-0")


def add_runs(connection, schedule_id, numbers, count):
    """In bulk, on the pattern of one that is made in the usual way. Every twentieth failed."""
    spec = history.spec_of(history.chain("job-0", 10), day="2026-01-01", db_password="not-a-real-one")
    pattern = runs.get(connection, history.ended_run(connection, spec))
    first, now, rows, slots = pattern.serial + 1, time.time(), [], []
    for serial, number in enumerate(numbers, first):
        start, status = now - 80_000 * (1 - number / count) - 60, "SUCCEEDED" if number % 20 else "FAILED"
        state = RunState(
            RunStatus(status), None, None if number % 20 else "no table", None, start, start + 30
        )
        run_id = f"{serial:07}{pattern.id[7:]}"
        row = replace(
            pattern, id=run_id, root_id=run_id, serial=serial, name=f"app-{number % 500}", state=state
        )
        columns = {"status": status, "created_at": start, "ended_at": start + 30, "parent_id": schedule_id}
        rows.append({name: getattr(row, name) for name in row.__slots__} | columns)
        at = datetime.fromtimestamp(now // 60 * 60 - 60 * (count - number), UTC)
        slots.append(Slot(number, at, SlotStatus(status), run_id=run_id))
    connection.execute(tables.runs.insert(), rows)
    its_spec = sa.select(tables.specs.c.spec).where(tables.specs.c.run_id == pattern.id).scalar_subquery()
    copies = sa.select(tables.runs.c.id, its_spec).where(tables.runs.c.serial >= first)
    connection.execute(tables.specs.insert().from_select(["run_id", "spec"], copies))
    counter = tables.counters.update().where(tables.counters.c.name == "serial")
    connection.execute(counter.values(value=first + len(rows) - 1))
    schedule_rows.save_slots(connection, schedule_id, slots)


def fill(store, sizes):
    """Gives the paths of the pages and of the searches, by what they show."""
    with store.database.write() as connection:
        schedule_id = deploy(connection, sizes.schedules)
    for first in range(1, sizes.runs + 1, BATCH):
        with store.database.write() as connection:
            add_runs(connection, schedule_id, range(first, min(first + BATCH, sizes.runs + 1)), sizes.runs)
    with store.database.write() as connection:
        chain = history.ended_run(connection, history.spec_of(history.chain("chain", 99)))
        for _ in range(50):  # The list reads the parameters of a run that has an error, to hide its secrets.
            fork = history.ended_run(connection, history.spec_of(history.fork("fork", 86)), error="locked")
        if not store.database.is_sqlite:
            connection.exec_driver_sql("ANALYZE")
    store.storage.append(log_key(chain, "step-0"), b"a line of an action's log\n" * 4_000_000)
    fan_out, last = f"/runs/{history.ended_fan_out(store, sizes.subtasks)}", sizes.subtasks - 1
    pages = {
        "overview": "/",
        "runs": "/runs",
        "runs, failed": "/runs?status=FAILED,KILLED",
        "runs, the oldest": f"/runs?before={sizes.schedules + 100}",
        "runs, a name that none has": "/runs?search=nothing",
        "runs, a user that none has": "/runs?status=SUCCEEDED&user=nobody",
        "a run of 101 nodes": f"/runs/{chain}",
        "a run with an 86-way fork": f"/runs/{fork}",
        "an action with a 100 MB log": f"/runs/{chain}/actions/step-0",
        "schedules": "/schedules",
        "a schedule with every run": f"/schedules/{schedule_id}",
        "its slots of a status that none has": f"/schedules/{schedule_id}?status=TIMEDOUT",
        "apps": "/apps",
        "an app": "/apps/app-0",
        "subtasks": f"{fan_out}/subtasks",
        "subtasks, failed": f"{fan_out}/subtasks?status=FAILED",
        "a subtask": f"{fan_out}/subtasks/{last}",
        "a fan-out": f"{fan_out}/fan-outs/scan",
    }
    searches = {
        "search by label": f"{fan_out}/subtasks?label=order%3Do-{last}",
        "search by text": f"{fan_out}/subtasks?search=checked+{last}",
    }
    return pages, searches


def measure(http, label, path, budget, repeats, expected=""):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        page = http.get(path).raise_for_status().text
        times.append(time.perf_counter() - start)
        assert expected in page, f"{label}: {expected} is not in the page"
    figures = "".join(f"{1000 * each:9.0f}" for each in (times[0], statistics.median(times), max(times)))
    print(f"{label:38}{figures}{1000 * budget:9.0f}", flush=True)
    return statistics.median(times) <= budget


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"runs": 100_000, "subtasks": 10_000_000, "schedules": 1_000, "repeats": 10}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    sizes = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(home=Path(folder))
        store = Store.of(settings)
        pages, searches = fill(store, sizes)
        store.database.close()
        gateway = Gateway(settings.home).start()
        try:
            http = gateway.http
            # Ray's start would compete for the CPUs.
            until(lambda: "No group" in http.get("/").text, seconds=300)
            print(f"{'milliseconds':38}{'first':>9}{'median':>9}{'slowest':>9}{'budget':>9}")
            kept = [measure(http, *page, PAGE_BUDGET, sizes.repeats) for page in list(pages.items())[:-1]]
            start = time.perf_counter()
            kept.append(measure(http, "a fan-out, at first", pages["a fan-out"], PAGE_BUDGET, 3))
            until(lambda: 'id="reading"' not in http.get(pages["a fan-out"]).text, seconds=300)
            reading = time.perf_counter() - start
            kept.append(
                measure(http, "a fan-out, once it is read", pages["a fan-out"], PAGE_BUDGET, sizes.repeats)
            )
            found = f"#{sizes.subtasks - 1}<"
            kept += [measure(http, *each, SEARCH_BUDGET, sizes.repeats, found) for each in searches.items()]
            print(f"The fan-out's page was whole {reading:.1f} s after it was first opened.")
        finally:
            gateway.stop()
    sys.exit(not all(kept))


if __name__ == "__main__":
    main()
