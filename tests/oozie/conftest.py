from contextlib import closing

import pytest

from rayflow.api.handle import Run
from rayflow.client.local import LocalClient
from rayflow.scheduler.scheduler import Scope
from rayflow.settings import Settings
from rayflow.submission.requests import RunRequest
from tests.support.attempts import Worker


@pytest.fixture
def lake(tmp_path):
    (folder := tmp_path / "lake").mkdir()
    return folder


@pytest.fixture
def run(local_client, lake):
    """Runs an app to its end, with every name node mounted on `lake`."""

    def to_its_end(app, params=None):
        return Run(
            local_client, local_client.submit(RunRequest(app, params or {}, mounts={"hdfs://": str(lake)}))
        ).wait()

    return to_its_end


@pytest.fixture
def idle(tmp_path):
    """A client that runs nothing, and so starts no Ray."""
    with closing(LocalClient(Settings(home=tmp_path / "home"), Scope.STORE)) as local_client:
        yield local_client


@pytest.fixture
def worker(tmp_path, idle):
    return Worker(tmp_path, idle.store.storage)
