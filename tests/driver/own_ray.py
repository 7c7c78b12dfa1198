"""Run by test_own_ray.py as a script, since it initialises Ray: one CPU, and task events on."""

import json
import os
import sys
import tempfile
from pathlib import Path

from rayflow.cluster import embedded
from rayflow.protocol.messages import GetRunnerInfo
from rayflow.runner.actor import RunnerActor
from tests.support.runs import action, lines_of, sh, write_app
from tests.support.waiting import until

os.environ |= {"RAY_task_events_report_interval_ms": "50", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
embedded.prepare_environment()


def states_in_ray():
    from ray._private.state import state
    from ray.core.generated.common_pb2 import TaskStatus
    from ray.core.generated.gcs_pb2 import TaskEvents

    events = map(TaskEvents.FromString, state._connect_and_get_accessor().get_task_events())
    latest = ((each.task_info.name, each.state_updates.state_ts_ns) for each in events)
    return {name: TaskStatus.Name(max(times, key=times.get)) for name, times in latest if times}


def fork(folder):
    import rayflow as rf

    gated = sh('echo >> "$1"; until [ -e "$2" ]; do sleep 0.02; done', folder / "began", folder / "gate")
    nodes = '<fork name="both"><path start="left"/><path start="right"/></fork><join name="met" to="after"/>'
    nodes += action("left", gated, "met") + action("right", gated, "met") + action("after", sh("true"))
    run = rf.submit(write_app(folder / "fork", nodes, start="both"))
    until(lambda: len(lines_of(folder / "began")) == 2)
    until(lambda: all(states_in_ray().get(name) == "RUNNING" for name in ("left", "right")))
    during = states_in_ray()
    (folder / "gate").touch()
    return {name: during[name] for name in ("left", "right", "after")}, run.wait().status


def abandoned(timeout, *arguments):
    """As if its driver had died after making a runner: before starting it, or after a start that failed."""
    import ray

    made = ray.remote(RunnerActor).options(num_cpus=0, name="abandoned", lifetime="detached")
    runner = made.remote(timeout)
    refusal = runner.start.remote(*arguments).future().exception() if arguments else None
    until(lambda: "abandoned" not in ray.util.list_named_actors(), seconds=60)
    return [
        type(each).__name__ for each in (refusal, runner.handle.remote(GetRunnerInfo()).future().exception())
    ]


def recursion(folder):
    import rayflow as rf

    nodes = """<decision name="deep"><switch><case to="again">${n lt 40}</case>
        <default to="bottom"/></switch></decision>"""
    nodes += action(
        "again",
        "<sub-workflow><app-path>${wf:appPath()}</app-path><propagate-configuration/><configuration>"
        "<property><name>n</name><value>${n + 1}</value></property></configuration></sub-workflow>",
    )
    nodes += action("bottom", sh('echo "$1" >> "$2"', "${n}", folder / "bottom", options={"num-cpus": 1}))
    rf.submit(write_app(folder / "deep", nodes, start="deep"), {"n": 0})  # The process waits for it at exit.


if __name__ == "__main__":
    embedded.start(Path(tempfile.mkdtemp(dir=sys.argv[2])), cpus=1)
    Path(sys.argv[1], "fork.json").write_text(json.dumps(fork(Path(sys.argv[1]))))
    Path(sys.argv[1], "abandoned").write_text(json.dumps([abandoned(0.1), abandoned(3, None, "no settings")]))
    recursion(Path(sys.argv[1]))
