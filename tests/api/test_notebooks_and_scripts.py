"""From a notebook, a script and the command line. Each starts a private Ray, as it does for a user."""

import re
import subprocess
import sys

import pytest

from tests.support import manual
from tests.support.runs import cli_json, lines_of


@pytest.mark.slow
def test_the_manuals_code_runs_in_a_notebook_with_a_live_view(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    for name in ("RAYFLOW_HOME", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    blocks = manual.blocks("python.md", "python")
    failing = "@rf.step\ndef bad():\n    raise ValueError('<b>')\n\nrun = rf.run(bad, check=False)"
    cells = [nbformat.v4.new_code_cell(code) for code in (*blocks, failing, "print(run.logs()); run")]
    nbclient.execute(nbformat.v4.new_notebook(cells=cells), cwd=str(tmp_path), timeout=200)
    assert len(blocks) >= 5
    (live,) = cells[0].outputs
    assert '<progress value="4" max="4"></progress> 4 of 4' in live.data["text/html"]
    assert live.data["text/plain"].endswith("SUCCEEDED")
    printed, shown = cells[-1].outputs
    assert "    raise ValueError('<b>')" in printed.text
    assert "ValueError: &lt;b&gt;" in shown.data["text/html"] and "FAILED" in shown.data["text/html"]


SCRIPT = """
from dataclasses import dataclass
from datetime import date

import rayflow as rf
from helper import note

@dataclass
class Day:
    number: int

@rf.step
def first(day):
    note()
    return Day(day.day)

@rf.step
def second(day):
    return day.number / 0

@rf.workflow
def flow(day: date):
    return second(first(day))

if __name__ == "__main__":
    rf.run(flow, {"day": date(2026, 1, 6)})
"""


@pytest.mark.slow
def test_a_script_fails_is_fixed_and_is_rerun_from_the_command_line(tmp_path, monkeypatch):
    monkeypatch.setenv("RAYFLOW_HOME", str(tmp_path / "home"))
    (script := tmp_path / "job.py").write_text(SCRIPT)
    (tmp_path / "helper.py").write_text("def note():\n    open('calls', 'a').write('first\\n')\n")
    done = subprocess.run([sys.executable, "job.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "second: ZeroDivisionError" in done.stderr
    assert 'job.py", line 19, in second\n    return day.number / 0' in done.stderr
    script.write_text(SCRIPT.replace("/ 0", "/ 2"))
    run_id = re.search(r"\((\S+-W)\)", done.stderr)[1]
    assert cli_json("rerun", run_id, "--failed")["result"] == 3
    assert lines_of(tmp_path / "calls") == ["first"]
