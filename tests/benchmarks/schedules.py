"""How late runs begin under many deployed schedules, and what an idle gateway costs.

python -m tests.benchmarks.schedules [--schedules 10000] [--rate 5] [--seconds 60] [--idle 30]

It starts `rayflow serve` on a fresh home, or on the empty database in RAYFLOW_DATABASE_URL. Each schedule
runs a workflow of one fs action. Lateness is from the nominal time to the recorded start of that action.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import psutil

from rayflow.authoring.schedules import Every, Once, build_schedule
from rayflow.schedules import lifecycle
from rayflow.schedules.spec import ScheduleSpec
from rayflow.settings import Settings
from rayflow.store import due_work, runs
from rayflow.store.store import Store
from tests.support.submitting import resolved

WORKFLOW = """<workflow-app xmlns="uri:oozie:workflow:1.0" name="tick"><start to="a"/>
<action name="a"><fs/><ok to="end"/><error to="end"/></action><end name="end"/></workflow-app>"""


def deploy(store, spec, timings):
    with store.database.write() as connection:
        for name, timing in timings.items():
            lifecycle.deploy(
                connection, name, ScheduleSpec.of_run(spec, build_schedule(timing)), user="benchmark"
            )


def workflows(store, until=math.inf):
    table = runs.runs
    with store.database.read() as connection:
        return runs.select(connection, runs.ROWS.where(table.c.id.like("%-W"), table.c.nominal_time < until))


def wait_for(condition, gateway):
    while not condition():
        if gateway.poll() is not None:
            sys.exit("the gateway has stopped")
        time.sleep(1)


def have_ended(rows, count):
    return len(rows) >= count and all(row.state.status.ended for row in rows)


def is_at_rest(store):
    with store.database.read() as connection:
        return not due_work.due_schedules(connection, None, time.time(), 1)


def cpu_shares(gateway, seconds):
    """Of one core: the gateway's own process, and that with its embedded Ray."""

    def sample():
        used = {}
        for process in [top := psutil.Process(gateway.pid), *top.children(recursive=True)]:
            with suppress(psutil.Error):
                used[process.pid] = sum(process.cpu_times()[:2])
        return used

    before, _, after = sample(), time.sleep(seconds), sample()
    shares = {pid: (used - before.get(pid, 0)) / seconds for pid, used in after.items()}
    return shares[gateway.pid], sum(shares.values())


def measure(store, gateway, spec, options):
    deploy(store, spec, {f"warm-{n}": Once(datetime.now(UTC)) for n in range(options.rate)})
    wait_for(lambda: have_ended(workflows(store), options.rate), gateway)

    # Far enough ahead for them all to be deployed, and for the idle time to be measured.
    first = math.ceil(time.time() + options.schedules * options.lead / 1000 + options.idle + 5)
    period = math.ceil(options.schedules / options.rate)
    for low in range(0, options.schedules, 100):
        numbers = range(low, min(low + 100, options.schedules))
        starts = {n: datetime.fromtimestamp(first + n // options.rate, UTC) for n in numbers}
        deploy(store, spec, {f"app-{n}": Every(period, start=start) for n, start in starts.items()})
    wait_for(lambda: is_at_rest(store), gateway)
    if time.time() + options.idle > first:
        sys.exit("deploying took too long; raise --lead")
    own, whole = cpu_shares(gateway, options.idle)
    print(f"Idle with {options.schedules:,} schedules: gateway {own:.1%} of a core, with Ray {whole:.1%}")

    last, expected = first + options.seconds, options.seconds * options.rate
    time.sleep(max(last - time.time(), 0))
    wait_for(lambda: have_ended(workflows(store, last), expected + options.rate), gateway)
    rows = [row for row in workflows(store, last) if row.nominal_time >= first]
    assert len({(row.parent_id, row.nominal_time) for row in rows}) == len(rows) == expected
    with store.database.read() as connection:
        begun = [runs.records_of(connection, row.id)[0].started_at - row.nominal_time for row in rows]
    for label, delays in {
        "Created": [r.created_at - r.nominal_time for r in rows],
        "First action": begun,
    }.items():
        median, p99, worst = (sorted(delays)[math.ceil(len(delays) * share) - 1] for share in (0.5, 0.99, 1))
        print(f"{label} after: median {median:.3f} s, 99% {p99:.3f} s, worst {worst:.3f} s")
    print(f"Begun within 1 s: {sum(delay <= 1 for delay in begun) / expected:.1%} of {expected:,} runs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schedules", type=int, default=10_000)
    parser.add_argument("--rate", type=int, default=5, help="schedules that are due each second")
    parser.add_argument("--seconds", type=int, default=60, help="how long runs are measured")
    parser.add_argument("--idle", type=int, default=30, help="how long the idle gateway is measured")
    parser.add_argument("--lead", type=float, default=8, help="milliseconds allowed for each deployment")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RAYFLOW_HOME"] = f"{folder}/home"
        settings = Settings.load()
        store = Store.of(settings)
        (app := Path(folder, "app")).mkdir()
        (app / "workflow.xml").write_text(WORKFLOW)
        spec = resolved(store, Settings.load(), app)
        with subprocess.Popen([sys.executable, "-m", "rayflow", "serve", "--port", "0"]) as gateway:
            try:
                measure(store, gateway, spec, options)
            finally:
                gateway.terminate()


if __name__ == "__main__":
    main()
