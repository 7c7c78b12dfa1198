import pytest

from rayflow.worker.spare_folder import SpareFolder


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "first/work").mkdir(parents=True)
    return tmp_path / "first"


def test_an_unused_folder_passes_on_once_and_is_removed_at_the_end(folder, tmp_path):
    spare, second = SpareFolder(), tmp_path / "second"
    assert not spare.move_to(second)
    assert spare.keep(folder, folder / "work") and spare.move_to(second)
    assert not spare.move_to(tmp_path / "third")
    assert spare.keep(second, second / "work")
    spare.remove()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("file", ["log", "work/.left"])
def test_no_action_finds_what_another_has_left(folder, tmp_path, file):
    (folder / file).touch()
    assert not (spare := SpareFolder()).keep(folder, folder / "work")
    assert not spare.move_to(tmp_path / "second")
