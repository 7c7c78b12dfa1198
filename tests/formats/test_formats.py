"""Each folder here is a store as some version left it at a crash. `make.py` writes one."""

import shutil
import sqlite3
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command, config

from rayflow.api.running import Connection
from rayflow.client.local import LocalClient
from rayflow.model.errors import ConflictError
from rayflow.model.package import Package
from rayflow.queries import app_views
from rayflow.queries.run_filter import RunFilter
from rayflow.scheduler.schedule_loop import ScheduleLoop
from rayflow.settings import Settings
from rayflow.store import migrations, named_secrets
from rayflow.submission.intake import Intake
from rayflow.submission.requests import Submission
from tests.support.runs import cli_json, lines_of

STORES = sorted(Path(__file__).parent.glob("[0-9]*"))
MIGRATIONS = Path(migrations.__file__).parent
REMEDY = "a released migration never changes; for a new one, run `python -m tests.formats.make`"


@pytest.fixture(params=STORES, ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture
def copy(folder, tmp_path):
    shutil.copytree(folder / "storage", (home := tmp_path / "home") / "storage")
    for key in folder.glob("secret.key"):
        shutil.copy(key, home)
    with closing(sqlite3.connect(home / "rayflow.db")) as database:
        database.executescript((folder / "rayflow.sql").read_text(encoding="utf-8"))
        database.execute("PRAGMA journal_mode=WAL")
    return home


@pytest.fixture
def opened(copy):
    with closing(LocalClient(Settings(home=copy, cpus=2))) as local_client:
        yield local_client


def first_run(local_client, name):
    return Connection(local_client).get_run(local_client.runs(RunFilter(name=name))[-1]["id"])


def schema_of(path):
    with closing(sqlite3.connect(path)) as database:
        return dict(database.execute("SELECT name, sql FROM sqlite_master"))


def test_the_latest_schema_has_a_store():
    assert max((MIGRATIONS / "versions").glob("[0-9]*.py")).name.startswith(f"{STORES[-1].name}_"), REMEDY


def test_its_schema_is_what_the_migrations_up_to_it_give(folder, copy, tmp_path):
    with sa.create_engine(f"sqlite:///{tmp_path}/fresh.db", poolclass=sa.NullPool).begin() as connection:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(settings, folder.name)
    assert schema_of(copy / "rayflow.db") == schema_of(tmp_path / "fresh.db"), REMEDY


def test_history_logs_subtasks_and_values_are_read_back(opened):
    greeting, squares, half = (first_run(opened, name) for name in ("greeting", "squares", "Sum"))
    assert (greeting.status, squares.status, half.status) == ("SUCCEEDED", "SUCCEEDED", "RUNNING")

    assert greeting.actions()[["name", "status", "data", "host"]].values.tolist() == [
        ["ask", "OK", {"name": "Zoë"}, "example"],
        ["greet", "OK", {}, "example"],
    ]
    assert greeting.logs("greet").splitlines()[-1] == "Hello, Zoë"

    assert squares.result["count"] == 4
    assert squares.result["table"].to_dict("list") == {"square": [0, 1, 4, 9]}
    assert squares.logs("tabulate") == "tabulating\n"

    assert "no owner" in half.waiting_for[0]
    assert half.subtasks()["task"].tolist() == [str(n) for n in range(200)]
    done = half.subtasks("SUCCEEDED", labels={"parity": "odd"})
    assert done["result"].tolist() == [str(n) for n in range(1, 100, 2)]


def test_its_runs_are_found_by_their_parameters(opened):
    [run] = Connection(opened).runs(params={"who": "Zoë"})
    assert (run.name, Connection(opened).runs(params={"db_password": "made-up-password"})) == ("greeting", [])


@pytest.mark.parametrize(
    "folder", [each for each in STORES if each.name >= "0007"], ids=lambda each: each.name
)
def test_what_is_encrypted_is_read_back(opened):
    run = first_run(opened, "signed_in")
    assert run.result == ["1 made-up-password tester" * 20]
    assert run.subtasks()["log"].tolist() == ["signing in with ***\n"]
    with opened.store.database.read() as connection:
        assert named_secrets.get(connection, "greeting").text == "LOGNAME"


@pytest.mark.ray
@pytest.mark.parametrize(
    "folder", [each for each in STORES if each.name >= "0008"], ids=lambda each: each.name
)
def test_reports_rounds_and_versions_are_read_back_and_a_question_is_answered(opened):
    made, asking = first_run(opened, "make"), Connection(opened).get_run(opened.approvals()[0]["run_id"])
    assert (made.reports(), made.warnings) == ({"total": 12, "notes": "All **there**"}, ["is large"])
    assert [each["status"] for each in made.earlier_rounds] == ["SUCCEEDED"]
    assert [each["version"] for each in opened.datasets()[0]["instances"] if each["version"]] == [2]
    assert asking.approve().resume().wait(check=True).result is True


@pytest.mark.ray
@pytest.mark.parametrize(
    "folder", [each for each in STORES if each.name >= "0008"], ids=lambda each: each.name
)
def test_a_rerun_reads_spooled_dataclasses_and_a_value_in_a_record(opened):
    ship, small = (first_run(opened, name) for name in ("Ship", "small"))
    assert ship.subtasks("FAILED")["task"].tolist() == ["Order(number=5, customer='Zoë')"]
    assert ship.rerun(failed=True, same_code=True).subtasks("SUCCEEDED")["result"].tolist() == ["Zoë"] * 8
    assert small.rerun(failed=True, same_code=True).result == 18


@pytest.mark.ray
def test_the_fan_out_is_finished_and_the_schedule_goes_on(opened, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES", str(notes := tmp_path / "notes"))
    assert first_run(opened, "Sum").resume().wait(check=True).result == str(sum(range(200)))
    assert sorted(lines_of(notes)) == [str(n) for n in range(100, 200)]

    before = opened.describe(app_views.describe(opened.store, "nightly")["schedule_id"])
    assert [slot["status"] for slot in before["actions"]] == ["SKIPPED", "SUCCEEDED"]
    clock = datetime.fromisoformat(before["next_time"]).timestamp
    loop = ScheduleLoop(opened.scheduler.resolver, clock=clock)
    try:
        assert loop.settle(30)
    finally:
        loop.stop()
    *earlier, slot = opened.describe(before["id"])["actions"]
    assert (earlier, slot["nominal_time"]) == (before["actions"], before["next_time"])
    run = Connection(opened).get_run(slot["run_id"]).resume().wait(check=True)
    assert run.logs("greet").splitlines()[-1] == "Hello, night"


def test_an_idempotency_key_still_answers_with_its_run(opened):
    with opened.store.database.read() as connection:
        key, run_id, digest = connection.execute(
            sa.text("SELECT key, run_id, digest FROM request_keys")
        ).first()
    with (
        closing(Intake(opened.scheduler.resolver, lambda: None, lambda: None)) as intake,
        ExitStack() as stack,
    ):
        if digest:  # It knows its request, which this is not.
            stack.enter_context(pytest.raises(ConflictError, match=run_id))
        run, is_new = intake.submit(Submission(Package("0" * 32)), "admin", key)
        assert (run["id"], is_new) == (run_id, False)


def test_the_next_deployment_keeps_the_values_and_the_schedule(opened, copy):
    before = app_views.serving(opened.store, "nightly")
    view = cli_json("deploy", Path(__file__).parent / "apps/greeting", "--name=nightly", "--home", copy)
    assert (view["version"], view["params"]["who"]) == (2, "night")
    assert app_views.serving(opened.store, "nightly").manifest.schedule == before.manifest.schedule
