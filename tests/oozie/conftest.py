import pytest

from rayflow.api.handle import Run
from rayflow.service.targets import Request


@pytest.fixture
def lake(tmp_path):
    (folder := tmp_path / "lake").mkdir()
    return folder


@pytest.fixture
def run(service, lake):
    """Runs an app to its end, with every name node mounted on `lake`."""

    def to_its_end(app, params=None):
        return Run(service, service.submit(Request(app, params or {}, mounts={"hdfs://": str(lake)}))).wait()

    return to_its_end
