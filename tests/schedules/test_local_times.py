"""A date, or a time without an offset, is on the schedule's clock."""

from dataclasses import replace
from datetime import date

import pytest

from rayflow.authoring.schedules import Cron
from rayflow.model.errors import InputError
from rayflow.model.run import Source
from rayflow.model.units import format_time
from rayflow.model.user_times import read_end, read_moment
from rayflow.schedules import backfills, lifecycle, operations
from rayflow.store import run_writes
from tests.support.coordinators import T, bundle_xml, coordinator_xml
from tests.support.schedule_rig import empty_spec

TOKYO = {"tz": "Asia/Tokyo"}


def backfilled(rig, job, start, end, which="missing"):
    return list(map(format_time, rig.ask(backfills.backfill, job, start, end, which, preview=True)))


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("2026-03-30", "2026-03-29T22:00Z"),
        ("20260330T0230", "2026-03-30T00:30Z"),
        (" 2026-03-30 02:30 ", "2026-03-30T00:30Z"),
        ("2026-03-30t02:30z", "2026-03-30T02:30Z"),
        ("2026-03-30T02:30+08", "2026-03-29T18:30Z"),
        ("2026-03-30T02:30:00.5+08:00:00", "2026-03-29T18:30Z"),
        ("2026-03-30T24:00", "2026-03-30T22:00Z"),
        ("2026-03-29T02:30", "2026-03-29T01:00Z"),
        ("2026-10-25T02:30", "2026-10-25T00:30Z"),
    ],
)
def test_a_time_is_read_where_cron_would_fire_for_it(text, utc):
    assert read_moment(text, "Europe/Berlin") == T(utc)


@pytest.mark.parametrize(
    "text", ["", "2026-03", "2026-03-30+08:00", "2026-03-30T24:01", "20260330102", "soon"]
)
def test_what_is_no_time_is_refused(text):
    with pytest.raises(InputError, match="is not a time"):
        read_moment(text, "UTC")


def test_the_last_day_of_the_calendar_can_end_a_range():
    assert read_end("9999-12-31", "America/Anchorage").year == 9999


@pytest.mark.parametrize(
    "end", ["2021-01-03", "20210103", "2020-W53-7", "2020W537", "2020-W53", date(2021, 1, 3)]
)
def test_every_spelling_of_a_date_keeps_that_day_in_a_backfill(rig, end):
    job = rig.deploy(Cron("0 0,23 * * *", **TOKYO))
    assert backfilled(rig, job, "20210103", end) == ["2021-01-02T15:00Z", "2021-01-03T14:00Z"]


def test_slots_are_named_on_the_schedules_clock(rig):
    job = rig.deploy(Cron("0 2,22 * * *", start="2021-01-04", end="2021-01-07", **TOKYO))
    rig.finish_all()
    for dates, numbers in {
        "2021-01-05T02:00": [3],
        "2021-01-05": [3, 4],
        "2021-01-04T22:00::20210105": [2, 3, 4],
        "2021-01-04T17:00Z": [3],
    }.items():
        assert [slot.number for slot in rig.rerun(job, dates=dates)[job]] == numbers
        rig.finish_all()


def test_each_coordinator_of_a_bundle_reads_a_change_on_its_own_clock(rig):
    members = {"east": {"zone": "Asia/Tokyo"}, "west": {"zone": "America/Lima"}}
    files = {"bundle.xml": bundle_xml(members), "coordinator.xml": coordinator_xml(timezone="${zone}")}
    job = rig.ask(lifecycle.start, rig.schedule_spec(files))
    rig.ask(operations.change, job, "endtime=2021-02-01;pausetime=2021-01-20T12:00")
    assert [(each["schedule"]["end"], each["pause_time"]) for each in rig.describe(job)["coordinators"]] == [
        ("2021-01-31T15:00Z", "2021-01-20T03:00Z"),
        ("2021-02-01T05:00Z", "2021-01-20T17:00Z"),
    ]


def test_a_time_that_a_trigger_ran_is_not_missing(rig):
    job = rig.deploy(Cron("0 2 * * *"))
    for time, end in (
        ("01T02:00", "SUCCEEDED"),
        ("02T02:00", "FAILED"),
        ("03T02:01", "SUCCEEDED"),
        ("04T02:00", None),
    ):
        rig.ask(operations.trigger, job, empty_spec(time=f"2021-01-{time}"))
        if end:
            rig.finish(end)
    days = {
        which: [time[8:10] for time in backfilled(rig, job, "2021-01-01", "2021-01-05", which)]
        for which in ("missing", "failed", "all")
    }
    assert days == {"missing": ["03", "05"], "failed": ["02"], "all": ["01", "02", "03", "05"]}


def test_a_time_that_was_triggered_before_the_app_had_a_schedule_is_not_missing(rig):
    for day, source in ((1, Source("job", app="job")), (2, Source("job.py:job"))):
        spec = replace(empty_spec(time=f"2021-01-0{day}T02:00"), source=source)
        rig.write(run_writes.create, rig.write(run_writes.new_id), spec, user="ada")
    rig.finish()
    job = rig.deploy(Cron("0 2 * * *"))
    assert backfilled(rig, job, "2021-01-01", "2021-01-02") == ["2021-01-02T02:00Z"]
