import logging
from contextlib import closing

import pytest

from tests.support.data_rig import DataRig
from tests.support.schedule_rig import Rig
from tests.support.takeover import Daily


@pytest.fixture
def no_faults(caplog):
    """The schedule loop logs a fault and carries on, which must not pass for success."""
    yield
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelno >= logging.ERROR] == []


@pytest.fixture
def rig(tmp_path, no_faults):
    with closing(Rig(tmp_path)) as rig:
        yield rig


@pytest.fixture
def each_rig(tmp_path, database_url, no_faults):
    """On SQLite and on PostgreSQL."""
    with closing(Rig(tmp_path, database_url)) as rig:
        yield rig


@pytest.fixture
def data(tmp_path, no_faults):
    with closing(DataRig(tmp_path)) as rig:
        yield rig


@pytest.fixture
def each_data(tmp_path, database_url, no_faults):
    """On SQLite and on PostgreSQL."""
    with closing(DataRig(tmp_path, database_url)) as rig:
        yield rig


@pytest.fixture
def daily(rig):
    with closing((daily := Daily(rig)).client):
        yield daily
