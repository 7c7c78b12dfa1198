"""The commands that start no Ray."""

import io
import subprocess
import sys

import pytest
from rich.console import Console

import rayflow as rf
from rayflow.cli.progress import watch
from tests.support.runs import EXAMPLES, action, cli, cli_json, sh, write_app


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    nodes = action("a", sh("echo 'k=[bold]v'", capture=True), "b") + action(
        "b", sh("printf 'no\\033[2J\\n' >&2; exit 4")
    )
    return rf.run(write_app(tmp_path_factory.mktemp("app"), nodes, start="a", name="shown"), check=False)


@pytest.mark.ray
def test_status_and_runs_give_the_promised_json(failed):
    view = cli_json("status", failed.id[:7])
    [listed] = cli_json("runs", "--name", "shown", "--status", "killed")

    assert view.keys() >= {"id", "name", "status", "result", "error", "waiting_for", "actions", "subtasks"}
    assert [(a["name"], a["status"], a["attempts"], a["data"]) for a in view["actions"]] == [
        ("a", "OK", 1, {"k": "[bold]v"}),
        ("b", "ERROR", 1, {}),
    ]
    assert view["subtasks"] == dict.fromkeys(
        ("total", "succeeded", "failed", "killed", "running", "pending"), 0
    )
    assert "actions" not in listed
    assert listed.items() <= view.items()


@pytest.mark.ray
def test_users_text_is_neither_markup_nor_an_escape_code(failed):
    shown = cli("status", failed.id).stdout

    assert "k=[bold]v" in shown
    assert "\x1b" not in shown
    assert f"rerun {failed.id[:7]} --failed" in shown


@pytest.mark.ray
def test_logs_name_each_action_and_a_near_miss(failed):
    assert [line for line in cli("logs", failed.id, "-f").stdout.splitlines() if "==>" in line] == [
        "==> a <==",
        "==> b <==",
    ]
    assert "has no action 'nope'" in cli("logs", failed.id, "nope", status=2).stderr


@pytest.mark.ray
def test_a_terminal_gets_progress_that_is_redrawn(tmp_path, local_client):
    run = rf.submit(EXAMPLES / "nightly", {"rows": 5000, "out": tmp_path})
    screen = io.StringIO()
    watch(
        local_client, run.id, Console(file=screen, force_terminal=True, width=120, _environ={"TERM": "xterm"})
    )

    assert "\x1b[2K" in screen.getvalue()
    assert "5,000 subtasks: 5,000 succeeded" in screen.getvalue()


def test_an_invalid_definition_gives_every_error_before_anything_starts(tmp_path):
    nodes = (
        action("report", sh("true"), "reprot") + "\n" + action("other", sh("true"), attributes='retry-mx="1"')
    )
    done = cli(
        "run", write_app(tmp_path / "app", nodes, start="report"), "--home", tmp_path / "home", status=2
    )

    assert "workflow.xml:1: " in done.stderr
    assert "did you mean 'report'?" in done.stderr
    assert "workflow.xml:2: " in done.stderr
    assert "did you mean 'retry-max'?" in done.stderr
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["status", "9999999"], "there is no run"),
        (["run", EXAMPLES / "nighty"], "did you mean 'nightly'?"),
        (["run", EXAMPLES / "nightly", "-D", "rows"], "-D takes NAME=VALUE"),
        (["run", EXAMPLES / "nightly", "--retries", "2"], "is for a processor"),
        pytest.param(
            ["run", EXAMPLES / "nightly", "--nominal-time", "soon"], "is not a time", marks=pytest.mark.ray
        ),
        (["run", f"{EXAMPLES}/nightly/scan.py:ScanOrder"], "did you mean 'ScanOrders'?"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(args, cause):
    assert cause in cli(*args, status=2).stderr


def test_commands_that_run_nothing_load_neither_ray_nor_pandas():
    script = f"""
import sys, rayflow
from rayflow.cli.main import app
for args in (["--help"], ["validate", "{EXAMPLES}/nightly"], ["plan", "{EXAMPLES}/nightly"],
             ["--json", "eval", "${{a + 2}}", "-Da=1"]):
    app(args, standalone_mode=False)
print(sorted({{"ray", "pandas"}} & sys.modules.keys()))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)

    assert done.stdout.splitlines()[-2:] == ['{"value": "3"}', "[]"]
