"""On a Ray that the caller initialised."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.runs import lines_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own-ray")
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        command = [sys.executable, "-m", "tests.driver.own_ray", folder, short]
        done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "fork.json").read_text()), folder


def test_ray_sees_branches_overlap_and_the_next_action_wait_on_their_refs(outcome):
    states, status = outcome[0]

    assert states == {"left": "RUNNING", "right": "RUNNING", "after": "PENDING_ARGS_AVAIL"}
    assert status == "SUCCEEDED"


def test_a_sub_workflow_calls_itself_forty_deep_on_one_cpu(outcome):
    assert lines_of(outcome[1] / "bottom") == ["40"]


def test_a_runner_that_never_starts_ends_by_itself(outcome):
    (_, unasked), (refusal, failed) = json.loads((outcome[1] / "abandoned").read_text())
    assert refusal.startswith("RayTaskError") and unasked == failed == "ActorDiedError"
