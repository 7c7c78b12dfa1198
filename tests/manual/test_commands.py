"""The manual's command lines: all are parsed, and those for a gateway are typed into a shell."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import typer

from rayflow.cli.main import app
from rayflow.service.local import Service
from rayflow.settings import Settings
from tests.support.gateway import unique, workflow
from tests.support.manual import PAGES, ROOT, block, blocks
from tests.support.runs import sh

LINES = [
    (page, line)
    for page in PAGES
    for text in blocks(page, "sh|console")
    for line in re.findall(r"(?:^|\$ |\$\(|bin/|\|\| )(?:rayflow|oozie) ([^|&\n]+)", text, re.MULTILINE)
]


@pytest.mark.parametrize(("page", "line"), LINES)
def test_a_line_names_a_command_its_flags_and_examples_that_exist(page, line):
    command, words = typer.main.get_command(app), shlex.split(line, comments=True)
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    command.make_context("rayflow", list(words))
    assert all((ROOT / word.partition(":")[0]).exists() for word in words if word.startswith("examples/"))


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page].read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[page].parent / (path or page)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.fixture
def shell(gateway, tmp_path):
    """On the gateway's host, where it is serving already, though on another port."""
    (tmp_path / ".rayflow").symlink_to(gateway.home)
    env = {**os.environ, "HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    del env["RAYFLOW_HOME"]

    def type_in(text, needs=()):
        if missing := [program for program in needs if not shutil.which(program)]:
            pytest.skip(f"{missing[0]} is not installed")
        script = re.sub(r"^(\$ )?rayflow serve.*|^\$ ", "", text, flags=re.MULTILINE)
        script = script.replace("http://127.0.0.1:11000", gateway.url)
        done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return type_in


def test_the_tutorial_puts_its_job_on_a_schedule(shell, tmp_path):
    (tmp_path / "prices.py").write_text(block("tutorial.md", "class Prices").replace("4000)", "4000 or 1)"))
    printed = shell(block("tutorial.md", "rayflow serve"))
    assert f"Result: {sum(1000 // (n % 4000 or 1) for n in range(10_000))}" in printed
    assert re.search(r"30 2 \* \* \* +prices", printed)


def test_curl_triggers_an_app_and_tokens_come_and_go(shell, gateway, tmp_path):
    name = unique("nightly")
    (folder := tmp_path / "examples" / name).mkdir(parents=True)
    (folder / "workflow.xml").write_text(workflow(sh("true"))["workflow.xml"])
    answer = shell(block("reference.md", "curl").replace("nightly", name), needs=["curl"]).splitlines()[-1]
    assert gateway.ended(json.loads(answer)["id"])["status"] == "SUCCEEDED"
    assert re.search(
        r"revoke-token +ci", shell(block("operating.md", "token create").replace("nightly", name))
    )


def test_a_backup_of_a_live_gateway_opens_as_a_home_folder(shell, gateway, tmp_path):
    run_id = gateway.ended(gateway.trigger(gateway.deployed(workflow(sh("echo kept")))))["id"]
    shell(block("operating.md", ".backup"), needs=["sqlite3"])
    with closing(Service(Settings(home=tmp_path / "backup"))) as restored:
        assert restored.describe(run_id)["status"] == "SUCCEEDED"
    assert "kept" in (tmp_path / "backup/storage/runs" / run_id / "a/log").read_text()
