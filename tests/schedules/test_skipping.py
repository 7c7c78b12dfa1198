"""LAST_ONLY and NONE, which `catch_up="latest"` and `"none"` share."""

import pytest

from rayflow.authoring.schedules import Every, FixedDelay
from rayflow.schedules import backfills, operations
from tests.support.coordinators import coordinator_xml, dataset_xml, event_xml

READS = (
    f"<datasets>{dataset_xml('d', '/d/${HOUR}')}</datasets>"
    f"<input-events>{event_xml('in', 'd', '${coord:current(0)}')}</input-events>"
)


def waiting(order):
    return coordinator_xml(f"<controls><execution>{order}</execution></controls>{READS}")


@pytest.mark.parametrize(("order", "patience"), [("LAST_ONLY", "59m59s"), ("NONE", "1m")])
def test_a_slot_that_waits_for_data_is_skipped_at_its_limit(rig, order, patience):
    job = rig.submit(waiting(order))
    rig.wait(patience)
    assert rig.slots(job) == ["WAITING"]
    rig.wait("1s")
    assert rig.slots(job)[0] == "SKIPPED"


@pytest.mark.parametrize("downtime", [False, True])
def test_a_pause_does_not_save_a_slot_from_being_skipped(rig, downtime):
    job = rig.submit(waiting("LAST_ONLY"), held=downtime)
    rig.ask(operations.change, job, "pausetime=2021-01-10T00:30Z")
    rig.wait("90m")
    rig.ask(operations.resume, job)
    assert rig.slots(job) == ["SKIPPED"]


def test_a_skipped_slot_runs_when_it_is_rerun(rig):
    job = rig.submit(waiting("NONE"))
    rig.wait("5m")
    rig.put("d/00/_SUCCESS")
    rig.rerun(job, numbers="1")
    assert rig.slots(job) == ["RUNNING"]


def test_a_backfill_and_the_clock_take_turns_so_that_no_time_is_skipped(rig):
    job = rig.deploy(Every("1h"))
    rig.ask(backfills.backfill, job, "2021-01-09T00:00", "2021-01-09T09:00")
    for _ in range(6):
        rig.wait("30m")
        rig.finish()
    order = ["10T00", "09T00", "10T01", "09T01", "10T02", "09T02", "10T03"]
    assert [time[8:13] for time in rig.times()] == order


def test_a_clock_that_is_always_behind_does_not_starve_a_backfill(rig):
    job = rig.deploy(Every("1m"))
    rig.ask(backfills.backfill, job, "2021-01-09T00:00", "2021-01-09T00:01")
    for _ in range(3):
        rig.wait("5m")
        rig.finish()
    assert [time[8:16] for time in rig.times()] == ["10T00:00", "09T00:00", "10T00:10", "09T00:01"]


def test_a_fixed_delay_that_catches_up_on_nothing_waits_once_more_after_an_outage(rig):
    job = rig.deploy(FixedDelay("10m", catch_up="none"))
    rig.finish()
    rig.wait("1h")
    assert rig.slots(job) == ["SUCCEEDED", "SKIPPED"]
    rig.wait("10m")
    assert rig.times() == ["2021-01-10T00:00Z", "2021-01-10T01:10Z"]
