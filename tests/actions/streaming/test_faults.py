"""Failed programs, dead workers, dead nodes and kills."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support.actions import alive
from tests.support.runs import lines_of
from tests.support.streaming import JOB, counters, fail, parts, streaming, submit, succeed
from tests.support.waiting import until
from tests.support.workflows import write

INPUT = {"in/a": "a\n", "in/b": "b\n", "in/c": "c\n"}
# Notes each attempt and the worker that it runs under, and leaves a daemon that ignores SIGTERM.
GATED = """#!/bin/sh
    cat
    [ -e "$1/gate" ] && exit
    (setsid sh -c 'trap "" TERM; echo $$ >> "$1/daemons"; while :; do sleep 1; done' sh "$1" &)
    folder=$(dirname "$PWD"); echo "${folder##*.}" >> "$1/workers"
    sleep 600
"""

needs_linux = pytest.mark.skipif(not psutil.LINUX, reason="only Linux lets a daemonised process be found")


def gated_reducer(tmp_path):
    """Returns once the reducer has all its input, with the worker that it runs on and its daemon."""
    mapper = f"sh -c 'tee -a {tmp_path}/mapped'"
    body = streaming(write(tmp_path, INPUT), mapper, f"gated.sh {tmp_path}", after="<file>gated.sh</file>")
    run = submit(tmp_path, body, {"gated.sh": GATED})
    [worker], [daemon] = (
        until(lambda n=n: lines_of(tmp_path / n), seconds=60) for n in ("workers", "daemons")
    )
    return run, int(worker), int(daemon)


@pytest.mark.ray
def test_a_failed_split_is_tried_again_alone_and_counts_once(tmp_path):
    script = f"""read word; echo $word | tee -a {tmp_path}/mapped; echo reporter:counter:Mine,maps,1 >&2
        [ $word != b ] || [ $(grep -c b {tmp_path}/mapped) = 3 ]"""
    body = streaming(write(tmp_path, INPUT), "sh map.sh", after="<file>map.sh</file>")
    counted = counters(succeed(tmp_path, body, {"map.sh": script}))
    assert parts(tmp_path) == [b"a\t\nb\t\nc\t\n"]
    assert sorted(lines_of(tmp_path / "mapped")) == ["a", "b", "b", "b", "c"]
    assert (counted["Mine"], counted[JOB]["NUM_FAILED_MAPS"]) == ({"maps": 3}, 2)


@pytest.mark.ray
def test_a_split_that_keeps_failing_ends_the_job_and_its_other_tasks(tmp_path):
    # Ray starts the splits in any order, so the one that fails is whichever comes second.
    script = f"""cd {tmp_path}
        if mkdir first || ! mkdir second; then echo $$ >> pids; exec sleep 600; fi
        cat > failed
        until [ -s pids ]; do sleep 0.05; done; exit 7"""
    write(tmp_path, {f"in/{n}": f"{n}\n" for n in range(10)})
    once = {"mapreduce.map.maxattempts": 1}
    body = streaming(tmp_path, "sh map.sh", settings=once, after="<file>map.sh</file>")
    error = fail(tmp_path, body, {"map.sh": script})
    assert f"/in/{lines_of(tmp_path / 'failed')[0]} failed: sh exited with status 7" in error
    assert not any(alive(int(pid)) for pid in lines_of(tmp_path / "pids"))


@pytest.mark.ray
def test_a_job_can_do_without_a_share_of_its_maps(tmp_path):
    def job(percent):
        settings = {"mapred.max.map.failures.percent": percent, "mapreduce.map.maxattempts": 2}
        return streaming(write(tmp_path, INPUT), "sh -c 'read w; echo $w; test $w = a'", settings=settings)

    assert "more maps failed than mapreduce.map.failures.maxpercent allows" in fail(tmp_path, job(66))
    assert counters(succeed(tmp_path, job(67)))[JOB]["NUM_FAILED_MAPS"] == 4
    assert parts(tmp_path) == [b"a\t\n"]


@needs_linux
@pytest.mark.ray
def test_a_dead_worker_costs_only_its_own_task(tmp_path):
    run, worker, daemon = gated_reducer(tmp_path)
    (tmp_path / "gate").touch()
    os.kill(worker, signal.SIGKILL)
    run.wait(check=True)
    assert parts(tmp_path) == [b"a\t\nb\t\nc\t\n"] and len(lines_of(tmp_path / "mapped")) == 3
    assert not alive(daemon) and "reduce 0 will be tried again: its worker died" in run.logs()


@needs_linux
@pytest.mark.ray
def test_a_kill_leaves_no_process_and_no_output(tmp_path):
    run, _, daemon = gated_reducer(tmp_path)
    scratch = Path(psutil.Process(daemon).cwd())
    assert run.kill().wait().status == "KILLED"
    assert not alive(daemon) and not scratch.exists()
    assert {path.name for path in tmp_path.iterdir()} == {"app", "in", "mapped", "workers", "daemons"}


@needs_linux
@pytest.mark.ray
def test_a_job_whose_driver_task_dies_starts_afresh(tmp_path):
    run, worker, daemon = gated_reducer(tmp_path)
    tasks = Path(psutil.Process(daemon).cwd()).parents[1].glob(f"{run.id}.*")
    [driver_task] = {int(folder.suffix[1:]) for folder in tasks} - {worker}
    (tmp_path / "gate").touch()
    os.kill(driver_task, signal.SIGKILL)
    run.wait(check=True)
    assert parts(tmp_path) == [b"a\t\nb\t\nc\t\n"] and not alive(daemon)
    assert not list(tmp_path.glob("_*"))


@pytest.mark.slow
def test_a_dead_nodes_maps_run_again_on_another(tmp_path):
    with tempfile.TemporaryDirectory() as short:  # Ray's sockets need a short path.
        command = [sys.executable, "-m", "tests.actions.streaming.dead_node", tmp_path, short]
        env = os.environ | {"RAYFLOW_HOME": str(tmp_path / "home")}
        done = subprocess.run(command, env=env, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "was lost with a node" in json.loads(done.stdout.splitlines()[-1])
    expected = sorted(line for path in (tmp_path / "in").iterdir() for line in lines_of(path))
    assert parts(tmp_path)[0].decode().split() == expected
    assert len(lines_of(tmp_path / "mapped")) == 4
