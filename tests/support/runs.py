"""Real runs. The whole session shares one home folder and one private Ray, which the first run starts."""

import json
import os
import sys
import textwrap
from pathlib import Path

import pytest

from rayflow.api import running
from tests.support import command

EXAMPLES = Path(__file__).parents[2] / "examples"
RAYFLOW = [sys.executable, "-m", "rayflow"]


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """Keeps every test away from the settings and the state of whoever runs it."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [
            name
            for name in os.environ
            if name.startswith(("RAYFLOW_", "RAY_ADDRESS", "OOZIE_URL", "OPENLINEAGE"))
        ]:
            patch.delenv(name)
        patch.setenv("RAYFLOW_HOME", str(folder))
        patch.setenv("RAYFLOW_CPUS", "2")
        patch.setenv("RAYFLOW_LIGHT_ACTIONS", "4")  # Each takes a worker, which takes a second to start.
        yield folder


@pytest.fixture
def local_client():
    """What `rf.run` uses."""
    return running._default()._client


def cli(*args, status=0, **options):
    """Runs the command. One that runs something starts a Ray of its own, which takes seconds."""
    done = command.run(list(map(str, args)), **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def cli_json(*args, **options):
    return json.loads(cli(*args, "--json", **options).stdout)


def write_app(folder, nodes, *, start, files=None, name="app"):
    """A workflow.xml around `nodes`, with the nodes "end" and "fail"."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "workflow.xml").write_text(
        f'<workflow-app xmlns="uri:oozie:workflow:1.0" name="{name}"><start to="{start}"/>{nodes}'
        '<kill name="fail"><message>${wf:lastErrorNode()}: ${wf:errorMessage(wf:lastErrorNode())}</message>'
        '</kill><end name="end"/></workflow-app>'
    )
    for path, text in (files or {}).items():
        (folder / path).write_text(textwrap.dedent(text))
    return folder


def action(name, body, ok="end", error="fail", attributes=""):
    return f'<action name="{name}" {attributes}>{body}<ok to="{ok}"/><error to="{error}"/></action>'


def sh(script, *arguments, capture=False, options=None):
    """A shell action's body. `options` are rayflow's, such as timeout."""
    from xml.sax.saxutils import escape

    words = "".join(f"<argument>{escape(str(word))}</argument>" for word in ("-c", script, "sh", *arguments))
    properties = "".join(
        f"<property><name>rayflow.{name}</name><value>{value}</value></property>"
        for name, value in (options or {}).items()
    )
    return (
        f'<shell xmlns="uri:oozie:shell-action:1.0"><configuration>{properties}</configuration>'
        f"<exec>sh</exec>{words}{'<capture-output/>' if capture else ''}</shell>"
    )


def lines_of(path):
    """Executions are counted from outside, by jobs that append to a file."""
    return path.read_text().splitlines() if path.exists() else []
