import tomllib

from tests.support.actions import write
from tests.support.manual import block


def install(folder, monkeypatch, entry):
    write(
        folder / "extra_kinds-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: extra-kinds\nVersion: 1\n"
    )
    write(folder / "extra_kinds-1.dist-info/entry_points.txt", f"[rayflow.actions]\n{entry}\n")
    monkeypatch.syspath_prepend(folder)


def test_another_package_adds_a_kind(bench, tmp_path, monkeypatch):
    write(tmp_path / "site/my_actions.py", block("oozie.md", "def greet"))
    declared = tomllib.loads(block("oozie.md", "entry-points"))["project"]["entry-points"]["rayflow.actions"]
    install(tmp_path / "site", monkeypatch, f"greet = {declared['greet']}")
    assert bench.run("<greet><who>world</who></greet>").data == {"greeting": "hello world"}
    assert "this line goes to the action's log" in bench.log


def test_a_broken_package_is_named(bench, tmp_path, monkeypatch):
    install(tmp_path / "site", monkeypatch, "greet = absent_module:run")
    assert "absent_module:run" in bench.error("<greet/>").message


def test_an_unknown_kind_names_the_likely_one(bench):
    assert "did you mean 'shell'?" in bench.error("<shel/>").message
