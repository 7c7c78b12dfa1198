import time
from dataclasses import replace

import pytest

from rayflow.client.local import LocalClient
from rayflow.model.errors import NotFoundError
from rayflow.model.package import Package
from rayflow.model.records import RunState
from rayflow.model.run import Code
from rayflow.model.status import RunStatus
from rayflow.queries import metrics
from rayflow.scheduler.scheduler import Scope
from rayflow.settings import Settings
from rayflow.store import retention, run_writes, snapshots
from rayflow.store.storage import log_key
from rayflow.submission.requests import Deployment
from tests.support.gateway import workflow
from tests.support.stores import SPEC

DAY = 86400


def opened(tmp_path, **settings):
    return LocalClient(Settings(home=tmp_path / "home", **settings), Scope.STORE)


@pytest.fixture
def local_client(tmp_path, database_url):
    yield (local_client := opened(tmp_path, database_url=database_url))
    local_client.close()


def add(local_client, days_ago, parent=None):
    """A run with a log and code of its own. With None, it has not ended."""
    storage = local_client.store.storage
    spec = replace(SPEC, code=Code(snapshots.save(storage, {"a": str(time.time_ns()).encode()}), "file:///a"))
    with local_client.store.database.write() as connection:
        run_id = run_writes.create(
            connection, run_writes.new_id(connection), spec, user="u", parent_id=parent
        ).id
        if days_ago is not None:
            run_writes.save_state(
                connection, run_id, RunState(RunStatus.FAILED, ended_at=time.time() - days_ago * DAY)
            )
    storage.append(log_key(run_id, "a"), b"text")
    return run_id


def left(local_client):
    run_ids = {run["id"] for run in local_client.runs()}
    assert local_client.store.storage.listing("runs").keys() == run_ids
    return run_ids


def test_only_what_ended_long_ago_goes_and_a_child_goes_with_its_parent(local_client):
    old, recent, live = add(local_client, 9), add(local_client, 1), add(local_client, None)
    grandchild = add(local_client, 9, add(local_client, 9, old))
    kept = {recent, live, add(local_client, 9, recent), add(local_client, 9, live)}
    assert local_client.purge(5 * DAY, preview=True)["runs"] == 1
    assert len(left(local_client)) == 7
    local_client.store.storage.append(log_key("0000099-of-a-purge-that-was-cut-off", "a"), b"text")

    assert local_client.acting_for("ada").purge(5 * DAY)["runs"] == 3
    assert left(local_client) == kept
    with pytest.raises(NotFoundError):
        local_client.describe(grandchild)
    assert [(each["user"], each["verb"]) for each in local_client.audit_log()] == [("ada", "purge")]
    with local_client.store.database.read() as connection:
        gauges = {
            (s.name, *s.labels.values()): s.value for m in metrics.of_store(connection) for s in m.samples
        }
    assert (gauges["rayflow_runs", "FAILED"], gauges["rayflow_queued_runs",]) == (3, 1)


def test_code_goes_once_no_run_and_no_version_has_it(local_client, monkeypatch):
    monkeypatch.setattr(retention, "VERSIONS_KEPT", 1)
    storage, text = local_client.store.storage, workflow("<fs/>")["workflow.xml"].encode()
    versions = [snapshots.save(storage, {"workflow.xml": text + b" " * n}) for n in range(3)]
    for snapshot in versions:
        local_client.add_version("app", Package(snapshot), Deployment())
    local_client.rollback("app", 1)
    add(local_client, 9)
    in_use = {local_client.spec(add(local_client, None)).code.snapshot, versions[0], versions[2]}
    assert local_client.purge(0)["snapshots"] == 0  # Any of them may be on its way to a run.
    monkeypatch.setattr(snapshots, "_FRESH_SECONDS", -1)
    assert local_client.purge(0)["snapshots"] == 2
    assert storage.listing("code").keys() == {f"{each}.zip" for each in in_use}
    assert [each["version"] for each in local_client.versions("app")] == [3, 1]


def test_on_s3_too_and_never_the_files_of_another_database(tmp_path, s3_url, monkeypatch):
    monkeypatch.setattr(snapshots, "_FRESH_SECONDS", -60)
    local_client = opened(tmp_path, storage_url=s3_url)
    _, kept = add(local_client, 9), add(local_client, 1)
    assert local_client.purge(5 * DAY)["snapshots"] == 1
    assert left(local_client) == {kept}
    other = opened(tmp_path / "other", storage_url=s3_url)
    assert other.purge(0)["snapshots"] == 0
    assert left(local_client) == {kept}
    local_client.close(), other.close()
