"""The private Ray's way to start a worker gives the same worker as Ray's own."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from rayflow.cluster import start_worker, worker_sets

WORKER = "import json, os, sys; print(json.dumps([sys.argv[1:], os.environ['MARK'], os.getcwd()]))"


@pytest.mark.parametrize(
    ("context", "mark", "folder"),
    [
        ({"env_vars": {"MARK": "a 'b' ü"}}, "a 'b' ü", None),
        ({"env_vars": {"MARK": "${OTHER}/x"}}, "outer/x", None),
        ({"env_vars": {"MARK": "a"}, "command_prefix": ["cd", "/", "&&"]}, "a", "/"),
    ],
)
def test_a_worker_gets_its_arguments_and_its_environment(tmp_path, context, mark, folder):
    (worker := tmp_path / "the worker.py").write_text(WORKER)
    whole = {"command_prefix": [], "py_executable": sys.executable, **context}
    flags = ["--port=1", f"--serialized-runtime-env-context={json.dumps(whole)}", "--language=PYTHON"]
    command = [sys.executable, start_worker.__file__, worker, *flags]
    said = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"OTHER": "outer"})

    assert json.loads(said) == [["--port=1"], mark, folder or str(tmp_path)]


def test_a_worker_that_has_no_runtime_environment_and_no_job_yet_is_started_as_it_is(tmp_path):
    (worker := tmp_path / "worker.py").write_text(WORKER)
    command = [sys.executable, start_worker.__file__, worker, "--port=1", "--language=PYTHON"]
    said = subprocess.check_output(command, env=os.environ | {"MARK": "a", "RAY_JOB_ID": "ffffffff"})

    assert json.loads(said)[:2] == [["--port=1"], "a"]


def test_every_preloaded_module_exists():
    """A failed import is passed over there, so a stale name would only make every worker slower to start."""
    assert [
        name for name in worker_sets._PRELOADED if name.startswith("rayflow.") and not find_spec(name)
    ] == []
