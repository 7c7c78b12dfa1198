"""Faults that other schedulers have had, each on a real store and a clock that the test moves."""

import cProfile
import threading
import tracemalloc
from contextlib import contextmanager
from datetime import timedelta

import pytest
import sqlalchemy as sa
from sqlalchemy.exc import OperationalError

from rayflow.authoring.datasets import Dataset
from rayflow.authoring.schedules import Cron, Every, FixedDelay, Once, build_schedule
from rayflow.model.errors import InputError
from rayflow.model.schedule import Coordinator
from rayflow.model.units import format_time
from rayflow.oozie.coordinator.slots import plan
from rayflow.queries import run_views
from rayflow.schedules import backfills, lifecycle, operations
from rayflow.store import owners, run_writes
from rayflow.store.database import StoreUnavailableError
from tests.support.coordinators import T, coordinator_xml, dataset_xml, event_xml
from tests.support.schedule_rig import empty_spec

CLOCK_CHANGES = {
    "Berlin, spring": (
        ("30 2 * * *", "Europe/Berlin", "2021-03-27T00:00Z", "2021-03-30T00:00Z"),
        ["2021-03-27T01:30Z", "2021-03-28T01:00Z", "2021-03-29T00:30Z"],
    ),
    "Berlin, autumn": (
        ("30 2 * * *", "Europe/Berlin", "2021-10-30T00:00Z", "2021-11-02T00:00Z"),
        ["2021-10-30T00:30Z", "2021-10-31T00:30Z", "2021-11-01T01:30Z"],
    ),
    "Lord Howe, half an hour back": (
        ("0 * * * *", "Australia/Lord_Howe", "2021-04-03T13:00Z", "2021-04-03T17:00Z"),
        ["2021-04-03T13:00Z", "2021-04-03T14:00Z", "2021-04-03T15:30Z", "2021-04-03T16:30Z"],
    ),
    "Lord Howe, half an hour on": (
        ("0 * * * *", "Australia/Lord_Howe", "2021-10-02T13:00Z", "2021-10-02T17:30Z"),
        ["2021-10-02T13:30Z", "2021-10-02T14:30Z", "2021-10-02T16:00Z", "2021-10-02T17:00Z"],
    ),
}


@pytest.mark.parametrize(("given", "expected"), CLOCK_CHANGES.values(), ids=CLOCK_CHANGES)
def test_plan_backfill_and_the_live_clock_agree_over_a_clock_change(rig, given, expected):
    expression, tz, start, end = given
    timing = Cron(expression, tz=tz, start=start, end=end)
    planned = plan(Coordinator("job", build_schedule(timing)), now=rig.now)
    assert [action["nominal_time"] for action in planned] == expected

    rig.deploy(timing)
    rig.go_to(start)
    started = []
    while rig.now < T(end):
        started += [format_time(rig.now) for _ in rig.finish()]
        rig.wait("30m")
    assert started == rig.times() == expected

    later = rig.deploy(Cron(expression, tz=tz), app="later")
    filled = rig.ask(backfills.backfill, later, T(start), T(end) - timedelta(seconds=1))
    assert list(map(format_time, filled)) == expected


@contextmanager
def without_going_through_every_minute():
    """Ten years have five million. Calls and bytes are counted, since a busy machine changes neither."""
    tracemalloc.start()
    try:
        with cProfile.Profile() as profile:
            yield
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert sum(entry.callcount for entry in profile.getstats()) < 1_000_000
    assert peak < 16 * 2**20


@pytest.mark.parametrize("timing", [Every, Cron])
def test_years_of_a_latest_only_job_are_one_record_and_one_run(each_rig, timing):
    rig = each_rig
    every_minute = timing("1m" if timing is Every else "* * * * *", start="2011-01-10", catch_up="latest")
    with without_going_through_every_minute():
        job = rig.deploy(every_minute)
    minutes = (rig.now - T("2011-01-10")) // timedelta(minutes=1)
    skipped, running = rig.describe(job)["actions"]
    assert (skipped["status"], skipped["count"], skipped["last_time"]) == (
        "SKIPPED",
        minutes,
        "2021-01-09T23:59Z",
    )
    assert (running["status"], running["number"]) == ("RUNNING", minutes + 1)
    assert rig.times() == ["2021-01-10T00:00Z"]


def test_a_long_run_of_a_latest_only_job_is_followed_by_the_latest_time_alone(rig):
    job = rig.deploy(Every("1m"))
    for _ in range(10):
        rig.wait("1m")
    rig.finish()
    assert rig.times() == ["2021-01-10T00:00Z", "2021-01-10T00:10Z"]
    assert list(zip(rig.slots(job), rig.slots(job, "count"), strict=True)) == [
        ("SUCCEEDED", 1),
        ("SKIPPED", 9),
        ("RUNNING", 1),
    ]


def test_years_of_a_job_that_runs_every_time_stay_a_cursor(rig):
    job = rig.deploy(Cron("* * * * *", start="2011-01-10"))
    assert rig.describe(job)["slots"] == {"RUNNING": 1, "READY": 100}
    assert rig.describe(job)["waiting_for"] == [
        "a run to end: more slots are ready, and the concurrency is 1"
    ]
    [first] = rig.going()
    assert rig.read(run_views.describe, first.id)["waiting_for"] == [
        "its turn: it is queued for a gateway's runner"
    ]


def test_the_limit_holds_for_catch_up_reruns_backfills_and_triggers(each_rig):
    rig = each_rig
    rig.put(*(f"in/{day:02}{hour:02}/_SUCCESS" for day in (7, 8, 9) for hour in range(24)))
    body = (
        "<controls><concurrency>1</concurrency><throttle>3</throttle></controls>"
        f"<datasets>{dataset_xml('d', '/in/${DAY}${HOUR}')}</datasets>"
        f"<input-events>{event_xml('in', 'd', '${coord:current(0)}')}</input-events>"
    )
    job = rig.submit(coordinator_xml(body, start="2021-01-08T00:00Z", end="2021-01-09T06:00Z"))
    rounds = [rig.finish() for _ in range(10)]
    rig.rerun(job, numbers="2,4")
    rig.ask(backfills.backfill, job, "2021-01-07T23:00Z", "2021-01-07T23:00Z")
    assert rig.ask(operations.trigger, job, empty_spec(time=T("2021-01-08T15:30Z"))).held
    rig.restart()
    rounds += rig.finish_all()

    assert {len(together) for together in rounds} == {1}
    hours = [format_time(T("2021-01-08") + timedelta(hours=n)) for n in range(30)]
    reruns, trigger, backfill = [hours[1], hours[3]], "2021-01-08T15:30Z", "2021-01-07T23:00Z"
    expected = [*hours[:11], *reruns, *hours[11:16], trigger, *hours[16:], backfill]
    assert rig.times([row for [row] in rounds]) == expected
    assert rig.describe(job)["status"] == "SUCCEEDED"


def test_fifty_deployments_neither_double_nor_drop_a_time(each_rig):
    rig, ids = each_rig, set()
    for version in range(50):
        ids.add(rig.deploy(Cron("* * * * * *"), spec=empty_spec(version=version)))
        rig.wait("700ms")
        if version % 2:
            rig.finish()
    rig.finish_all()
    assert len(ids) == 1
    assert rig.times() == [format_time(T("2021-01-10") + timedelta(seconds=n)) for n in range(36)]
    assert rig.spec(rig.runs()[-1]).params == {"version": 49}


def test_a_new_timetable_owes_nothing_for_the_past(rig):
    rig.deploy(Cron("0 0 * * *"))
    rig.finish()
    rig.wait("5h30m")
    rig.deploy(Cron("0 * * * *"))
    rig.wait("30m")
    assert rig.times() == ["2021-01-10T00:00Z", "2021-01-10T06:00Z"]


def test_a_change_to_and_from_a_fixed_delay_repeats_no_time(rig):
    for timing in (Every("1m"), FixedDelay("1d"), Every("1m"), FixedDelay("1d")):
        rig.deploy(timing)
        rig.finish()
    rig.wait("1s")
    rig.finish()
    rig.deploy(Every("1m"))
    rig.wait("59s")
    assert rig.times() == ["2021-01-10T00:00Z", "2021-01-10T00:00:01Z", "2021-01-10T00:01Z"]


def test_two_schedule_loops_at_once_start_each_time_once(each_rig):
    rig = each_rig
    xml = coordinator_xml("<controls><concurrency>-1</concurrency></controls>", end="2021-01-12T00:00Z")
    job = rig.write(lifecycle.start, rig.schedule_spec({"coordinator.xml": xml}), user="ada", now=rig.now)
    # Neither needs a lease, as when one was paused and does not yet know that it was replaced.
    keepers = [rig.new_loop(only=job) for _ in range(2)]
    for _ in range(12):
        rig.now += timedelta(hours=4)
        threads = [threading.Thread(target=keeper.settle, args=(30,)) for keeper in keepers]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert rig.times() == [format_time(T("2021-01-10") + timedelta(hours=n)) for n in range(48)]


def test_a_second_schedule_loop_stands_by_until_the_lease_runs_out(each_rig):
    rig = each_rig
    rig.deploy(Cron("0 * * * *", concurrency=None))
    second = rig.new_loop()
    rig.now += timedelta(hours=1)
    assert second.settle(30) and not second.has_lease
    assert len(rig.runs()) == 1

    for owner in rig.read(owners.living):
        rig.write(owners.renew, owner, -1)
    rig.now += timedelta(seconds=2)
    assert second.settle(30) and second.has_lease
    assert len(rig.runs()) == 2
    rig.settle()
    assert not rig.loop.has_lease


def test_a_commit_that_fails_leaves_neither_the_slot_nor_the_run(each_rig, monkeypatch):
    rig = each_rig
    job = rig.deploy(Cron("0 * * * *", concurrency=None))
    create = run_writes.create

    def create_and_lose_the_connection(connection, *arguments, **options):
        create(connection, *arguments, **options)
        raise OperationalError("", {}, OSError("gone"))

    with monkeypatch.context() as patch, pytest.raises(StoreUnavailableError):
        patch.setattr(run_writes, "create", create_and_lose_the_connection)
        rig.wait("1h")
    assert len(rig.runs()) == len(rig.slots(job)) == 1
    rig.settle()
    assert rig.times() == ["2021-01-10T00:00Z", "2021-01-10T01:00Z"]


def test_one_broken_schedule_does_not_stop_the_others(rig, caplog):
    broken = rig.deploy(Cron("0 1 * * *"), app="broken")
    damage = sa.text("UPDATE specs SET spec = '{}' WHERE run_id = :id")
    rig.write(sa.Connection.execute, damage, {"id": broken})
    rig.deploy(Cron("0 1 * * *"), app="sound")
    rig.wait("1h")
    assert [row.name for row in rig.runs()] == ["sound"]
    assert f"the schedule loop failed for {broken}" in caplog.text
    caplog.clear()


def test_a_clock_that_is_set_back_repeats_nothing(rig):
    rig.deploy(Cron("0 * * * *", concurrency=None))
    for time in ("02:00", "00:30", "01:00", "02:00", "03:00"):
        rig.go_to(f"2021-01-10T{time}Z")
    assert rig.times() == [f"2021-01-10T0{hour}:00Z" for hour in range(4)]


def test_sixteen_inputs_with_one_a_day_behind_wait_through_a_restart_and_run_once(each_rig):
    rig = each_rig
    sources = [Dataset(f"{rig.lake}/s{n}/${{DAY}}") for n in range(16)]
    rig.put(*(f"s{n}/{'09' if n == 11 else '10'}/_SUCCESS" for n in range(16)))
    job = rig.deploy(Cron("0 0 * * *"), wait_for=sources)
    rig.restart()
    rig.wait("3h")
    assert rig.runs() == []
    assert (
        rig.describe(job)["waiting_for"][0]
        == f"file://{rig.lake}/s11/10/_SUCCESS (slot 1, 2021-01-10T00:00Z)"
    )
    rig.put("s11/10/_SUCCESS")
    rig.wait("3s")
    rig.restart()
    assert rig.times() == ["2021-01-10T00:00Z"]


def test_a_fixed_delay_counts_from_the_end_even_if_nobody_was_keeping_time(rig):
    job = rig.deploy(FixedDelay("5m"))
    rig.wait("1h")
    [first] = rig.going()
    rig.move(first.id, "FAILED")
    rig.now += timedelta(minutes=4)
    rig.restart()
    assert rig.describe(job)["next_time"] == "2021-01-10T01:05Z"
    rig.wait("1m")
    assert rig.times() == ["2021-01-10T00:00Z", "2021-01-10T01:05Z"]


def test_one_time_runs_once_however_often_it_is_deployed(rig):
    job = rig.deploy(Once("2021-01-10T09:00", tz="Asia/Tokyo", data_offset="-1d"))
    [row] = rig.finish()
    assert rig.spec(row).data_time == T("2021-01-09T00:00Z")
    rig.deploy(Once("2021-01-10T09:00", tz="Asia/Tokyo"))
    assert (len(rig.runs()), rig.describe(job)["status"]) == (1, "SUCCEEDED")
    rig.deploy(Once("2021-01-11"))
    rig.wait("1d")
    assert rig.times() == ["2021-01-10T00:00Z", "2021-01-11T00:00Z"]


def test_a_run_that_is_slower_to_prepare_than_its_period_still_starts(rig):
    def trace(resolver, start):
        if not rig.runs():
            rig.now += timedelta(seconds=3)
            rig.loop.wake()
        return start.template

    rig.restart(prepare=trace)
    rig.deploy(Every("1s"), traced=True)
    assert rig.times() == ["2021-01-10T00:00Z"]


def test_a_passing_fault_in_preparing_is_tried_again_and_a_mistake_is_not(rig):
    outcomes = [ConnectionError("no cluster"), None, InputError("no such parameter")]

    def trace(resolver, start):
        if error := outcomes.pop(0):
            raise error
        return start.template

    rig.restart(prepare=trace)
    job = rig.deploy(Cron("0 * * * *", concurrency=2), traced=True)
    assert rig.slots(job) == ["READY"]
    rig.wait("5s")
    rig.wait("1h")
    assert rig.slots(job) == ["RUNNING", "FAILED"]
    assert rig.slots(job, "error")[1] == "no such parameter"
