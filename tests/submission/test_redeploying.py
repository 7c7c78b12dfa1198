"""A deployment keeps what the one before it was given. Oozie apps need no gateway and no Ray for this."""

from contextlib import closing
from dataclasses import replace

import pytest

from rayflow.client.local import LocalClient
from rayflow.files.code_files import folder_contents
from rayflow.model.package import Package
from rayflow.queries import app_views
from rayflow.settings import Settings
from rayflow.store import snapshots
from rayflow.store.tables import app_versions
from rayflow.submission import app_runs, deploy_checks
from rayflow.submission.requests import Deployment
from tests.support.gateway import error_of, unique, workflow
from tests.support.runs import cli, cli_json
from tests.support.stores import NOON
from tests.support.workflows import own

FLOW = """
    import os
    import rayflow as rf
    {prelude}

    @rf.step
    def echo(value):
        return value

    @rf.workflow(name="{name}", schedule=rf.Cron("{cron}", start="2099-01-01"))
    def flow(day: str = "", {parameter}: str = "default"):
        return echo({parameter})

    class Job(rf.Processor):
        def process(self, ctx):
            return rf.ProcessResult(True)
"""


class App:
    """A folder with an app called "one", and a home folder of its own."""

    def __init__(self, folder):
        self.home, self.folder = folder / "home", folder / "app"
        self.folder.mkdir()
        self.runs("<fs/>")

    def runs(self, body):
        (self.folder / "workflow.xml").write_text(workflow(body, "db")["workflow.xml"])

    def has(self, properties):
        (self.folder / "job.properties").write_text(properties)

    def deploy(self, *flags):
        return cli_json("deploy", self.folder, "--home", self.home, *flags)

    def says(self, *flags, status=0):
        done = cli("deploy", self.folder, "--home", self.home, *flags, status=status)
        return done.stderr if status else done.stdout

    def local_client(self):
        return closing(LocalClient(Settings(home=self.home)))

    def serving(self):
        with self.local_client() as local_client:
            return app_views.serving(local_client.store, "one")

    def next_run(self):
        with self.local_client() as local_client:
            return app_runs.for_trigger(
                local_client.scheduler.resolver, app_views.serving(local_client.store, "one"), {}, NOON
            )


def forget_choices(home, app):
    """As revision 0004 stored its versions."""
    with (
        closing(LocalClient(Settings(home=home))) as local_client,
        local_client.store.database.write() as connection,
    ):
        connection.execute(app_versions.update().where(app_versions.c.app == app).values(choices=None))


@pytest.fixture
def app(tmp_path):
    return App(tmp_path)


def test_values_are_kept_while_the_properties_file_goes_on_changing(app, tmp_path):
    app.has("db=dev\nqueue=small\nold=1\nout=/${db}/x")
    (config := tmp_path / "prod.properties").write_text("db_password=hunter22")
    app.deploy("-Ddb=prod", "--config", config)
    app.has("db=test\nqueue=large\nout=/${db}/y")
    said = app.says()
    params = app.next_run().params
    assert [params.get(name) for name in ("db", "db_password", "queue", "old", "out")] == [
        *("prod", "hunter22", "large", None, "/prod/y")
    ]
    assert {"  db = prod  (kept)", "  db_password = ***  (kept)", "  queue = large"} <= set(said.splitlines())
    assert app.deploy("--unset", "db")["params"]["db"] == "test"
    assert app.deploy()["kept"] == {"params": ["db_password"], "flags": []}
    assert "did you mean 'db_password'" in app.says("--unset", "db_pasword", status=2)
    assert "both set and unset" in app.says("--unset", "db_password", "-Ddb_password=x", status=2)


def test_a_value_is_not_kept_for_a_parameter_that_was_renamed(app):
    app.deploy("-Ddb=prod")
    (app.folder / "workflow.xml").write_text(workflow("<fs/>", "database")["workflow.xml"])
    assert "no parameter 'db' any more" in (said := app.says(status=2)) and "--unset db" in said
    assert app.deploy("--unset", "db", "-Ddatabase=prod")["version"] == 2


def test_a_kept_value_says_where_the_app_stands(app):
    app.has("nameNode=hdfs://dev\noozie.wf.application.path=${nameNode}/apps/one")
    app.deploy("-DnameNode=hdfs://prod")
    app.deploy()
    assert app.next_run().code.uri == "hdfs://prod/apps/one"


def test_a_rollback_brings_back_the_values_to_go_on_from_and_undeploy_ends_them(app):
    app.deploy("-Ddb=prod")
    app.deploy("-Ddb=wrong", "-Dextra=1")
    assert "  db = prod\n" in cli("rollback", "one", "--home", app.home).stdout
    params = app.deploy()["params"]
    assert (params["db"], "extra" in params) == ("prod", False)
    cli("undeploy", "one", "--home", app.home)
    assert "db" not in app.deploy()["params"]


def test_flags_are_kept_until_they_are_changed_or_reset(app):
    (lake := app.folder / "lake").mkdir()
    hook = "https://hooks.invalid/T0/secret-part"
    first = app.deploy(
        *("--cron", "0 3 * * *", "--tz", "Europe/Berlin", "--max-runs", "2", "--alert", hook),
        *("--mount", f"hdfs://={lake}", "--declare", "day"),
    )
    (lake / "data").write_text("not code")
    second = app.deploy("--every", "1d")
    assert second["flags"] == {
        **{"every": "1d", "tz": "Europe/Berlin", "max-runs": "2", "alert": "hooks.invalid"},
        **{"mount": f"hdfs://={lake}", "declare": "day"},
    }
    assert all(second[each] == first[each] for each in ("schedule_id", "snapshot", "parameters"))
    schedule = app.serving().manifest.schedule
    assert (schedule.zone, schedule.concurrency, schedule.contacts) == ("Europe/Berlin", 2, (hook,))
    assert app.next_run().mounts == {"hdfs://": str(lake)}

    assert "--reset tz" in app.says("--reset", "every", status=2)
    assert "has left a flag 'cron'" in app.says("--reset", "cron", status=2)
    assert "tz" not in app.deploy("--reset", "tz")["flags"]
    last = app.deploy("--reset", "schedule", "--reset", "mount", "--reset", "declare")
    assert (last["flags"], last["schedule_id"], app.next_run().mounts) == ({}, None, {})


def test_a_deployment_that_lands_meanwhile_is_not_lost(app, monkeypatch):
    app.deploy()
    package, others = replace(app.serving().package, params={"ours": "1"}), [lambda: app.deploy("-Ddb=prod")]
    with app.local_client() as local_client:
        monkeypatch.setattr(deploy_checks, "check", lambda *_: others and others.pop()())
        assert (
            local_client.add_version("one", package, Deployment())["params"].items()
            >= {"ours": "1", "db": "prod"}.items()
        )


@pytest.mark.parametrize(
    "flags",
    [
        ["--max-runs=1"],
        ["--every=1y", "--data-offset=-1d", "--end=2200-01-01", "--catch-up=all"],
        ["--fixed-delay=90s", "--alert=a@example.org", "--should-end=1.5s"],
        ["--at=2099-01-01", "--tz=Asia/Tokyo", "--declare=day", "--mount=hdfs://=/lake"],
    ],
)
def test_a_version_that_recorded_no_flags_hands_them_on(app, flags):
    app.runs(own("processor", "<class>jobs:Job</class>"))
    before, old = app.deploy(*flags), app.serving()
    forget_choices(app.home, "one")
    assert app.deploy()["flags"].keys() == before["flags"].keys()
    assert app.serving().manifest == old.manifest


def test_a_data_offset_that_nothing_reads_is_refused(app):
    assert "runs no processor" in app.says("--every=1d", "--data-offset=-1d", status=2)


def test_an_idle_option_is_refused_by_deploy_but_stops_no_version_that_serves(app, monkeypatch):
    app.runs(own("python", "<function>m:f</function><retry-delay>1m</retry-delay>"))
    assert "without <retries>" in app.says(status=2)
    with app.local_client() as local_client:
        snapshot = snapshots.save(local_client.store.storage, folder_contents(app.folder))
        monkeypatch.setattr(deploy_checks, "check", lambda *_: None)
        local_client.add_version("one", Package(snapshot, "workflow.xml"), Deployment())
    assert app.next_run().name == "one"


def test_such_a_versions_values_are_told_from_its_properties_file(app):
    app.has("db=dev\nqueue=small\nsize=1")
    app.deploy("-Ddb=prod", "-Dsize=2", "-Dextra=x")
    forget_choices(app.home, "one")
    app.has("db=dev\nqueue=large\nsize=3")
    assert "version 1 for size," in app.says(status=2)
    params = app.deploy("--unset", "size")["params"]
    assert [params[name] for name in ("db", "queue", "size", "extra")] == ["prod", "large", "3", "x"]


def test_python_keeps_its_values_and_environment_under_its_own_name(gateway):
    name = unique("flow")

    def deploy(parameter="db", cron="0 1 * * *", body=None, **code):
        text = FLOW.format(name=name, prelude="os.environ['NEEDED']", parameter=parameter, cron=cron)
        code = {"snapshot": gateway.upload({"kept.py": text}), "target": "kept.py:flow", **code}
        return gateway.http.post("/api/v1/apps", json={"code": code, **(body or {})})

    environment = {"env_vars": {"NEEDED": "hunter22"}}
    deploy(
        params={"db": "prod", "day": "1"}, runtime_env=environment, body={"schedule": {"tz": "Asia/Tokyo"}}
    )
    forget_choices(gateway.home, name)
    second = deploy(cron="0 2 * * *", params={"day": None}).json()
    assert second["params"] == {"db": "prod"}
    assert second["flags"] == {"tz": "Asia/Tokyo", "runtime-env": "env_vars (NEEDED)"}
    assert gateway.http.get(f"/api/v1/schedules/{name}").json()["schedule"]["frequency"] == "0 2 * * *"

    refusal = error_of(deploy("database", body={"name": name}), 400)
    assert "has no parameter 'db'" in refusal and "--unset db" in refusal
    assert deploy("database", body={"name": name, "unset": ["db"]}).json()["params"] == {}


def test_a_processor_keeps_its_options(gateway):
    files = {"kept.py": FLOW.format(name="x", prelude="", parameter="db", cron="0 1 * * *")}
    name = gateway.deployed(files, target="kept.py:Job", options={"retries": 2, "timeout": "1h"})
    second = gateway.deploy(files, name, target="kept.py:Job", options={"timeout": None}).json()
    assert second["flags"] == {"retries": "2"}
    assert "--reset retries" in error_of(gateway.deploy(files, name, target="kept.py:flow"), 400)
    assert "no subtasks" in error_of(
        gateway.deploy(files, name, target="kept.py:Job", options={"rate": 1}), 400
    )
    assert "no parameter 'dy'" in error_of(gateway.deploy(files, target="kept.py:flow", declares=["dy"]), 400)
