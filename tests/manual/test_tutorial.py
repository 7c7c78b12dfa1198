"""The tutorial as it is typed, with rayflow installed as a user's is and far from the checkout."""

import os
import runpy
import shutil
import subprocess
import sys

import pytest

from tests.support.manual import ROOT, blocks
from tests.support.runs import EXAMPLES

pytestmark = pytest.mark.ray


def files_in(package):
    return {path.relative_to(package) for path in package.rglob("*.*") if "__pycache__" not in path.parts}


@pytest.mark.slow
def test_an_installed_copy_is_whole_and_follows_the_tutorial(tmp_path):
    site, work = tmp_path / "site-packages", tmp_path / "some where"
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", site, ROOT], check=True)
    shutil.copytree(EXAMPLES / "nightly", work / "examples/nightly")
    (work / "prices.py").write_text(*blocks("tutorial.md", "python"))
    env = {
        "PYTHONPATH": str(site),
        "PATH": f"{site}/bin:{os.environ['PATH']}",
        "RAYFLOW_HOME": f"{work}/home",
    }
    script = f"{sys.executable} -c 'import rayflow; print(rayflow.__file__)'\n" + "".join(
        blocks("tutorial.md", "sh")
    )
    done = subprocess.run(
        ["sh", "-ec", script], cwd=work, env=os.environ | env, capture_output=True, text=True
    )

    assert files_in(site / "rayflow") == files_in(ROOT / "rayflow")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith(str(site))
    assert "Checked: 20,000 orders, 2 with a wrong total" in done.stdout
    assert "order 9972 has a wrong total" in done.stdout
    assert "3 of 10,000 subtasks failed" in done.stdout
    assert f"Result: {sum(1000 // (n % 4000 or 1) for n in range(10_000))}" in done.stdout


def test_the_readmes_code_runs(tmp_path, capsys):
    [code] = blocks("README.md", "python")
    (tmp_path / "readme.py").write_text(code)
    runpy.run_path(str(tmp_path / "readme.py"), run_name="__main__")

    assert capsys.readouterr().out == f"The squares add up to {sum(n * n for n in range(1000))}\n"
