"""Versions of datasets, and the runs that they start."""

from dataclasses import replace

import pytest

import rayflow as rf
from rayflow.model import dataset as model
from rayflow.model.errors import InputError
from rayflow.model.records import RunState
from rayflow.model.status import RunStatus
from rayflow.scheduler.purge import purge
from rayflow.schedules import backfills, lifecycle, operations
from rayflow.schedules.run_datasets import datasets_of_run
from rayflow.store import run_writes
from tests.support.coordinators import T
from tests.support.data_rig import as_traced, daily_coordinator

NIGHTLY = rf.Cron("0 2 * * *")


@pytest.fixture
def orders(data):
    return data.dataset("orders")


@pytest.fixture
def load(data, orders):
    return data.app("load", NIGHTLY, [orders.current(-1)])


def test_a_success_starts_one_run_at_the_time_of_its_instance(each_data):
    data, orders = each_data, each_data.dataset("orders")
    data.app("load", NIGHTLY, [orders.current(-1)])
    mart = data.app("mart", rf.On(orders))
    assert data.describe(mart)["waiting_for"] == ["a new version of orders"]
    data.go_to("2021-01-10T02:00Z")
    assert data.rest() == ["load 10", "mart 9"]
    assert data.times()[1] == "2021-01-09T00:00Z"
    assert data.slots(mart, "cause") == ["data"]
    data.look()
    data.restart()
    data.look()
    assert data.rest() == []


@pytest.mark.parametrize("status", ["FAILED", "KILLED"])
def test_a_run_that_goes_wrong_starts_nothing(data, orders, load, status):
    data.app("mart", rf.On(orders))
    data.trigger(load, 5)
    data.end("load", status)
    data.look()
    assert data.days() == ["load 5"]


@pytest.mark.parametrize("how", ["backfill", "rerun of the slot", "trigger", "rerun of the run"])
def test_reloading_a_day_rebuilds_that_day_and_no_other(data, orders, load, how):
    totals = data.dataset("totals")
    data.app("mart", rf.On(orders), [totals])
    data.app("report", rf.On(totals))
    data.backfill(load, 4, 6)
    data.rest()
    if how == "backfill":
        data.backfill(load, 5, 5)
    elif how == "trigger":
        data.trigger(load, 5)
    elif how == "rerun of the slot":
        data.rerun(load, dates="2021-01-05")
    else:
        data.rerun_run(data.runs()[data.days().index("load 5")])
    assert data.rest() == ["load 5", "mart 4", "report 4"]
    versions = {each["label"]: each["version"] for each in data.datasets()["totals"]["instances"]}
    assert [versions[f"2021-01-0{day}"] for day in (3, 4, 5)] == [1, 2, 1]


def test_a_success_that_is_committed_twice_is_one_version(data, orders, load):
    data.app("mart", rf.On(orders))
    run = data.trigger(load, 5)
    for _ in range(2):
        data.write(run_writes.finish, run.id, RunState(RunStatus.SUCCEEDED, ended_at=data.now.timestamp()))
    data.settle()
    assert data.rest() == ["mart 4"]


def test_each_version_gets_a_run_but_never_beside_another_of_its_instance(data, orders, load):
    mart = data.app("mart", rf.On(orders, concurrency=5))
    for day in (5, 5, 5, 6):
        data.trigger(load, day)
        data.end("load")
    assert data.days(data.going()) == ["mart 4", "mart 5"]
    assert data.slots(mart, "waiting_for")[1] == ["slot 1 to end: that works on the same instance"]
    assert [data.days(together) for together in data.finish_all()] == [
        ["mart 4", "mart 5"],
        ["mart 4"],
        ["mart 4"],
    ]


def test_with_latest_the_queued_versions_of_an_instance_share_a_run(data, orders, load):
    data.app("mart", rf.On(orders, catch_up="latest"))
    for day in (5, 5, 5, 6):
        data.trigger(load, day)
        data.end("load")
    assert data.rest() == ["mart 4", "mart 4", "mart 5"]


def test_two_runs_never_write_one_instance_even_with_no_schedule(data, orders):
    load = data.app("load", None, [orders])
    for day, hour in ((5, 1), (5, 9), (6, 1)):
        data.trigger(load, day, hour)
    assert [data.days(together) for together in data.finish_all()] == [["load 5", "load 6"], ["load 5"]]
    with pytest.raises(InputError, match="trigger it with --nominal-time"):
        data.backfill(load, 1, 2)


@pytest.mark.parametrize("end", ["SUCCEEDED", "FAILED"])
def test_two_apps_never_write_one_instance(each_data, end):
    data, orders = each_data, each_data.dataset("orders")
    repair = data.app("repair", None, [orders])
    load = data.app("load", rf.Cron("0 2 * * *", tz="Asia/Tokyo"), [orders.current(-1)])
    writing = data.trigger(repair, 4)
    data.backfill(load, 5, 6)
    assert data.slots(load) == ["READY", "RUNNING"]
    data.end("load")
    assert data.slots(load, "waiting_for")[0] == [
        f"run {writing.id} of repair to end: that works on the same instance"
    ]
    data.end("repair", end)
    data.wait("5s")
    assert data.slots(load) == ["RUNNING", "SUCCEEDED"]
    assert data.trigger(repair, 4).held


def test_two_apps_that_are_due_together_take_turns_at_one_instance(data, orders, load):
    data.app("other", NIGHTLY, [orders.current(-1)])
    data.go_to("2021-01-10T02:00Z")
    first = data.finish()
    data.wait("5s")
    assert len(first) == 1 and sorted(data.days([*first, *data.finish()])) == ["load 10", "other 10"]


def test_the_version_of_a_plain_run_waits_for_a_gateway(data, orders):
    data.app("mart", rf.On(orders))
    data.loop.stop()
    plain = data.spec_of_app("load", None, [orders])
    spec = as_traced(replace(plain.template, nominal_time=T("2021-01-04")), plain.definition)
    data.write(run_writes.create, run_id := data.write(run_writes.new_id), spec, user="ada", owner=None)
    data.move(run_id, "SUCCEEDED")
    data.restart()
    data.look()
    assert data.rest() == ["mart 4"]


def test_a_trigger_keeps_apart_from_the_instance_that_its_parameters_chose(data, orders):
    load = data.app("load", None, [orders])
    of_the_fifth = data.spec(data.trigger(load, 5))
    data.ask(operations.trigger, load, replace(of_the_fifth, nominal_time=data.now))
    assert [data.days(together) for together in data.finish_all()] == [["load 5"], ["load 10"]]


def test_several_datasets_are_all_waited_for_and_then_any_refreshes(data, orders, load):
    rates = data.dataset("rates")
    fetch = data.app("fetch", None, [rates])
    mart = data.app("mart", rf.On(orders, rates))
    for _ in range(2):
        data.trigger(load, 5)
        data.end("load")
    assert data.slots(mart, "waiting_for") == [[f"file://{data.lake}/rates/2021/01/04/_SUCCESS"]]
    data.trigger(fetch, 4)
    assert data.rest() == ["fetch 4", "mart 4"]
    data.trigger(fetch, 4)
    assert data.rest() == ["fetch 4", "mart 4"]


def test_a_slot_gives_up_waiting_for_the_other_dataset_and_a_late_one_still_counts(data, orders, load):
    mart = data.app("mart", rf.On(orders, data.dataset("rates"), wait_timeout="10m"))
    data.trigger(load, 5)
    data.end("load")
    data.wait("10m")
    assert data.slots(mart) == ["TIMEDOUT"]
    assert data.slots(mart, "missing") == [[f"file://{data.lake}/rates/2021/01/04/_SUCCESS"]]
    data.flag("rates", 4)
    data.look()
    assert data.rest() == ["mart 4"]


@pytest.fixture
def diamond(data, orders):
    """`join` reads orders at once, and again by way of two other apps."""
    cleaned, totals = data.dataset("cleaned"), data.dataset("totals")
    join = data.app("join", rf.On(orders, totals))
    data.app("clean", rf.On(orders), [cleaned])
    data.app("total", rf.On(cleaned), [totals])
    return join


def test_one_reload_is_one_refresh_however_many_ways_lead_there(data, load, diamond):
    for _ in range(2):
        data.trigger(load, 5)
        data.end("load")
        assert data.slots(diamond, "waiting_for")[-1] == [
            f"file://{data.lake}/totals/2021/01/04/_SUCCESS from total"
        ]
        assert data.rest() == ["clean 4", "total 4", "join 4"]


def test_a_refresh_goes_on_with_what_is_there_if_the_other_way_fails(data, load, diamond):
    data.trigger(load, 5)
    data.rest()
    data.trigger(load, 5)
    data.end("load")
    data.end("clean", "FAILED")
    data.wait("5s")
    assert data.rest() == ["join 4"]


def test_a_backfill_starts_just_what_its_preview_lists(data, load, diamond):
    preview = data.backfill(load, 4, 6, preview=True)
    assert data.runs() == []
    days = ["2021-01-03T00:00Z", "2021-01-04T00:00Z", "2021-01-05T00:00Z"]
    assert [(each["name"], each["times"]) for each in preview["downstream"]] == [
        (name, days) for name in ("clean", "total", "join")
    ]
    assert data.backfill(load, 4, 6, no_cache=True) == preview | {"preview": False}
    ran = data.rest()
    expected = [f"{name} {day}" for name in ("clean", "join", "total") for day in (3, 4, 5)]
    assert sorted(ran) == sorted([*expected, "load 4", "load 5", "load 6"])
    assert all(spec.is_backfill and spec.no_cache for spec in map(data.spec, data.runs()))


def test_new_data_overtakes_a_long_backfill_downstream(data, orders, load):
    for day in range(1, 8):
        data.flag("orders", day, age=3600)
    mart = data.app("mart", rf.On(orders))
    data.look()
    data.backfill(mart, 1, 7)
    data.trigger(load, 10)
    data.end("load")
    assert data.rest()[:3] == ["mart 1", "mart 9", "mart 2"]


def test_a_version_of_a_slower_dataset_refreshes_each_period_within_it(data, orders, load):
    clicks = data.dataset("clicks", "${YEAR}${MONTH}${DAY}${HOUR}", every="12h")
    count = data.app("count", None, [clicks])
    data.app("mart", rf.On(orders, clicks))
    data.trigger(count, 4, 0), data.trigger(count, 4, 12), data.trigger(load, 5)
    assert data.rest().count("mart 4") == 2
    data.trigger(load, 5)
    data.rest()
    assert data.times()[-2:] == ["2021-01-04T00:00Z", "2021-01-04T12:00Z"]


def test_a_months_version_makes_no_slot_for_a_day_to_come_that_has_no_data(data, orders):
    budget = data.dataset("budget", "${YEAR}/${MONTH}", every="1mo")
    plan, load = data.app("plan", rf.Cron("0 0 1 * *"), [budget]), data.app("load", None, [orders])
    mart = data.app("mart", rf.On(orders, budget, start="2021-01-10", wait_timeout="2d"))
    data.trigger(load, 10), data.trigger(load, 20)
    data.rest()
    for _ in range(2):
        [following] = data.backfill(plan, 1, 1)["downstream"]
        assert following["times"] == ["2021-01-10T00:00Z", "2021-01-20T00:00Z"]
        assert data.rest() == ["plan 1", "mart 10", "mart 20"]
    data.wait("3d")
    data.trigger(load, 12)
    assert data.rest() == ["load 12", "mart 12"]
    assert set(data.slots(mart)) == {"SUCCEEDED"}


def test_a_backfill_names_what_it_leaves_stale_and_the_rerun_for_it(data, orders, load):
    totals = data.dataset("totals", start="2021-01-03")
    mart = data.app("mart", rf.On(orders), [totals], [totals.current(-1)])
    trend = data.app("trend", NIGHTLY, wait_for=[orders.current(-2, -1)])
    export = data.submit(daily_coordinator(reads="totals", name="export", start="2021-01-03T03:00Z"))
    assert data.backfill(load, 4, 9)["stale"] == []
    data.backfill(trend, 5, 9)
    data.rest()
    stale = data.backfill(load, 6, 6, preview=True)["stale"]
    assert [(each["name"], each["times"], each["command"]) for each in stale] == [
        ("mart", ["2021-01-06T00:00Z"], f"rayflow rerun {mart} --slots 4"),
        ("trend", ["2021-01-06T02:00Z", "2021-01-07T02:00Z"], f"rayflow rerun {trend} --slots 2-3"),
        ("export", ["2021-01-05T03:00Z"], f"rayflow rerun {export} --slots 3"),
    ]
    data.ask(operations.kill, export)
    assert [each["name"] for each in data.backfill(load, 6, 6)["stale"]] == ["mart", "trend"]


def test_the_end_of_a_run_works_out_no_waiting_slots_instances_again(data, orders, monkeypatch):
    mart = data.app("mart", rf.On(orders, data.dataset("rates")))
    data.ask(backfills.backfill, mart, "2020-01-01", "2020-12-31")
    data.trigger(mart, 5)
    zones, zone = [], model.zone
    monkeypatch.setattr(model, "zone", lambda name: zones.append(name) or zone(name))
    data.end("mart")
    assert data.describe(mart)["slots"] == {"WAITING": 366, "SUCCEEDED": 1} and len(zones) < 50


def test_a_table_with_no_time_in_its_path_has_versions_too(data):
    table = rf.Dataset(f"{data.lake}/customers")
    load = data.app("load", None, [table])
    data.app("mart", rf.On(table))
    data.trigger(load, 5, 9), data.trigger(load, 6, 9)
    assert sorted(data.rest()) == ["load 5", "load 6", "mart 5", "mart 6"]
    data.look()
    assert data.rest() == []


def test_apps_in_different_zones_agree_on_the_day_by_its_path(data, orders):
    load = data.app("load", rf.Cron("0 2 * * *", tz="Asia/Tokyo"), [orders.current(-1)])
    data.app("mart", rf.On(orders, tz="America/New_York"))
    data.backfill(load, 5, 5)
    data.rest()
    assert data.times() == ["2021-01-04T17:00Z", "2021-01-04T05:00Z"]


def test_it_also_waits_for_what_wait_for_names(data, orders, load):
    totals = data.dataset("totals", start="2021-01-04")
    data.app("mart", rf.On(orders, concurrency=3), [totals], [totals.current(-1)])
    data.trigger(load, 6)
    assert data.rest() == ["load 6"]
    data.trigger(load, 5)
    assert data.rest() == ["load 5", "mart 4", "mart 5"]


def test_versions_wait_through_a_suspension_a_restart_and_a_new_deployment(data, orders, load):
    mart = data.app("mart", rf.On(orders))
    data.ask(operations.suspend, mart)
    assert data.backfill(load, 5, 5)["downstream"][0]["is_suspended"]
    assert data.rest() == ["load 5"]
    assert data.slots(mart, "waiting_for") == [[f"`rayflow resume {mart}`: its schedule is suspended"]]
    data.move(data.trigger(load, 6).id, "SUCCEEDED")  # No loop hears of it before the deployment.
    data.write(lifecycle.deploy, "mart", data.spec_of_app("mart", rf.On(orders)), user="ada", now=data.now)
    data.restart()
    data.ask(operations.resume, mart)
    assert sorted(data.rest()) == ["mart 4", "mart 5"]


@pytest.mark.parametrize("stop", ["kill", "undeploy"])
def test_a_stopped_schedule_owes_nothing_for_the_time_until_it_is_deployed_again(data, orders, load, stop):
    mart = data.app("mart", rf.On(orders))
    data.ask(operations.kill, mart) if stop == "kill" else data.ask(lifecycle.deploy, "mart", None)
    assert RunStatus(data.describe(mart)["status"]).ended
    data.trigger(load, 5)
    data.flag("orders", 7, age=5)
    assert data.rest() == ["load 5"]
    assert data.app("mart", rf.On(orders)) == mart
    data.look()
    data.trigger(load, 6)
    assert data.rest() == ["load 6", "mart 5"]


def test_undeploying_ends_the_slots_that_no_version_can_reach_any_more(data, orders, load):
    mart = data.app("mart", rf.On(orders, data.dataset("rates")))
    data.flag("rates", 4), data.flag("rates", 5)
    data.look()
    for day in (5, 6, 7):
        data.trigger(load, day)
        data.end("load")
    data.ask(lifecycle.deploy, "mart", None)
    assert data.rest() == ["mart 4", "mart 5"]
    assert data.slots(mart) == ["SUCCEEDED", "SUCCEEDED", "SKIPPED"]
    assert "rates/2021/01/06" in data.slots(mart, "error")[2]
    assert data.describe(mart)["status"] == "SUCCEEDED"


def test_a_schedule_can_change_between_the_clock_and_data(data, orders, load):
    mart = data.app("mart", rf.Cron("0 5 * * *"), wait_for=[orders.current(-1)])
    data.go_to("2021-01-10T05:00Z")
    assert data.rest() == ["load 10", "mart 10"]
    assert data.app("mart", rf.On(orders)) == mart
    data.go_to("2021-01-11T06:00Z")
    assert data.rest() == ["load 11", "mart 10"]
    data.app("mart", rf.Cron("0 5 * * *"))
    data.go_to("2021-01-12T06:00Z")
    assert data.rest() == ["load 12", "mart 12"]


def test_instances_before_the_start_start_nothing(data, orders, load):
    data.app("mart", rf.On(orders, start="2021-01-05"))
    assert data.backfill(load, 5, 6)["downstream"][0]["times"] == ["2021-01-05T00:00Z"]
    assert sorted(data.rest()) == ["load 5", "load 6", "mart 5"]


def test_it_has_no_end_and_no_pause(data, orders):
    mart = data.app("mart", rf.On(orders))
    for change in ("endtime=2022-01-01", "pausetime=2022-01-01"):
        with pytest.raises(InputError, match="suspend it"):
            data.ask(operations.change, mart, change)


def test_a_rerun_by_date_takes_only_the_last_slot_of_that_time(data, orders, load):
    mart = data.app("mart", rf.On(orders))
    for status in ("FAILED", "SUCCEEDED"):
        data.trigger(load, 5)
        data.end("load")
        data.end("mart", status)
    assert data.backfill(mart, 4, 4, "failed")["times"] == []
    assert [slot.number for slot in data.rerun(mart, dates="2021-01-04")[mart]] == [2]


def test_a_trial_on_another_mount_starts_nothing(data):
    orders = rf.Dataset("hdfs://nn/orders/${YEAR}/${MONTH}/${DAY}")
    data.app("mart", rf.On(orders), mounts=data.mounts)
    for name, mounts in {"trial": {"hdfs://": str(data.folder / "trial")}, "load": data.mounts}.items():
        data.trigger(data.app(name, None, [orders], mounts=mounts), 5)
    assert data.rest() == ["trial 5", "load 5", "mart 5"]


def test_a_purge_does_not_make_old_flags_new(data, orders, load):
    data.app("mart", rf.On(orders))
    data.backfill(load, 5, 6)
    data.rest()
    assert purge(data.store, 0, user="ada")["runs"] == 4
    data.restart()
    data.look()
    assert data.runs() == []


def test_xml_and_python_feed_each_other(data, orders):
    totals = data.dataset("totals")
    data.app("mart", rf.On(orders), [totals])
    data.submit(daily_coordinator(reads="totals", name="export"))
    ingest = data.submit(daily_coordinator(writes="orders", name="ingest"))
    assert data.rest() == ["w 9", "mart 9", "w 9"]
    assert data.times() == ["2021-01-09T03:00Z", "2021-01-09T00:00Z", "2021-01-09T03:00Z"]
    data.look()
    assert data.backfill(ingest, 9, 9)["downstream"][0]["times"] == ["2021-01-09T00:00Z"]
    assert data.rest() == ["w 9", "mart 9"]

    def named(row):
        return [
            [(each.name, each.uri, each.time) for each in side] for side in data.read(datasets_of_run, row.id)
        ]

    midnight, three = T("2021-01-09"), T("2021-01-09T03:00Z")
    assert list(map(named, data.runs()[:3])) == [
        [[], [("orders", "hdfs://nn/orders/2021/01/09", three)]],
        [[(name, f"file://{data.lake}/{name}/2021/01/09", midnight)] for name in ("orders", "totals")],
        [[("totals", "hdfs://nn/totals/2021/01/09", three)], []],
    ]


def test_a_coordinators_success_counts_without_a_flag_and_gets_none(data, orders):
    data.app("mart", rf.On(orders))
    data.submit(daily_coordinator(writes="orders"))
    [row] = data.going()
    data.write(
        run_writes.finish,
        row.id,
        replace(row.state, status=RunStatus.SUCCEEDED, ended_at=data.now.timestamp()),
    )
    data.look()
    assert data.rest() == ["mart 9"]
    assert list(data.lake.iterdir()) == []
