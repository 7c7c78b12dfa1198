"""A fan-out in its runner: submits the batches that the state machine plans, and then the final task."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from rayflow import limits
from rayflow.cluster import placement
from rayflow.engine.fanout import FanOutMachine, stretch_for
from rayflow.engine.retries import FREE_RETRIES
from rayflow.engine.workflow_events import HandedOver
from rayflow.model.batch import Batch
from rayflow.model.fanout import FanOutState, Pin
from rayflow.model.options import Mode
from rayflow.model.outcome import Ending, Errored, StartFanOut
from rayflow.model.policy import Placement
from rayflow.model.units import format_time
from rayflow.protocol import messages
from rayflow.runner.batch_task import PACING_TICK, BatchTask
from rayflow.runner.ledger_writer import INTERVAL, LedgerWriter
from rayflow.runner.open_attempts import OpenAttempts
from rayflow.runner.task_handle import ResultTask
from rayflow.runner.waiter import STOPPED, AttemptWaiter
from rayflow.store import fanouts
from rayflow.store.commands import RunCommand, Verb
from rayflow.store.fanouts import Checkpoint

_SUBMITTED_AT_ONCE, _SUBMITTING_PAUSE = 32, 0.02
"""A large window fills by stages. The first reports then set the size of the rest, and nothing else waits."""


class FanOutWaiter(AttemptWaiter):
    machine: FanOutMachine
    ledger_writer: LedgerWriter
    open_attempts: OpenAttempts

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.batches: dict[int, BatchTask] = {}
        self.admitted: dict[str, set[BatchTask]] = defaultdict(set)
        """Those that have begun, by node."""
        self.with_idle_threads: set[BatchTask] = set()
        self._borrowers: set[BatchTask] = set()
        self._check_at = 0.0
        self.blameless_losses = 0
        self.nodes_used: set[str] = set()
        self.has_lost = False
        self._is_loaded = False
        self._allowance: int | None = None
        self._window_size = 0
        self._final_task: ResultTask | None = None
        self._saved: Checkpoint | None = None

    async def start(self, handover: StartFanOut) -> None:
        if earlier := await self._load():  # A retry or a rerun: what succeeded stands.
            self.machine = FanOutMachine.reopened(earlier.state, earlier.chunks, handover.job)
        else:
            self.machine = FanOutMachine(FanOutState(handover.job), holds=self._is_early)
            self.machine.add(handover.chunks)
        self.open_attempts = OpenAttempts(self.ledger_writer.storage, self.machine.state)
        checkpoint = self._checkpoint()
        await self.run.handle(
            HandedOver(self.node, self.ticket, handover.kind),
            lambda connection: fanouts.save(connection, self.run.id, self.node, checkpoint),
        )

    async def rejoin(self) -> None:
        saved = await self._load()
        assert saved
        self.machine = FanOutMachine(saved.state, saved.chunks, holds=self._is_early)
        self.open_attempts = OpenAttempts(self.ledger_writer.storage, self.machine.state)
        await self.open_attempts.load()

    @property
    def _is_early(self) -> bool:
        return self.node in self.run.machine.early

    async def _follow_source(self) -> None:
        """Lets each item out once its success in the earlier map is committed, and all when that map ends."""
        source = self.action.body.attributes["follows"]
        while self._is_early and not self.must_stop:
            saved = await self.runner.read(lambda connection: fanouts.load(connection, self.run.id, source))
            assert saved
            self.machine.release({each.chunk.first_id: each.unfinished for each in saved.chunks})
            self.changed.set()
            for _ in range(int(INTERVAL / PACING_TICK)):
                await asyncio.sleep(PACING_TICK * self._is_early)
        if not self._is_early:
            self.machine.release({})
            self.changed.set()

    async def _load(self) -> Checkpoint | None:
        saved = await self.runner.read(lambda connection: fanouts.load(connection, self.run.id, self.node))
        self.ledger_writer = LedgerWriter(
            self.run, self.node, list(saved.added) if saved else [], lambda: self.must_stop
        )
        return saved

    async def wait(self) -> Ending:
        self._is_loaded = True
        if self.machine.is_holding:
            self.run.spawn(self._follow_source())
        self.runner.fan_outs[self] = None
        try:
            await self._run_subtasks()
            ending = await self._finish()
        finally:
            del self.runner.fan_outs[self]
        if self._is_halted or self.has_lost:
            # A processor outlives a batch, so what it started can bear the mark of one that ended well.
            await asyncio.gather(*(self.runner.sweeper.sweep(node, self.mark) for node in self.nodes_used))
        return ending

    async def _finish(self) -> Ending:
        """Runs the final task, which calls `reduce` or gathers the values of a `map`."""
        for _ in range(FREE_RETRIES + 1):
            while (self.run.is_suspended or self._is_early) and not self._is_halted:
                await self.wait_for_change(PACING_TICK if self._is_early else INTERVAL)
            if self._is_halted:
                return Errored("JA018", refusal) if (refusal := self.machine.state.refusal) else STOPPED
            finish = messages.FinishFanOut(self.machine.state, self.ledger_writer.segments)
            self._final_task = ResultTask(self, finish)
            if (pool := self.action.policy.pool) and self.action.kind != "map":
                self._final_task.pool_ticket = self.run.request_ticket(pool, self.node, starts=0)
            self._final_task.submit(self.wanted)
            if not isinstance(ending := await self._final_task.result, str):
                return ending or STOPPED
        return Errored("LOST", f"reduce was lost {FREE_RETRIES + 1} times, the last because {ending}")

    async def _run_subtasks(self) -> None:
        writing: asyncio.Task[None] | None = None
        while self.batches or not (self._is_halted or self.machine.is_done(time.time())):
            self._dispatch()
            if writing and writing.done():
                await writing
                writing = None
            if not writing and self.ledger_writer.is_due and (writing := self._save_what_is_new()):
                writing.add_done_callback(lambda _: self.changed.set())
            if self.batches or not self._is_halted:
                is_timed = self.machine.state.job.options.rate or self.machine.next_retry
                await self.wait_for_change(PACING_TICK if is_timed else INTERVAL / 2)
        if writing:
            await writing
        await self.ledger_writer.write(self._checkpoint())
        await self.open_attempts.save(self.open_attempts.snapshot())

    def _save_what_is_new(self) -> "asyncio.Task[None] | None":
        """The ledger goes first, so that a subtask's log leaves the open attempts once it has a record."""
        checkpoint = self._checkpoint_if_new()
        recording = self.ledger_writer.write(checkpoint) if checkpoint else None
        if not self.open_attempts.is_due:
            return recording
        attempts = self.open_attempts.snapshot()

        async def save() -> None:
            if recording:
                await recording
            await self.open_attempts.save(attempts)

        return asyncio.create_task(save())

    @property
    def _is_halted(self) -> bool:
        return self.must_stop or self.machine.state.refusal is not None

    @property
    def wanted(self) -> Placement:
        return placement.placement_of(self.action, is_broadcast=self.machine.state.job.mode is Mode.BROADCAST)

    def _check_batches(self) -> None:
        """Withdraws, stops or forces each batch for which that is due."""
        self._check_at = time.monotonic() + INTERVAL / 2
        for task in list(self.batches.values()):
            if not task.at and (self._is_halted or self.run.is_suspended):
                task.requeue()
            elif not task.at and task.pin and not self.runner.is_alive(task.pin.node):
                task.fail_without_node(task.pin)
            elif self._is_halted:
                task.stop()
            elif self.run.is_suspended:
                task.hand_back()
            task.force_if_frozen()

    def _dispatch(self) -> None:
        """It follows every report, so as a rule it looks at no batch that is in flight."""
        if self._is_halted or self.run.is_suspended or time.monotonic() >= self._check_at:
            self._check_batches()
        if pool := self.action.policy.pool:
            self.machine.pool = self.runner.pools.limits.get(pool.name)
        if not (self._is_halted or self.run.is_suspended) and self.ledger_writer.fullness < 2:
            window = self._window_size = self._window()
            if self._allowance is not None:
                window = min(window, len(self.batches) - len(self._unstarted()) + self._allowance)
                self._requeue_beyond(window)
            if self._node_with_idle_threads():  # The batches that are queued wait for that node's share.
                self._requeue_beyond(len(self.batches) - 1)
            for batch in (batches := self.machine.plan(time.time(), window, _SUBMITTED_AT_ONCE)):
                self._submit(batch)
            if len(batches) == _SUBMITTED_AT_ONCE:
                asyncio.get_running_loop().call_later(_SUBMITTING_PAUSE, self.changed.set)
            if self.machine.state.counts.total > limits.current().subtasks:
                self.machine.refuse(limits.exceeded("subtasks", "it has more than {} subtasks"))

    def _unstarted(self) -> list[BatchTask]:
        return [
            each
            for each in self.batches.values()
            if not (each.at or each.waits_for_pool or each.batch.history.verdict)
        ]

    def _requeue_beyond(self, window: int) -> None:
        for task in reversed(self._unstarted()) if len(self.batches) > window else ():
            if len(self.batches) > window:
                task.requeue()

    def forget(self, task: BatchTask) -> None:
        del self.batches[task.batch.number]
        self.with_idle_threads.discard(task)
        self._borrowers.discard(task)
        if task.at:
            self.admitted[task.at.node].discard(task)

    def demand(self) -> tuple[Placement, int] | None:
        if (
            not self._is_loaded
            or self._final_task
            or self._is_halted
            or self.run.is_suspended
            or self.action.policy.pool
        ):
            return None
        held_back = (
            max(0, self._window_size - len(self.batches)) if self.machine.has_ready(time.time()) else 0
        )
        count = len(self._unstarted()) + held_back
        return (self.wanted, count) if count else None

    def allow(self, count: int | None) -> None:
        if count != self._allowance:
            self._allowance = count
            self.changed.set()

    def _window(self) -> int:
        """How many batches to keep in flight.

        It is twice what can run, so that no worker idles and an autoscaler sees demand. But Ray never takes a
        worker from a queue of tasks, so while other work waits for a CPU the window shrinks by that work's
        share.
        """
        nodes, options, wanted = self.runner.nodes, self.machine.state.job.options, self.wanted
        if self.machine.state.job.mode is Mode.BROADCAST:
            return len(nodes) + 1
        per_node = options.node_concurrency or (10_000 if wanted.cpus else self.runner.settings.light_actions)
        places = placement.capacity(nodes, wanted, per_node=per_node)
        self.machine.stretch = stretch_for(min(2 * places, len(self.runner.tasks)))
        # One competitor per place makes the window 1. Counting stops there: a thousand fan-outs may ask.
        if not (wanted.cpus and (demands := list(islice(self._competing_demands(), places or 1)))):
            return max(1, 2 * places)
        window = max(1, places - sum(demands), places // (len(demands) + 1))
        self._requeue_beyond(window)
        return window

    def _competing_demands(self) -> Iterator[int]:
        """How many tasks wait for a CPU of the same nodes: for each other fan-out, then for all actions."""
        nodes = placement.in_group(self.runner.nodes, self.wanted.group)

        def competes(wanted: Placement) -> bool:
            return bool(wanted.cpus and placement.capacity(nodes, wanted, per_node=1))

        for other in self.runner.fan_outs:
            assert isinstance(other, FanOutWaiter)
            if other is not self and other._has_task_in_line and competes(other.wanted):
                yield len(other.batches) or 1
        if actions := sum(
            competes(each) for run in self.run.live_runs.values() for _, each in run.unstarted()
        ):
            yield actions

    @property
    def _has_task_in_line(self) -> bool:
        """Whether Ray has a task of its that has not begun. The newest are the likeliest."""
        tasks = [self._final_task] if self._final_task else reversed(self.batches.values())
        return any(task.is_open and not (task.at or task.waits_for_pool) for task in tasks)

    def _submit(self, batch: Batch) -> None:
        pin = None if batch.history.verdict else self._pin_of(batch)
        self.batches[batch.number] = task = BatchTask(self, batch, pin)
        cap = self.machine.state.job.options.node_concurrency
        shares = placement.share_of_node(f"{self.run.id}-{self.ticket}", cap, batch.threads) if cap else {}
        node = pin.node if pin else None
        if not pin and (node := self._node_with_idle_threads()):
            task.borrows_on, shares = node, {}
            self._borrowers.add(task)
        if (pool := self.action.policy.pool) and not (batch.history.verdict or batch.history.is_lookup):
            starts = batch.mask.bit_count() if batch.chunk.depth else 0
            task.pool_ticket = self.run.request_ticket(pool, self.node, slots=batch.threads, starts=starts)
        task.submit(None if batch.history.verdict else self.wanted, node=node, shares=shares)

    def threads_on(self, node: str) -> int:
        """The subtasks that are running there, or about to."""
        return sum(self.machine.busy_threads(each.batch.number) for each in self.admitted[node])

    def _node_with_idle_threads(self) -> str | None:
        """A node whose share is held by a batch that has only a few slow subtasks left."""
        if not (cap := self.machine.state.job.options.node_concurrency):
            return None
        borrowing = {each.borrows_on for each in self._borrowers - self.with_idle_threads}
        nodes = (each.at.node for each in self.with_idle_threads if each.at)
        return next((node for node in nodes if node not in borrowing and self.threads_on(node) < cap), None)

    def _pin_of(self, batch: Batch) -> Pin | None:
        """The node for a part of a broadcast. On a new cluster or in a rerun, it is found by host name."""
        pin, nodes = batch.chunk.pin, self.runner.nodes
        if pin is None or self.runner.is_alive(pin.node):
            return pin
        is_new_cluster = all(node.id != pin.node for node in nodes)
        same_host = [n for n in placement.in_group(nodes, self.wanted.group) if n.host == pin.host]
        may_move = len(same_host) == 1 and (is_new_cluster or self.machine.state.round)
        return same_host[0].pin if may_move else pin

    def _checkpoint(self) -> Checkpoint:
        running = {
            subtask: (at.node, at.host, since)
            for subtask, (number, since) in self.machine.running().items()
            if subtask and (at := self.batches[number].at)
        }
        return Checkpoint(*self.machine.checkpoint(), running)

    def _checkpoint_if_new(self) -> Checkpoint | None:
        checkpoint = self._checkpoint()
        is_new, self._saved = checkpoint != self._saved, replace(checkpoint, chunks=[])
        return checkpoint if is_new else None

    def on_change(self) -> None:
        self.changed.set()
        if self._final_task and self.must_stop:
            self._final_task.stop()

    def waiting_for(self) -> list[str]:
        if not self._is_loaded:
            return []
        if self.ledger_writer.storage_error:
            return [f"storage that takes its records ({self.ledger_writer.storage_error})"]
        tasks = [self._final_task] if self._final_task else list(self.batches.values())
        if tasks and all(task.waits_for_pool for task in tasks):
            return tasks[0].waiting_for()
        if (tasks or self._allowance == 0) and not any(task.at for task in tasks):
            turn = ", after other apps' turns" if self._allowance == 0 else ""
            return [placement.waits_for(self.runner.nodes, self.wanted) + turn]
        if not tasks and (due := self.machine.next_retry):
            return [f"a subtask's retry at {format_time(datetime.fromtimestamp(due, UTC))}"]
        if not tasks and self._is_early:
            return [f"results of {self.action.body.attributes['follows']}"]
        return list(dict.fromkeys(reason for task in tasks if task.at for reason in task.waiting_for()))

    async def on_command(self, command: RunCommand) -> Any:
        subtask = command.arguments["subtask"]
        if not self._is_loaded:
            return None
        if command.verb == Verb.STOP_SUBTASK:
            was_open, number = self.machine.stop_subtask(subtask)
            if number is not None:
                self.batches[number].stop_subtask(subtask)
            self.changed.set()
            return was_open
        task = self.batches.get(self.machine.batch_of(subtask) or 0)
        return await task.stack_of(subtask) if task and task.at else None
