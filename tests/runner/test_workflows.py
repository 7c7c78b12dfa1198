"""Workflows from start to end, on real Ray."""

import os

import pytest

import rayflow as rf
from rayflow.submission.requests import RerunRequest
from tests.support.runs import EXAMPLES, action, lines_of, sh, write_app
from tests.support.waiting import until

pytestmark = pytest.mark.ray

STEPS = """
    import asyncio, logging, os, subprocess, sys

    def double(number: int, note="none"):
        print("printed", number)
        logging.getLogger("steps").info("logged")
        subprocess.run(["echo", "from a child"])
        return {"twice": number * 2, "note": note, "big": number > 10}

    async def later():
        await asyncio.sleep(0)
        return {"done": "yes"}

    def broken():
        raise KeyError("no such customer")

    def leaves():
        sys.exit(3)

    def dies(path):
        with open(path, "a") as file:
            print("began", file=file)
        os._exit(1)
"""


def python(function, **params):
    given = "".join(f'<param name="{name}">{value}</param>' for name, value in params.items())
    return f'<python xmlns="uri:rayflow:action:1.0"><function>{function}</function>{given}</python>'


def statuses(run):
    return dict(run.actions()[["name", "status"]].values)


def test_the_main_example_takes_each_route_and_checks_the_rows(tmp_path):
    routes = {
        "one-page": {"rows": 900},
        "latest": {"rows": 30_000, "scope": "latest"},
        "everything": {"rows": 30_000},
    }
    findings = {"one-page": "900 orders, 0", "latest": "3,000 orders, 1", "everything": "30,000 orders, 3"}
    for route, params in routes.items():
        run = rf.run(EXAMPLES / "nightly", {**params, "out": tmp_path / "my orders"})

        assert set(statuses(run)) == {"make-orders", route, "summary", "scan", "report"}
        assert (
            f"Checked: {findings[route]} with a wrong total"
            in (tmp_path / "my orders/report.txt").read_text()
        )
    assert list(run.subtasks(search="wrong total")["task"]) == ["9972", "19945", "29918"]


def test_captured_data_reaches_a_decision_and_a_later_action(tmp_path):
    nodes = (
        action("count", sh("echo n=12", capture=True), "pick")
        + """<decision name="pick"><switch><case to="many">${wf:actionData('count')['n'] gt 10}</case>
             <default to="few"/></switch></decision>"""
        + action("many", sh('echo "said=$1"', "${wf:actionData('count')['n']} of ${wf:name()}", capture=True))
        + action("few", sh("true"))
    )
    run = rf.run(write_app(tmp_path, nodes, start="count"))

    assert list(run.actions()["data"]) == [{"n": "12"}, {"said": "12 of app"}]


def test_a_value_stays_one_argument_and_is_not_evaluated_again(tmp_path):
    nasty = "a b; $(touch x) </argument><argument>'\" &"
    nodes = action("first", sh("printf 'v=$%s\\n' '{1 + 1}'", capture=True), "second") + action(
        "second", sh('printf "%s\\n" "$#" "$1" "$2"', "${given}", "${wf:actionData('first')['v']}")
    )
    run = rf.run(write_app(tmp_path, nodes, start="first"), {"given": nasty})

    assert run.logs("second").splitlines()[1:] == ["2", nasty, "${1 + 1}"]


def test_python_actions_take_params_and_their_output_is_logged(tmp_path):
    nodes = (
        action("a", python("steps.py:double", number="${n}"), "b")
        + action("b", python("steps.py:later"), "c")
        + action("c", python("steps.py:broken"), error="d")
        + action("d", python("steps.py:leaves"), error="e")
        + action("e", python("steps.py:double", numbr="1"), error="f")
        + action("f", python("steps.py:duoble"))
    )
    run = rf.run(write_app(tmp_path, nodes, start="a", files={"steps.py": STEPS}), {"n": 21}, check=False)
    actions = run.actions().set_index("name")

    assert actions["data"]["a"] == {"twice": "42", "note": "none", "big": "true"}
    assert actions["data"]["b"] == {"done": "yes"}
    assert [line.split(": ")[-1] for line in run.logs("a").splitlines()] == [
        "printed 21",
        "logged",
        "from a child",
    ]
    assert actions["error"]["c"] == "KeyError: 'no such customer'"
    assert run.logs("c").splitlines()[1].startswith('  File "steps.py"')
    assert actions["error"]["d"] == "SystemExit: 3"
    assert "needs the parameter 'number'" in actions["error"]["e"]
    assert (run.status, run.error) == (
        "KILLED",
        "f: steps.py has nothing named 'duoble'; did you mean 'double'?",
    )


def test_an_action_that_keeps_killing_its_worker_errs_without_spending_retries(tmp_path):
    nodes = action("a", python("steps.py:dies", path=tmp_path / "began"))
    run = rf.run(write_app(tmp_path / "app", nodes, start="a", files={"steps.py": STEPS}), check=False)

    assert len(lines_of(tmp_path / "began")) == 4
    assert "lost 4 times, the last because its worker died" in run.error


def test_a_branch_that_fails_once_is_retried_and_the_join_fires_once(tmp_path):
    ran = tmp_path / "ran"
    flaky = sh('echo flaky >> "$1"; [ $(grep -c flaky "$1") = 2 ]', ran, options={"retries": 1})
    nodes = (
        '<fork name="both"><path start="flaky"/><path start="steady"/></fork><join name="met" to="after"/>'
        + action("flaky", flaky, "met")
        + action("steady", sh('echo steady >> "$1"', ran), "met")
        + action("after", sh('echo after >> "$1"', ran))
    )
    run = rf.run(write_app(tmp_path / "app", nodes, start="both"))

    assert sorted(lines_of(ran)) == ["after", "flaky", "flaky", "steady"]
    assert lines_of(ran)[-1] == "after"
    assert dict(run.actions()[["name", "attempts"]].values) == {"flaky": 2, "steady": 1, "after": 1}


def test_a_kill_node_whose_message_has_no_value_shows_both_errors(tmp_path):
    nodes = action("a", sh("exit 7"), error="odd") + '<kill name="odd"><message>${unset}</message></kill>'
    with pytest.raises(rf.RunFailed) as failure:
        rf.run(write_app(tmp_path, nodes, start="a"))

    assert failure.value.run.status == "KILLED"
    assert "unset" in str(failure.value)
    assert "7" in failure.value.run.error.splitlines()[-1]


def test_an_expression_without_a_value_fails_the_run(tmp_path):
    nodes = action("a", sh("true"), "b") + action("b", sh("true", "${unset}"))
    run = rf.run(write_app(tmp_path, nodes, start="a"), check=False)

    assert (run.status, statuses(run)) == ("FAILED", {"a": "OK", "b": "FAILED"})
    assert "-D" in run.error


def test_a_run_keeps_its_code_and_a_rerun_takes_the_new(tmp_path):
    ran, gate = tmp_path / "ran", tmp_path / "gate"
    script = '<shell xmlns="uri:oozie:shell-action:1.0"><exec>b.sh</exec><file>b.sh</file></shell>'
    nodes = action(
        "a", sh('echo a >> "$1"; until [ -e "$2" ]; do sleep 0.02; done', ran, gate), "b"
    ) + action("b", script)
    app = write_app(tmp_path / "app", nodes, start="a", files={"b.sh": f"echo old >> {ran}; exit 1"})
    run = rf.submit(app)
    (app / "b.sh").write_text(f"echo new >> {ran}")
    gate.touch()

    assert run.wait().status == "KILLED"
    assert run.rerun(failed=True, same_code=True).status == "KILLED"
    assert run.rerun(failed=True).status == "SUCCEEDED"
    assert run.rerun().status == "SUCCEEDED"
    assert lines_of(ran) == ["a", "old", "old", "new", "a", "new"]


def test_waits_say_what_they_are_for(tmp_path, local_client):
    nodes = (
        '<fork name="all"><path start="gpu"/><path start="far"/><path start="again"/>'
        '<path start="one"/><path start="other"/><path start="call"/></fork>'
        '<join name="met" to="end"/>'
        + action("gpu", sh("true", options={"num-gpus": 64}), "met")
        + action("far", sh("true", options={"group": "mars"}), "met")
        + action("again", sh("false"), "met", attributes='retry-max="1" retry-interval="60"')
        + "".join(action(name, sh("sleep 600", options={"num-cpus": 2}), "met") for name in ("one", "other"))
        + action("call", "<sub-workflow><app-path>${wf:appPath()}/child</app-path></sub-workflow>", "met")
    )
    write_app(tmp_path / "child", action("nap", sh("sleep 600")), start="nap")
    run = rf.submit(write_app(tmp_path, nodes, start="all"))

    def settled():
        text = "\n".join(run.waiting_for)
        return "its retry" in text and "sub-workflow" in text and text.count("a free worker") == 1 and text

    try:
        reasons = until(settled, seconds=60)
    finally:
        run.kill().wait()  # It holds every CPU, which later tests need.
    [inner] = [
        each["external_id"] for each in local_client.describe(run.id)["actions"] if each["name"] == "call"
    ]
    assert f"call: the sub-workflow {inner}" in reasons
    assert "a free worker with 2 CPU" in reasons
    assert "gpu: a node with 64 GPU; the cluster has none" in reasons
    assert "far: a node in the group 'mars'" in reasons
    assert run.status == "KILLED"
    assert (set(statuses(run).values()), run.waiting_for) == ({"KILLED"}, [])


def test_secret_parameters_are_hidden(tmp_path):
    nodes = action("a", sh('echo "using $1" >&2; exit 1', "${db_password}"))
    run = rf.run(write_app(tmp_path, nodes, start="a"), {"db_password": "hunter2!x"}, check=False)

    assert "using ***" in run.logs()
    assert "hunter2" not in f"{run.logs()} {run.error} {run.actions().to_csv()}"


def test_a_prompt_gets_no_input_and_does_not_hang(tmp_path):
    body = '<python xmlns="uri:rayflow:action:1.0"><function>ask.py:ask</function></python>'
    app = write_app(tmp_path, action("ask", body), start="ask", files={"ask.py": "def ask(): input()"})

    assert "EOFError" in rf.submit(app).wait(60).error


def test_a_private_ray_runs_actions_at_its_callers_priority(tmp_path):
    app = write_app(tmp_path / "app", action("a", sh('nice > "$1"', tmp_path / "nice")), start="a")

    assert rf.run(app).status == "SUCCEEDED"
    assert lines_of(tmp_path / "nice") == [str(os.nice(0))]


def test_a_decision_keeps_its_route_in_a_rerun_of_what_failed(tmp_path, local_client):
    (tmp_path / "in").touch()
    decision = (
        f'<decision name="arrived"><switch><case to="{{}}">${{{{fs:exists("file://{tmp_path}/in")}}}}</case>'
        '<default to="end"/></switch></decision>'
    )
    move = sh('mv "$1/in" "$1/staged"', tmp_path)
    load = action("load", sh('test -e "$1/fixed" && echo loaded >> "$1/loads"', tmp_path))
    app = write_app(
        tmp_path / "app", decision.format("move") + action("move", move, "load") + load, start="arrived"
    )
    run = rf.run(app, check=False)
    (tmp_path / "fixed").touch()
    write_app(app, decision.format("load") + load, start="arrived")
    with pytest.raises(rf.RayflowError, match="'arrived' led to 'move', and has no such route now"):
        run.rerun(failed=True)
    assert run.rerun(failed=True, same_code=True).status == "SUCCEEDED"
    assert lines_of(tmp_path / "loads") == ["loaded"]
    local_client.rerun(run.id, RerunRequest(same_code=True, skip=["arrived", "move"]))
    assert run.wait().status == run.rerun(same_code=True).status == "SUCCEEDED"
    assert lines_of(tmp_path / "loads") == ["loaded"] * 2  # The last rerun decided again.
