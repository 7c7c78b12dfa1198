import json
from datetime import datetime
from itertools import pairwise

import pandas as pd
import pytest

from tests.support.waiting import until

pytestmark = pytest.mark.ray


def most_at_once(frame):
    ends = frame["started_at"] + pd.to_timedelta(frame["duration_ms"], "ms")
    return max(((frame["started_at"] <= start) & (ends > start)).sum() for start in frame["started_at"])


def test_every_kind_of_source(jobs):
    run = jobs.run("Sources")
    frame = run.subtasks()
    results = frame.groupby("name")["result"].agg(list)
    assert results["list"] == ["1", "'é'", "None", str(2**70), "5", "6"]
    assert results["generator"] == [f"Point(x={n}, y='a')" for n in range(3)]
    assert results["range"] == frame["task"][frame["name"] == "range"].tolist()
    assert results["range"] == [str(n) for n in range(10, -5000, -1)]
    assert results["huge"] == [str(2**64), str(2**64 + 1)]
    assert results["frame"] == [str({"a": n, "b": "x"}) for n in range(3000)]
    assert results["table"] == ["{'a': 1}", "{'a': None}"]
    assert results["odd"][0] == "7"
    assert frame["task"].str.len().max() == 200
    assert frame["id"].tolist() == list(range(1, int(run.result) + 1))


def test_a_deep_uneven_tree_records_each_parent(jobs):
    run = jobs.run("Tree", {"size": 3000})
    frame = run.subtasks()
    assert run.result == str(sum(range(3000)))
    assert len(frame) == 2 * 3000 - 2
    children = frame["parent_id"].value_counts()
    assert set(children) == {2}
    assert set(children.index) == {0, *frame["id"][frame["result"].isna()]}


def test_a_tree_that_never_ends_meets_the_depth_limit(jobs):
    run = jobs.run("Endless", {"width": 2}, max_depth=12, ends="FAILED")
    assert "more than 12 deep" in run.error and "max_depth" in run.error


@pytest.mark.parametrize("option", ["retries", "subtask_retries"])
def test_a_retried_root_does_not_double_its_children(jobs, option):
    assert jobs.run("Doubling", **{option: 1}).result == "1000"
    assert jobs.notes("reduces") == ["1000"]


def test_small_fan_outs_side_by_side_all_add_up(jobs):
    runs = [jobs.submit("Flat", {"size": size}) for size in range(100)]
    assert [run.wait(check=True).result for run in runs] == [str(sum(range(size))) for size in range(100)]
    assert [jobs.counts(run).get("succeeded", 0) for run in runs] == list(range(100))
    assert sorted(map(int, jobs.notes("reduces"))) == list(range(100))


def test_retries_wait_longer_each_time_and_keep_key_and_payload(jobs):
    run = jobs.run("Flaky", subtask_retries=2, subtask_retry_delay="100ms", subtask_retry_backoff=3)
    notes = sorted(map(json.loads, jobs.notes()))
    assert [note[:2] for note in notes] == [[id_, attempt] for id_ in (1, 2, 3) for attempt in (1, 2, 3)]
    assert len({note[2] for note in notes}) == len({(note[0], note[2]) for note in notes}) == 3
    assert all(note[3] for note in notes)
    first, second = (later[4] - earlier[4] for earlier, later in pairwise(notes[:3]))
    assert first >= 0.1 and second >= 0.3
    assert run.subtasks()["attempts"].tolist() == [3, 3, 3]


def test_a_run_says_when_its_subtasks_are_tried_again(jobs):
    run = jobs.submit("Flaky", subtask_retries=1, subtask_retry_delay="1h")
    [reason] = until(lambda: [each for each in run.waiting_for if "a subtask's retry at " in each])
    failed_at = min(json.loads(note)[4] for note in jobs.notes())
    assert 3599 <= datetime.fromisoformat(reason.split()[-1]).timestamp() - failed_at < 3720


@pytest.mark.parametrize(("tolerance", "ends"), [(2, "FAILED"), (3, "SUCCEEDED"), ("3%", "SUCCEEDED")])
def test_a_tolerance_decides_and_reduce_runs_either_way(jobs, tolerance, ends):
    run = jobs.run("Orders", {"size": 100}, tolerance=tolerance, ends=ends)
    assert run.result == str(sum(range(100)) - 7 - 8 - 9)


def test_threads_outnumber_cores_and_each_keeps_its_own_processor(jobs):
    run = jobs.run("Overlap", {"size": 400, "meet": 16}, threads=16)
    pairs = {tuple(line.split()) for line in jobs.notes()}
    assert len(pairs) == len({thread for thread, _ in pairs}) == len({name for _, name in pairs}) >= 16
    assert run.subtasks()["log"].tolist() == [f"I am {n}\n" for n in range(400)]


@pytest.mark.parametrize("option", ["concurrency", "node_concurrency"])
def test_a_cap_is_reached_and_never_passed(jobs, option):
    run = jobs.run("Overlap", {"size": 30, "meet": 3, "seconds": 0.01}, threads=8, **{option: 3})
    assert most_at_once(run.subtasks()) == 3


def test_a_rate_spaces_the_starts(jobs):
    starts = jobs.run("Flat", {"size": 90}, rate=60).subtasks()["started_at"].sort_values()
    assert (starts.diff(80).dropna() >= pd.Timedelta(seconds=1)).all()


def test_a_large_fan_out_lets_other_runs_through(jobs):
    large = jobs.submit("Slow", {"size": 1_000_000})
    until(lambda: len(jobs.notes()) > 50)
    assert jobs.run("Tree", {"size": 4}, num_cpus=0.9).result == "6"
    assert jobs.run("Returns", {"what": "long"}, result_limit=2000, num_cpus=0.9).result
    assert large.status == "RUNNING"
