import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nodes")
    command = [sys.executable, "-m", "tests.actions.fanout.three_nodes", folder]
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short:
        env = {**os.environ, "RAYFLOW_HOME": str(folder / "home"), "RAY_TMPDIR": short}
        process = subprocess.Popen(command, cwd=Path(__file__).parents[3], env=env, start_new_session=True)
        try:
            assert process.wait() == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    return json.loads((folder / "seen.json").read_text())


def test_a_broadcast_runs_once_on_each_node_of_its_group_even_a_busy_one(seen):
    assert seen["busy"] == "doomed"
    assert seen["group"] == [["doomed", "SUCCEEDED"], ["plain", "SUCCEEDED"]]
    assert seen["calls"] == ["pre_process", "process", "process", "post_process"]
    assert [node for node, _ in seen["all"]] == ["doomed", "head", "plain"]


def test_a_fan_out_has_the_exact_total_after_a_node_is_removed(seen):
    assert seen["total"] == ["SUCCEEDED", str(sum(range(20_000))), 20_000, 1]
    assert seen["total on"] == ["plain"]


def test_the_part_of_a_removed_node_fails_and_is_not_moved(seen):
    assert seen["parts"] == [["doomed", "FAILED"], ["plain", "SUCCEEDED"]]
    error, starts, post_process = seen["parts ended"]
    assert "is gone" in error
    assert (starts, post_process) == (2, "[False, True]\n")


def test_the_part_of_a_node_that_lacks_a_resource_fails_alone(seen):
    records, error = seen["unfit"]
    assert records == [["doomed", "SUCCEEDED"], ["plain", "FAILED"]]
    assert "has less than the job asks for" in error


def test_a_job_says_which_node_it_lacks_and_starts_when_that_joins(seen):
    assert "a node in the group 'green'" in seen["missing"][0]
    assert seen["joined"] == "SUCCEEDED"


def test_a_driver_notices_the_end_of_its_own_node_and_of_no_other(seen):
    assert seen["watch ended"] == [False, True]
