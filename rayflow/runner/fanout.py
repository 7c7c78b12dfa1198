"""A fan-out in its runner: it sends batches out as the machine plans them, and then the closing task."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from rayflow.cluster import placement
from rayflow.engine.fanout import FanOutMachine
from rayflow.engine.workflow import FREE_RETRIES
from rayflow.engine.workflow_events import HandedOver
from rayflow.model.fanout import Batch, FanOutState, Pin
from rayflow.model.graph import Action, Placement
from rayflow.model.options import Mode
from rayflow.model.outcome import Ending, Errored, StartFanOut
from rayflow.model.status import RunStatus
from rayflow.model.units import format_time
from rayflow.runner.batch_tasks import STOPPED, BatchErrand, Closing, JobErrand
from rayflow.runner.ledger_writer import INTERVAL, LedgerWriter
from rayflow.runner.waiter import Waiter
from rayflow.store import fanouts
from rayflow.store.commands import RunCommand, Verb
from rayflow.store.fanouts import Checkpoint

_PACING_TICK = 0.05


class FanOut(Waiter):
    machine: FanOutMachine
    scribe: LedgerWriter

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        action = self.run.spec.workflow.nodes[self.node]
        assert isinstance(action, Action)
        self.action = action
        self.flights: dict[int, BatchErrand] = {}
        self.changed = asyncio.Event()
        self.barren = 0
        self.mark = f"{self.run.id}.{self.desk.owner}.job{self.ticket}."
        """How the mark of each of its tasks begins."""
        self.nodes_used: set[str] = set()
        self.has_lost = False
        self._is_loaded = False
        self._closing: Closing | None = None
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
        self.scribe = LedgerWriter(
            self.run, self.node, list(saved.added) if saved else [], lambda: self.must_stop
        )
        return saved

    async def wait(self) -> Ending:
        self._is_loaded = True
        await self._run_subtasks()
        ending = await self._close()
        if self._is_halted or self.has_lost:
            # A processor outlives a batch, so what it started can bear the mark of one that ended well.
            await asyncio.gather(*(self.desk.sweep(node, self.mark) for node in self.nodes_used))
        return ending

    async def _close(self) -> Ending:
        for _ in range(FREE_RETRIES + 1):
            while self._is_suspended and not self._is_halted:
                await self._pause(INTERVAL)
            if self._is_halted:
                return Errored("JA018", refusal) if (refusal := self.machine.state.refusal) else STOPPED
            self._closing = Closing(self)
            self._closing.send(self.desk.options_for(self.wanted, code=self.run.code_of(self.action)))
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
    def wanted(self) -> Placement:
        return placement.placement_of(self.action, is_broadcast=self.machine.state.job.mode is Mode.BROADCAST)

    def _steer(self) -> None:
        for flight in list(self.flights.values()):
            if not flight.at and (self._is_halted or self._is_suspended):
                flight.call_off()
            elif not flight.at and flight.pin and not self.desk.is_alive(flight.pin.node):
                flight.strand(flight.pin)
            elif self._is_halted:
                flight.stop()
            elif self._is_suspended:
                flight.hand_back()
        if not (self._is_halted or self._is_suspended) and self.scribe.fullness < 2:
            for batch in self.machine.plan(time.time(), self._window()):
                self._send(batch)

    def _window(self) -> int:
        """Twice what can run, so that no worker idles and an autoscaler sees demand. Ray leaves a worker
        with its queue, so while others wait for a CPU there is no queue, and their share is let go."""
        nodes, options, wanted = self.desk.nodes, self.machine.state.job.options, self.wanted
        if self.machine.state.job.mode is Mode.BROADCAST:
            return len(nodes) + 1
        per_node = options.node_concurrency or (10_000 if wanted.cpus else self.desk.settings.light_actions)
        places = placement.capacity(nodes, wanted, per_node=per_node)
        # One rival for each place already makes the window 1, and each of a thousand fan-outs asks this.
        if not (wanted.cpus and (demands := list(islice(self._others_demands(), places or 1)))):
            return max(1, 2 * places)
        window = max(1, places - sum(demands), places // (len(demands) + 1))
        for flight in [each for each in self.flights.values() if not each.at][::-1]:
            if len(self.flights) > window and not flight.batch.tally.verdict:
                flight.call_off()
        return window

    def _others_demands(self) -> Iterator[int]:
        """The tasks of each other fan-out that waits for a CPU of these nodes, and all actions that do."""
        nodes = placement.in_group(self.desk.nodes, self.wanted.group)

        def competes(wanted: Placement) -> bool:
            return bool(wanted.cpus and placement.capacity(nodes, wanted, per_node=1))

        seen = {self}
        for errand in self.desk.errands.values():
            if isinstance(errand, JobErrand) and not errand.at and (other := errand.fan_out) not in seen:
                seen.add(other)
                if competes(other.wanted):
                    yield len(other.flights) or 1
        if actions := sum(competes(each) for run in self.desk.runs.values() for each in run.unstarted()):
            yield actions

    def _send(self, batch: Batch) -> None:
        pin = None if batch.tally.verdict else self._pin_of(batch)
        self.flights[batch.number] = flight = BatchErrand(self, batch, pin)
        cap = self.machine.state.job.options.node_concurrency
        shares = placement.share_of_node(f"{self.run.id}-{self.ticket}", cap, batch.threads) if cap else {}
        wanted = None if batch.tally.verdict else self.wanted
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
        same_host = [n for n in placement.in_group(nodes, self.wanted.group) if n.host == pin.host]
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
            return [placement.waits_for(self.desk.nodes, self.wanted)]
        if not errands and (due := self.machine.next_retry):
            return [f"a subtask's retry at {format_time(datetime.fromtimestamp(due, UTC))}"]
        return []

    async def obey(self, command: RunCommand) -> Any:
        subtask = command.arguments["subtask"]
        if not self._is_loaded:
            return None
        if command.verb == Verb.STOP_SUBTASK:
            was_open, number = self.machine.stop_subtask(subtask)
            if number is not None:
                self.flights[number].stop_subtask(subtask)
            self.changed.set()
            return was_open
        flight = self.flights.get(self.machine.batch_of(subtask) or 0)
        return await flight.stack_of(subtask) if flight and flight.at else None
