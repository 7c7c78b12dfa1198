"""Deployments that need no Ray: Oozie apps, on a store that the test opens."""

from contextlib import closing

import pytest

from rayflow.client.local import LocalClient
from rayflow.gateway.lifecycle import Gateway as GatewayState
from rayflow.model.errors import ConflictError, DefinitionError, InputError
from rayflow.model.package import Package
from rayflow.queries import app_views
from rayflow.scheduler.scheduler import Scheduler, Scope
from rayflow.settings import Settings
from rayflow.store import outside_jobs
from rayflow.submission import app_runs
from rayflow.submission.packaging import Packager
from rayflow.submission.requests import Deployment, RunRequest
from tests.support.coordinators import T, coordinator_xml
from tests.support.gateway import workflow, zipped
from tests.support.stores import new_run
from tests.support.waiting import until
from tests.support.workflows import own

GOOD = workflow("<fs/>")["workflow.xml"]
BUNDLE = """<bundle-app xmlns="uri:oozie:bundle:0.2" name="b">
<coordinator name="c"><app-path>../daily</app-path></coordinator></bundle-app>"""


@pytest.fixture
def local_client(tmp_path):
    yield (local_client := LocalClient(Settings(home=tmp_path / "home"), Scope.STORE))
    local_client.close()


def deploy(local_client, files, target=".", **timing):
    snapshot = local_client.upload({name: text.encode() for name, text in files.items()})
    return local_client.add_version("app", Package(snapshot, target), Deployment(timing))


def test_a_rollback_passes_over_a_version_that_was_rolled_back(local_client):
    for _ in range(2):
        deploy(local_client, {"workflow.xml": GOOD})
    assert local_client.rollback("app")["version"] == 1
    for _ in range(2):
        deploy(local_client, {"workflow.xml": GOOD})
    assert [local_client.rollback("app")["version"] for _ in range(2)] == [3, 1]
    with pytest.raises(ConflictError, match="no version before 1"):
        local_client.rollback("app")


@pytest.mark.parametrize("target", ["load/workflow.xml", "daily/coordinator.xml", "all/bundle.xml"])
@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (GOOD.replace('<ok to="end"', '<ok to="edn"'), "edn"),
        (workflow(own("python", "<function>gone.py:f</function>"))["workflow.xml"], "no file gone.py"),
    ],
)
def test_an_app_that_cannot_run_leaves_the_old_version_serving(local_client, target, broken, cause):
    future = coordinator_xml(app_path="../load", start="2099-01-01T00:00Z", end="2099-01-02T00:00Z")
    files = {"daily/coordinator.xml": future, "all/bundle.xml": BUNDLE}
    assert deploy(local_client, {**files, "load/workflow.xml": GOOD}, target)["warnings"] == []
    with pytest.raises(DefinitionError, match=f"^load/workflow.xml:1: .*{cause}"):
        deploy(local_client, {**files, "load/workflow.xml": broken}, target)
    assert app_views.serving(local_client.store, "app").number == 1


def test_a_coordinator_reaches_the_rest_of_its_upload(local_client):
    files = {"daily/coordinator.xml": coordinator_xml(app_path="../load"), "load/workflow.xml": GOOD}
    snapshot = deploy(local_client, files, "daily/coordinator.xml")["snapshot"]
    code = app_runs.for_trigger(
        local_client.scheduler.resolver, app_views.serving(local_client.store, "app"), {}, T("2021-01-10")
    ).code
    assert (code.snapshot, code.folder) == (snapshot, "load")


def test_a_limit_on_triggers_ends_with_its_app_and_comes_back_with_it(local_client):
    job = deploy(local_client, {"workflow.xml": GOOD}, concurrency=1)["schedule_id"]
    local_client.undeploy("app")
    assert local_client.status(job).ended
    assert deploy(local_client, {"workflow.xml": GOOD}, concurrency=1)["schedule_id"] == job
    assert not local_client.status(job).ended


@pytest.mark.parametrize(
    ("inside", "entry", "sent"),
    [
        ("shop/shop/jobs.py", "shop.jobs:Job", "shop/jobs.py"),
        ("shop/shop/jobs.py", "shop/jobs.py:Job", "shop/jobs.py"),
        ("shop/shop.py", "shop:Job", "shop.py"),
        ("shop/jobs.py", "shop.jobs:Job", "shop/jobs.py"),
        ("shop/jobs.py", "jobs.py:Job", "jobs.py"),
        ("shop/workflow.xml", "shop/workflow.xml", "shop/workflow.xml"),
    ],
)
def test_an_entry_is_found_whether_or_not_the_zip_has_a_folder_around_it(tmp_path, inside, entry, sent):
    (archive := tmp_path / "shop.zip").write_bytes(zipped({inside: ""}))
    uploaded = []
    with Packager(Settings(home=tmp_path / "home"), uploaded.extend).for_run(
        RunRequest(archive, entry=entry)
    ):
        assert uploaded == [sent]


@pytest.mark.parametrize(
    ("target", "entry", "remedy"),
    [("", None, "--entry file.py:Name"), ("", "jobs.py", "--entry jobs.py:Name"), ("a.tgz", None, "a zip")],
)
def test_a_target_that_cannot_be_sent_gives_the_remedy(tmp_path, target, entry, remedy):
    (tmp_path / "jobs.py").touch()
    with (
        pytest.raises(InputError, match=remedy),
        closing(LocalClient(Settings(home=tmp_path / "home"))) as client,
    ):
        client.submit(RunRequest(tmp_path / target, entry=entry))


def test_callbacks_go_back_to_a_gateway_that_outlives_a_later_one(tmp_path, monkeypatch):
    monkeypatch.setattr(Scheduler, "connect", lambda _: None)  # It would start Ray.
    hub = GatewayState(Settings(home=tmp_path, lease=2), "http://living")
    run_id = new_run(hub.store.database).id

    def url():
        with hub.store.database.write() as connection:
            return outside_jobs.issue_callback_url(connection, run_id, "a", 0, 1)

    with hub.store.database.write() as connection:
        outside_jobs.register_gateway(connection, "http://dead")
    assert url().startswith("http://dead/")
    hub.start()
    try:
        until(lambda: url().startswith("http://living/"))
    finally:
        hub.stop()
