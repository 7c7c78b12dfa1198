"""Actions that go on in their predecessor's Ray task, with a real store and a stand-in for Ray."""

import asyncio
from contextlib import closing
from dataclasses import dataclass, replace
from unittest.mock import AsyncMock, MagicMock

import pytest
import ray

from rayflow.cluster import placement
from rayflow.engine import workflow_events as ev
from rayflow.model.fanout import Pin
from rayflow.model.graph import Fork, Join
from rayflow.model.outcome import Succeeded
from rayflow.model.policy import Placement, Retry
from rayflow.model.pool import Pool
from rayflow.model.records import NodeRecord
from rayflow.protocol.messages import BeginTask, SweepResult, TaskEnded, WaitForEnd
from rayflow.runner import task_handle
from rayflow.runner.context import RunnerContext
from rayflow.runner.live_run import LiveRun
from rayflow.settings import Settings
from rayflow.store import owners, run_queue, run_writes, runs
from rayflow.store.store import Store
from rayflow.store.tables import specs
from tests.support.machines import BROKEN, OK, act, graph
from tests.support.stores import SPEC, new_run, read, write

HERE = Pin("node", "host")


def python(*arguments, **policy):
    return replace(act(*arguments, **policy), imports_code=True)


CHAIN = python("a", "b"), python("b", "c"), python("c")


@dataclass
class RayTask:
    id: int
    node: str
    after: list
    ref: asyncio.Future


class Rig:
    def __init__(self, store):
        self.database, self.sent = store.database, []
        owner = write(self.database, owners.register, 60, is_runner=False)
        self.runner = RunnerContext(Settings.load(), store, owner)
        self.runner.submit, self.runner.kill = self._submit, MagicMock()
        self.runner.sweeper.sweep = AsyncMock(return_value=SweepResult())

    def _submit(self, task_id, options, after):
        self.sent.append(RayTask(task_id, options["name"], list(after), asyncio.Future()))
        return self.sent[-1].ref

    def create(self, *nodes):
        return new_run(self.database, replace(SPEC, workflow=graph(*nodes)), owner=self.runner.owner).id

    async def start(self, *nodes):
        self.run = await LiveRun.load(self.runner, {}, self.create(*nodes))
        await self.settle()

    async def settle(self):
        """A commit's instructions can lead to more commits."""
        for _ in range(5):
            await self.run.commit(None)

    async def begin(self, node):
        task = [each for each in self.sent if each.node == node][-1]
        assert await self.runner.tasks[task.id].begin(BeginTask(task.id, HERE, ()))
        return task.id

    async def end(self, task_id, outcome=OK, **more):
        answer = await self.runner.tasks[task_id].on_message(TaskEnded(outcome, **more))
        await self.settle()
        return answer

    @property
    def nodes_sent(self):
        return [each.node for each in self.sent]

    @property
    def stored(self):
        records = read(self.database, runs.records_of, self.run.id)
        return {each.name: (each.status, each.attempts) for each in records}


@pytest.fixture
def play(tmp_path, monkeypatch, request):
    for name in ("get_runtime_context", "cancel"):
        monkeypatch.setattr(ray, name, MagicMock())
    ray.get_runtime_context().current_actor.handle.remote = lambda request: request
    monkeypatch.setattr(placement, "list_nodes", list)
    monkeypatch.setattr(task_handle, "_SHARING_SECONDS", 600)
    has_url = "database_url" in request.fixturenames
    url = request.getfixturevalue("database_url") if has_url else f"sqlite:///{tmp_path}/db"

    async def told(story):
        await story(rig := Rig(store))
        await rig.runner.committer.commit(None, None)

    with closing(store := Store.open(url, str(tmp_path / "storage"))):
        yield lambda story: asyncio.run(asyncio.wait_for(told(story), 60))


def test_a_chain_takes_one_task_and_one_commit_for_each_action(play, database_url):
    async def story(rig):
        await rig.start(*CHAIN)
        a = await rig.begin("a")
        assert rig.stored == {"a": ("RUNNING", 1)}
        rig.database.write = transactions = MagicMock(wraps=rig.database.write)
        b = await rig.end(a)
        assert (b.setup.attempt.node, b.setup.attempt.number, transactions.call_count) == ("b", 1, 1)
        assert rig.stored == {"a": ("OK", 1), "b": ("RUNNING", 1)}
        c = await rig.end(b.task_id)
        assert c.setup.mark != b.setup.mark and c.setup.worker_set == b.setup.worker_set
        assert await rig.end(c.task_id) is None
        assert ((await rig.run.final_state).status, rig.nodes_sent) == ("SUCCEEDED", ["a"])

    play(story)


@pytest.mark.parametrize(
    "second",
    [
        act("b"),
        python("b", placement=Placement(cpus=2)),
        python("b", runtime_env={"env_vars": {"A": "1"}}),
        replace(python("b"), waits=True),
    ],
    ids=["no Python", "resources", "environment", "waits"],
)
def test_an_action_that_needs_something_else_has_a_task_of_its_own(play, second):
    async def story(rig):
        await rig.start(python("a", "b"), second)
        assert [each.after for each in rig.sent] == [[], [rig.sent[0].ref]]
        assert await rig.end(await rig.begin("a")) is None
        assert rig.stored["b"] == ("PREP", 0)

    play(story)


def test_an_action_in_a_pool_waits_for_its_slot(play):
    async def story(rig):
        await rig.start(python("a", "b"), python("b", pool=Pool("one", slots=1)))
        assert await rig.end(await rig.begin("a")) is None
        assert (rig.stored["b"], rig.nodes_sent) == (("PREP", 0), ["a"])

    play(story)


@pytest.mark.parametrize("reason", ["a large value", "time", "another app"])
def test_a_task_that_must_end_leaves_the_next_action_to_ray(play, monkeypatch, reason):
    async def story(rig):
        await rig.start(*CHAIN)
        a = await rig.begin("a")
        with monkeypatch.context() as patch:
            patch.setattr(task_handle, "_SHARING_SECONDS", 0 if reason == "time" else 600)
            patch.setattr(rig.runner, "waiting_lanes", {("other", 0)} if reason == "another app" else set())
            assert await rig.end(a, has_value=reason == "a large value") is None
        assert (rig.stored["b"], rig.nodes_sent) == (("PREP", 0), ["a", "b"])
        assert (await rig.end(await rig.begin("b"))).setup.attempt.node == "c"

    play(story)


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize("command", [ev.Suspended(), ev.Killed("enough")], ids=["suspend", "kill"])
def test_nothing_begins_after_a_suspend_or_a_kill(play, command, is_committed):
    async def story(rig):
        await rig.start(*CHAIN)
        a = await rig.begin("a")
        committed = rig.run.handle(command)
        if is_committed:
            await committed
        assert await rig.end(a) is None
        assert rig.stored.get("b", ("PREP", 0)) == ("PREP", 0)
        assert rig.nodes_sent == ["a"] and not ray.cancel.called
        if isinstance(command, ev.Killed):
            assert (await rig.run.final_state).status == "KILLED"
        else:
            await rig.run.handle(ev.Resumed())
            assert (await rig.end(await rig.begin("b"))).setup.attempt.node == "c"

    play(story)


@pytest.mark.parametrize(("error", "then"), [("fail", "fail"), ("b", "b"), ("c", "c")])
def test_an_error_sends_only_where_it_leads(play, error, then):
    async def story(rig):
        await rig.start(python("a", "b", error), *CHAIN[1:])
        assert await rig.end(await rig.begin("a"), BROKEN) is None
        assert rig.nodes_sent == ["a", then]
        await rig.begin(then)

    play(story)


def test_a_task_that_is_being_stopped_goes_no_further(play):
    async def story(rig):
        await rig.start(python("a", "b", "b", timeout=600), python("b"))
        a = await rig.begin("a")
        await rig.run.handle(ev.TimerFired("a"), at=2e10)
        assert await rig.end(a) is None
        assert rig.stored == {"a": ("ERROR", 1), "b": ("PREP", 0)}
        await rig.begin("b")

    play(story)


def test_a_retry_has_a_new_task_which_goes_on(play):
    async def story(rig):
        await rig.start(python("a", "b"), python("b", "c", retry=Retry(1)), python("c"))
        b = await rig.end(await rig.begin("a"))
        assert await rig.end(b.task_id, BROKEN) is None
        assert (await rig.end(await rig.begin("b"))).setup.attempt.node == "c"
        assert rig.stored == {"a": ("OK", 1), "b": ("OK", 2), "c": ("RUNNING", 1)}

    play(story)


def test_a_dead_worker_loses_the_action_that_it_had_gone_on_to(play):
    async def story(rig):
        await rig.start(*CHAIN)
        b = await rig.end(await rig.begin("a"))
        rig.sent[0].ref.set_exception(ray.exceptions.WorkerCrashedError())
        await rig.settle()
        rig.runner.sweeper.sweep.assert_awaited_once_with(HERE.node, b.setup.mark)
        assert (rig.stored, rig.nodes_sent) == ({"a": ("OK", 1), "b": ("PREP", 1)}, ["a", "b"])
        assert (await rig.end(await rig.begin("b"))).setup.attempt.node == "c"

    play(story)


def test_a_runner_that_has_lost_the_run_lets_no_action_go_on(play):
    async def story(rig):
        await rig.start(*CHAIN)
        a = await rig.begin("a")
        write(rig.database, run_writes.update, rig.run.id, epoch=9)
        with pytest.raises(run_queue.LeaseLostError):
            await rig.end(a)
        assert rig.stored == {"a": ("RUNNING", 1)}

    play(story)


def test_no_action_goes_on_in_a_rerun_if_the_end_before_it_was_not_saved(play, monkeypatch):
    async def story(rig):
        await rig.start(*CHAIN)
        a = await rig.begin("a")
        rig.run.machine.records["b"] = NodeRecord("b", "python", reached=False, attempts=1)
        with monkeypatch.context() as patch, pytest.raises(ValueError, match="cannot be stored"):
            patch.setattr(run_writes, "save_progress", MagicMock(side_effect=ValueError("cannot be stored")))
            await rig.runner.tasks[a].on_message(TaskEnded(OK))

    play(story)


def test_what_follows_a_shared_task_waits_for_the_last_action_in_it(play):
    async def story(rig):
        fork = Fork("fork", ("a", "x")), python("x", "join"), Join("join", "c")
        await rig.start(*fork, python("a", "b"), python("b", "join"), python("c"))
        assert rig.nodes_sent == ["a", "x", "c"]
        [for_b] = [each for each in rig.sent[2].after if isinstance(each, WaitForEnd)]
        has_ended = rig.run.attempts[for_b.ticket].ended
        b = await rig.end(await rig.begin("a"))
        assert not has_ended.is_set()
        assert await rig.end(b.task_id, Succeeded()) is None
        assert has_ended.is_set()

    play(story)


def test_a_run_that_cannot_be_read_fails_none_that_is_loaded_with_it(play, database_url):
    async def story(rig):
        good, bad = rig.create(*CHAIN), rig.create(*CHAIN)
        with rig.database.write() as connection:
            connection.exec_driver_sql(f"UPDATE {specs.name} SET spec = '{{' WHERE run_id = '{bad}'")
        found = await asyncio.gather(*map(rig.runner.loader.load, (good, bad)), return_exceptions=True)
        assert found[0].row.id == good and isinstance(found[1], ValueError)

    play(story)
