"""Installed as a user would, and run far from the checkout."""

import json
import os
import shutil
import subprocess
import sys

from tests.support.runs import EXAMPLES

ROOT = EXAMPLES.parent


def files_in(package):
    return {path.relative_to(package) for path in package.rglob("*.*") if "__pycache__" not in path.parts}


def test_an_installed_copy_is_whole_and_runs_the_example(tmp_path):
    site, work = tmp_path / "site-packages", tmp_path / "some where"
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", site, ROOT], check=True)
    shutil.copytree(EXAMPLES / "nightly", work)
    where = "import rayflow; print(rayflow.__file__)"
    options = {
        "cwd": work,
        "env": {**os.environ, "PYTHONPATH": str(site)},
        "capture_output": True,
        "text": True,
    }

    assert files_in(site / "rayflow") == files_in(ROOT / "rayflow")
    assert subprocess.run([sys.executable, "-c", where], **options).stdout.startswith(str(site))
    done = subprocess.run([site / "bin/rayflow", "run", ".", "-Drows=2000", "--json"], **options)
    assert json.loads(done.stdout)["subtasks"]["succeeded"] == 2000, done.stderr
    assert (work / "nightly-out/report.txt").read_text().startswith("Orders: 2,000")
