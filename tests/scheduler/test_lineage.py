"""OpenLineage events, through the official client to a real web server."""

import pytest

from rayflow.authoring.datasets import Dataset
from rayflow.authoring.schedules import Every
from rayflow.control import reruns
from rayflow.queries import schedule_views
from rayflow.store import run_writes
from tests.support.schedule_rig import empty_spec

pytest.importorskip("openlineage.client")
from rayflow.scheduler.lineage_events import dataset_name


@pytest.fixture(autouse=True)
def service(hook, monkeypatch, rig):
    # A copy, since the client adds variables of its own.
    monkeypatch.setattr("os.environ", {"OPENLINEAGE_URL": hook.url, "OPENLINEAGE_NAMESPACE": "team"})
    rig.now = rig.now.replace(year=2100)  # Events are queued by the real clock.


def new_run(rig, spec=None, **options):
    return rig.write(
        lambda c: run_writes.create(c, run_writes.new_id(c), spec or empty_spec(), user="ada", **options)
    ).id


def types(hook):
    return [event["eventType"] for event in hook.heard]


def test_each_round_starts_and_ends_once_with_its_error_masked(rig, hook):
    run_id = new_run(rig, spec := empty_spec(password="tiger-lily-9431"))
    for status in ("RUNNING", "SUSPENDED", "RUNNING"):
        rig.move(run_id, status)
    rig.move(run_id, "FAILED", "no login with tiger-lily-9431")
    rig.write(reruns.reopen, run_id, spec, failed_only=True)  # Before any of that has been sent.
    rig.finish()
    assert types(hook) == ["START", "FAIL", "START", "COMPLETE"]
    first, failed, second, done = (event["run"] for event in hook.heard)
    assert first["runId"] == failed["runId"] != second["runId"] == done["runId"]
    assert failed["facets"]["errorMessage"]["message"] == "no login with ***"
    assert done["facets"]["nominalTime"]["nominalStartTime"] == "2021-01-01T00:00:00.000Z"
    assert {"key": "id", "value": run_id, "source": "RAYFLOW"} in done["facets"]["tags"]["tags"]
    assert (hook.heard[0]["job"]["namespace"], hook.heard[0]["job"]["name"]) == ("team", "job")


def test_an_end_waits_for_its_start_while_the_service_refuses(rig, hook):
    hook.answers = [401]
    rig.move(run_id := new_run(rig), "KILLED")
    rig.settle()
    assert (hook.heard, schedule_views.alerts(rig.store, run_id)[-1]["error"]) == (
        [],
        "the lineage service answered 401",
    )
    rig.wait("1m")
    assert types(hook) == ["START", "ABORT"]


def test_a_sub_workflow_names_its_parent_though_its_runner_has_no_settings(rig, hook, monkeypatch):
    parent = new_run(rig)
    with monkeypatch.context() as patch:
        patch.setenv("OPENLINEAGE_DISABLED", "true")
        new_run(rig, empty_spec("child"), parent_id=parent, root_id=parent)
        new_run(rig, empty_spec("unreported"))
    rig.finish()
    found = {event["job"]["name"]: event["run"] for event in hook.heard}
    assert found.keys() == {"job", "child"}
    assert found["child"]["facets"]["parent"]["run"]["runId"] == found["job"]["runId"]


def test_a_slot_reads_the_datasets_that_it_waits_for(rig, hook):
    orders = Dataset(f"{rig.lake}/orders/${{YEAR}}")
    rig.put("orders/2100/_SUCCESS")
    rig.deploy(Every("1d", start="2100-01-10"), [orders.current()])
    rig.finish()
    assert [(each["namespace"], each["name"]) for each in hook.heard[-1]["inputs"]] == [
        ("file", f"{rig.lake}/orders")
    ]


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("s3a://lake/raw/orders/dt=${YEAR}-${MONTH}", ("s3://lake", "raw/orders")),
        ("hdfs://ada:***@nn:8020/orders/${YEAR}/part", ("hdfs://nn:8020", "/orders")),
        ("hcat://meta:9083/sales/orders/day=${DAY}", ("hive://meta:9083", "sales.orders")),
        ("file:///lake/rates/", ("file", "/lake/rates")),
    ],
)
def test_a_dataset_is_named_as_other_tools_name_it(template, name):
    assert dataset_name(template) == name
