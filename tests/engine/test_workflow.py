import pytest

from rayflow.engine import workflow_events as ev
from rayflow.engine.node_records import for_rerun
from rayflow.engine.retries import FREE_RETRIES
from rayflow.model.graph import Case, Decision, Fork, Join
from rayflow.model.outcome import Chose, Errored, Succeeded
from rayflow.model.policy import Retry
from tests.support.machines import BROKEN, Runner, act, graph

CHAIN = graph(act("a", "b"), act("b", "c"), act("c"))
DIAMOND = graph(Fork("fork", ("a", "b")), act("a", "join"), act("b", "join"), Join("join", "c"), act("c"))


def test_a_chain_is_submitted_whole_and_needs_no_more_planning():
    run = Runner(CHAIN)
    assert run.queued == {"a": [], "b": ["a"], "c": ["b"]}
    for node in "abc":
        run.run(node)
    assert (run.state.status, len(run.tasks)) == ("SUCCEEDED", 3)


def test_the_action_after_a_join_waits_on_every_branch():
    run = Runner(DIAMOND)
    assert run.queued == {"a": [], "b": [], "c": ["a", "b"]}
    run.run("b")
    assert "c" not in run.records
    run.run("a")
    run.run("c")
    assert run.state.status == "SUCCEEDED"


def test_planning_stops_at_a_decision():
    choice = Decision("choice", (Case("${true}", "yes"),), "no")
    run = Runner(graph(act("a", "choice"), choice, act("yes"), act("no")))
    assert run.queued == {"a": [], "choice": ["a"]}
    run.run("a")
    run.run("choice", Chose("no"))
    assert run.queued == {"no": []}


def test_the_runs_result_is_that_of_the_named_action():
    run = Runner(graph(act("a", "b"), act("b"), result_of="a"))
    run.run("a", Succeeded(result=[1, 2]))
    run.run("b", Succeeded(result=3))
    assert run.state.result == [1, 2]


def test_an_error_withdraws_what_was_submitted_in_vain():
    run = Runner(CHAIN)
    run.run("a", BROKEN)
    assert run.queued == {"fail": []}
    assert not run.begin("b")
    run.run("fail", Succeeded(result="a broke"))
    assert (run.state.status, run.state.error) == ("KILLED", "a broke")
    assert run.statuses == {"a": "ERROR", "fail": "OK"}


def test_a_kill_node_whose_message_fails_shows_both_errors():
    run = Runner(CHAIN)
    run.run("a", BROKEN)
    run.run("fail", Errored("EL_ERROR", "no variable x"))
    assert run.state.status == "KILLED"
    assert "no variable x" in run.state.error and "a: broken" in run.state.error


def test_the_kill_node_still_knows_the_last_error_after_a_crash():
    run = Runner(CHAIN)
    run.run("a", BROKEN)
    run.crash()
    assert (run.machine.last_error_node, run.queued) == ("a", {"fail": []})


def test_a_fatal_error_takes_no_retry_and_no_transition():
    run = Runner(graph(act("a", retry=Retry(3))))
    run.run("a", Errored("EL_ERROR", "no variable x", fatal=True))
    assert (run.state.status, run.state.error) == ("FAILED", "a: no variable x")
    assert run.statuses == {"a": "FAILED"}


def test_an_unhandled_error_lets_the_other_branches_finish():
    run = Runner(
        graph(Fork("fork", ("a", "b")), act("a", "j", None), act("b", "j", None), Join("j", "end", 2))
    )
    run.run("a", BROKEN)
    assert run.state.status == "RUNNING"
    run.run("b")
    assert (run.state.status, run.state.error) == ("FAILED", "a: broken")


def test_reaching_a_node_twice_fails_the_run():
    run = Runner(graph(Fork("fork", ("a", "b")), act("a", "c"), act("b", "c"), act("c")))
    run.run("a")
    run.run("b")
    assert run.state.status == "FAILED" and "E0709" in run.state.error


def test_retries_wait_longer_each_time_and_survive_a_crash():
    run = Runner(graph(act("a", retry=Retry(2, delay=60, backoff=2))))
    for delay in (60, 120):
        run.run("a", BROKEN)
        run.crash()
        run.wait(delay - 1)
        assert not run.queued
        run.wait(1)
    run.run("a", BROKEN)
    record = run.records["a"]
    assert (record.status, record.attempts) == ("ERROR", 3)
    assert [(past.number, past.error) for past in record.history] == [(1, "broken"), (2, "broken")]


def test_a_timer_that_fires_early_is_set_again():
    run = Runner(graph(act("a", retry=Retry(1, delay=60), timeout=5)))
    run.begin("a")
    assert run.tell(ev.TimerFired("a")) == [ev.WakeAt("a", run.now + 5)]
    run.end("a", BROKEN)
    assert run.tell(ev.TimerFired("a")) == [ev.WakeAt("a", run.now + 60)]


def test_a_branch_that_fails_once_fires_the_join_once():
    nodes = Fork("fork", ("a", "b")), act("a", "j", retry=Retry(1)), act("b", "j"), Join("j", "c"), act("c")
    run = Runner(graph(*nodes))
    run.run("b")
    run.run("a", BROKEN)
    assert run.queued == {"a": [], "c": ["a"]}
    run.run("a")
    run.run("c")
    assert (run.state.status, run.records["c"].attempts) == ("SUCCEEDED", 1)


def test_lost_work_is_tried_again_without_spending_retries():
    run = Runner(CHAIN)
    for _ in range(FREE_RETRIES):
        run.begin("a")
        run.lose("a")
        assert run.queued == {"a": [], "b": ["a"], "c": ["b"]}
    run.begin("a")
    run.lose("a")
    assert (run.records["a"].error_code, run.records["a"].retries) == ("LOST", 0)


def test_an_interrupted_attempt_is_remembered_until_the_next_one_has_run():
    run = Runner(CHAIN)
    run.begin("a")
    run.lose("a")
    run.lose("a")
    assert run.records["a"].interrupted


def test_a_timeout_stops_the_attempt_before_its_retry_is_submitted():
    run = Runner(graph(act("a", timeout=90, retry=Retry(1))))
    run.begin("a")
    run.wait(90)
    assert run.task("a").stopping and not run.queued
    run.lose("a")
    assert run.records["a"].error.startswith("timed out after")
    run.run("a")
    assert run.state.status == "SUCCEEDED"


def test_a_killed_run_ends_only_once_its_work_has_stopped():
    run = Runner(DIAMOND)
    run.begin("a")
    run.tell(ev.Killed("killed by ana"))
    assert run.state.status == "RUNNING" and run.task("a").stopping and not run.queued
    run.lose("a")
    assert (run.state.status, run.statuses) == ("KILLED", {"a": "KILLED", "b": "KILLED"})


def test_a_kill_survives_a_crash():
    run = Runner(CHAIN)
    run.begin("a")
    run.tell(ev.Killed("killed by ana"))
    run.crash()
    assert (run.state.status, run.state.error, run.tasks) == ("KILLED", "killed by ana", {})


def test_a_suspended_run_finishes_what_runs_and_starts_nothing():
    run = Runner(CHAIN)
    run.begin("a")
    run.tell(ev.Suspended())
    run.end("a")
    assert not run.begin("b")
    run.crash()
    assert (run.state.status, run.queued) == ("SUSPENDED", {})
    run.tell(ev.Resumed())
    assert run.queued == {"b": [], "c": ["b"]}


def test_recovery_repeats_only_what_was_in_flight():
    run = Runner(DIAMOND)
    run.run("a")
    run.begin("b")
    run.crash()
    assert run.queued == {"b": [], "c": ["b"]}
    assert run.records["b"].interrupted


def test_recovery_rejoins_a_wait_instead_of_starting_it_again():
    run = Runner(CHAIN)
    run.begin("a")
    run.tell(ev.HandedOver("a", run.task("a").ticket, "sub-workflow", "child"))
    run.crash()
    assert run.queued == {"b": ["a"], "c": ["b"]}
    run.end("a")
    assert (run.records["a"].attempts, run.records["a"].external_id) == (1, "child")


@pytest.mark.parametrize(("keep", "again"), [("", "abc"), ("a", "bc"), ("b", "ac"), ("abc", "")])
def test_a_rerun_passes_over_the_nodes_that_it_keeps(keep, again):
    first = Runner(CHAIN)
    for node in "abc":
        first.run(node)
    run = Runner(CHAIN, for_rerun(first.records.values(), set(keep)))
    for node in again:
        run.run(node)
    assert run.state.status == "SUCCEEDED"
    assert {name for name, record in run.records.items() if record.attempts == 2} == set(again)


def test_a_kept_error_is_the_last_error_once_the_rerun_passes_it():
    workflow = graph(act("a", "b"), act("b", error="c"), act("c"))
    first = Runner(workflow)
    first.run("a")
    first.run("b", BROKEN)
    run = Runner(workflow, for_rerun(first.records.values(), {"b"}))
    assert run.machine.last_error_node is None
    run.run("a")
    assert (run.machine.last_error_node, run.queued) == ("b", {"c": []})


def test_a_wide_fork_and_a_long_chain_submit_each_action_once():
    wide, long = [f"w{n}" for n in range(2000)], [f"l{n}" for n in range(2000)]
    chain = map(act, long, [*long[1:], "end"])
    run = Runner(graph(Fork("fork", tuple(wide)), *(act(n, "j") for n in wide), Join("j", "l0"), *chain))
    for task in list(run.tasks.values()):
        assert run.begin(task.node, task)
        run.tell(ev.Ended(task.node, task.ticket, Succeeded()))
    assert (run.state.status, len(run.tasks)) == ("SUCCEEDED", 4000)
