"""Schedules and datasets as Python and flags write them."""

import pytest

from rayflow.authoring.schedules import (
    Cron,
    Dataset,
    Every,
    FixedDelay,
    Once,
    build_schedule,
    schedule_from_flags,
)
from rayflow.model.errors import InputError
from rayflow.model.schedule import Coordinator
from rayflow.oozie.coordinator import plan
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
        (lambda: schedule_from_flags(data_offset="-1d"), "--data-offset needs one of"),
    ],
)
def test_a_mistake_is_refused_where_it_is_made(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
