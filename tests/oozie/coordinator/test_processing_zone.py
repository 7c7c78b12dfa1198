"""A coordinator that was written for an Oozie server whose processing zone is not UTC."""

import json

import pytest
import sqlalchemy as sa

from rayflow.files.filesystem import Files
from rayflow.model.clock import PROCESSING_ZONE
from rayflow.model.errors import DefinitionError, InputError
from rayflow.oozie.apps import locate
from rayflow.oozie.coordinator.loading import load_coordinator
from rayflow.oozie.coordinator.slots import plan
from rayflow.schedules import backfills, lifecycle
from rayflow.settings import Settings
from tests.support.coordinators import T, bundle_xml, coordinator_xml, dataset_xml, event_xml

EAST, SAME_IN_UTC = "2026-01-05T02:00+0800", "2026-01-04T18:00Z"
DAY = "coord:formatTime(coord:nominalTime(), 'yyyyMMdd')"


def daily(expression=DAY, body="", **attributes):
    attributes = {"start": EAST, "end": "2027-01-01T00:00Z", "frequency": "${coord:days(1)}", **attributes}
    return coordinator_xml(body, configuration={"v": f"${{{expression}}}"}, **attributes)


def first_slot(folder, xml, properties=None, site_zone="UTC"):
    (folder / "coordinator.xml").write_text(xml)
    app = locate(str(folder), properties or {}, Files({}), staging=folder)
    coordinator, warnings = load_coordinator(app, Files({}), site_zone)
    [slot] = plan(coordinator, now=T(EAST), limit=1)
    return {**slot, **slot["properties"], "warnings": " ".join(each.message for each in warnings)}


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        (DAY, "20260105"),
        ("coord:nominalTime()", EAST),
        ("coord:actualTime()", EAST),
        (
            "coord:formatTime(coord:nominalTime(), 'E HH z Z X XX XXX')",
            "Mon 02 GMT+08:00 +0800 +08 +0800 +08:00",
        ),
        ("coord:dateOffset('2026-03-01T02:00+0800', 1, 'MONTH')", "2026-04-01T02:00+0800"),
        ("coord:dateTzOffset(coord:nominalTime(), 'Europe/Berlin')", "2026-01-04T19:00+0800"),
        ("coord:epochTime(coord:nominalTime(), 'false')", "1767549600"),
        ("replaceAll(timestamp(), '.*T..:..', '')", "+0800"),
    ],
)
def test_functions_work_in_the_offset_of_the_start(tmp_path, expression, value):
    assert first_slot(tmp_path, daily(expression))["v"] == value


def test_an_offset_west_of_greenwich_with_minutes(tmp_path):
    xml = daily("coord:dateOffset(coord:nominalTime(), 1, 'DAY')", start="2026-01-05T23:00-03:30")
    assert first_slot(tmp_path, xml)["v"] == "2026-01-06T23:00-0330"


@pytest.mark.parametrize("ends", [["${coord:current(-1)}"], ["${coord:offset(-1, 'DAY')}"] * 2])
def test_dataset_paths_are_in_it_whatever_the_datasets_zone(tmp_path, ends):
    dataset = dataset_xml(
        "d", "/d/${YEAR}${MONTH}${DAY}/${HOUR}", frequency="1440", initial="2026-01-01T00:00+0800"
    )
    body = f"<datasets>{dataset}</datasets><input-events>{event_xml('in', 'd', *ends)}</input-events>"
    assert first_slot(tmp_path, daily(body=body))["inputs"] == {"in": ["/d/20260104/00"]}
    mixed = first_slot(tmp_path, daily(body=body, start=SAME_IN_UTC))
    assert "initial-instance is written in GMT+0800" in mixed["warnings"]


def test_cron_is_matched_in_it(tmp_path):
    slot = first_slot(tmp_path, daily(frequency="0 3 * * 2", timezone="Asia/Shanghai"))
    assert (slot["nominal_time"], slot["warnings"]) == ("2026-01-04T19:00Z", "")


@pytest.mark.parametrize(
    ("start", "properties", "site_zone", "time", "warning"),
    [
        (SAME_IN_UTC, {}, "GMT+0800", EAST, "the setting site.processing_timezone"),
        (EAST, {}, "GMT-0500", EAST, None),
        (EAST, {PROCESSING_ZONE: "UTC"}, "GMT-0500", SAME_IN_UTC, None),
        (SAME_IN_UTC, {PROCESSING_ZONE: "GMT+08:00"}, "UTC", EAST, None),
        (
            SAME_IN_UTC,
            {"oozie.processing.timezone": "GMT+0800"},
            "UTC",
            SAME_IN_UTC,
            "has no effect in a job",
        ),
    ],
)
def test_the_property_beats_the_offset_and_that_the_setting(
    tmp_path, start, properties, site_zone, time, warning
):
    slot = first_slot(tmp_path, daily("coord:nominalTime()", start=start), properties, site_zone)
    assert slot["v"] == time
    assert warning in slot["warnings"] if warning else not slot["warnings"]


def test_a_zone_that_changes_its_offset_is_refused(tmp_path, monkeypatch):
    with pytest.raises(DefinitionError, match="is not a processing zone"):
        first_slot(tmp_path, daily(), {PROCESSING_ZONE: "Europe/Berlin"})
    monkeypatch.setenv("RAYFLOW_SITE__PROCESSING_TIMEZONE", "Europe/Berlin")
    with pytest.raises(InputError, match="is not a processing zone"):
        Settings.load(home=tmp_path)


def test_a_date_is_in_it_where_the_coordinator_names_no_other_zone(rig):
    job = rig.submit(daily(start="2021-01-11T02:00+0800"))
    assert rig.ask(backfills.backfill, job, "2021-01-05", "2021-01-05") == [T("2021-01-05T02:00+08:00")]
    [params] = [rig.spec(row).params for row in rig.runs()]
    assert (params["v"], params[PROCESSING_ZONE]) == ("20210105", "GMT+0800")


@pytest.mark.parametrize("top", [{}, {"bundle.xml": bundle_xml({"c": {}})}], ids=["coordinator", "bundle"])
def test_a_schedule_that_was_stored_without_a_zone_keeps_utc_until_a_deployment_says_otherwise(rig, top):
    schedule_spec = rig.schedule_spec({**top, "coordinator.xml": daily(start="2021-01-11T02:00+0800")})
    job = rig.ask(lifecycle.deploy, "job", schedule_spec)
    assert rig.read(lifecycle.describe_update, job, schedule_spec) == []
    with rig.store.database.write() as connection:
        stored = json.loads(connection.scalar(sa.text("select definition from coordinators")))
        del stored["schedule"]["processing_zone"]
        connection.execute(sa.text("update coordinators set definition = :new"), {"new": json.dumps(stored)})
    rig.wait("1d")
    assert [rig.spec(row).params["v"] for row in rig.runs()] == ["20210110"]
    [warning] = rig.read(lifecycle.describe_update, job, schedule_spec)
    assert "in GMT+0800 and no longer in UTC" in warning
