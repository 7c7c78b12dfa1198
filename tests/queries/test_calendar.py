"""The grid of a schedule's slots, against the slots themselves."""

from collections import Counter
from datetime import timedelta

import pytest

from rayflow.authoring.schedules import Cron, Every
from rayflow.model.clock import zone
from rayflow.model.slot import Slot, SlotStatus
from rayflow.queries import calendar, slot_lists
from rayflow.queries.slot_lists import SlotFilter
from rayflow.schedules import backfills
from rayflow.store import schedules
from tests.support.coordinators import T, coordinator_xml


def drawn(rig, job_id, tz="UTC"):
    """For each row with slots, by its local start, how many each column has."""
    rows = calendar.calendar(rig.store, job_id, None).rows
    counts = ([cell.counts.total() for cell in row] for row in rows)
    return {
        f"{row[0].start.astimezone(zone(tz)):%Y-%m-%d %H:%M%z}": {at: n for at, n in enumerate(each) if n}
        for row, each in zip(rows, counts, strict=True)
        if any(each)
    }


def all_cells(rig, job_id):
    """Pages back through the whole grid."""
    cells, before = [], None
    while before or not cells:
        grid = calendar.calendar(rig.store, job_id, before)
        cells, before = [cell for row in grid.rows for cell in row] + cells, grid.earlier
    return [cell for cell in cells if cell.counts]


@pytest.mark.parametrize(
    ("cron", "start", "columns", "rows"),
    [
        ("*/15 * * * *", "2021-01-09T23:30", 4, {"2021-01-09 23:00": [2, 3], "2021-01-10 00:00": [0]}),
        ("0 */6 * * *", "2021-01-09T12:00", 4, {"2021-01-09 00:00": [2, 3], "2021-01-10 00:00": [0]}),
        ("0 0 * * 1", "2020-12-25", 31, {"2020-12-01 00:00": [27], "2021-01-01 00:00": [3]}),
        ("0 0 1 * *", "2020-12-01", 12, {"2020-01-01 00:00": [11], "2021-01-01 00:00": [0]}),
    ],
)
def test_the_grid_suits_the_frequency(rig, cron, start, columns, rows):
    job_id = rig.deploy(Cron(cron, start=start))
    assert len(calendar.calendar(rig.store, job_id, None).scale.columns) == columns
    assert {name[:16]: list(cells) for name, cells in drawn(rig, job_id).items()} == rows


def test_paging_back_through_the_grid_shows_each_slot_once(each_rig):
    job_id = each_rig.deploy(Every("12h", start="2020-12-20", concurrency=100, catch_up="all"))
    each_rig.finish_all()
    assert [cell.run_id for cell in all_cells(each_rig, job_id)] == each_rig.slots(job_id, "run_id")
    assert len(each_rig.slots(job_id)) == 43


@pytest.mark.parametrize(
    ("cron", "tz", "start", "end", "rows"),
    [
        ("30 1 * * *", "Europe/Berlin", "10-24", "10-27", {"10-01 00:00+0200": {23: 1, 24: 1, 25: 1}}),
        ("30 0 * * *", "Europe/London", "03-28", "03-31", {"03-01 00:00+0000": {27: 1, 28: 1, 29: 1}}),
        (
            "0 * * * *",
            "Europe/Berlin",
            "10-25T01:00",
            "10-25T04:00",
            {"10-25 00:00+0200": {1: 1, 2: 2, 3: 1}},
        ),
        (
            "0 * * * *",
            "Europe/Berlin",
            "03-29T01:00",
            "03-29T05:00",
            {"03-29 00:00+0100": {1: 1, 3: 1, 4: 1}},
        ),
        ("15 * * * *", "Asia/Kathmandu", "03-29T00:00", "03-29T02:00", {"03-29 00:00+0545": {0: 1, 1: 1}}),
        (
            "*/30 * * * *",
            "Europe/Berlin",
            "10-25T02:00",
            "10-25T03:00",
            {"10-25 02:00+0200": {0: 1, 1: 1}, "10-25 02:00+0100": {0: 1, 1: 1}},
        ),
    ],
)
def test_days_and_hours_are_those_of_the_schedules_clock(rig, cron, tz, start, end, rows):
    job_id = rig.deploy(Cron(cron, tz=tz, start=f"2020-{start}", end=f"2020-{end}", catch_up="all"))
    assert {name[5:]: cells for name, cells in drawn(rig, job_id, tz).items()} == rows


def test_each_skipped_time_has_its_cell_through_a_backfill_and_a_new_timetable(each_rig):
    rig, first = each_rig, T("2020-12-01T07:00Z")
    job_id = rig.deploy(Cron("0 * * * *", start=first, catch_up="latest"))
    hours = [first + timedelta(hours=n) for n in range(954)]
    rig.ask(backfills.backfill, job_id, hours[40], hours[45])
    rig.finish_all()
    ran = {*hours[40:46], hours[-1]}
    wanted = [(hour, Counter(["SUCCEEDED" if hour in ran else "SKIPPED"])) for hour in hours]
    assert [(cell.time, cell.counts) for cell in all_cells(rig, job_id)] == wanted
    [inside] = slot_lists.find(rig.store, job_id, SlotFilter(None, hours[9], hours[9]), 9, 0)
    assert (inside["status"], inside["count"]) == ("SKIPPED", 40)

    rig.deploy(Cron("20 3 * * *", start=first, catch_up="latest"))
    counts = sum((cell.counts for cell in all_cells(rig, job_id)), Counter())
    assert counts == {"SUCCEEDED": 7, "SKIPPED": 947}


def test_no_number_of_triggers_hides_a_failure(each_rig):
    rig, day = each_rig, T("2021-01-09")
    job_id = rig.deploy(Cron("0 0 * * *", start=day, catch_up="all"))
    rig.finish("FAILED")
    later = [
        Slot(10 + n, day + timedelta(seconds=1 + n), SlotStatus.SUCCEEDED, triggered=True)
        for n in range(2000)
    ]
    rig.write(schedules.save_slots, job_id, later)
    cell = all_cells(rig, job_id)[0]
    assert cell.statuses == [("FAILED", 1), ("SUCCEEDED", 2000)]
    listed = slot_lists.find(rig.store, job_id, SlotFilter(None, cell.start, cell.last), 2, 0)
    assert [slot["number"] for slot in listed] == [1, 2009]


def test_a_schedule_that_starts_at_the_end_of_time_has_an_empty_grid(rig):
    job_id = rig.submit(coordinator_xml(start="9999-12-29T00:00Z", end="9999-12-29T05:00Z", frequency="1440"))
    assert calendar.calendar(rig.store, job_id, None).rows == []
