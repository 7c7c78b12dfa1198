"""A flag takes effect or is refused. Nothing here starts Ray."""

import os
import subprocess

import pytest

import rayflow as rf
from rayflow.submission import tracing
from rayflow.submission.requests import RunRequest
from tests.support.runs import EXAMPLES, RAYFLOW, cli, write_app
from tests.support.submitting import resolved

GATEWAY, HEAD = "http://127.0.0.1:1", "http://127.0.0.1:2"


class Plain(rf.Processor):
    def process(self, ctx):
        return rf.ProcessResult(True)


class Tree(rf.MapJobProcessor):
    process = Plain.process


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"runs --url {GATEWAY} --ray-address auto", "--ray-address would have no effect"),
        (f"--ray-address auto trigger app --url {GATEWAY}", "--ray-address would have no effect"),
        (f"token list --url {GATEWAY} --ray-address auto", "--ray-address would have no effect"),
        (f"purge --older-than 1d --ray-address {HEAD}", "does not go through Ray's Jobs API"),
        (f"deploy nightly --ray-address {HEAD}", "does not go through Ray's Jobs API"),
        ("--mount hdfs://=lake trigger app", "--mount would have no effect"),
        (f"eval x --url {GATEWAY}", "runs on this host"),
        ("serve --json", "--json would have no effect"),
        ("subtasks 1 --status FAILED --status KILLED", "--status takes one value"),
        ("rerun 1 --slots 1 --slots=2", "--slots takes one value"),
        ("subtasks 1 --label a=1 --label a=2", "one at a time"),
        pytest.param("run nightly --nominal-time=", "is not a time", marks=pytest.mark.ray),
        pytest.param(
            "run six_hourly --nominal-time 2026-01-05", "takes no nominal time", marks=pytest.mark.ray
        ),
        ("plan nightly --limit 3", "--limit is for a schedule's actions"),
        ("deploy nightly --entry=", "--entry is empty"),
        ("token create x --role=", "the role is"),
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(line, cause):
    assert cause in cli(*line.split(), cwd=EXAMPLES, status=2).stderr


def test_mounts_before_and_after_the_command_add_up(tmp_path):
    template = "${fs:exists('hdfs://a/') and fs:exists('hdfs://b/')}"
    said = cli("--mount", f"hdfs://a={tmp_path}", "eval", template, "--mount", f"hdfs://b={tmp_path}")
    assert said.stdout == "true\n"


@pytest.mark.parametrize(
    ("processor", "fine", "idle", "cause"),
    [
        (Plain, {"result_limit": 10}, {"subtask_retries": 2}, "has no subtasks"),
        (Tree, {"mode": "standalone"}, {"tolerance": 1}, "has no subtasks"),
        (Plain, {"shards": "0=a", "threads": 2}, {"max_depth": 2}, "MapJobProcessor"),
        (Plain, {"mode": "broadcast", "concurrency": 2}, {"threads": 2}, "one subtask on each node"),
        (Tree, {"mode": "map", "max_depth": 2}, {"shards": "0=a"}, "for the mode sharding"),
        (Plain, {}, {"retry_delay": "1m"}, "needs retries"),
        (Tree, {"subtask_retries": 2}, {"subtask_retry_backoff": 2}, "needs subtask_retry_delay"),
    ],
)
def test_a_processors_option_must_mean_something_in_its_mode(processor, fine, idle, cause):
    assert tracing.trace(RunRequest(processor, {}, fine)).graph.workflow.name == processor.__name__
    with pytest.raises(rf.RayflowError, match=cause):
        rf.run(processor, **fine, **idle)


def test_none_leaves_an_oozie_apps_parameter_unset(tmp_path, local_client):
    app = write_app(tmp_path, "", start="end", files={"job.properties": "db=prod"})
    params = resolved(local_client.store, local_client.settings, app, {"db": None, "day": None}).params
    assert (params["db"], "day" in params) == ("prod", False)


@pytest.mark.parametrize("command", [["plan", "."], ["eval", "${text}", "--config", "job.properties"]])
def test_output_that_the_locale_cannot_encode_is_escaped(tmp_path, command):
    write_app(tmp_path, '<kill name="k"><message>Échec</message></kill>', start="k")
    (tmp_path / "job.properties").write_text("text=Échec", encoding="utf-8")
    env = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*RAYFLOW, *command], cwd=tmp_path, env=env, capture_output=True, check=True)
    assert b"\\xc9chec" in done.stdout
