"""Slots that wait for data."""

import threading
from collections import Counter
from datetime import timedelta

import pytest

from rayflow.authoring.datasets import Dataset
from rayflow.authoring.schedules import Cron, Every
from rayflow.files.errors import UnreachableError
from rayflow.files.filesystem import Files
from rayflow.model.errors import ConflictError
from rayflow.schedules import operations
from rayflow.submission import coordinator_runs
from tests.support.coordinators import coordinator_xml, dataset_xml, event_xml

NOW = "${coord:current(0)}"
ONE_SLOT = {"end": "2021-01-10T00:01Z"}


def consumer(first=NOW, last=None, *, controls="", flag=None, **attributes):
    body = (
        f"<controls>{controls}</controls>"
        f"<datasets>{dataset_xml('d', '/d/${DAY}${HOUR}', flag=flag)}</datasets>"
        f"<input-events>{event_xml('in', 'd', first, last)}</input-events>"
    )
    return coordinator_xml(body, configuration={"read": "${coord:dataIn('in')}"}, **attributes)


@pytest.fixture
def looks(monkeypatch):
    """How often each path was asked for."""
    counts, exists = Counter(), Files.exists
    monkeypatch.setattr(Files, "exists", lambda self, uri: counts.update([uri]) or exists(self, uri))
    return counts


@pytest.mark.parametrize(
    ("flag", "not_enough", "enough"),
    [
        (None, "d/1000/part", "d/1000/_SUCCESS"),
        ("trigger.dat", "d/1000/_SUCCESS", "d/1000/trigger.dat"),
        ("", "d/1001/x", "d/1000/x"),
    ],
)
def test_a_run_starts_within_two_seconds_of_its_flag_however_long_it_waited(rig, flag, not_enough, enough):
    rig.put(not_enough)
    job = rig.submit(consumer(flag=flag, **ONE_SLOT))
    for _ in range(20):
        rig.wait("3s")
    assert rig.slots(job, "missing") == [[f"/{enough}".removesuffix("/x")]]
    rig.put(enough)
    rig.wait("2s")
    assert [rig.spec(row).params["read"] for row in rig.runs()] == ["/d/1000"]


def test_a_path_is_checked_once_for_all_who_want_it_and_ever_less_often(rig, looks):
    for n in range(20):
        rig.deploy(Cron("0 0 * * *"), wait_for=[Dataset(f"{rig.lake}/d/${{DAY}}")], app=f"job {n}")
    seen = []
    for _ in range(24):
        seen.append(looks.total())
        rig.wait("500ms")
    assert [seen.index(n) / 2 for n in sorted(set(seen))] == [0, 1, 2.5, 4.5, 6.5, 8.5, 10.5]
    assert seen[-1] == 7
    rig.put("d/10/_SUCCESS")
    rig.wait("3s")
    assert len(rig.runs()) == 20


@pytest.mark.parametrize(
    "spelling", ["/d/1000", "hdfs://nn:8020/d/1000/_SUCCESS", "{lake}/d", "file://{lake}/d/1000/"]
)
def test_a_notice_is_a_reason_to_look_and_no_proof(each_rig, spelling):
    rig = each_rig
    rig.submit(consumer(**ONE_SLOT))
    for expected in (0, 1):
        rig.write(operations.path_ready, [spelling.format(lake=rig.lake)])
        rig.settle()
        assert len(rig.runs()) == expected
        rig.put("d/1000/_SUCCESS")
        rig.write(operations.path_ready, ["/d/100"])
        rig.settle()
        assert len(rig.runs()) == expected


def test_a_runs_outputs_wake_their_consumer_at_once(rig):
    waiting = rig.submit(consumer(**ONE_SLOT))
    output = event_xml("out", "d", NOW, tag="data-out")
    body = (
        f"<datasets>{dataset_xml('d', '/d/${DAY}${HOUR}')}</datasets><output-events>{output}</output-events>"
    )
    rig.submit(coordinator_xml(body, **ONE_SLOT))
    rig.put("d/1000/_SUCCESS")
    rig.finish()
    assert rig.slots(waiting) == ["RUNNING"]


def test_a_store_that_hangs_delays_neither_the_clock_nor_another_store(rig, monkeypatch):
    release, exists = threading.Event(), Files.exists
    monkeypatch.setattr(
        Files, "exists", lambda self, uri: release.wait(60) and False if "slow" in uri else exists(self, uri)
    )
    rig.put("fast/_SUCCESS")
    monkeypatch.setattr(rig, "settle", lambda: None)
    for n in range(8):
        rig.deploy(
            Every("1h"), wait_for=[Dataset(f"{rig.lake}/fast"), Dataset(f"s3://slow/{n}")], app=f"slow {n}"
        )
    rig.deploy(Every("1h"), wait_for=[Dataset(f"{rig.lake}/fast")], app="data")
    rig.deploy(Every("1h"), app="clock")
    for _ in range(300):
        if rig.loop.settle(0.05) or len(rig.runs()) == 2:
            break
    release.set()
    assert {row.name for row in rig.runs()} == {"data", "clock"}


def test_a_store_that_is_down_is_named_and_is_not_taken_for_missing_data(rig, monkeypatch):
    rig.put("d/0920/_SUCCESS", "d/1000/_SUCCESS")
    exists, down = Files.exists, {"/d/1000/_SUCCESS"}

    def flaky(self, uri):
        if uri in down:
            raise UnreachableError("cannot reach the name node")
        return exists(self, uri)

    monkeypatch.setattr(Files, "exists", flaky)
    job = rig.submit(consumer("${coord:latest(0)}", **ONE_SLOT))
    assert rig.slots(job, "waiting_for") == [
        ["/d/1000/_SUCCESS", "a filesystem that answers: cannot reach the name node"]
    ]
    down.clear()
    rig.wait("1s")
    assert rig.spec(rig.runs()[0]).params["read"] == "/d/1000"


def test_a_slot_times_out_once_its_minutes_are_exceeded_and_the_throttle_lets_the_next_in(rig):
    job = rig.submit(
        consumer(controls="<timeout>5</timeout><throttle>2</throttle>", start="2021-01-09T21:00Z", **ONE_SLOT)
    )
    rig.wait("5m59s")
    assert rig.slots(job) == ["WAITING"] * 2
    rig.wait("1s")
    assert rig.slots(job) == ["TIMEDOUT", "TIMEDOUT", "WAITING", "WAITING"]
    assert rig.slots(job, "error")[0] == "timed out waiting for /d/0921/_SUCCESS"
    rig.wait("6m")
    assert rig.describe(job)["status"] == "DONEWITHERROR"


def test_downtime_alone_times_nothing_out(rig):
    job = rig.submit(consumer(controls="<timeout>5</timeout>", **ONE_SLOT))
    rig.put("d/1000/_SUCCESS")
    rig.now += timedelta(days=1)
    rig.restart()
    assert rig.slots(job) == ["RUNNING"]


@pytest.mark.parametrize(("refresh", "read"), [(False, "/d/0920"), (True, "/d/1001")])
def test_a_rerun_reads_the_same_latest_instance_unless_refreshed(rig, refresh, read):
    rig.put("d/0920/_SUCCESS")
    job = rig.submit(consumer("${coord:latest(0)}", **ONE_SLOT))
    rig.finish()
    rig.put("d/0923/_SUCCESS", "d/1001/_SUCCESS")
    rig.wait("2h")
    rig.rerun(job, numbers="1", refresh=refresh)
    assert [rig.spec(row).params["read"] for row in rig.runs()] == ["/d/0920", read]


def with_logic(logic, name):
    datasets = "".join(dataset_xml(each, f"/{each}/${{HOUR}}") for each in "ab")
    events = "".join(event_xml(each, each, "${coord:current(-1)}", NOW) for each in "ab")
    body = f"<datasets>{datasets}</datasets><input-events>{events}</input-events>"
    body += f"<input-logic>{logic}</input-logic>"
    return coordinator_xml(body, configuration={"read": f"${{coord:dataIn('{name}')}}"}, **ONE_SLOT)


BOTH = '<data-in dataset="a"/><data-in dataset="b"/>'


@pytest.mark.parametrize(
    ("logic", "too_few", "last", "read"),
    [
        (f'<or name="x">{BOTH}</or>', "a/00 b/00", "b/23", "/b/00,/b/23"),
        (f'<and name="x">{BOTH}</and>', "a/00 a/23 b/00", "b/23", "/b/00,/b/23,/a/00,/a/23"),
        (f'<combine name="x">{BOTH}</combine>', "a/00 b/00", "b/23", "/a/00,/b/23"),
        (f'<and name="x" min="1">{BOTH}</and>', "a/23", "b/00", "/b/00,/a/23"),
    ],
)
def test_input_logic(rig, logic, too_few, last, read):
    rig.put(*(f"{each}/_SUCCESS" for each in too_few.split()))
    rig.submit(with_logic(logic, "x"))
    assert rig.runs() == []
    rig.put(f"{last}/_SUCCESS")
    rig.wait("1s")
    assert rig.spec(rig.runs()[0]).params["read"] == read


def test_input_logic_waits_for_all_before_it_settles_for_enough(rig):
    rig.put("a/23/_SUCCESS")
    rig.submit(with_logic('<data-in dataset="a" name="x" min="1" wait="10"/>', "x"))
    rig.wait("9m59s")
    assert rig.runs() == []
    rig.wait("1s")
    assert rig.spec(rig.runs()[0]).params["read"] == "/a/23"


def test_a_new_version_waits_for_its_own_data(rig):
    job = rig.deploy(Cron("0 0 * * *"), wait_for=[Dataset(f"{rig.lake}/old")])
    rig.deploy(Cron("0 0 * * *"), wait_for=[Dataset(f"{rig.lake}/new")])
    rig.put("old/_SUCCESS")
    rig.wait("3s")
    assert rig.slots(job, "missing") == [[f"file://{rig.lake}/new/_SUCCESS"]]


@pytest.mark.parametrize(("arrives", "read"), [("a", "/a/00,/a/23"), ("neither", "/b/00,/b/23")])
@pytest.mark.parametrize(
    "first", ['<data-in dataset="a" wait="10"/>', '<and wait="10"><data-in dataset="a"/></and>']
)
def test_an_or_gives_its_first_part_its_wait_before_it_takes_the_second(rig, first, arrives, read):
    rig.put("b/00/_SUCCESS", "b/23/_SUCCESS")
    rig.submit(with_logic(f'<or name="x">{first}<data-in dataset="b"/></or>', "x"))
    rig.wait("9m")
    assert rig.runs() == []
    rig.put(f"{arrives}/00/_SUCCESS", f"{arrives}/23/_SUCCESS")
    rig.wait("1m")
    assert rig.spec(rig.runs()[0]).params["read"] == read


def test_a_trigger_is_refused_rather_than_given_an_input_that_names_nothing(rig):
    job = rig.submit(with_logic(f'<or name="x">{BOTH}</or>', "x"))

    def read(**params):
        return coordinator_runs.spec_for_trigger(rig.resolver, job, params, rig.now).params["read"]

    with pytest.raises(ConflictError, match="'read' names the input 'x'"):
        read()
    assert read(read="/mine") == "/mine"
    rig.put("b/00/_SUCCESS", "b/23/_SUCCESS")
    assert read() == "/b/00,/b/23"
