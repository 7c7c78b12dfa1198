"""A map that starts while the map before it is still running."""

import pytest

from rayflow.engine import workflow_events as ev
from rayflow.engine.node_records import for_rerun
from rayflow.model.element import Element
from rayflow.model.graph import Action
from rayflow.model.policy import Policy
from tests.support.machines import BROKEN, OK, Runner, graph


def mapping(name, ok, follows=None):
    return Action(
        name, Element("map", attributes={"follows": follows} if follows else {}), ok, None, Policy()
    )


CHAIN = graph(mapping("a", "b"), mapping("b", "c", "a"), mapping("c", "end", "b"))


def fan_out(run, node):
    assert run.begin(node)
    run.tell(ev.HandedOver(node, run.task(node).ticket, "fan-out"))


@pytest.fixture(params=[False, True], ids=["live", "recovered"])
def run(request):
    """All three have fanned out."""
    run = Runner(CHAIN)
    for node in "abc":
        assert run.queued[node] == []
        fan_out(run, node)
    if request.param:
        run.crash()
    assert run.machine.early == {"b", "c"}
    return run


def test_control_passes_them_in_order(run):
    for node in "abc":
        assert run.state.status == "RUNNING" and node not in run.machine.early
        run.end(node)
    assert run.state.status == "SUCCEEDED"


@pytest.mark.parametrize("crashes", [False, True])
def test_a_failure_stops_those_after_it(run, crashes):
    run.end("a", BROKEN)
    if crashes:
        run.crash()
    assert run.task("b").stopping and run.task("c").stopping and run.state.status == "RUNNING"
    run.end("c", OK), run.end("b", BROKEN)
    assert (run.state.status, run.state.error) == ("FAILED", "a: broken")
    assert run.statuses == {"a": "ERROR", "b": "KILLED", "c": "KILLED"}


def test_an_early_failure_leaves_the_map_before_it_to_finish(run):
    run.end("b", BROKEN)
    run.end("c", BROKEN)
    assert not run.task("a").stopping and run.state.status == "RUNNING"
    run.end("a")
    assert (run.state.status, run.state.error) == ("FAILED", "b: broken")


def test_in_a_rerun_each_waits_for_the_one_before(run):
    again = Runner(CHAIN, for_rerun(run.records.values(), ()))
    fan_out(again, "a")
    assert again.queued == {"b": ["a"], "c": ["b"]}
