"""A direct call of a workflow in which a test has replaced a step."""

import sys
from unittest.mock import AsyncMock, Mock, patch

import pytest

import rayflow as rf

HERE = sys.modules[__name__]


def no_database():
    raise ConnectionError("the real setup was called")


@rf.step
def prepare():
    return 2


@rf.step(setup=no_database)
def load(day, database):
    return database.load(day)


def days():
    return [1, 2]


def plain(day):
    return day


plain_as_step = rf.step(plain)


@rf.workflow
def nightly():
    loaded = load(prepare()).after(prepare()).on_error(lambda failure: failure.type)
    return rf.step(str)(loaded).after(loaded)


@rf.workflow
def each_day():
    return load.map([plain(day) + 1 for day in days()]).after(prepare())


@pytest.mark.parametrize("kind", [Mock, AsyncMock])
def test_a_mock_is_called_in_its_turn_with_real_values(kind):
    with patch.object(HERE, "load", kind(return_value=7)) as mock:
        assert nightly() == "7" and load is mock
    mock.assert_called_once_with(2)


def test_a_mock_that_raises_is_handled():
    with patch.object(HERE, "load", side_effect=KeyError):
        assert nightly() == "KeyError"


def test_a_function_can_take_a_steps_place(monkeypatch):
    monkeypatch.setattr(HERE, "load", lambda day: day * 10)
    assert nightly() == "20" and each_day() == [20, 30]


def test_a_mocked_map_calls_the_mock_for_each_item_unless_it_has_an_answer():
    with patch.object(HERE, "load", side_effect=str) as mock, patch.object(HERE, "days", return_value=[4]):
        assert each_day() == ["5"]
        mock.map.return_value = ["all"]
        assert each_day() == ["all"]
        mock.map.assert_called_once_with([5])


@rf.workflow
def report():
    return rf.step(str)(for_day(prepare()).after(prepare())), for_day.map([3], concurrency=1)


@rf.workflow
def for_day(day):
    return load(day)


def test_a_mocked_sub_workflow_is_called_as_a_step_is():
    with patch.object(HERE, "for_day", side_effect=lambda day: day * 10):
        assert report() == ("20", [30])
