"""A fan-out in its runner: submits the batches that the state machine plans, and then the final task."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from rayflow import limits
from rayflow.cluster import placement
from rayflow.engine.fanout import FanOutMachine
from rayflow.engine.retries import FREE_RETRIES
from rayflow.engine.workflow_events import HandedOver
from rayflow.model.fanout import Batch, FanOutState, Pin
from rayflow.model.graph import Placement
from rayflow.model.options import Mode
from rayflow.model.outcome import Ending, Errored, StartFanOut
from rayflow.model.units import format_time
from rayflow.protocol import messages
from rayflow.runner.ledger_writer import INTERVAL, LedgerWriter
from rayflow.runner.task_handle import ResultTask, TaskHandle
from rayflow.runner.waiter import STOPPED, AttemptWaiter
from rayflow.store import fanouts
from rayflow.store.commands import RunCommand, Verb
from rayflow.store.fanouts import Checkpoint
from rayflow.store.payloads import mask_of, positions_in

_PACING_TICK = 0.05
_ANSWER_SECONDS = 5
_MOST_BLAMELESS_LOSSES = 20
"""Batches lost in a row, with no subtask to blame and none ended between them."""


class FanOutWaiter(AttemptWaiter):
    machine: FanOutMachine
    ledger_writer: LedgerWriter

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.batches: dict[int, BatchTask] = {}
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
        checkpoint = self._checkpoint()
        await self.run.handle(
            HandedOver(self.node, self.ticket, handover.kind),
            lambda connection: fanouts.save(connection, self.run.id, self.node, checkpoint),
        )

    async def rejoin(self) -> None:
        saved = await self._load()
        assert saved
        self.machine = FanOutMachine(saved.state, saved.chunks, holds=self._is_early)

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
            for _ in range(int(INTERVAL / _PACING_TICK)):
                await asyncio.sleep(_PACING_TICK * self._is_early)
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
        await self._run_subtasks()
        ending = await self._finish()
        if self._is_halted or self.has_lost:
            # A processor outlives a batch, so what it started can bear the mark of one that ended well.
            await asyncio.gather(*(self.runner.sweep(node, self.mark) for node in self.nodes_used))
        return ending

    async def _finish(self) -> Ending:
        """Runs the final task, which calls `reduce` or gathers the values of a `map`."""
        for _ in range(FREE_RETRIES + 1):
            while (self.run.is_suspended or self._is_early) and not self._is_halted:
                await self.wait_for_change(_PACING_TICK if self._is_early else INTERVAL)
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
            if not writing and self.ledger_writer.is_due and (checkpoint := self._checkpoint_if_new()):
                writing = self.ledger_writer.write(checkpoint)
                writing.add_done_callback(lambda _: self.changed.set())
            if self.batches or not self._is_halted:
                is_timed = self.machine.state.job.options.rate or self.machine.next_retry
                await self.wait_for_change(_PACING_TICK if is_timed else INTERVAL / 2)
        if writing:
            await writing
        await self.ledger_writer.write(self._checkpoint())

    @property
    def _is_halted(self) -> bool:
        return self.must_stop or self.machine.state.refusal is not None

    @property
    def wanted(self) -> Placement:
        return placement.placement_of(self.action, is_broadcast=self.machine.state.job.mode is Mode.BROADCAST)

    def _dispatch(self) -> None:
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
        if pool := self.action.policy.pool:
            self.machine.pool = self.runner.pools.limits.get(pool.name)
        if not (self._is_halted or self.run.is_suspended) and self.ledger_writer.fullness < 2:
            window = self._window_size = self._window()
            if self._allowance is not None:
                window = min(window, len(self.batches) - len(self._unstarted()) + self._allowance)
                self._requeue_beyond(window)
            if self._node_with_idle_threads():  # The batches that are queued wait for that node's share.
                self._requeue_beyond(len(self.batches) - 1)
            for batch in self.machine.plan(time.time(), window):
                self._submit(batch)
            if self.machine.state.counts.total > limits.current().subtasks:
                self.machine.refuse(limits.exceeded("subtasks", "it has more than {} subtasks"))

    def _unstarted(self) -> list["BatchTask"]:
        return [
            each
            for each in self.batches.values()
            if not (each.at or each.waits_for_pool or each.batch.history.verdict)
        ]

    def _requeue_beyond(self, window: int) -> None:
        for task in reversed(self._unstarted()):
            if len(self.batches) > window:
                task.requeue()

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

        seen = {self}
        for task in self.runner.tasks.values():
            other = (
                task.waiter if isinstance(task, TaskHandle) and not (task.at or task.waits_for_pool) else None
            )
            if isinstance(other, FanOutWaiter) and other not in seen:
                seen.add(other)
                if competes(other.wanted):
                    yield len(other.batches) or 1
        if actions := sum(
            competes(each) for run in self.run.live_runs.values() for _, each in run.unstarted()
        ):
            yield actions

    def _submit(self, batch: Batch) -> None:
        pin = None if batch.history.verdict else self._pin_of(batch)
        self.batches[batch.number] = task = BatchTask(self, batch, pin)
        cap = self.machine.state.job.options.node_concurrency
        shares = placement.share_of_node(f"{self.run.id}-{self.ticket}", cap, batch.threads) if cap else {}
        node = pin.node if pin else None
        if not pin and (node := self._node_with_idle_threads()):
            task.borrows_on, shares = node, {}
        if (pool := self.action.policy.pool) and not batch.history.verdict:
            starts = batch.mask.bit_count() if batch.chunk.depth else 0
            task.pool_ticket = self.run.request_ticket(pool, self.node, slots=batch.threads, starts=starts)
        task.submit(None if batch.history.verdict else self.wanted, node=node, shares=shares)

    def threads_on(self, node: str) -> int:
        """The subtasks that are running there, or about to."""
        on_node = (
            each for each in self.batches.values() if each.is_admitted and each.at and each.at.node == node
        )
        return sum(self.machine.busy_threads(each.batch.number) for each in on_node)

    def _node_with_idle_threads(self) -> str | None:
        """A node whose share is held by a batch that has only a few slow subtasks left."""
        if not (cap := self.machine.state.job.options.node_concurrency):
            return None
        borrowing = {each.borrows_on for each in self.batches.values() if not each.has_idle_threads}
        nodes = (each.at.node for each in self.batches.values() if each.at and each.has_idle_threads)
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


class BatchTask(TaskHandle):
    def __init__(self, fan_out: FanOutWaiter, batch: Batch, pin: Pin | None) -> None:
        super().__init__(fan_out.run, fan_out.node, fan_out)
        self.fan_out, self._machine = fan_out, fan_out.machine
        self.batch, self.pin = batch, pin
        self.borrows_on: str | None = None
        """The node on which it runs within another batch's share."""
        self.is_admitted = self.has_idle_threads = False
        self._heard_at: float | None = None
        self._is_handing_back = False
        self._stacks: dict[int, asyncio.Future[str | None]] = {}

    def hand_back(self) -> None:
        if not self._is_handing_back:
            self._is_handing_back = True
            self.send_order(messages.HandBack())

    def requeue(self) -> None:
        """Withdraws a batch that has not begun, and queues its subtasks again."""
        self.withdraw()
        self._release()

    def fail_without_node(self, pin: Pin) -> None:
        """Fails a part of a broadcast that has not begun, because its node cannot run it."""
        self.withdraw()
        nodes = [node for node in self.runner.nodes if node.alive and node.id == pin.node]
        is_small = nodes and not placement.capacity(nodes, self.fan_out.wanted, per_node=1)
        lack = "has less than the job asks for" if is_small else "is gone or starts no worker"
        cause = f"its node {pin.host} {lack}, and a broadcast's part is never moved"
        self._machine.node_lost(self.batch.number, cause)
        self._release()

    def stop_subtask(self, subtask: int) -> None:
        if not self.at:
            return self.requeue()
        self.send_order(messages.StopSubtask(subtask))

        def force() -> None:  # A subtask that hangs in C keeps its worker from reading the order.
            if self.is_open and self._machine.batch_of(subtask) == self.batch.number:
                self.force()

        asyncio.get_running_loop().call_later(self.fan_out.action.policy.grace + _ANSWER_SECONDS, force)
        return None

    async def stack_of(self, subtask: int) -> str | None:
        answer = self._stacks.setdefault(subtask, asyncio.get_running_loop().create_future())
        self.send_order(messages.ShowStack(subtask))
        await asyncio.wait([answer], timeout=_ANSWER_SECONDS)
        self._stacks.pop(subtask, None)
        return answer.result() if answer.done() else None

    def force_if_frozen(self) -> None:
        """The worker keeps its subtasks' timeouts itself, and reports twice a second unless it is frozen."""
        timeout = self._machine.state.job.options.timeout if self.batch.chunk.depth else None
        limit = timeout and timeout + self.fan_out.action.policy.grace + _ANSWER_SECONDS
        if limit and self._heard_at and time.monotonic() - self._heard_at > limit:
            self._heard_at = None
            self.force()

    async def assignment(self, at: Pin) -> messages.Assignment | None:
        state, threads = self._machine.state, self.batch.threads
        self.fan_out.nodes_used.add(at.node)
        if (cap := state.job.options.node_concurrency) and not self.batch.history.verdict:
            # Ray's count of the node's share is too low while a batch borrows from one that has since ended.
            while (room := cap - self.fan_out.threads_on(at.node)) < 1 and self.is_open:
                await asyncio.sleep(_PACING_TICK)
            threads = min(threads, room)
        if not self.is_open:
            return None
        self.is_admitted = True
        self.batch = replace(
            self.batch, threads=min(threads, self.pool_ticket.slots) if self.pool_ticket else threads
        )
        self._machine.set_threads(self.batch.number, self.batch.threads)
        self.leave_pool(keeping=self.batch.threads)
        if not self.batch.interval:
            self._machine.batch_began(self.batch.number, time.time())
        return messages.RunBatch(state.job, self.batch, state.round)

    async def on_report(self, message: object) -> float | None:
        fan_out = self.fan_out
        match message:
            case messages.AskStartDelay():
                own = self._machine.batch_began(self.batch.number, time.time())
                return max(own, await self.start_delay(self.batch.mask.bit_count()))
            case messages.BatchStarted():
                self._heard_at = time.monotonic()
            case messages.SubtaskStack(subtask, text) if (
                answer := self._stacks.get(subtask)
            ) and not answer.done():
                answer.set_result(text)
            case messages.BatchReport(progress, rows, is_last, spans):
                if progress.root_text and progress.failed:
                    progress = replace(progress, root_text=self.with_host(progress.root_text))
                if self._machine.batch_reported(self.batch.number, progress, time.time()):
                    for each in filter(None, (rows, spans)):
                        fan_out.blameless_losses = 0
                        fan_out.ledger_writer.add(each)
                self._heard_at = time.monotonic()
                if is_last:
                    self._release()
                else:
                    busy = self._machine.busy_threads(self.batch.number)
                    self.has_idle_threads = busy < self.batch.threads
                    self.leave_pool(keeping=max(1, busy))
            case messages.TaskEnded(Errored(message=reason)):
                self._machine.refuse(reason)
                self._release()
        fan_out.changed.set()
        return None

    def _release(self) -> None:
        self.close()
        self.leave_pool()
        self._machine.batch_ended(self.batch.number)
        del self.fan_out.batches[self.batch.number]
        for answer in self._stacks.values():
            if not answer.done():
                answer.set_result(None)

    def on_lost(self, cause: str, suspects: Mapping[int, float]) -> None:
        fan_out, positions = self.fan_out, positions_in(self.batch.mask)
        fan_out.changed.set()
        if self.batch.number not in fan_out.batches:
            return
        if self.pin and not self.at:  # Ray refuses at once a task whose one node cannot run it.
            self.fail_without_node(self.pin)
            return
        del fan_out.batches[self.batch.number]
        size = self.batch.call_size or 1
        calls = {mask_of(positions[at * size : (at + 1) * size]): age for at, age in suspects.items()}
        self._machine.batch_lost(self.batch.number, calls, cause, time.time())
        fan_out.has_lost = True
        fan_out.blameless_losses += not suspects
        if fan_out.blameless_losses > max(_MOST_BLAMELESS_LOSSES, 4 * self._machine.in_flight):
            self._machine.refuse(
                f"its batches keep being lost before any subtask ends, the last because {cause}"
            )
