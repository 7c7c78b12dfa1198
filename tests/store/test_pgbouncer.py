"""A real run on PostgreSQL behind a real PgBouncer, which gives each transaction any of its connections."""

import os
import shutil
import subprocess

import pytest

from tests.support.runs import EXAMPLES, cli_json
from tests.support.waiting import until


@pytest.fixture
def bouncer_url(postgres, postgres_url):
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("PgBouncer is not installed (apt-get install pgbouncer)")
    folder = postgres.folder
    (folder / "users").write_text('"rayflow" ""')
    (folder / "bouncer.ini").write_text(
        f"[databases]\n* = host={folder} port=5432\n[pgbouncer]\nunix_socket_dir = {folder}\n"
        "listen_port = 6432\n"
        f"auth_type = trust\nauth_file = {folder}/users\npool_mode = transaction\nserver_round_robin = 1\n"
    )
    with subprocess.Popen([program, "-q", folder / "bouncer.ini"], user=postgres.user) as process:
        until((folder / ".s.PGSQL.6432").exists)
        yield postgres_url.replace("5432", "6432")
        process.terminate()


def test_a_store_is_made_and_a_fan_out_runs(bouncer_url, tmp_path):
    env = os.environ | {"RAYFLOW_DATABASE_URL": bouncer_url, "RAYFLOW_HOME": str(tmp_path)}
    cli_json("pools", "set", "db", "--slots", 2, env=env)
    run = cli_json("run", EXAMPLES / "nightly", "-Drows=20000", "-Drayflow.pool=db", env=env, cwd=tmp_path)
    assert run["status"] == "SUCCEEDED" and run["subtasks"]["succeeded"] > 1000
