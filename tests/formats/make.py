"""Writes the store that later versions must open, into a folder here that is named after its schema.

    python -m tests.formats.make

Run it after adding a migration. A folder that has been released is never made again. It needs Linux's
`unshare`, to work under a host name and on a network of its own.
"""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil

from tests.support.actions import alive
from tests.support.gateway import Gateway
from tests.support.waiting import until

HERE = Path(__file__).parent
WORK = Path("/tmp/fixture")
"""Runs record where their code came from, so this is the same on every machine."""
HOST, USER = "example", "tester"


def fill(gateway):
    def command(*words):
        return gateway.cli_json(*words, cwd=WORK)

    command("submit", "greeting", "-Dwho=Zoë", "--wait")
    command("submit", "jobs.py:squares", "-Dcount=4", "--wait")
    gateway.cli("secret", "set", "greeting", "--from-env", "LOGNAME")
    command("submit", "jobs.py:signed_in", "-Ddb_password=made-up-password", "--wait")
    timing = ["--cron=30 2 * * *", "--tz=Europe/Berlin", "--start=2021-01-01", "--catch-up=latest"]
    schedule = command("deploy", "greeting", "--name=nightly", "-Dwho=night", *timing)["schedule_id"]
    until(lambda: gateway.run(schedule)["slots"].get("SUCCEEDED"), seconds=300)
    command("deploy", "daily.py:release")
    made = command("submit", "daily.py:make", "--nominal-time=2021-01-05", "--wait")["id"]
    until(lambda: command("approvals"), seconds=300)
    command("rerun", made, "--wait")
    for target in ("jobs.py:Ship", "jobs.py:small"):
        gateway.ended(command("submit", target)["id"])
    fan_out = command("submit", "jobs.py:Sum", "--concurrency=1")["id"]
    until(lambda: gateway.run(fan_out)["subtasks"]["succeeded"] == 100, seconds=300)


def crash(gateway):
    family = psutil.Process(gateway.process.pid).children(recursive=True)
    gateway.stop(kill=True)
    until(lambda: not any(alive(each.pid) for each in family))


def keep(home):
    with closing(sqlite3.connect(home / "rayflow.db")) as database:
        # The leases have run out, even by a clock that is behind this one.
        database.execute("UPDATE owners SET expires_at = 0")
        [[revision]] = database.execute("SELECT version_num FROM alembic_version")
        dump = "".join(f"{statement}\n" for statement in database.iterdump())
    shutil.rmtree(folder := HERE / revision, ignore_errors=True)
    shutil.copytree(home / "storage", folder / "storage")
    shutil.copy(home / "secret.key", folder)
    (folder / "rayflow.sql").write_text(dump, encoding="utf-8")
    print(f"Wrote {folder}")


def main():
    if socket.gethostname() != HOST:
        setup = f'hostname {HOST} && ip link set lo up && exec "$0" -m tests.formats.make'
        apart = ["unshare", "--map-root-user", "--uts", "--net", "sh", "-c", setup, sys.executable]
        env = {name: value for name, value in os.environ.items() if not name.startswith("RAY")}
        sys.exit(subprocess.run(apart, env=env | {"LOGNAME": USER}).returncode)
    shutil.copytree(HERE / "apps", WORK)
    try:
        gateway = Gateway(WORK / "home", f"--mount=viewfs://lake={WORK}/lake", env={"STALL": "1"}).start()
        try:
            fill(gateway)
        finally:
            crash(gateway)
        keep(gateway.home)
    finally:
        shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
