"""A fan-out in its runner: it sends batches out as the machine plans them, and then the closing task."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from rayflow.actions.jobs.orders import HandBack, Report, ShowStack, Stack, StopSubtask
from rayflow.cluster import placement
from rayflow.cluster.errands import Errand
from rayflow.cluster.messages import Assignment, CloseJob, Finish, RunBatch
from rayflow.cluster.scribe import INTERVAL, Scribe
from rayflow.cluster.waiters import Waiter
from rayflow.engine.fanout import FanOutMachine
from rayflow.engine.workflow import FREE_RETRIES
from rayflow.engine.workflow_events import HandedOver
from rayflow.model.fanout import Batch, FanOutState, Pin
from rayflow.model.graph import Action, Placement
from rayflow.model.options import Mode
from rayflow.model.outcome import Ending, Errored, Handover, StartFanOut
from rayflow.model.status import RunStatus
from rayflow.model.units import format_time
from rayflow.store import fanouts
from rayflow.store.commands import Command, Verb
from rayflow.store.fanouts import Checkpoint
from rayflow.store.payloads import positions_in

_STOPPED = Errored("KILLED", "stopped")
_PACING_TICK = 0.05
_MAX_BARREN = 20
"""Batches lost in a row with no subtask to blame and none ended between them."""


class FanOut(Waiter):
    machine: FanOutMachine
    scribe: Scribe

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        action = self.run.spec.workflow.nodes[self.node]
        assert isinstance(action, Action)
        self.action = action
        self.flights: dict[int, _BatchErrand] = {}
        self.stacks: dict[int, asyncio.Future[str | None]] = {}
        self.changed = asyncio.Event()
        self.barren = 0
        self._is_loaded = False
        self._closing: _Closing | None = None
        self._saved: Checkpoint | None = None

    async def start(self, handover: StartFanOut) -> None:
        if earlier := await self._load():  # A retry or a rerun: what succeeded stands.
            self.machine = FanOutMachine.reopened(earlier.state, earlier.chunks, handover.job)
        else:
            self.machine = FanOutMachine(FanOutState(handover.job))
            self.machine.add(handover.chunks)
        checkpoint = self._checkpoint()
        await self.run.handle(
            HandedOver(self.node, self.ticket, handover.kind),
            lambda connection: fanouts.save(connection, self.run.id, self.node, checkpoint),
        )

    async def rejoin(self) -> None:
        saved = await self._load()
        assert saved
        self.machine = FanOutMachine(saved.state, saved.chunks)

    async def _load(self) -> Checkpoint | None:
        saved = await self.desk.read(lambda connection: fanouts.load(connection, self.run.id, self.node))
        self.scribe = Scribe(self.run, self.node, list(saved.added) if saved else [])
        return saved

    async def wait(self) -> Ending:
        self._is_loaded = True
        await self._run_subtasks()
        for _ in range(FREE_RETRIES + 1):
            while self._is_suspended and not self._is_halted:
                await self._pause(INTERVAL)
            if self._is_halted:
                return Errored("JA018", refusal) if (refusal := self.machine.state.refusal) else _STOPPED
            self._closing = _Closing(self)
            self._closing.send(self.desk.options_for(self._placement, code=self.run.code_of(self.action)))
            if not isinstance(ending := await self._closing.ending, str):
                return ending
        return Errored("LOST", f"reduce was lost {FREE_RETRIES + 1} times, the last because {ending}")

    async def _run_subtasks(self) -> None:
        writing: asyncio.Task[None] | None = None
        while self.flights or not (self._is_halted or self.machine.is_done(time.time())):
            self._steer()
            if writing and writing.done():
                await writing
                writing = None
            if not writing and self.scribe.is_due and (checkpoint := self._checkpoint_if_new()):
                writing = self.scribe.write(checkpoint)
                writing.add_done_callback(lambda _: self.changed.set())
            if self.flights or not self._is_halted:
                is_timed = self.machine.state.job.options.rate or self.machine.next_retry
                await self._pause(_PACING_TICK if is_timed else INTERVAL / 2)
        if writing:
            await writing
        await self.scribe.write(self._checkpoint())

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.changed.wait(), seconds)
        self.changed.clear()

    @property
    def _is_halted(self) -> bool:
        return self.must_stop or self.machine.state.refusal is not None

    @property
    def _is_suspended(self) -> bool:
        return self.run.machine.state.status == RunStatus.SUSPENDED

    @property
    def _placement(self) -> Placement:
        return placement.placement_of(self.action, is_broadcast=self.machine.state.job.mode is Mode.BROADCAST)

    def _steer(self) -> None:
        for flight in list(self.flights.values()):
            if not flight.at and (self._is_halted or self._is_suspended):
                flight.withdraw()
                self.machine.landed(self.flights.pop(flight.batch.number).batch.number)
            elif not flight.at and flight.pin and not self.desk.is_alive(flight.pin.node):
                flight.withdraw()
                cause = f"its node {flight.pin.host} is gone, and a broadcast's part is never moved"
                self.machine.stranded(self.flights.pop(flight.batch.number).batch.number, cause)
            elif self._is_halted:
                flight.stop()
            elif self._is_suspended:
                flight.hand_back()
        if not (self._is_halted or self._is_suspended) and self.scribe.fullness < 2:
            for batch in self.machine.plan(time.time(), self._window()):
                self._send(batch)

    def _window(self) -> int:
        """Twice what can run, so that no worker idles and an autoscaler sees demand. Ray leaves a worker
        with its queue, so while an action waits for a CPU, there is no queue and one worker is let go."""
        nodes, options = self.desk.nodes, self.machine.state.job.options
        if self.machine.state.job.mode is Mode.BROADCAST:
            return len(nodes) + 1
        per_node = options.node_concurrency or (
            10_000 if self._placement.cpus else self.desk.settings.light_actions
        )
        places = placement.capacity(nodes, self._placement, per_node=per_node)
        others = (wanted for run in self.desk.runs.values() for wanted in run.unstarted())
        if any(wanted.cpus and placement.capacity(nodes, wanted, per_node=1) for wanted in others):
            return max(1, places - 1)
        return max(1, 2 * places)

    def _send(self, batch: Batch) -> None:
        pin = None if batch.tally.verdict else self._pin_of(batch)
        self.flights[batch.number] = flight = _BatchErrand(self, batch, pin)
        cap = self.machine.state.job.options.node_concurrency
        shares = placement.share_of_node(f"{self.run.id}-{self.ticket}", cap, batch.threads) if cap else {}
        wanted = None if batch.tally.verdict else self._placement
        flight.send(
            self.desk.options_for(
                wanted, code=self.run.code_of(self.action), node=pin.node if pin else None, shares=shares
            )
        )

    def _pin_of(self, batch: Batch) -> Pin | None:
        """On another cluster, or in a rerun, a part goes to the node that its host has now."""
        pin, nodes = batch.chunk.pin, self.desk.nodes
        if pin is None or self.desk.is_alive(pin.node):
            return pin
        is_new_cluster = all(node.id != pin.node for node in nodes)
        same_host = [n for n in placement.in_group(nodes, self._placement.group) if n.host == pin.host]
        may_move = len(same_host) == 1 and (is_new_cluster or self.machine.state.round)
        return same_host[0].pin if may_move else pin

    def _checkpoint(self) -> Checkpoint:
        running = {
            subtask: (at.node, at.host, since)
            for subtask, (number, since) in self.machine.running().items()
            if subtask and (at := self.flights[number].at)
        }
        return Checkpoint(*self.machine.checkpoint(), running)

    def _checkpoint_if_new(self) -> Checkpoint | None:
        checkpoint = self._checkpoint()
        is_new, self._saved = checkpoint != self._saved, replace(checkpoint, chunks=[])
        return checkpoint if is_new else None

    def reconsider(self) -> None:
        self.changed.set()
        if self._closing and self.must_stop:
            self._closing.stop()

    def waiting_for(self) -> list[str]:
        if not self._is_loaded:
            return []
        if self.scribe.trouble:
            return [f"storage that takes its records ({self.scribe.trouble})"]
        errands = [self._closing] if self._closing else list(self.flights.values())
        if errands and not any(errand.at for errand in errands):
            return [placement.waits_for(self.desk.nodes, self._placement)]
        if not errands and (due := self.machine.next_retry):
            return [f"a subtask's retry at {format_time(datetime.fromtimestamp(due, UTC))}"]
        return []

    async def obey(self, command: Command) -> Any:
        subtask = command.arguments["subtask"]
        if not self._is_loaded:
            return None
        if command.verb == Verb.STOP_SUBTASK:
            was_open, number = self.machine.stop_subtask(subtask)
            if number is not None:
                self.flights[number].tell(StopSubtask(subtask))
            self.changed.set()
            return was_open
        for flight in self.flights.values():
            if flight.at and flight.holds(subtask):
                answer = self.stacks.setdefault(subtask, asyncio.get_running_loop().create_future())
                flight.tell(ShowStack(subtask))
                await asyncio.wait([answer], timeout=5)
                self.stacks.pop(subtask, None)
                return answer.result() if answer.done() else None
        return None


class _BatchErrand(Errand):
    def __init__(self, fan_out: FanOut, batch: Batch, pin: Pin | None) -> None:
        super().__init__(fan_out.run, fan_out.node)
        self._fan_out, self._machine, self.batch, self.pin = fan_out, fan_out.machine, batch, pin
        self._is_handing_back = False

    def holds(self, subtask: int) -> bool:
        position = subtask - self.batch.chunk.first_id
        return position >= 0 and bool(self.batch.mask >> position & 1)

    def hand_back(self) -> None:
        if not self._is_handing_back:
            self._is_handing_back = True
            self.tell(HandBack())

    async def assignment(self, at: Pin) -> Assignment:
        delay = self._machine.began(self.batch.number, time.time())
        return RunBatch(self._machine.state.job, self.batch, delay)

    async def take(self, news: Report | Stack | Finish) -> None:
        fan_out = self._fan_out
        match news:
            case Stack(subtask, text) if (answer := fan_out.stacks.get(subtask)) and not answer.done():
                answer.set_result(text)
            case Report(progress, rows, is_last):
                if self._machine.reported(self.batch.number, progress, time.time()) and rows:
                    fan_out.barren = 0
                    fan_out.scribe.add(rows)
                if is_last:
                    self._land()
            case Finish(Errored(message=message)):
                self._machine.refuse(message)
                self._land()
        fan_out.changed.set()

    def _land(self) -> None:
        self.close()
        self._machine.landed(self.batch.number)
        del self._fan_out.flights[self.batch.number]

    def lost(self, cause: str, suspects: Mapping[int, float]) -> None:
        fan_out, positions = self._fan_out, positions_in(self.batch.mask)
        if fan_out.flights.pop(self.batch.number, None) is None:
            return
        self._machine.lost(
            self.batch.number, {int(positions[i]): age for i, age in suspects.items()}, cause, time.time()
        )
        fan_out.barren += not suspects
        if fan_out.barren > max(_MAX_BARREN, 4 * self._machine.in_flight):
            self._machine.refuse(
                f"its batches keep being lost before any subtask ends, the last because {cause}"
            )
        fan_out.changed.set()


class _Closing(Errand):
    def __init__(self, fan_out: FanOut) -> None:
        super().__init__(fan_out.run, fan_out.node)
        self._fan_out = fan_out
        self.ending: asyncio.Future[Ending | str] = asyncio.get_running_loop().create_future()
        """A text is the cause of its loss."""

    def stop(self) -> None:
        if self.at:
            super().stop()
        elif self.is_open:
            self.withdraw()
            self.ending.set_result(_STOPPED)

    async def assignment(self, at: Pin) -> Assignment:
        return CloseJob(self._fan_out.machine.state, self._fan_out.scribe.segments)

    async def take(self, news: Finish) -> None:
        assert not isinstance(news.outcome, Handover)
        self.close()
        self.ending.set_result(news.outcome)

    def lost(self, cause: str, suspects: Mapping[int, float]) -> None:
        self.ending.set_result(cause)
