"""coordinator.xml and bundle.xml: what they come to, and how mistakes in them are reported."""

import pytest

from rayflow.files.filesystem import Files
from rayflow.model.errors import DefinitionError
from rayflow.model.schedule import Order
from rayflow.oozie.apps import locate
from rayflow.oozie.coordinator.loading import load_bundle, load_members
from rayflow.oozie.coordinator.slots import plan
from rayflow.oozie.validate import validate
from rayflow.oozie.xml_parser import root_tag
from tests.support.coordinators import T, bundle_xml, coordinator_xml, dataset_xml, event_xml, load

HOURLY = dataset_xml("d", "/d/${DAY}/${HOUR}")


def reading(first, last=None, datasets=HOURLY, name="d"):
    return f"<datasets>{datasets}</datasets><input-events>{event_xml('in', name, first, last)}</input-events>"


def first_slot(folder, xml, properties=None, exists=None):
    return plan(load(folder, xml, properties), now=T("2021-01-10T00:00Z"), limit=1, exists=exists)[0]


@pytest.mark.parametrize("version", ["0.1", "0.2", "0.3", "0.4", "0.5"])
def test_every_version_has_oozies_default_controls(tmp_path, version):
    schedule = load(tmp_path, coordinator_xml().replace("coordinator:0.5", f"coordinator:{version}")).schedule
    assert (schedule.timeout, schedule.concurrency, schedule.throttle) == (121 * 60, 1, 12)
    assert schedule.order is Order.FIFO
    [report] = validate([tmp_path / "coordinator.xml"])
    assert (report.errors, report.warnings) == ([], [])


@pytest.mark.parametrize(
    ("control", "field", "value"),
    [
        ("<timeout>-1</timeout>", "timeout", None),
        ("<timeout>${coord:hours(2) + 1}</timeout>", "timeout", 122 * 60),
        ("<timeout>${coord:days(1)}</timeout>", "timeout", 1441 * 60),
        ("<concurrency> ${n} </concurrency>", "concurrency", 3),
        ("<concurrency>-1</concurrency>", "concurrency", None),
        ("<throttle>0</throttle>", "throttle", 500),
        ("<execution>LAST_ONLY</execution>", "order", Order.LAST_ONLY),
    ],
)
def test_controls(tmp_path, control, field, value):
    schedule = load(tmp_path, coordinator_xml(f"<controls>{control}</controls>"), {"n": "3"}).schedule
    assert getattr(schedule, field) == value


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("coord:name()", "c"),
        ("coord:actionId()", "dry-run-C@1"),
        ("coord:user()", "ada"),
        ("coord:conf('a.b')", "dotted"),
        ("coord:conf('unset')", ""),
        ("coord:actualTime()", "2021-01-10T00:00Z"),
        ("coord:dataIn('in')", "/d/10/00,/d/09/23"),
        ("coord:dataOut('out')", "/d/10/01"),
        ("coord:epochTime(coord:nominalTime(), 'true')", "1610236800000"),
        ("coord:dateTzOffset(coord:nominalTime(), 'Asia/Kolkata')", "2021-01-10T05:30Z"),
        (
            "coord:formatTime(coord:dateOffset(coord:nominalTime(), -1, 'MONTH'), 'EEE, d MMM yy')",
            "Thu, 10 Dec 20",
        ),
    ],
)
def test_functions_of_the_action(tmp_path, expression, value):
    outputs = event_xml("out", "d", "${coord:current(1)}", tag="data-out")
    body = f"{reading('${coord:current(-1)}', '${coord:current(0)}')}<output-events>{outputs}</output-events>"
    xml = coordinator_xml(body, configuration={"v": f"${{{expression}}}"})
    assert first_slot(tmp_path, xml, {"user.name": "ada", "a.b": "dotted"})["properties"] == {"v": value}


@pytest.mark.parametrize(
    ("ends", "value"),
    [
        (["${coord:latest(0)}"], "/d/09/22"),
        (["${coord:latest(-1)}"], "/d/09/03"),
        (["${coord:latest(-1)}", "${coord:latest(0)}"], "/d/09/22,/d/09/03"),
        (["${coord:latestRange(-1, 0)}"], "/d/09/22,/d/09/03"),
        (["${coord:future(0, 9)}"], "/d/10/02"),
        (["${coord:future(0, 9)}", "${coord:future(1, 9)}"], "/d/10/02,/d/10/05"),
        (["${coord:future(1, 4)}"], "${coord:dataIn('in')}"),
        (["${coord:currentRange(-1, 0)}"], "/d/10/00,/d/09/23"),
    ],
)
def test_searches_go_by_what_exists(tmp_path, ends, value):
    there = {f"/d/{each}/_SUCCESS" for each in ("09/03", "09/22", "10/02", "10/05")}
    xml = coordinator_xml(reading(*ends), configuration={"v": "${coord:dataIn('in')}"})
    assert first_slot(tmp_path, xml, exists=there.__contains__)["properties"] == {"v": value}


def test_a_template_is_filled_in_two_passes(tmp_path):
    dataset = dataset_xml("d", '${root}/${YEAR}/${"$"}{MONTH + 0}')
    xml = coordinator_xml(reading("${coord:current(back)}", datasets=dataset, name="${which}"))
    assert first_slot(tmp_path, xml, {"root": "/r", "back": "-1", "which": "d"})["inputs"] == {
        "in": ["/r/2021/1"]
    }


def test_included_datasets_can_nest_and_be_overridden(tmp_path):
    (tmp_path / "a.xml").write_text(f"<datasets><include>b.xml</include>{dataset_xml('d', '/a')}</datasets>")
    (tmp_path / "b.xml").write_text(f"<datasets>{dataset_xml('e', '/${where}')}</datasets>")
    events = event_xml("own", "d", "${coord:current(0)}") + event_xml("deep", "e", "${coord:current(0)}")
    body = f"<datasets><include>a.xml</include>{HOURLY}</datasets><input-events>{events}</input-events>"
    assert first_slot(tmp_path, coordinator_xml(body), {"where": "b"})["inputs"] == {
        "own": ["/d/10/00"],
        "deep": ["/b"],
    }


NOW = "${coord:current(0)}"
MISTAKES = {
    "a zone": (coordinator_xml(timezone="Europe/Berln"), "did you mean 'Europe/Berlin'"),
    "an unset variable": (coordinator_xml(start="${start}"), "start"),
    "an end before the start": (coordinator_xml(end="2020-01-01T00:00Z"), "is not after the start"),
    "a frequency": (coordinator_xml(frequency="1.5"), "'1.5' is not a frequency"),
    "an order": (coordinator_xml("<controls><execution>fifo</execution></controls>"), "did you mean 'FIFO'"),
    "a dataset's name": (coordinator_xml(reading(NOW, name="dd")), "there is no dataset 'dd'"),
    "an event's name": (
        coordinator_xml(reading(NOW), configuration={"v": "${coord:dataIn('inn')}"}),
        "did you mean 'in'",
    ),
    "a backward range": (coordinator_xml(reading(NOW, "${coord:current(-1)}")), "starts after it ends"),
    "a mixed range": (coordinator_xml(reading("${coord:latest(-1)}", NOW)), "must end in coord:latest"),
    "a huge range": (
        coordinator_xml(reading(NOW, "${coord:current(9999999)}")),
        "more instances than the limit of 100,000",
    ),
    "a partition function on a folder": (
        coordinator_xml(reading(NOW), configuration={"v": "${coord:tableIn('in')}"}),
        "is not like hcat://",
    ),
    "an HCatalog dataset with no table": (
        coordinator_xml(reading(NOW, datasets=dataset_xml("d", "hcat://h/db"))),
        "is not like hcat://",
    ),
    "a missing include": (
        coordinator_xml("<datasets><include>no.xml</include></datasets>"),
        "cannot include no.xml",
    ),
    "an include of itself": (
        coordinator_xml("<datasets><include>loop.xml</include></datasets>"),
        "includes itself",
    ),
    "an SLA's element": (
        coordinator_xml(after_workflow="<sla:info><sla:should-ned>1</sla:should-ned></sla:info>"),
        "did you mean 'should-end'",
    ),
    "nocleanup": (
        coordinator_xml(
            f'<datasets>{HOURLY}</datasets><output-events><data-out name="o" dataset="d" nocleanup="True">'
            f"<instance>{NOW}</instance></data-out></output-events>"
        ),
        "nocleanup is true or false, not 'True'",
    ),
    "an SLA": (
        coordinator_xml(after_workflow="<sla:info><sla:should-end>soon</sla:should-end></sla:info>"),
        "must be minutes",
    ),
}


@pytest.mark.parametrize(("xml", "cause"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named_with_its_line(tmp_path, xml, cause):
    (tmp_path / "loop.xml").write_text("<datasets><include>loop.xml</include></datasets>")
    with pytest.raises(DefinitionError, match=cause) as raised:
        load(tmp_path, xml)
    assert all(problem.line for problem in raised.value.problems)


def sla(tag, text):
    return coordinator_xml(after_workflow=f"<sla:info><sla:{tag}>{text}</sla:{tag}></sla:info>")


COMBINED = '<input-logic><combine><data-in dataset="in" min="1"/></combine></input-logic>'
IDLE = {
    "critical has no effect": bundle_xml({"a": {}}).replace('name="a"', 'name="a" critical="true"'),
    "enabled is 'yes'": bundle_xml({"a": {}}).replace('name="a"', 'name="a" enabled="yes"'),
    "'min' has no effect here": coordinator_xml(reading(NOW) + COMBINED),
    "nothing acts on <sla:dev-contact>": sla("dev-contact", "a@example.org"),
    "gets no alerts": sla("alert-contact", "a@example.org"),
    "did you mean 'START_MISS'": sla("alert-events", "start_mis"),
    "no alert is sent for END_MET": sla("alert-events", "end_met"),
}


@pytest.mark.parametrize("cause", IDLE)
def test_what_oozie_takes_and_passes_over_is_pointed_out(tmp_path, cause):
    (tmp_path / "app.xml").write_text(IDLE[cause])
    [report] = validate([tmp_path / "app.xml"])
    assert report.errors == []
    assert [cause in warning.message for warning in report.warnings] == [True]


def test_a_list_of_slots_to_spare_that_cannot_be_read_is_refused(tmp_path):
    with pytest.raises(DefinitionError, match="takes ALL, numbers"):
        load(tmp_path, sla("should-end", "1"), {"oozie.sla.disable.alerts": "true"})


def test_cron_in_another_zone_is_utc_with_a_warning_unless_asked_otherwise(tmp_path):
    xml = coordinator_xml(frequency="0 9 * * *", timezone="Asia/Tokyo", end="2021-01-12T00:00Z")
    assert first_slot(tmp_path, xml)["nominal_time"] == "2021-01-10T09:00Z"
    assert "matched in UTC" in validate([tmp_path / "coordinator.xml"])[0].warnings[0].message
    assert first_slot(tmp_path, xml, {"rayflow.cron.local": "true"})["nominal_time"] == "2021-01-10T00:00Z"


def test_a_bundle_passes_properties_down_and_leaves_out_what_is_disabled(tmp_path):
    (tmp_path / "c.xml").write_text(coordinator_xml(configuration={"v": "${own} ${shared}"}))
    xml = bundle_xml({"one": {"own": "1"}, "two": {"own": "${shared}2"}, "off": {}}, path="c.xml")
    (tmp_path / "bundle.xml").write_text(xml.replace('name="off"', 'name="off" enabled="${shared eq 0}"'))
    app = locate(str(tmp_path), {"shared": "7"}, Files({}), staging=tmp_path)
    members, _ = load_members(app, load_bundle(app)[0], Files({}), tmp_path)
    found = {each.name: plan(each, now=T("2021-01-01"), limit=1)[0]["properties"]["v"] for _, each in members}
    assert found == {"one": "1 7", "two": "72 7"}


@pytest.mark.corpus
def test_every_real_coordinator_and_bundle_is_valid(corpus):
    paths = [corpus / line for line in (corpus / "definitions.txt").read_text().splitlines()]
    paths = [path for path in paths if root_tag(path) in ("coordinator-app", "bundle-app")]
    assert len(paths) > 20
    assert [str(error) for report in validate(paths) for error in report.errors] == []
