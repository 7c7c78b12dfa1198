"""A slot's form is checked in the transaction that acts on it, so no change can slip in between."""

from functools import partial

import pytest

from rayflow.model.errors import ConflictError
from rayflow.model.slot import SlotRerun
from rayflow.queries import schedule_views, seen, slot_lists
from rayflow.schedules import slot_operations
from rayflow.store.commands import Verb
from tests.support.gateway import workflow
from tests.support.runs import sh
from tests.support.waiting import until


@pytest.fixture
def schedule_id(gateway):
    """Its one slot waits, since it is suspended."""
    deployed = gateway.deploy(workflow(sh("true")), schedule={"cron": "0 0 1 1 *"}).json()
    gateway.post(f"/runs/{deployed['schedule_id']}/suspend")
    gateway.post(f"/schedules/{deployed['name']}/backfill", start="2024-01-01", end="2024-01-01")
    return deployed["schedule_id"]


def kill(store, schedule_id, guard=None):
    with store.database.write() as connection:
        slot_operations.kill_or_ignore(
            connection, schedule_id, Verb.KILL, user="ana", numbers="1", guard=guard
        )


def slot_of(store, schedule_id):
    return schedule_views.slot_numbered(store, schedule_id, 1)[0]


def guard_of_slot(store, schedule_id):
    code = schedule_views.without_slots(store, schedule_id)["rerun_code"]
    return partial(slot_lists.check_slot, schedule_id, 1, seen.of_slot(slot_of(store, schedule_id), code))


def guard_of_schedule(store, schedule_id):
    return partial(slot_lists.check_went_wrong, schedule_id, slot_lists.went_wrong(store, schedule_id)[1])


@pytest.mark.parametrize("guard_of", [guard_of_slot, guard_of_schedule])
def test_a_rerun_is_refused_if_another_came_while_it_was_being_prepared(
    store, schedule_id, guard_of, monkeypatch
):
    rerun = partial(slot_operations.rerun, store, schedule_id, user="ana")

    def another_comes(*_):
        rerun(SlotRerun("1", failed=True))
        kill(store, schedule_id)

    kill(store, schedule_id)
    # Outputs are deleted between a rerun's two transactions.
    monkeypatch.setattr(slot_operations, "_delete_outputs", another_comes)
    with pytest.raises(ConflictError, match="has changed since"):
        rerun(SlotRerun(failed=True, cleanup=True), guard=guard_of(store, schedule_id))
    assert slot_of(store, schedule_id)["status"] == "KILLED"
    assert rerun(SlotRerun(failed=True), guard=guard_of(store, schedule_id))[schedule_id]


def test_a_kill_of_a_slot_that_waited_is_refused_once_it_has_run(gateway, store, schedule_id):
    guards = guard_of_slot(store, schedule_id), partial(slot_lists.check_unstarted, schedule_id, [1])
    gateway.post(f"/runs/{schedule_id}/resume")
    until(lambda: slot_of(store, schedule_id)["started_at"])
    for guard in guards:
        with pytest.raises(ConflictError, match="Nothing was done"):
            kill(store, schedule_id, guard=guard)
