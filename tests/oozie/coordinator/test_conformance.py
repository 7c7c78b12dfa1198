"""Cases whose answers come from Oozie's tests, its specification, or a run of its classes and of Quartz."""

import json
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

from rayflow.model.errors import DefinitionError, InputError
from rayflow.model.slot import Slot
from rayflow.model.units import format_time
from rayflow.oozie.coordinator.instances import InstanceResolver
from rayflow.oozie.coordinator.slots import plan
from tests.support.coordinators import T, coordinator_xml, dataset_xml, event_xml, load


def cases(name):
    lines = (Path(__file__).parent / "cases" / name).read_text().splitlines()
    return [pytest.param(case, id=case["id"]) for case in map(json.loads, lines)]


@pytest.mark.parametrize("case", cases("schedule.jsonl"))
def test_nominal_times(case, tmp_path):
    xml = coordinator_xml(**{name: case[name] for name in ("frequency", "start", "end", "timezone")})
    if case.get("error"):
        with pytest.raises(DefinitionError, match=r"coordinator\.xml:1: "):
            load(tmp_path, xml)
        return
    schedule = load(tmp_path, xml).schedule
    times = list(schedule.nominal_times())
    assert [format_time(time) for time in times] == case["expect"]
    assert schedule.times.count(times[0], schedule.end) == len(times)


@pytest.mark.parametrize("case", cases("coord_el.jsonl"))
def test_functions(case, tmp_path):
    if case.get("error"):
        with pytest.raises(InputError):
            answer(case, tmp_path)
    else:
        assert answer(case, tmp_path) == (case["expect"], case.get("range_size"))


def answer(case, folder):
    body, configuration, in_instance = "", {}, case["kind"] == "value" and case["dataset"]
    if dataset := case["dataset"]:
        declared = dataset_xml(
            "d",
            "${YEAR}-${MONTH}-${DAY}T${HOUR}:${MINUTE}Z",
            frequency=dataset["frequency"],
            initial=dataset["initial_instance"],
            zone=dataset["timezone"],
        )
        first = "${coord:current(0)}" if in_instance else escape(case["expr"])
        event = event_xml("in", "d", first, case.get("end_instance"))
        body = f"<datasets>{declared}</datasets><input-events>{event}</input-events>"
    else:
        configuration = {"value": escape(case["expr"])}
    span = {"start": case["nominal_time"], "end": "2100-01-01T00:00Z", "timezone": case["timezone"]}
    coordinator = load(folder, coordinator_xml(body, configuration=configuration, **span))
    if in_instance:
        slot = Slot(1, T(case["nominal_time"]))
        return InstanceResolver(coordinator, coordinator.schedule.inputs[0], slot).evaluate(
            case["expr"]
        ), None
    [action] = plan(coordinator, now=T("2030-01-01"), limit=1)
    if not dataset:
        return action["properties"]["value"], None
    found = action["inputs"]["in"]
    return found[-1] if found else "", len(found) if "end_instance" in case else None
