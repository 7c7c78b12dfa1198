"""Most of the time of a command that only reads is its imports."""

import os
import subprocess
import sys

import pytest
import typer

from rayflow.cli.main import app
from rayflow.settings import Settings
from rayflow.store.store import Store
from tests.support import history
from tests.support.runs import RAYFLOW

LIBRARIES = "alembic fastapi fsspec httpx javaproperties lxml pandas psutil pyarrow.dataset ray rich.console"
OWN = (
    "actions authoring cli.running control driver.messages engine gateway hive model.graph oozie protocol "
    "runner schedules store.run_writes submission worker"
)
NEVER = {*LIBRARIES.split(), "sqlalchemy.dialects.postgresql", *(f"rayflow.{name}" for name in OWN.split())}
LIST_MODULES = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from rayflow.cli.main import main
main()
"""


@pytest.fixture(scope="module")
def filled_home(tmp_path_factory):
    """Run 1 is a chain, and run 2 a fan-out with failures."""
    settings = Settings(home=tmp_path_factory.mktemp("start"))
    store = Store.of(settings)
    with store.database.write() as connection:
        history.ended_run(connection, history.spec_of(history.chain("chain", 2)))
    history.ended_fan_out(store, 2 * history.FAILS_EVERY)
    store.close()
    return settings.home


@pytest.mark.parametrize(
    ("words", "shown", "unneeded"),
    [
        ("runs", "chain", {"numpy", "pyarrow"}),
        ("status 0000001", "step-1", {"numpy", "pyarrow"}),
        ("subtasks 0000002 --status FAILED", "FAILED", set()),
        ("subtasks 0000002 --status FAILED --json", "FAILED", set()),
    ],
)
def test_a_command_that_only_reads_imports_only_what_it_needs(filled_home, words, shown, unneeded):
    command = [sys.executable, "-c", LIST_MODULES, *words.split(), "--home", filled_home]

    done = subprocess.run(command, capture_output=True, text=True, check=True)

    assert shown in done.stdout
    assert (NEVER | unneeded).intersection(done.stderr.split()) == set()


def test_a_reader_that_has_gone_is_no_fault(filled_home, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as out:
        done = subprocess.run([*RAYFLOW, "runs", "--home", filled_home], stdout=out, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_closed_output_is_no_fault():
    assert subprocess.run(["sh", "-c", '"$@" >&-', "sh", *RAYFLOW, "--version"]).returncode == 0


def test_every_command_can_be_built_and_has_its_help():
    for name, command in typer.main.get_command(app).commands.items():
        assert command.name == name
        assert all(each.help for each in (command, *getattr(command, "commands", {}).values()))
