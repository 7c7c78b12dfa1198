"""Schedules and datasets as Python and flags write them."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

import rayflow as rf
from rayflow.authoring.datasets import Dataset, build_outputs
from rayflow.authoring.schedule_flags import schedule_from_flags
from rayflow.authoring.schedules import Cron, Every, FixedDelay, On, Once, build_schedule
from rayflow.model.errors import InputError
from rayflow.model.schedule import Coordinator, Order
from rayflow.oozie.coordinator.slots import plan
from tests.support.coordinators import T


def planned(timing, *wait_for, limit=3):
    return plan(
        Coordinator("job", build_schedule(timing, wait_for)), now=T("2021-03-13T12:00:05Z"), limit=limit
    )


@pytest.mark.parametrize(
    ("timing", "times"),
    [
        (Cron("*/20 * * * * *"), ["03-13T12:00:20", "03-13T12:00:40", "03-13T12:01"]),
        (Cron("0 9 * * 0", tz="Asia/Tokyo"), ["03-14T00:00", "03-21T00:00", "03-28T00:00"]),
        (Cron("@monthly", end="2021-05-01"), ["04-01T00:00"]),
        (Every("10s"), ["03-13T12:00:05", "03-13T12:00:15", "03-13T12:00:25"]),
        (
            Every("1d", start="2021-03-13 09:00", tz="US/Eastern"),
            ["03-13T14:00", "03-14T13:00", "03-15T13:00"],
        ),
        (
            Every("24h", start="2021-03-13 09:00", tz="US/Eastern"),
            ["03-13T14:00", "03-14T14:00", "03-15T14:00"],
        ),
        (Every("1mo", start="2021-01-31"), ["01-31T00:00", "02-28T00:00", "03-31T00:00"]),
        (FixedDelay("5s"), ["03-13T12:00:05"]),
    ],
)
def test_times(timing, times):
    assert [action["nominal_time"] for action in planned(timing)] == [f"2021-{time}Z" for time in times]


def test_datasets_are_on_the_schedules_clock():
    daily, six_hourly = Dataset("s3://b/day/${DAY}"), Dataset("s3://b/six/${DAY}${HOUR}", every="6h")
    quarterly = Dataset("/q/${YEAR}-${MONTH}", every="3mo")
    timing = Cron("30 22 * * *", tz="America/New_York", start="2021-03-14")
    [action] = planned(timing, daily.current(-1), six_hourly.current(-3, 0), quarterly, limit=1)
    assert action["inputs"] == {
        "day": ["s3://b/day/13"],
        "six": [f"s3://b/six/14{hour}" for hour in ("18", "12", "06", "00")],
        "q": ["file:///q/2021-01"],
    }


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Cron("0 0 30 2 *"), "never comes"),
        (lambda: Cron("0 0 * * *", tz="Mars"), "tz: 'Mars' is not a time zone"),
        (lambda: Every("500ms"), "whole number of seconds"),
        (lambda: Every("1h", catch_up="some"), "catch_up: expected"),
        (lambda: Every("1h", alert="ops"), "neither a mail address nor"),
        (lambda: Once("2030-01-01", end="2029-01-01"), "not between start and end"),
        (lambda: Dataset("/d/${day}"), "did you mean 'DAY'"),
        (lambda: Dataset("d/${DAY}"), "is relative"),
        (lambda: build_schedule(None, [Dataset("/d")]), "wait_for needs a schedule"),
        (lambda: schedule_from_flags(cron="* * * * *", every="1h"), "give only one of"),
        (lambda: schedule_from_flags(Every("1h", wait_timeout="1h")), "there is no wait_for"),
        (lambda: schedule_from_flags(data_offset="-1d"), "--data-offset needs one of"),
    ],
)
def test_a_mistake_is_refused_where_it_is_made(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


@pytest.mark.parametrize(
    ("expression", "quartz", "unix"),
    [
        ("0 40 0 ? * 6", "FRI", "SAT"),
        ("40 0 ? * 2-6/2", "MON-FRI/2", "TUE-SAT/2"),
        ("0 0 0 ? * sun,7", "SUN,SAT", "SUN,SUN"),
        ("0 0 ? * 6L", "FRIL", "SATL"),
        ("0 0 0 ? * 6#3", "FRI#3", "SAT#3"),
    ],
)
def test_a_numbered_weekday_beside_a_question_mark_is_refused_but_not_on_import(expression, quartz, unix):
    timing = Cron(expression)
    assert build_schedule(timing).timetable.expression == expression
    for ask in (
        lambda: planned(timing),
        lambda: schedule_from_flags(timing),
        lambda: schedule_from_flags(cron=expression),
    ):
        with pytest.raises(InputError, match=f"ambiguous.* {quartz} as Quartz counts, or {unix} as Unix"):
            ask()
    assert schedule_from_flags(timing, cron="0 40 0 ? * FRI").timetable.expression == "0 40 0 ? * FRI"


@pytest.mark.parametrize(
    ("expression", "day"),
    [
        ("0 40 0 ? * FRI", "03-19"),
        ("0 0 * * FRIL", "03-26"),
        ("0 0 * * 5L", "03-26"),
        ("0 0 ? * FRI#3", "03-19"),
        ("0 0 ? * 0", "03-14"),
        ("0 0 ? * 1-7", "03-14"),
        ("0 0 L * ?", "03-31"),
        ("0 0 * JUL 6", "07-03"),
        ("0 0 * * WED,6", "03-17"),
        ("@daily", "03-14"),
    ],
)
def test_weekdays_with_one_meaning_are_taken(expression, day):
    assert planned(Cron(expression))[0]["nominal_time"].startswith(f"2021-{day}")


def test_a_schedule_that_waits_for_data_skips_nothing_unless_told_to():
    wanted = [Dataset("/d/${HOUR}", every="1h")]
    assert build_schedule(Every("1h"), wanted).order is Order.FIFO
    assert build_schedule(Every("1h", catch_up="latest"), wanted).order is Order.LAST_ONLY


def test_datasets_of_one_name_are_all_waited_for():
    datasets = [Dataset(f"/{n}", name=name) for n, name in enumerate(["a-3", "a", "a"])]
    assert list(planned(Every("1d"), *datasets)[0]["inputs"].values()) == [[f"file:///{n}"] for n in range(3)]


ORDERS = Dataset("/lake/orders/${YEAR}/${MONTH}/${DAY}")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (On, "takes one or more datasets"),
        (lambda: On(ORDERS.current(-1)), "other instances go in wait_for"),
        (lambda: On(ORDERS, catch_up="none"), "takes 'all' or 'latest'"),
        (lambda: On(ORDERS, Dataset("/fast/${MINUTE}", every="1s")), "put that dataset in wait_for"),
        (lambda: On(Dataset("/lake/${YEAR - 1}")), "no expression but YEAR"),
        (lambda: schedule_from_flags(On(ORDERS), should_end="1h"), "--should-end would have no effect"),
        (lambda: rf.workflow(produces=["/lake/orders"])(print), "produces takes instances"),
        (lambda: rf.workflow(produces=ORDERS.current(-99999, 0))(print), "up to 10,000 instances"),
    ],
)
def test_mistakes_about_data_that_starts_work(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_flags_change_a_schedule_on_data_or_replace_its_times():
    own = On(Dataset("/lake/${YEAR}${MONTH}${DAY}", tz="Asia/Tokyo"), alert="a@example.com")
    changed, timed = schedule_from_flags(own, concurrency=3), schedule_from_flags(own, cron="0 2 * * *")
    assert (changed.on_data, changed.concurrency) == (build_schedule(own).on_data, 3)
    assert (timed.on_data, timed.zone, timed.contacts) == (None, "Asia/Tokyo", ("a@example.com",))


def test_contacts_alone_bring_no_limit():
    schedule = schedule_from_flags(alert=["a@example.com"])
    assert (schedule.contacts, schedule.concurrency) == (("a@example.com",), None)


def test_a_direct_call_writes_no_flag(tmp_path):
    data = Dataset(f"{tmp_path}/${{YEAR}}", every="1y")
    assert rf.workflow(schedule=On(ORDERS), produces=[data])(lambda: rf.step(len)("four"))() == 4
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("path", "period"), [("${YEAR}/${MONTH}", "1mo"), ("${YEAR}${MONTH}${DAY}/${HOUR}", "1h")]
)
def test_a_dataset_with_versions_is_not_taken_as_daily_against_its_path(path, period):
    unsure = Dataset(f"/lake/orders/{path}")
    for use in (On, lambda each: build_outputs([each], "UTC")):
        with pytest.raises(InputError, match=f'give its period, such as every="{period}"'):
            use(unsure)
        use(Dataset(unsure.uri, every="1d"))
    assert build_schedule(Cron("@daily"), [unsure]).inputs


def test_the_two_hours_that_share_a_local_time_are_two_instances():
    hourly = Dataset("/lake/clicks/${YEAR}${MONTH}${DAY}${HOUR}", every="1h")._model("UTC")
    first = datetime(2021, 10, 31, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"))
    labels = [hourly.current(each).label for each in (first, first.replace(fold=1))]
    assert labels == ["2021-10-31-00", "2021-10-31-01"]


@pytest.mark.parametrize(
    ("tz", "cron", "every"),
    [("Europe/Berlin", "0 */2 * * *", "2h"), ("America/Havana", "@daily", "1d")],
)
def test_a_run_at_a_time_that_comes_twice_produces_that_times_instance(tz, cron, every):
    [output] = build_outputs([Dataset("/lake/${YEAR}/${MONTH}/${DAY}/${HOUR}", every=every)], tz)
    schedule = build_schedule(Cron(cron, tz=tz, start="2026-10-01", end="2026-11-03"))
    made = [output.at(time)[0].label for time in schedule.nominal_times()]
    assert made == [f"{time.astimezone(ZoneInfo(tz)):%Y-%m-%d-%H}" for time in schedule.nominal_times()]
