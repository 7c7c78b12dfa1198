"""The figures behind the pages, against what can be counted another way."""

import time
from dataclasses import replace

import numpy as np
import pytest

from rayflow.authoring.schedules import Cron
from rayflow.model.fanout import AttemptHistory, Chunk, ChunkState
from rayflow.model.graph import Case, Decision, Fork, Join
from rayflow.model.package import DeployOptions, Manifest, Package
from rayflow.model.records import NodeRecord
from rayflow.model.sla import AlertKind, Sla
from rayflow.model.status import ActionStatus
from rayflow.queries import (
    app_views,
    cluster_status,
    jobs,
    overview,
    run_detail,
    schedule_views,
)
from rayflow.queries.fanout_progress import progress
from rayflow.queries.run_filter import RunFilter
from rayflow.queries.saved_fan_outs import fan_outs_of
from rayflow.queries.segment_stats import SegmentStatsCache
from rayflow.queries.unfinished_subtasks import NEVER_ENDED
from rayflow.schedules import lifecycle, operations
from rayflow.store import alerts, apps
from tests.support import history
from tests.support.coordinators import bundle_xml, coordinator_xml
from tests.support.schedule_rig import Rig


@pytest.fixture
def rig(tmp_path):
    yield (rig := Rig(tmp_path))
    rig.close()


@pytest.fixture
def fan_out(rig):
    return fan_outs_of(rig.store, history.ended_fan_out(rig.store, 200_000, rows=70_000))[0]


def test_a_fan_outs_figures_are_those_of_its_records(rig, fan_out):
    figures = progress(cache := SegmentStatsCache(rig.store.storage), fan_out, time.time(), None)
    parts = [(1, 70_001), (70_001, 140_001), (140_001, 200_001)]
    seconds = np.concatenate([history.records(np.arange(a, b), 0)["duration_us"] for a, b in parts]) / 1e6
    assert [(row["name"], row["succeeded"], row["failed"]) for row in figures["names"]] == [
        ("order", 197_996, 4),
        ("page", 2_000, 0),
    ]
    assert [(row["host"], row["total"]) for row in figures["nodes"]] == [
        (f"worker-{n}", 50_000) for n in range(4)
    ]
    assert figures["rate"] == pytest.approx(10_000, rel=0.01)
    assert [figures["median"], figures["p99"]] == pytest.approx(np.quantile(seconds, [0.5, 0.99]), rel=0.06)
    assert figures["slowest"] == (seconds.max(), seconds.argmax() + 1)
    for bar in figures["histogram"]:
        assert bar["count"] == ((bar["from"] - 1e-12 <= seconds) & (seconds < bar["to"] - 1e-12)).sum()
    cause, _, _, _ = figures["causes"]
    assert (cause.group.count, cause.group.first_id, cause.text) == (
        1,
        50_000,
        "ValueError: order 50000 has no total",
    )

    rig.store.storage.delete("runs")  # No file is read twice.
    assert progress(cache, fan_out, time.time(), None) == figures
    assert progress(SegmentStatsCache(rig.store.storage), fan_out, time.time(), None)["read"] == 0


def test_time_left_follows_the_recent_rate_and_a_rerun_forgets_failures(rig, fan_out):
    cache = SegmentStatsCache(rig.store.storage)
    known = cache.of(fan_out.saved.added, 0, fan_out.masker, None)
    now = max(each.span[1] for stats in known for each in stats.by_node)
    chunk = ChunkState(
        Chunk("unread", "order", 1, 49_500, first_id=200_001), {AttemptHistory(): 2**49_500 - 1}
    )
    saved = replace(fan_out.saved, chunks=[chunk], running={200_001: ("0f3a91c07", "worker-0", now)})
    figures = progress(cache, replace(fan_out, saved=saved, has_stopped=False, is_held=False), now, None)
    order, page = figures["names"]
    assert (order["running"], order["pending"], page["seconds_left"]) == (1, 49_499, None)
    assert order["seconds_left"] == pytest.approx(5, rel=0.01)
    assert [(row["running"], row["pending"]) for row in figures["nodes"]] == [(1, 0), (0, 0), (0, 0), (0, 0)]
    assert [each["id"] for each in figures["running"]] == [200_001]

    again = replace(saved, state=replace(saved.state, round=1))
    figures = progress(cache, replace(fan_out, saved=again), now, None)
    assert (figures["names"][0]["failed"], figures["names"][0]["killed"]) == (0, 49_500)
    assert [(c.text, c.group.count, c.group.first_id) for c in figures["causes"]] == [
        (NEVER_ENDED, 49_500, 200_001)
    ]


def test_the_route_passes_a_join_only_once_every_branch_has_arrived():
    graph = history.workflow(
        "w",
        Fork("split", ("a", "which")),
        history.shell("a", "join"),
        Decision("which", (Case("${true}", "b"),), "join"),
        history.shell("b", "join"),
        Join("join", "end"),
    )

    def route(**transitions):
        records = {n: NodeRecord(n, "", ActionStatus.OK, transition=to) for n, to in transitions.items()}
        return run_detail.route(graph, records)

    begun = {("split", "a"), ("split", "which"), ("a", "join")}
    assert route() == (set(), set())
    assert route(a="join", which="b") == ({"split"}, begun | {("which", "b")})
    assert route(a="join", which="b", b="fail") == ({"split"}, begun | {("which", "b"), ("b", "fail")})
    assert route(a="join", which="join") == (
        {"split", "join", "end"},
        begun | {("which", "join"), ("join", "end")},
    )


def test_the_overview_and_the_lists_on_each_database(tmp_path, database_url):
    rig, now = Rig(tmp_path, database_url), time.time()
    for app, cron in [("later", "0 9 * * *"), ("sooner", "0 3 * * *"), ("killed", "0 1 * * *")]:
        job_id = rig.deploy(Cron(cron), app=app)
    rig.ask(operations.kill, job_id)
    spec = history.spec_of(history.chain("Nightly", 1))
    rig.write(
        apps.add, "Nightly", Package("none"), Manifest("workflow", "Nightly", ""), DeployOptions(), user="ana"
    )
    for error, hours in [("old", 24.01), ("new", 23.99), (None, 2), (None, 0.001)]:
        run_id = rig.write(history.ended_run, spec, error=error, ago=hours * 3600)
    tracked = alerts.TrackedSla(run_id, "", run_id, "late one", Sla(), now, missed=(AlertKind.END_MISS,))
    rig.write(alerts.save_sla, tracked)
    rig.write(alerts.save_sla, replace(tracked, part="on time", missed=()))

    figures = overview.overview(rig.store, time.time())
    assert [sum(hour[key] for hour in figures["hours"]) for key in ("succeeded", "failed")] == [2, 1]
    assert [run["error"] for run in figures["failed"]] == ["new"]
    assert [(each["name"], each["why"]) for each in figures["late"]] == [("late one", "Missed its SLA: end")]
    assert [job["app"] for job in figures["next"]] == ["sooner", "later"]
    assert [job["app"] for job in schedule_views.find(rig.store, "", 9, 0)] == [
        "later",
        "sooner",
        "killed",
    ]
    assert len(jobs.find_runs(rig.store, RunFilter(text="NIGHT"), 9)) == 4
    assert app_views.find(rig.store, "NIGHT", 9, 0)[0]["runs"][-1] == (run_id, "SUCCEEDED")
    rig.close()


@pytest.mark.parametrize(("kind", "count"), [("coordinator", 3), ("bundle", 6)])
def test_an_oozie_schedules_app_lists_the_runs_of_its_slots(rig, kind, count):
    files = {"coordinator.xml": coordinator_xml(), "bundle.xml": bundle_xml({"east": {}, "west": {}})}
    rig.write(apps.add, "app", Package("none"), Manifest(kind, "app", ""), DeployOptions(), user="ana")
    rig.ask(lifecycle.deploy, "app", rig.schedule_spec({f"{kind}.xml": "", **files}))
    rig.wait("3h")
    rig.finish_all()
    ids, version = [row.id for row in rig.runs()], rig.read(apps.serving, "app")
    assert len(ids) == count
    assert app_views.find(rig.store, "", 9, 0)[0]["runs"] == [(each, "SUCCEEDED") for each in ids]
    assert [run["id"] for run in app_views.latest_runs(rig.store, version, 2)] == ids[::-1][:2]


def test_a_node_that_is_gone_counts_for_no_resources():
    node = {"host": "a", "alive": True, "group": "gpu", "resources": {"CPU": 4, "GPU": 1}}
    plain, gpu = cluster_status.by_group(
        [node, {**node, "host": "b", "alive": False}, {**node, "group": None}]
    )
    assert (plain["name"], gpu["hosts"], gpu["gone"], gpu["cpus"], gpu["gpus"]) == ("", ["a"], 1, 4, 1)
