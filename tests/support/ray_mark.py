"""Fails a test that uses Ray without the mark, so that `pytest -m "not ray"` stays quick."""

import os

import pytest

from rayflow.scheduler.scheduler import Scheduler

_UNMARKED = "TEST_IS_NOT_MARKED_RAY"
"""In the environment, so that it also reaches the commands that a test forks."""
_connect = Scheduler.connect


def _connect_if_marked(scheduler):
    if _UNMARKED in os.environ:
        pytest.fail("this test uses Ray, so it needs @pytest.mark.ray")
    return _connect(scheduler)


Scheduler.connect = _connect_if_marked


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    os.environ.pop(_UNMARKED, None)
    if not (item.get_closest_marker("ray") or item.get_closest_marker("slow")):
        os.environ[_UNMARKED] = "1"
