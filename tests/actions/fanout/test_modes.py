import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import rayflow as rf
from rayflow.model.errors import InputError
from tests.support.runs import action, cli, cli_json, sh, write_app
from tests.support.waiting import until

JOBS = Path(__file__).with_name("jobs.py")


def calls(jobs, hook=None):
    return [call for call in map(json.loads, jobs.notes()) if hook in (None, call["hook"])]


@pytest.mark.ray
def test_standalone_hooks_share_one_object_and_a_whole_context(jobs):
    run = jobs.run("Hooks", nominal_time="2026-01-05T02:30Z")
    last = calls(jobs)[-1]
    assert run.result == "done"
    assert last["seen"] == ["pre_process", "process", "post_process"]
    assert last["results"] == [[True, "done", last["node"]]]
    assert (last["run_id"], last["job_name"], last["attempt"], last["task_attempt"]) == (
        run.id,
        "Hooks",
        1,
        1,
    )
    assert last["schedule_time"] == last["data_time"] == "2026-01-05 02:30:00+00:00"
    assert (last["shard_id"], last["shard_count"], last["killed"]) == (None, None, False)
    assert jobs.counts(run) == {}


@pytest.mark.ray
@pytest.mark.parametrize("mode", ["standalone", "broadcast"])
@pytest.mark.parametrize(("hook", "called"), [("pre_process", 1), ("process", 3), ("post_process", 3)])
def test_a_failing_hook_fails_the_job_and_post_process_still_runs(jobs, mode, hook, called):
    run = jobs.run("Hooks", {"fail": hook}, mode=mode, ends="FAILED")
    assert f"ValueError: {hook} was told to fail" in run.error
    assert [call["hook"] for call in calls(jobs)] == ["pre_process", "process", "post_process"][:called]


@pytest.mark.ray
def test_a_job_retry_keeps_the_key(jobs):
    jobs.run("Hooks", {"fail": "process", "attempts": 2}, retries=2, retry_delay="50ms", retry_backoff=2)
    attempts = calls(jobs, "process")
    assert [call["attempt"] for call in attempts] == [1, 2, 3]
    assert len({call["key"] for call in attempts}) == 1


@pytest.mark.ray
def test_each_shard_runs_once_between_the_hooks(jobs):
    run = jobs.run("Hooks", shards="0=a,7=x=y\n2=")
    parts = calls(jobs, "process")
    assert sorted((c["shard_id"], c["shard_parameter"], c["shard_count"]) for c in parts) == [
        (0, "a", 3),
        (2, "", 3),
        (7, "x=y", 3),
    ]
    assert len({call["key"] for call in parts}) == 3
    assert [call["hook"] for call in calls(jobs)] == ["pre_process", *["process"] * 3, "post_process"]
    assert run.subtasks()["task"].tolist() == ["0=a", "7=x=y", "2="]


def processor(name, inside):
    return f'<processor xmlns="uri:rayflow:action:1.0"><class>jobs.py:{name}</class>{inside}</processor>'


@pytest.mark.ray
def test_every_mode_is_a_workflow_action(jobs):
    folder = '<param name="folder">${folder}</param>'
    nodes = [
        action("first", sh("echo size=10", capture=True), "map"),
        action(
            "map",
            processor("Flat", folder + "<param name='size'>${wf:actionData('first')['size']}</param>"),
            "shards",
        ),
        action(
            "shards",
            processor("Hooks", folder + "<shards>0=${wf:actionData('map')['result']}</shards>"),
            "all",
        ),
        action("all", processor("Hooks", folder + "<mode>broadcast</mode>"), "alone"),
        action("alone", processor("Hooks", folder)),
    ]
    app = write_app(jobs.folder / "app", "".join(nodes), start="first")
    shutil.copy(JOBS, app)
    run = rf.run(app, {"folder": jobs.folder})
    shard, part, alone = calls(jobs, "process")
    assert (shard["shard_parameter"], shard["upstream"]) == ("45", {"map": "45"})
    assert (part["task_name"], alone["job_name"]) == ("broadcast", "alone")
    assert run.subtasks()["action"].tolist() == ["map"] * 10 + ["shards", "all"]
    assert len(run.subtasks(action="shards")) == 1


@pytest.mark.slow
def test_a_processor_runs_from_the_command_line(jobs):
    view = cli_json("run", f"{JOBS}:Hooks", f"-Dfolder={jobs.folder}", "--shards=0=a,1=b", "--concurrency=1")
    assert view["status"] == "SUCCEEDED"
    assert view["subtasks"] == {
        "total": 2,
        "succeeded": 2,
        "failed": 0,
        "killed": 0,
        "running": 0,
        "pending": 0,
    }


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["Hook"], "nothing named 'Hook'.*Hooks"),
        (["Point"], "Point is not a class derived from"),
        (["Hooks", "--shards", "0=a,b"], "'b' has no '='"),
        (["Hooks", "--mode", "map"], "needs a rayflow.MapJobProcessor"),
    ],
)
def test_a_bad_job_is_refused_before_it_starts(words, problem):
    options = {words[1][2:]: words[2]} if words[1:] else {}
    with pytest.raises(rf.RayflowError, match=problem):
        rf.submit(f"{JOBS}:{words[0]}", **options)


def test_a_bad_job_is_bad_input_to_the_command():
    assert "shard 0 is listed twice" in cli("run", f"{JOBS}:Hooks", "--shards", "0=a,0=b", status=2).stderr


@pytest.mark.ray
@pytest.mark.parametrize(
    ("name", "what", "problem"),
    [
        ("Returns", "text", "process returned str, not a ProcessResult"),
        ("Returns", "long", "1,200 bytes, over the limit of 1,000; result_limit raises it"),
        ("Returns", "swapped", "True or False first"),
        ("BadMap", "lock", "cannot be pickled (TypeError: cannot pickle '_thread.lock' object)"),
        ("BadMap", "text", "takes a list or another iterable"),
    ],
)
def test_a_bad_value_names_its_cause(jobs, name, what, problem):
    assert problem in jobs.run(name, {"what": what}, ends="FAILED").error


@pytest.mark.ray
def test_the_result_limit_can_be_raised(jobs):
    assert jobs.run("Returns", {"what": "long"}, result_limit="2KB").result == "é" * 600


@pytest.mark.ray
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"group": "gpu"}, "a node in the group 'gpu'"),
        ({"resources": "ssd=2", "num_gpus": 64}, "64 GPU, 2 ssd"),
    ],
)
def test_what_no_node_has_is_what_the_run_waits_for(jobs, options, reason):
    run = jobs.submit("Flat", {"size": 1}, **options)
    (waiting,) = until(lambda: [each for each in run.waiting_for if "has none" in each])
    assert reason in waiting
    assert run.kill().wait().status == "KILLED"


def test_a_context_can_be_built_without_a_run():
    shard = rf.JobContext(shard_id=2, shard_parameter="b", shard_count=3, task_id=9)
    assert (shard.shard_id, shard.shard_parameter, shard.shard_count, shard.task_id) == (2, "b", 3, 9)
    closing = rf.JobContext(task_results=[rf.TaskResult(1, "item", True, "5", None)])
    assert closing.task_results.to_arrow()["result"].to_pylist() == ["5"]


@pytest.mark.ray
def test_a_subtask_cannot_close_the_output_of_the_others(jobs):
    assert jobs.run("Meddles").subtasks()["log"].tolist() == [f"{n}\n" for n in range(8)]


def test_a_table_among_the_params_is_refused_and_not_passed_as_its_text(jobs):
    with pytest.raises(InputError, match="'table' holds a DataFrame"):
        jobs.run("Hooks", {"table": pd.DataFrame({"n": range(100)})})
