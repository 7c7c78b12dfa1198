"""A real PostgreSQL for the tests, reached through a socket in a temporary folder."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


class Postgres:
    def __init__(self, programs, folder):
        self.programs, self.folder = programs, folder
        # The server refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(folder, self.user)
        self._run(
            "initdb", "--no-sync", "--auth=trust", "--username=rayflow", "--encoding=UTF8", "--no-locale"
        )

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        done = subprocess.run(command, user=self.user, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self, address="", port=5432):
        options = f"-c listen_addresses='{address}' -c unix_socket_directories='{self.folder}' -c fsync=off"
        options += f" -p {port}"
        self._run("pg_ctl", "--wait", "--log", self.folder / "log", "-o", options, "start")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "--wait", f"--mode={mode}", "stop")

    def move_to(self, host):
        """From now on it is on that host's network, and trusts it. Returns a URL for the other hosts."""
        self.stop()
        with (self.folder / "data" / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet trust\n")
        host.call(self.start, host.address)
        return f"postgresql://rayflow@{host.address}/postgres"

    def url(self, name):
        return f"postgresql://rayflow@/{name}?host={self.folder}&port=5432"

    @contextmanager
    def new_database(self):
        import psycopg

        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        yield self.url(name)
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def started():
    pytest.importorskip("psycopg")
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("PostgreSQL's server is not installed (apt-get install postgresql)")
    # Not under pytest's folder: that is closed to other users, and too long a path for a socket.
    with tempfile.TemporaryDirectory(prefix="rayflow-pg-") as folder:
        server = Postgres(Path(initdb).resolve().parent, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    with started() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """An empty database."""
    with postgres.new_database() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'home' / 'rayflow.db'}"
    return request.getfixturevalue("postgres_url")
