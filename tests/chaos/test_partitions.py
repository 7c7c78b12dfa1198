"""An action whose worker falls silent. The runner is not on the head, so Ray need not give the node up."""

from contextlib import ExitStack

import pytest

from tests.chaos.world import World
from tests.support import links
from tests.support.hosts import private_network
from tests.support.runs import action
from tests.support.waiting import until

pytestmark = pytest.mark.slow

# It prints, and its node has no storage: so its worker is sending the log when the network goes.
CHATTY = "while :; do echo 86400; sleep 0.2; done"
HOLDS_THE_GIL = """import ctypes, rayflow as rf
class Job(rf.Processor):
    def process(self, ctx):
        ctypes.PyDLL(None).system(ctx.params["command"].encode())
        return rf.ProcessResult(True, str(ctx.attempt))
"""


@pytest.fixture(scope="module")
def world():
    if reason := links.why_no_link_faults():
        pytest.skip(reason)
    with private_network() as network:
        world = World(network, None, gateways_on=["side"])
        pin = f"<name>rayflow.resources</name><value>node:{world.worker.address}=0.01</value>"
        body = f"""<shell xmlns="uri:oozie:shell-action:1.0">
            <configuration><property>{pin}</property></configuration>
            <exec>sh</exec><argument>-c</argument><argument>{CHATTY}</argument></shell>"""
        (app := network.shared / "app").mkdir()
        (app / "workflow.xml").write_text(
            f'<workflow-app xmlns="uri:oozie:workflow:1.0" name="app"><start to="a"/>{action("a", body)}'
            '<kill name="fail"><message>failed</message></kill><end name="end"/></workflow-app>'
        )
        until(lambda: world.mend() or world.gateways())
        world.clients[0].wait_until_up()
        world.clients[0].cli("deploy", app)
        yield world


@pytest.fixture
def is_lost(world):
    """Starts the action. Gives a function that tells whether its next attempt may begin."""
    [gateway] = world.clients
    run_id = gateway.trigger("app")
    until(lambda: world.mend() or "86400" in gateway.ask(f"/runs/{run_id}/logs"))
    yield lambda: gateway.ask(f"/runs/{run_id}")["actions"][0]["earlier_attempts"]
    gateway.ask(f"/runs/{run_id}/kill", "POST")
    gateway.ended(run_id)


def test_a_frozen_worker_is_ended_and_a_busy_one_is_not(world, is_lost):
    [gateway], [worker] = world.clients, world.worker.processes("ray::a")
    (job := world.worker.network.shared / "app" / "job.py").write_text(HOLDS_THE_GIL)
    flag = job.with_name("flag")
    command = f"touch {flag}; while [ -e {flag} ]; do sleep 0.5; done"
    busy = gateway.cli("submit", f"{job}:Job", f"-Dcommand={command}")["id"]
    until(flag.exists)
    worker.suspend()
    until(is_lost)
    until(lambda: not worker.is_running())
    flag.unlink()
    assert gateway.ended(busy)["result"] == "1"


def test_a_worker_that_has_exited_unheard_is_found_to_be_gone(world, is_lost):
    with links.cut([world.worker], [world.side], is_silent=False):
        until(lambda: not world.worker.processes(CHATTY), "the worker to exit")
    until(is_lost)


@pytest.mark.parametrize("loses_runner", [False, True])
def test_no_retry_begins_while_a_node_that_ray_gave_up_still_runs_the_action(world, is_lost, loses_runner):
    with ExitStack() as cuts:
        cuts.enter_context(links.cut([world.worker], [world.side], is_silent=True))
        cuts.enter_context(links.cut([world.worker], [world.head], is_silent=False))
        for runner in world.runners() if loses_runner else ():
            runner.kill()
        until(is_lost, every=0.05)
        assert not world.worker.processes(CHATTY)
    world.worker.crash()
