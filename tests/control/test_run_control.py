"""Kill, timeout, suspend and rerun, through sub-workflows and down to the last process."""

import os
import signal

import psutil
import pytest

import rayflow as rf
from tests.support.actions import alive
from tests.support.runs import action, lines_of, sh, write_app
from tests.support.waiting import until

pytestmark = pytest.mark.ray

# A grandchild in a session of its own that ignores SIGTERM. An attempt notes if the last one's lives.
# With "once", the attempt that has had one to look for succeeds.
STUBBORN = """
    for old in $(cat "$1"); do [ -d /proc/$old ] && echo overlap >> "$1.overlap"; done
    [ -s "$1" ] && [ "$2" = once ] && exit
    (setsid sh -c 'trap "" TERM; echo $$ >> "$1"; while :; do sleep 1; done' sh "$1" &)
    sleep 600
"""
GATED = 'echo "$3" >> "$1"; until [ -e "$2" ]; do sleep 0.02; done'

needs_linux = pytest.mark.skipif(not psutil.LINUX, reason="only Linux lets a daemonised process be found")


def child(path="child"):
    where = f"<app-path>${{wf:appPath()}}/{path}</app-path>"
    return f"<sub-workflow>{where}<propagate-configuration/></sub-workflow>"


def with_child(folder, nodes, start):
    write_app(folder / "child", nodes, start=start, name="child")
    return write_app(folder, action("call", child()), start="call")


def stubborn_app(tmp_path, *arguments, **options):
    pids = tmp_path / "pids"
    pids.touch()
    body = sh(STUBBORN, pids, *arguments, options={"grace": "200ms", **options})
    return with_child(tmp_path / "app", action("work", body), "work"), pids


@needs_linux
def test_a_kill_reaches_a_daemon_in_a_sub_workflow(tmp_path, local_client):
    app, pids = stubborn_app(tmp_path)
    run = rf.submit(app)
    [pid] = until(lambda: lines_of(pids), seconds=60)

    assert run.kill().wait().status == "KILLED"
    assert not alive(int(pid))
    assert rf.get_run(local_client.describe(run.id)["actions"][0]["external_id"]).status == "KILLED"


@needs_linux
def test_a_timeout_ends_the_daemon_before_the_retry(tmp_path, local_client):
    # On a busy machine an attempt can time out before it has started its daemon.
    app, pids = stubborn_app(tmp_path, "once", timeout="1s", retries=30)
    run = rf.run(app)

    [work] = local_client.describe(local_client.describe(run.id)["actions"][0]["external_id"])["actions"]
    assert {past["error"] for past in work["earlier_attempts"]} == {"timed out after 1s"}
    assert lines_of(pids)
    assert not any(alive(int(pid)) for pid in lines_of(pids))
    assert not (tmp_path / "pids.overlap").exists()


@needs_linux
def test_a_workers_death_ends_the_daemon_before_the_retry(tmp_path):
    app, pids = stubborn_app(tmp_path)
    run = rf.submit(app)
    [pid] = until(lambda: lines_of(pids), seconds=60)
    os.kill(int(psutil.Process(int(pid)).cwd().removesuffix("/work").rpartition(".")[2]), signal.SIGKILL)
    until(lambda: len(lines_of(pids)) == 2, seconds=60)

    assert not (tmp_path / "pids.overlap").exists()
    assert run.kill().wait().status == "KILLED"


def test_a_kill_interrupts_a_python_function_and_ends_its_children(tmp_path):
    code = """
        import subprocess, time
        def nap(path):
            child = subprocess.Popen(["sleep", "600"], start_new_session=True)
            try:
                open(path, "w").write(f"{child.pid}\\n")
                time.sleep(600)
            finally:
                print("cleaned up")
    """
    body = (
        '<python xmlns="uri:rayflow:action:1.0"><function>nap.py:nap</function>'
        f'<param name="path">{tmp_path}/pid</param><grace>5m</grace></python>'
    )
    run = rf.submit(write_app(tmp_path / "app", action("nap", body), start="nap", files={"nap.py": code}))
    [pid] = until(lambda: lines_of(tmp_path / "pid"), seconds=60)

    assert run.kill().wait().status == "KILLED"
    assert run.logs() == "cleaned up\n"
    assert not alive(int(pid))


def test_suspension_reaches_a_sub_workflow_and_lets_running_work_finish(tmp_path, local_client):
    ran, gate = tmp_path / "ran", tmp_path / "gate"
    nodes = action("a", sh(GATED, ran, gate, "a"), "b") + action("b", sh(GATED, ran, gate, "b"))
    run = rf.submit(with_child(tmp_path / "app", nodes, "a"))
    until(lambda: lines_of(ran), seconds=60)
    inner = rf.get_run(local_client.describe(run.id)["actions"][0]["external_id"])

    assert run.suspend().status == "SUSPENDED"
    until(lambda: inner.status == "SUSPENDED")
    gate.touch()
    until(lambda: inner.actions()["status"][0] == "OK")
    assert list(inner.actions()["attempts"]) == [1, 0]
    assert "rayflow resume" in run.waiting_for[0]
    assert run.resume().wait().status == "SUCCEEDED"
    assert lines_of(ran) == ["a", "b"]


def test_a_rerun_of_what_failed_goes_on_inside_the_sub_workflow(tmp_path):
    ran, gate = tmp_path / "ran", tmp_path / "gate"
    nodes = action("a", sh('echo a >> "$1"', ran), "b") + action(
        "b", sh('echo b >> "$1"; [ -e "$2" ]', ran, gate)
    )
    run = rf.run(with_child(tmp_path / "app", nodes, "a"), check=False)
    gate.touch()

    assert "ended KILLED: b:" in run.error
    assert run.rerun(failed=True).status == "SUCCEEDED"
    assert lines_of(ran) == ["a", "b", "b"]
    assert run.logs("call/a").startswith("$ ")


def test_a_sub_workflow_inherits_only_when_asked_and_a_missing_one_takes_the_error_route(tmp_path):
    write_app(tmp_path / "child", action("say", sh('echo "[$1]"', "${wf:conf('colour')}")), start="say")
    nodes = (
        action("with", child(), "without")
        + action("without", child().replace("<propagate-configuration/>", ""), "missing")
        + action("missing", child("nowhere"))
    )
    run = rf.run(write_app(tmp_path, nodes, start="with"), {"colour": "red"}, check=False)

    assert run.logs("with").splitlines()[-1] == "[red]"
    assert run.logs("without").splitlines()[-1] == "[]"
    assert "missing: there is no workflow at" in run.error


def test_only_an_unfinished_run_can_be_stopped_and_only_a_finished_one_rerun(tmp_path):
    gate = tmp_path / "gate"
    run = rf.submit(
        write_app(tmp_path / "app", action("a", sh(GATED, tmp_path / "ran", gate, "a")), start="a")
    )
    with pytest.raises(rf.RayflowError, match="only a run that has ended"):
        run.rerun()
    with pytest.raises(TimeoutError):
        run.wait(0)
    gate.touch()
    with pytest.raises(rf.RayflowError, match="cannot be killed: it has ended SUCCEEDED"):
        run.wait().kill()
