"""How long a search for runs takes in a large store, in Python and over HTTP.

python -m tests.benchmarks.finding [--runs 100000] [--params 40] [--repeats 10]

It fills a fresh home, or the empty database in RAYFLOW_DATABASE_URL. The runs are made up, not run. It exits
with 1 if a median is over 300 ms.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from rayflow.api.running import Connection, connect
from rayflow.client.local import LocalClient
from rayflow.settings import Settings
from rayflow.store import run_writes
from rayflow.store.tables import runs as table
from tests.support import history
from tests.support.gateway import Gateway
from tests.support.waiting import until

BUDGET, BATCH, APPS = 0.3, 5_000, 50
FIRST_DAY = date(2020, 1, 1)
SEARCHES = {
    "the newest": {},
    "by name and status": {"name": "app-0", "status": "FAILED"},
    "by status, in any round": {"status": "KILLED", "any_round": True},
    "in the last hour": {"since": "1h"},
    "by a parameter that all have": {"params": {"property.0": "value 0"}},
    "by a parameter of the oldest": {"params": {"day": FIRST_DAY}},
    "by a value that none has": {"params": {"day": "never"}},
    "by all four": {"name": "app-0", "status": "FAILED", "since": "100w", "params": {"day": FIRST_DAY}},
}


def fill(database, sizes):
    """Each app ran once a day, and every twentieth run failed. One was created each minute."""
    shared = {f"property.{at}": f"value {at}" for at in range(sizes.params - 1)}
    graphs = [history.chain(f"app-{at}", 10) for at in range(APPS)]
    for first in range(0, sizes.runs, BATCH):
        numbers = range(first, min(first + BATCH, sizes.runs))
        days = (str(FIRST_DAY + timedelta(number // APPS)) for number in numbers)
        specs = [
            history.spec_of(graphs[n % APPS], day=day, **shared) for n, day in zip(numbers, days, strict=True)
        ]
        with database.write() as connection:
            run_writes.create_all(connection, [(spec, "ana", None, False) for spec in specs])
    with database.write() as connection:
        at = time.time() - 60 * (sizes.runs - table.c.serial)
        connection.execute(table.update().values(status="SUCCEEDED", created_at=at, ended_at=at))
        connection.execute(table.update().where(table.c.serial % 20 == 1).values(status="FAILED"))
        if not database.is_sqlite:
            connection.exec_driver_sql("ANALYZE")


def median(connection, filters, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        found = connection.runs(**filters)
        times.append(time.perf_counter() - start)
    return statistics.median(times), len(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"runs": 100_000, "params": 40, "repeats": 10}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    sizes, slowest = parser.parse_args(), 0
    with tempfile.TemporaryDirectory() as folder, closing(LocalClient(Settings(home=Path(folder)))) as client:
        fill(client.store.database, sizes)
        gateway = Gateway(Path(folder)).start()
        try:
            until(lambda: "No group" in gateway.http.get("/").text, seconds=300)  # Ray's start would compete.
            print(f"{'median milliseconds':32}{'found':>7}{'Python':>9}{'HTTP':>9}")
            for label, filters in SEARCHES.items():
                here, count = median(Connection(client), filters, sizes.repeats)
                there, same = median(connect(gateway.url, token=gateway.token), filters, sizes.repeats)
                assert count == same, label
                print(f"{label:32}{count:7}{1000 * here:9.0f}{1000 * there:9.0f}", flush=True)
                slowest = max(slowest, here, there)
        finally:
            gateway.stop()
    sys.exit(slowest > BUDGET)


if __name__ == "__main__":
    main()
