import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from rayflow.model.element import Element
from rayflow.model.errors import InputError, NotFoundError
from rayflow.model.graph import Action, Case, Decision, Fork, Join
from rayflow.model.policy import Placement, Policy, Retry
from rayflow.model.records import NodeRecord, PastAttempt, RunState
from rayflow.model.run import Source
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.store import commands, run_queue, run_writes, runs
from rayflow.store.commands import Verb
from tests.support.machines import graph
from tests.support.stores import SPEC, new_run, queued, read, write

AWKWARD = "naïve \x00 \udcff '; --"
ENDED = RunState(RunStatus.FAILED, RunStatus.FAILED, AWKWARD, {"rows": [1, 2.0, None]}, 1.0, 2.0)


def test_a_spec_comes_back_as_it_went_in(database):
    body = Element("shell", children=(Element("exec", AWKWARD, {"a": "1"}, line=3),), namespace="uri:x")
    policy = Policy(Retry(2, 1.5), 60.0, placement=Placement(1.0, resources={"ssd": 1.0}))
    nodes = Fork("f", ("a",)), Action("a", body, "j", None, policy), Join("j", "d")
    spec = replace(
        SPEC,
        workflow=graph(*nodes, Decision("d", (Case("${x}", "end"),), "fail")),
        params={"big": 2**70, "text": AWKWARD, "nested": {"list": [True, None, "1", float("inf")]}},
        source=Source("app", {"a": "b"}),
    )
    row = new_run(database, spec)
    assert read(database, runs.spec_of, row.id) == spec
    assert read(database, runs.get, row.id) == row


def test_states_and_records_come_back_as_they_went_in(database):
    run = new_run(database).id
    done = NodeRecord(
        "z",
        "shell",
        ActionStatus.OK,
        started_at=5.0,
        history=(PastAttempt(1, "host", 1.0, None, AWKWARD),),
        data={AWKWARD: AWKWARD},
        result={AWKWARD: [AWKWARD]},
        counters={"group": {"name": 2**40}},
    )
    waiting = NodeRecord("a", "fs")
    write(database, run_writes.save_records, run, [NodeRecord("z", "shell"), waiting])
    write(database, run_writes.save_records, run, [replace(done, attempts=9), done])
    write(database, run_writes.save_state, run, ENDED)
    assert read(database, runs.records_of, run) == [done, waiting]
    assert read(database, runs.get, run).state == ENDED


def test_ids_are_unique_under_contention(database):
    with ThreadPoolExecutor(4) as threads:
        rows = list(threads.map(lambda _: new_run(database), range(20)))
    assert sorted(row.serial for row in rows) == list(range(1, 21))
    assert re.fullmatch(r"\d{7}-\d{15}-rayflow-W", rows[0].id)


def test_a_run_is_found_by_any_prefix_that_fits_it_alone(database):
    def find(prefix):
        return runs.unique_match(prefix, read(database, runs.ids_starting, prefix))

    first, _ = new_run(database), new_run(database)
    assert find("0000001") == find(first.id[:12]) == find(first.id) == first.id
    with pytest.raises(InputError, match="more than one"):
        find("000")
    for prefix in ("", "0000003", "0000001-%", "0000001-\x00", "9" * 30, "²"):
        with pytest.raises(NotFoundError):
            find(prefix)


def test_orphans_are_unfinished_top_level_runs_that_nobody_owns_or_holds(database):
    first, second, ended = (new_run(database).id for _ in range(3))
    write(database, run_writes.save_state, ended, ENDED)
    for options in ({"held": True}, {"owner": "someone"}, {"parent_id": first, "root_id": first}):
        new_run(database, **options)
    assert read(database, queued) == [first, second]


def test_a_claim_takes_sub_workflows_along_and_fences_off_the_last_holder(database):
    parent = new_run(database, owner="submitter")
    child = new_run(database, owner="submitter", parent_id=parent.id, root_id=parent.id)
    write(database, run_queue.claim, [parent.id], "stranger", None)
    assert read(database, run_queue.owned, family := [parent.id, child.id], "submitter") == family
    write(database, run_queue.claim, [parent.id], "runner", "submitter")
    assert read(database, run_queue.owned, family, "runner") == family
    for old in (parent, child):
        write(database, run_queue.fence, read(database, runs.get, old.id).lease)
        with pytest.raises(run_queue.LeaseLostError):
            write(database, run_queue.fence, old.lease)


def test_of_several_claimants_one_gets_each_run(database):
    ids = [new_run(database).id for _ in range(5)]

    def claim(connection, owner):
        run_queue.claim(connection, ids, owner, None)
        return run_queue.owned(connection, ids, owner)

    with ThreadPoolExecutor(4) as threads:
        claims = threads.map(lambda owner: write(database, claim, owner), "abcd")
    assert sorted(each for taken in claims for each in taken) == ids


def test_a_rerun_keeps_the_id_and_ends_the_old_lease_even_of_the_same_owner(database):
    old = new_run(database, owner="runner")
    write(database, run_writes.save_state, old.id, ENDED)
    spec = replace(SPEC, params={"day": "2"})
    new = write(database, run_writes.reopen, old, spec, owner="runner", root_id=old.id)
    assert (new.id, new.number, new.state) == (old.id, 1, RunState())
    assert read(database, runs.spec_of, old.id) == spec
    with pytest.raises(run_queue.LeaseLostError):
        write(database, run_queue.fence, old.lease)


def test_commands_wait_in_order_for_the_runs_owner_and_stay_as_history(database):
    mine, other = new_run(database, owner="me").id, new_run(database, owner="other").id
    stack = write(database, commands.add, mine, Verb.STACK, user="ana", subtask=7)
    kill = write(database, commands.add, mine, Verb.KILL, user="ana")
    write(database, commands.add, other, Verb.KILL, user="ana")
    assert [command.id for command in read(database, commands.pending_for, "me")] == [stack, kill]
    write(database, commands.finish, stack, {"frames": [AWKWARD]})
    write(database, commands.discard_pending, mine)
    assert [command.run_id for command in read(database, commands.pending, [mine, other])] == [other]
    answered = read(database, commands.get, stack)
    assert (answered.arguments, answered.reply) == ({"subtask": 7}, {"frames": [AWKWARD]})
    assert [command.verb for command in read(database, commands.history, mine)] == ["stack", "kill"]
