"""What is known of each dataset."""

import threading

import rayflow as rf
from rayflow.files.filesystem import Files
from rayflow.queries import dataset_views
from rayflow.store import run_writes
from tests.support.data_rig import as_traced, daily_coordinator
from tests.support.schedule_rig import empty_spec


def test_producers_consumers_and_instances_across_xml_and_python(data):
    orders, totals = data.dataset("orders"), data.dataset("a-total")
    for day in (3, 6, 7):
        data.flag("orders", day, age=5)
    data.app("mart", rf.On(orders), [totals])
    data.submit(daily_coordinator(reads="orders", name="export"))
    data.trigger(data.app("load", None, [orders]), 8)
    views = data.datasets(periods=9)
    assert list(views) == ["orders", "a-total"]
    view = views["orders"]
    assert [job["name"] for job in view["producers"]] == ["load"]
    assert [(job["name"], job["is_triggered"]) for job in view["consumers"]] == [
        ("mart", True),
        ("export", False),
    ]
    statuses = " ".join(each["status"] for each in view["instances"])
    assert statuses == "ABSENT ABSENT WRITING DONE DONE HOLE HOLE DONE ABSENT"
    assert (view["latest"], view["holes"]) == (
        "2021-01-07T00:00Z",
        ["2021-01-05T00:00Z", "2021-01-04T00:00Z"],
    )


def test_a_dataset_that_only_a_plain_run_has_written_long_ago_is_shown_as_it_was_left(data):
    spec = as_traced(
        empty_spec("once", "2019-05-05"), data.spec_of_app("once", None, [data.dataset("old")]).definition
    )
    [row] = data.write(run_writes.create_all, [(spec, "ada", None, False)])
    data.finish()
    view = data.datasets()["old"]
    assert (view["latest"], view["producers"][0]["id"]) == ("2019-05-05T00:00Z", row.id)


def test_a_secret_in_a_uri_is_hidden_and_is_in_no_table(data):
    dataset = rf.Dataset(f"{data.lake}/hunter2-hunter2/orders/${{YEAR}}${{MONTH}}${{DAY}}")
    params = {"password": "hunter2-hunter2"}
    data.app("mart", rf.On(dataset, data.dataset("rates")), params=params)
    data.flag("rates", 5)
    data.trigger(data.app("load", None, [dataset], params=params), 4)
    data.rest()
    data.look()
    assert data.datasets()["orders"]["latest"] and "hunter2" not in str(data.datasets())
    assert not any(b"hunter2" in file.read_bytes() for file in data.settings.home.glob("rayflow.db*"))


def test_a_filesystem_that_hangs_does_not_hide_what_the_store_knows(data, monkeypatch):
    data.trigger(data.app("load", None, [data.dataset("orders")]), 8)
    data.rest()
    released = threading.Event()
    monkeypatch.setattr(dataset_views, "_PATIENCE", 0.01)
    monkeypatch.setattr(Files, "exists", lambda *_: released.wait())
    view = data.datasets(periods=3)["orders"]
    released.set()
    assert [each["status"] for each in view["instances"]] == ["UNKNOWN", "UNKNOWN", "DONE"]
    assert view["error"] == "its filesystem did not answer in time"


def test_a_dataset_is_found_by_what_any_app_calls_it(data):
    uri = data.dataset("orders").uri
    data.app("mart", rf.On(rf.Dataset(uri, name="sales")))
    data.app("load", None, [rf.Dataset(uri)])
    assert [list(data.datasets(name=name)) for name in ("sales", "orders")] == [["orders"]] * 2
