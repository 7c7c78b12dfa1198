"""The runs in the release's store are read, rerun and resumed."""

import sys
from contextlib import closing
from datetime import date, datetime, timedelta
from importlib import import_module

import pytest

import rayflow as rf
from rayflow.api.running import Connection
from rayflow.client.local import LocalClient
from rayflow.queries import app_views
from rayflow.queries.run_filter import RunFilter
from rayflow.scheduler.schedule_loop import ScheduleLoop
from rayflow.settings import Settings
from tests.formats.release.stored import restore, same_python

DIVISION = "ZeroDivisionError: division by zero"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return restore(tmp_path_factory.mktemp("release") / "work").parent


@pytest.fixture(scope="module")
def flows(work):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(work)
        patch.delitem(sys.modules, "flows", raising=False)
        yield import_module("flows")
        sys.modules.pop("flows", None)


@pytest.fixture(scope="module")
def opened(work, flows):
    with closing(LocalClient(Settings(home=work / "home", cpus=2))) as local_client:
        yield local_client


def run_named(local_client, name):
    return Connection(local_client).get_run(local_client.runs(RunFilter(name=name))[-1]["id"])


def keys_in_errors(run):
    """The release's subtasks failed with their keys as the message."""
    return [error.removeprefix("RuntimeError: ") for error in run.subtasks("FAILED")["error"]]


def test_values_are_read_back(opened, flows):
    result, samples = run_named(opened, "values").result, flows.samples()
    assert repr(result["samples"]) == repr(samples)
    assert repr(result["mapped"]) == repr([*samples, samples])
    assert result["chosen"] == samples[0]
    assert (result["handled"].step, result["handled"].error) == ("refuse", "ValueError: no")
    failure, *inverses = result["inverses"]
    assert (type(failure), failure.items, inverses) == (rf.Failure, (("0", DIVISION),), [1, 0.5])
    context, error = result["others"]
    assert (context.task, context.run_id, list(context.task_results)) == (7, "some-run", [samples[1]])
    assert isinstance(error, rf.RayflowError)


@pytest.mark.slow
def test_a_rerun_traces_again_and_finds_the_same_fingerprints_and_keys(opened, flows):
    run = run_named(opened, "mended")
    keys, before = keys_in_errors(run)[1:], run.actions().set_index("name")["ended_at"]
    assert run.rerun(failed=True).status == "SUCCEEDED", run.error
    echo, handled, total = run.result
    assert (echo, handled.error, total) == (flows.samples(), "ValueError: no", 1.5 + 30 + len(echo))
    assert run.subtasks(action="key_of")["result"].tolist() == keys
    reused = ["same", "frame"]
    assert run.actions().set_index("name")["ended_at"][reused].equals(before[reused])


@pytest.mark.slow
@same_python
def test_a_workflow_from_a_script_goes_on(opened):
    run = run_named(opened, "by_value")
    assert run.rerun(failed=True, same_code=True).status == "SUCCEEDED", run.error
    (*described, names), (greeting, answer, point) = run.result
    assert described == [3, 100_000, date(2026, 3, 1), "a service in a place", 4]
    assert len(names) == 30 and set(names) <= set(rf.__all__)
    assert (greeting, answer, point.x) == ("Hello, script", "done", 4)


@pytest.mark.slow
@same_python
@pytest.mark.parametrize(("name", "count"), [("Shards", 2), ("Tree", 12)])
def test_a_processor_from_a_script_goes_on_with_the_same_keys(opened, name, count):
    run = run_named(opened, name)
    assert len(keys := keys_in_errors(run)) == count
    assert run.rerun(failed=True, same_code=True).status == "SUCCEEDED", run.error
    assert run.subtasks()["result"].tolist() == keys


@pytest.mark.slow
def test_a_run_that_crashed_is_finished(opened):
    run = run_named(opened, "unfinished")
    assert (run.status, len(run.subtasks("SUCCEEDED"))) == ("RUNNING", 2)
    answer, items = run.resume().wait(check=True).result
    assert answer == "the handle"
    assert items == [rf.TaskResult(number, "item", True, None, None) for number in range(4)]


@pytest.mark.slow
def test_a_deployed_workflow_runs_at_its_next_time(opened):
    schedule = opened.describe(app_views.describe(opened.store, "nightly")["schedule_id"])
    due = datetime.fromisoformat(schedule["next_time"])
    clock = ScheduleLoop(opened.scheduler.resolver, clock=due.timestamp)
    try:
        assert clock.settle(120)
    finally:
        clock.stop()
    [slot] = opened.describe(schedule["id"])["actions"]
    run = Connection(opened).get_run(slot["run_id"]).resume().wait(check=True)
    assert run.result == due.date() - timedelta(days=1)
