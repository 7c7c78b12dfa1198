"""The manual's settings, XML and short definitions."""

from unittest import mock

import pytest

from rayflow.oozie.validate import validate
from rayflow.settings import Settings
from tests.support.manual import PAGES, block, blocks
from tests.support.runs import action, cli_json, write_app

SETTINGS = [text for page in PAGES for text in blocks(page, "toml") if "rayflow.toml" in text]
FUNCTIONS = {"report.py": "def publish(total): ...", "jobs.py": "launch = check = stop = print"}


@pytest.mark.parametrize("text", SETTINGS, ids=range(len(SETTINGS)))
def test_settings_are_read(text, tmp_path):
    plain = Settings.load(home=tmp_path)
    (tmp_path / "rayflow.toml").write_text(text)
    assert Settings.load(home=tmp_path) != plain


@pytest.mark.parametrize("tag", ["<python", "<external", "<approval"])
def test_rayflows_own_actions_are_valid(tag, tmp_path):
    nodes = action("scan", "<fs/>", "a") + action(
        "a", block("reports.md" if tag == "<approval" else "reference.md", tag)
    )
    [report] = validate([str(write_app(tmp_path, nodes, start="scan", files=FUNCTIONS))], {})
    assert (report.errors, report.warnings) == ([], [])


def test_a_workflow_waits_for_a_week_of_data(tmp_path):
    (file := tmp_path / "trend.py").write_text(
        f"import rayflow as rf\n{block('schedules.md', 'weekly_trend')}"
    )
    [slot] = cli_json("plan", f"{file}:weekly_trend", "--limit=1")["actions"]
    assert [len(uris) for uris in slot["inputs"].values()] == [7]


def test_the_steps_that_report_and_ask_work_in_a_direct_call(tmp_path):
    exec(block("reports.md", "def clean") + block("reports.md", "def release"), names := {})
    (page := tmp_path / "page.csv").write_text("country,cents\nfr,100\n,5\n")
    with pytest.warns(UserWarning, match="every order has a country"):
        assert list(names["clean"]([page])["cents"]) == [100, 5]
    with mock.patch("rayflow.approval", return_value=False):
        assert names["release"]() == "held back"
