import pytest

from tests.support.oozie_jobs import App


@pytest.fixture
def app(gateway, tmp_path):
    (signals := tmp_path / "signals").mkdir()
    yield (app := App(gateway.lake, signals))
    for kind in ("bundle", "coordinator", "wf"):
        wanted = {"action": "kill", "jobtype": kind, "filter": f"name={app.name}"}
        gateway.http.put("/oozie/v2/jobs", params=wanted).raise_for_status()
