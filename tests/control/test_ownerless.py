"""Commands that reach a run, or its sub-workflow, while no runner has it."""

from dataclasses import replace

import pytest

import rayflow as rf
from rayflow.cli.control import _outermost
from rayflow.control import reruns, run_control
from rayflow.model.status import ActionStatus
from rayflow.store import owners, run_writes, runs
from tests.control.test_run_control import with_child
from tests.support.runs import action, sh
from tests.support.stores import new_run, read, write
from tests.support.waiting import until


@pytest.fixture
def family(tmp_path, local_client):
    """A parent and its child, which have failed and would now succeed."""
    nodes = action("a", sh('[ -e "$1" ]', tmp_path / "gate"))
    parent = rf.run(with_child(tmp_path / "app", nodes, "a"), check=False)
    (tmp_path / "gate").touch()
    local_client.scheduler.connect().wake()
    until(lambda: not local_client.is_driving(parent.id))
    return parent, rf.get_run(local_client.describe(parent.id)["actions"][0]["external_id"])


def reopen(local_client, run, **options):
    write(
        local_client.store.database,
        reruns.reopen,
        run.id,
        local_client.spec(run.id),
        failed_only=True,
        **options,
    )


def test_a_kill_does_not_wait_for_ray_to_start(local_client):
    database = local_client.store.database
    run = new_run(database, owner=write(database, owners.register, 60, is_runner=False))
    local_client.kill(run.id)

    assert local_client.status(run.id) == "KILLED"


@pytest.mark.ray
def test_a_suspension_reaches_the_sub_workflow_when_the_run_is_taken_over(local_client, family):
    (parent, child), database = family, local_client.store.database
    [call] = (each for each in read(database, runs.records_of, parent.id) if each.name == "call")
    reopen(local_client, parent)
    reopen(local_client, child, root_id=parent.id)
    waiting = replace(call, status=ActionStatus.RUNNING, handed_to="sub-workflow")
    write(database, run_writes.save_records, parent.id, [waiting])
    write(database, run_control.suspend, parent.id, user="ana")
    local_client.scheduler.connect().drive(parent.id)
    until(lambda: child.status != "PREP", seconds=60)

    assert child.status == "SUSPENDED"
    assert _outermost(local_client, child.id) == parent.id
    assert parent.resume().wait().status == "SUCCEEDED"


@pytest.mark.ray
def test_a_parent_and_its_sub_workflow_are_not_rerun_side_by_side(local_client, family):
    parent, child = family
    reopen(local_client, child)
    with pytest.raises(rf.RayflowError, match=f"{child.id} is being rerun"):
        parent.rerun(failed=True)
    child.kill()
    reopen(local_client, parent)
    with pytest.raises(rf.RayflowError, match=f"belongs to {parent.id}"):
        child.rerun(failed=True)

    assert parent.resume().wait().status == child.status == "SUCCEEDED"
