"""Wrote the store here, with the source of the first release (commit 159fade) and Python 3.11.

    python tests/formats/release/make.py FOLDER_OF_THAT_SOURCE

It needs Linux's `unshare`, to work under a host name and on a network of its own.
"""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).absolute().parent
WORK = Path("/tmp/fixture")
"""Runs record where their code came from, so this is the same on every machine."""
HOST, USER = "example", "tester"


def fill(release):
    env = {name: value for name, value in os.environ.items() if not name.startswith("RAYFLOW")}
    env |= {"PYTHONPATH": release, "PYTHONDONTWRITEBYTECODE": "1", "LOGNAME": USER}
    env |= {"RAYFLOW_HOME": str(WORK / "home"), "RAYFLOW_CPUS": "2", "BROKEN": "1", "STALL": "1"}
    crashed = subprocess.run([sys.executable, "script.py"], cwd=WORK, env=env)
    assert crashed.returncode == -signal.SIGKILL
    time.sleep(5)  # Its Ray follows it.
    deploy = [sys.executable, "-m", "rayflow", "deploy", "flows.py:nightly"]
    subprocess.run(deploy, cwd=WORK, env=env, check=True)


def keep(home):
    with closing(sqlite3.connect(home / "rayflow.db")) as database:
        # The leases have run out, even by a clock that is behind this one.
        database.execute("UPDATE owners SET expires_at = 0")
        dump = "".join(f"{statement}\n" for statement in database.iterdump())
    shutil.rmtree(HERE / "storage", ignore_errors=True)
    shutil.copytree(home / "storage", HERE / "storage")
    (HERE / "rayflow.sql").write_text(dump, encoding="utf-8")


def main(release):
    if socket.gethostname() != HOST:
        setup = f'hostname {HOST} && ip link set lo up && exec "$0" "$@"'
        apart = ["unshare", "--map-root-user", "--uts", "--net", "sh", "-c", setup]
        sys.exit(subprocess.run([*apart, sys.executable, __file__, release]).returncode)
    shutil.copytree(HERE / "apps", WORK, ignore=shutil.ignore_patterns("__pycache__"))
    try:
        fill(release)
        keep(WORK / "home")
    finally:
        shutil.rmtree(WORK)


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).absolute()))
