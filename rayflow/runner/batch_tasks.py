"""A fan-out's Ray tasks as their runner sees them: its batches, and the task that closes it."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from rayflow.cluster import placement
from rayflow.model.fanout import Batch, Pin
from rayflow.model.outcome import Ending, Errored, Handover
from rayflow.protocol.batch_messages import AskTurn, HandBack, Report, ShowStack, Stack, StopSubtask
from rayflow.protocol.messages import Assignment, CloseJob, Finish, RunBatch
from rayflow.runner.task_handle import TaskHandle
from rayflow.store.payloads import positions_in

if TYPE_CHECKING:
    from rayflow.runner.fanout import FanOut

STOPPED = Errored("KILLED", "stopped")

_ANSWER_SECONDS = 5
_MAX_BARREN = 20
"""Batches lost in a row with no subtask to blame and none ended between them."""


class JobErrand(TaskHandle):
    def __init__(self, fan_out: "FanOut") -> None:
        super().__init__(fan_out.run, fan_out.node)
        self.fan_out, self._machine = fan_out, fan_out.machine
        self.mark = f"{fan_out.mark}{self.number}."


class BatchErrand(JobErrand):
    def __init__(self, fan_out: "FanOut", batch: Batch, pin: Pin | None) -> None:
        super().__init__(fan_out)
        self.batch, self.pin = batch, pin
        self._is_handing_back = False
        self._stacks: dict[int, asyncio.Future[str | None]] = {}

    def hand_back(self) -> None:
        if not self._is_handing_back:
            self._is_handing_back = True
            self.tell(HandBack())

    def call_off(self) -> None:
        """For one that has not begun. Its subtasks are queued again."""
        self.withdraw()
        self._land()

    def strand(self, pin: Pin) -> None:
        """For a broadcast's part that has not begun, and never will."""
        self.withdraw()
        nodes = [node for node in self.desk.nodes if node.alive and node.id == pin.node]
        is_small = nodes and not placement.capacity(nodes, self.fan_out.wanted, per_node=1)
        lack = "has less than the job asks for" if is_small else "is gone or starts no worker"
        cause = f"its node {pin.host} {lack}, and a broadcast's part is never moved"
        self._machine.stranded(self.batch.number, cause)
        self._land()

    def stop_subtask(self, subtask: int) -> None:
        if not self.at:
            return self.call_off()
        self.tell(StopSubtask(subtask))

        def force() -> None:  # A subtask that hangs in C keeps its worker from hearing the order.
            if self.is_open and self._machine.batch_of(subtask) == self.batch.number:
                self.force()

        asyncio.get_running_loop().call_later(self.fan_out.action.policy.grace + _ANSWER_SECONDS, force)
        return None

    async def stack_of(self, subtask: int) -> str | None:
        answer = self._stacks.setdefault(subtask, asyncio.get_running_loop().create_future())
        self.tell(ShowStack(subtask))
        await asyncio.wait([answer], timeout=_ANSWER_SECONDS)
        self._stacks.pop(subtask, None)
        return answer.result() if answer.done() else None

    async def assignment(self, at: Pin) -> Assignment:
        state = self._machine.state
        self.fan_out.nodes_used.add(at.node)
        if not self._machine.is_paced(self.batch):
            self._machine.began(self.batch.number, time.time())
        return RunBatch(state.job, self.batch, state.round)

    async def take(self, news: AskTurn | Report | Stack | Finish) -> float | None:
        fan_out = self.fan_out
        match news:
            case AskTurn():
                return self._machine.began(self.batch.number, time.time())
            case Stack(subtask, text) if (answer := self._stacks.get(subtask)) and not answer.done():
                answer.set_result(text)
            case Report(progress, rows, is_last):
                if progress.root_text and progress.failed:
                    progress = replace(progress, root_text=self.naming_host(progress.root_text))
                if self._machine.reported(self.batch.number, progress, time.time()) and rows:
                    fan_out.barren = 0
                    fan_out.scribe.add(rows)
                if is_last:
                    self._land()
            case Finish(Errored(message=message)):
                self._machine.refuse(message)
                self._land()
        fan_out.changed.set()
        return None

    def _land(self) -> None:
        self.close()
        self._machine.landed(self.batch.number)
        del self.fan_out.flights[self.batch.number]
        for answer in self._stacks.values():
            if not answer.done():
                answer.set_result(None)

    def lost(self, cause: str, suspects: Mapping[int, float]) -> None:
        fan_out, positions = self.fan_out, positions_in(self.batch.mask)
        fan_out.changed.set()
        if self.batch.number not in fan_out.flights:
            return
        if self.pin and not self.at:  # Ray refuses at once a task whose one node cannot run it.
            self.strand(self.pin)
            return
        del fan_out.flights[self.batch.number]
        self._machine.lost(
            self.batch.number, {int(positions[i]): age for i, age in suspects.items()}, cause, time.time()
        )
        fan_out.has_lost = True
        fan_out.barren += not suspects
        if fan_out.barren > max(_MAX_BARREN, 4 * self._machine.in_flight):
            self._machine.refuse(
                f"its batches keep being lost before any subtask ends, the last because {cause}"
            )


class Closing(JobErrand):
    def __init__(self, fan_out: "FanOut") -> None:
        super().__init__(fan_out)
        self.ending: asyncio.Future[Ending | str] = asyncio.get_running_loop().create_future()
        """A text is the cause of its loss."""

    def stop(self) -> None:
        if self.at:
            super().stop()
        elif self.is_open:
            self.withdraw()
            self.ending.set_result(STOPPED)

    async def assignment(self, at: Pin) -> Assignment:
        return CloseJob(self._machine.state, self.fan_out.scribe.segments)

    async def take(self, news: Finish) -> None:
        assert not isinstance(news.outcome, Handover)
        self.close()
        self.ending.set_result(news.outcome)

    def lost(self, cause: str, suspects: Mapping[int, float]) -> None:
        self.ending.set_result(cause)
