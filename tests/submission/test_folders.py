"""Targets, and homes, in one folder and another."""

import pytest

import rayflow as rf
from rayflow.submission import tracing
from rayflow.submission.requests import RunRequest
from tests.support.runs import action, cli_json, write_app

FLOW = """
import rayflow as rf
import twin_helpers

@rf.workflow
def flow():
    return twin_helpers.NAME
"""


def write_twin(folder, name):
    folder.mkdir(exist_ok=True)
    (folder / "twin.py").write_text(FLOW)
    (folder / "twin_helpers.py").write_text(f"NAME = {name!r}\nprint(NAME)")
    return folder


def test_each_target_is_read_with_its_own_modules_as_they_are_now(tmp_path, monkeypatch, capsys):
    for folder, name in [("a", "first"), ("b", "second"), ("b", "edited since"), ("a", "back again")]:
        monkeypatch.chdir(write_twin(tmp_path / folder, name))
        for target in ("twin.py:flow", "twin:flow"):
            tracing.trace(RunRequest(target))

        assert capsys.readouterr().out == f"{name}\n" * 2  # Each run imports them anew.


@pytest.mark.ray
def test_a_local_module_is_rerun_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write_twin(tmp_path / "a", "mine"))
    run = rf.run("twin:flow")
    monkeypatch.chdir(write_twin(tmp_path / "b", "another's"))

    assert run.rerun().result == "mine"


def test_json_stays_clean_when_a_target_starts_a_program(tmp_path):
    write_twin(tmp_path, "x").joinpath("twin_helpers.py").write_text("import os\nNAME = os.system('echo hi')")

    assert cli_json("validate", "twin.py:flow", cwd=tmp_path)[0]["valid"]


def test_a_homes_name_is_not_read_as_a_url(tmp_path):
    assert cli_json("runs", "--home", home := tmp_path / "what? 100%20") == []
    assert list(tmp_path.iterdir()) == [home]


@pytest.mark.ray
def test_an_apps_own_folder_can_have_any_name(tmp_path):
    body = (
        '<shell xmlns="uri:oozie:shell-action:1.0"><exec>say</exec>'
        "<file>${wf:appPath()}/say.sh#say</file></shell>"
    )
    app = write_app(tmp_path / "C#, 应用 [1]", action("a", body), start="a", files={"say.sh": "echo hello"})

    assert rf.run(app).logs().endswith("hello\n")
