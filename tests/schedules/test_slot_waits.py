"""What slots say of themselves, and that those which lack data keep no other from running."""

import pytest

import rayflow as rf
from rayflow.model.errors import ConflictError
from rayflow.queries import run_views
from rayflow.schedules import backfills, lifecycle, operations, slot_operations
from rayflow.store.commands import Verb
from tests.support.coordinators import T, bundle_xml, coordinator_xml
from tests.support.data_rig import daily_coordinator

NIGHTLY = rf.Cron("0 2 * * *")


@pytest.fixture
def orders(data):
    return data.dataset("orders")


@pytest.mark.parametrize("first", ["2020-12-10", "2020-01-01"])
def test_the_last_day_of_a_backfill_runs_although_all_before_it_lack_data(data, orders, first):
    job = data.app("job", NIGHTLY, wait_for=[orders])
    data.flag("orders", 8)
    times = data.ask(backfills.backfill, job, first, "2021-01-08")
    assert data.days() == ["job 8"]
    lacking = [[f"file://{data.lake}/orders/{time:%Y/%m/%d}/_SUCCESS"] for time in times[:-1]]
    assert data.slots(job, "waiting_for") == [*lacking, []]
    data.ask(slot_operations.kill_or_ignore, job, Verb.KILL, numbers=f"2-{len(times) - 1}")
    assert data.describe(job)["slots"] == {"WAITING": 1, "KILLED": len(times) - 2, "RUNNING": 1}


def test_holes_in_the_past_do_not_hold_up_a_schedule_that_catches_up(data, orders):
    data.flag("orders", 8)
    data.app("job", rf.Cron("0 2 * * *", start="2020-12-01"), wait_for=[orders])
    assert data.days() == ["job 8"]


def test_each_slot_of_a_long_queue_says_what_it_waits_for(data):
    job = data.app("job", NIGHTLY)
    data.ask(backfills.backfill, job, "2020-09-01", "2021-01-08")
    waits = data.slots(job, "waiting_for")
    assert (waits[0], waits[1]) == ([], ["a run to end: the concurrency is 1"])
    assert waits[-1] == ["its turn: it is queued behind other slots"]
    data.trigger(job, 9)
    data.finish()
    assert data.days(data.going()) == ["job 9"]


def test_a_slot_that_timed_out_lists_every_path_that_it_lacked(data, orders):
    job = data.app("job", rf.Cron("0 0 * * *", wait_timeout="1m"), wait_for=[orders.current(-30, -1)])
    data.wait("1m")
    [slot] = data.describe(job)["actions"]
    assert (slot["status"], slot["waiting_for"]) == ("TIMEDOUT", [])
    assert len({path for path in slot["missing"] if path.endswith("/_SUCCESS")}) == len(slot["missing"]) == 30


def test_a_triggers_run_says_that_its_schedule_is_suspended_for_as_long_as_it_is(data):
    job = data.app("job", NIGHTLY)
    data.trigger(job, 1)
    earlier = data.trigger(job, 2)
    data.ask(operations.suspend, job)
    held = [earlier, data.trigger(job, 3)]

    def waits():
        return [data.read(run_views.describe, row.id)["waiting_for"] for row in held]

    assert waits() == [[f"`rayflow resume {job}`: its schedule is suspended"]] * 2
    data.ask(operations.resume, job)
    assert waits() == [[f"its turn in {job}"]] * 2


def test_a_slot_whose_run_was_rerun_by_its_id_says_rerun(data):
    job = data.app("job", rf.Cron("0 0 * * *"))
    data.trigger(job, 1)
    data.rest()
    assert data.slots(job, "cause") == ["clock", "trigger"]
    for row in data.runs():
        data.rerun_run(row)
    assert data.slots(job, "cause") == ["rerun", "rerun"]


def test_a_skipped_range_gives_up_the_times_that_are_backfilled(data):
    job = data.app("job", rf.Every("1h", start="2021-01-07T07:00Z"))
    assert data.describe(job)["slots"] == {"SKIPPED": 65, "RUNNING": 1}
    for first, last in (("2021-01-08T00:00Z", "2021-01-08T04:00Z"), ("2021-01-09T23:00Z",) * 2):
        data.ask(backfills.backfill, job, first, last)
    data.rest()
    view = data.describe(job)
    assert view["slots"] == {"SKIPPED": 59, "SUCCEEDED": 7}
    assert [
        (s["number"], s["count"], s["nominal_time"], s["last_time"])
        for s in view["actions"]
        if s["count"] > 1
    ] == [
        (1, 17, "2021-01-07T07:00Z", "2021-01-07T23:00Z"),
        (23, 42, "2021-01-08T05:00Z", "2021-01-09T22:00Z"),
    ]


def test_a_backfill_starts_nothing_if_its_times_are_not_those_of_its_preview(data):
    job = data.app("job", NIGHTLY)
    previewed = [T("2021-01-04T02:00Z"), T("2021-01-05T02:00Z")]
    data.backfill(job, 5, 5)
    with pytest.raises(ConflictError, match="preview again"):
        data.backfill(job, 4, 5, "missing", expected=previewed)
    assert data.rest() == ["job 5"]


def test_a_bundle_counts_the_slots_of_its_coordinators(data):
    files = {"bundle.xml": bundle_xml({"a": {}, "b": {}}), "coordinator.xml": coordinator_xml()}
    bundle = data.ask(lifecycle.start, data.schedule_spec(files))
    data.finish("FAILED")
    assert data.describe(bundle)["slots"] == {"FAILED": 2}


@pytest.mark.parametrize(("controls", "throttle"), [("", 12), ("<throttle>150</throttle>", 150)])
def test_a_coordinators_throttle_limits_its_clock_and_no_backfill(data, controls, throttle):
    xml = daily_coordinator(reads="orders", start="2020-01-05T03:00Z")
    job = data.submit(xml.replace("<datasets>", f"<controls>{controls}</controls><datasets>"))
    assert data.describe(job)["slots"] == {"WAITING": throttle}
    data.ask(backfills.backfill, job, "2020-01-01", "2020-01-04")
    data.put("orders/2020/01/06/_SUCCESS")
    data.ready(data.lake)
    assert data.times() == ["2020-01-06T03:00Z"]
    assert data.describe(job)["slots"] == {"WAITING": throttle + 4, "RUNNING": 1}
