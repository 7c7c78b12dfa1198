"""Versions that no run announces."""

import shutil
import time

import pytest

import rayflow as rf
from rayflow.files.errors import FilesError
from rayflow.files.filesystem import Files
from rayflow.model.errors import InputError
from rayflow.model.records import RunState
from rayflow.model.status import RunStatus
from rayflow.schedules.found_versions import FlagLook
from rayflow.store import run_writes

LATER = -60
"""The age of a file that is written well after all that a test has done so far."""


@pytest.fixture
def orders(data):
    return data.dataset("orders")


def test_a_flag_that_appears_counts_once_however_old_its_instance(data, orders):
    data.app("mart", rf.On(orders))
    data.flag("orders", 9), data.put("orders/1999/12/31/_SUCCESS", "orders/2021/01/08/part-0")
    data.put("orders/2021/13/45/_SUCCESS", "orders/tmp/01/01/_SUCCESS")
    data.look()
    assert data.rest() == ["mart 31", "mart 9"]
    data.ready(data.lake / "orders/2021/01/09"), data.ready(data.lake)
    data.restart()
    data.look()
    assert data.rest() == []


def test_a_flag_that_is_written_again_counts_again(data, orders):
    data.app("mart", rf.On(orders))
    for age in (0, LATER):
        data.flag("orders", 5, age=age)
        data.look()
        assert data.rest() == ["mart 5"]


def test_what_was_there_before_the_deployment_runs_only_when_asked(data, orders):
    for day in (4, 5, 6):
        data.flag("orders", day, age=5)
    mart = data.app("mart", rf.On(orders))
    data.look()
    assert data.runs() == []
    data.ready(data.lake / "orders/2021/01/04/_SUCCESS")
    assert data.rest() == ["mart 4"]
    data.backfill(mart, 3, 6, "missing")
    assert data.rest() == ["mart 5", "mart 6"]
    assert data.slots(mart, "missing")[1] == [f"file://{data.lake}/orders/2021/01/03/_SUCCESS"]


def test_a_flag_that_came_while_no_gateway_was_up_counts(data, orders):
    data.app("mart", rf.On(orders))
    data.flag("orders", 2)
    data.restart()
    assert data.rest() == ["mart 2"]


def test_a_folder_that_is_moved_in_counts_although_its_flag_is_old(data, orders):
    data.app("mart", rf.On(orders))
    data.look()
    data.flag("orders", 2, age=86400)
    data.look()
    assert data.rest() == ["mart 2"]


def test_ready_counts_at_once_and_only_what_has_changed(data, orders):
    data.app("mart", rf.On(orders))
    day = data.flag("orders", 2).parent
    data.ready(day, data.lake / "orders/2021/01/03")
    assert data.rest() == ["mart 2"]
    data.flag("orders", 2, age=LATER, file="part-0")
    data.look()
    assert data.rest() == []
    data.ready(day), data.ready(day)
    assert data.rest() == ["mart 2"]
    data.flag("orders", 3)
    data.ready(data.lake / "orders")
    assert data.rest() == ["mart 3"]


def test_a_runs_own_flag_is_not_counted_before_or_after_its_success(data, orders):
    data.app("mart", rf.On(orders))
    run = data.trigger(data.app("load", None, [orders]), 9)
    data.write_flags(run)
    data.restart()
    data.ready(data.lake / "orders/2021/01/09")
    assert data.days() == ["load 9"]
    assert data.rest() == ["load 9", "mart 9"]
    data.ready(data.lake / "orders/2021/01/09")
    data.look()
    assert data.rest() == []
    data.flag("orders", 9, age=-1)
    data.look()
    assert data.rest() == ["mart 9"]


def test_a_run_that_succeeds_between_a_look_and_its_record_is_one_version(data, orders, monkeypatch):
    data.app("mart", rf.On(orders))
    run, save = data.trigger(data.app("load", None, [orders]), 9), FlagLook._save

    def after_the_success(*arguments):
        monkeypatch.undo()
        data.move(run.id, "SUCCEEDED")
        return save(*arguments)

    data.write_flags(run)
    monkeypatch.setattr(FlagLook, "_save", after_the_success)
    data.look()
    assert data.rest() == ["mart 9"]


def test_a_flag_that_a_failed_run_has_left_counts_only_when_it_is_announced(data, orders):
    data.app("mart", rf.On(orders))
    run = data.trigger(data.app("load", None, [orders]), 9)
    day = data.flag("orders", 9).parent
    data.write(run_writes.finish, run.id, RunState(RunStatus.FAILED, ended_at=time.time()))
    data.look()
    assert data.rest() == []
    data.ready(day)
    assert data.rest() == ["mart 9"]


def test_data_that_goes_and_comes_back_unchanged_is_no_new_version(data, orders):
    data.app("mart", rf.On(orders))
    data.flag("orders", 4), data.flag("orders", 5), data.flag("orders", 6)
    data.look()
    data.rest()
    shutil.move(day := data.lake / "orders/2021/01/05", data.folder / "away")
    data.look()
    assert data.datasets()["orders"]["holes"] == ["2021-01-05T00:00Z"]
    shutil.move(data.folder / "away", day)
    data.look()
    assert (data.rest(), data.datasets()["orders"]["holes"]) == ([], [])


def test_a_folder_with_no_flag_counts_when_it_appears_and_not_for_each_file(data):
    data.app("mart", rf.On(data.dataset("orders", done_flag="")))
    for file in ("a", "b"):
        data.flag("orders", 5, file=file)
        data.look()
    assert data.rest() == ["mart 5"]


def test_a_filesystem_that_is_down_is_reported_once_and_loses_nothing(data, orders, monkeypatch, caplog):
    def down(*_, **__):
        raise FilesError("cannot reach the name node")

    data.app("mart", rf.On(orders))
    data.flag("orders", 5)
    monkeypatch.setattr(Files, "stat", down)
    data.look(), data.look()
    assert caplog.messages == ["the dataset orders cannot be watched: cannot reach the name node"]
    view = data.datasets()["orders"]
    assert (view["error"], view["instances"][0]["status"]) == ("cannot reach the name node", "UNKNOWN")
    monkeypatch.undo()
    data.look()
    assert data.rest() == ["mart 5"]


def test_flags_on_s3_count_once_whoever_writes_them(data, s3_url):
    orders = rf.Dataset(f"{s3_url}/orders/dt=${{YEAR}}-${{MONTH}}-${{DAY}}")
    data.app("mart", rf.On(orders))
    data.trigger(data.app("load", None, [orders]), 9)
    assert data.rest() == ["load 9", "mart 9"]
    Files({}).write_bytes(f"{s3_url}/orders/dt=2020-06-01/_SUCCESS", b"")
    data.look()
    assert data.rest() == ["mart 1"]
    data.ready(*(f"{s3_url.replace('s3:', 's3a:')}/orders/dt={day}" for day in ("2020-06-01", "2021-01-09")))
    data.restart()
    data.look()
    assert data.rest() == []


def test_ready_refuses_a_relative_path_which_could_match_nothing(data):
    with pytest.raises(InputError, match="is relative"):
        data.ready("lake/orders/2021/01/04")
