"""The Ray task of one batch of subtasks: its assignment, its reports, and what its loss means."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from rayflow.cluster import placement
from rayflow.model.batch import Batch, Suspect
from rayflow.model.fanout import REPORT_SECONDS, Pin
from rayflow.model.outcome import Errored
from rayflow.protocol import messages
from rayflow.runner.task_handle import TaskHandle
from rayflow.store.payloads import mask_of, positions_in

if TYPE_CHECKING:
    from rayflow.runner.fanout import FanOutWaiter

PACING_TICK = 0.05
_ANSWER_SECONDS = 5
_MOST_BLAMELESS_LOSSES = 20
"""Batches lost in a row, with no subtask to blame and none ended between them."""


class BatchTask(TaskHandle):
    def __init__(self, fan_out: "FanOutWaiter", batch: Batch, pin: Pin | None) -> None:
        super().__init__(fan_out.run, fan_out.node, fan_out)
        self.fan_out, self._machine = fan_out, fan_out.machine
        self.batch, self.pin = batch, pin
        self.borrows_on: str | None = None
        """The node on which it runs within another batch's share."""
        self._heard_at: float | None = None
        self._is_handing_back = False
        self._stopped: set[int] = set()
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
        self._stopped.add(subtask)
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
        """The worker keeps its subtasks' timeouts itself, and reports regularly unless it is frozen."""
        timeout = self._machine.state.job.options.timeout if self.batch.chunk.depth else None
        silence = _ANSWER_SECONDS + 2 * REPORT_SECONDS * (self.batch.stretch - 1)
        limit = timeout and timeout + self.fan_out.action.policy.grace + silence
        if limit and self._heard_at and time.monotonic() - self._heard_at > limit:
            self._heard_at = None
            self.force()

    async def assignment(self, at: Pin) -> messages.Assignment | None:
        state, threads = self._machine.state, self.batch.threads
        self.fan_out.nodes_used.add(at.node)
        if (cap := state.job.options.node_concurrency) and not self.batch.history.verdict:
            # Ray's count of the node's share is too low while a batch borrows from one that has since ended.
            while (room := cap - self.fan_out.threads_on(at.node)) < 1 and self.is_open:
                await asyncio.sleep(PACING_TICK)
            threads = min(threads, room)
        if not self.is_open:
            return None
        self.fan_out.admitted[at.node].add(self)
        threads = min(threads, self.pool_ticket.slots) if self.pool_ticket else threads
        self.batch = replace(self.batch, threads=threads, stretch=self._machine.stretch)
        self._machine.set_threads(self.batch.number, self.batch.threads)
        self.leave_pool(keeping=self.batch.threads)
        if not self.batch.interval:
            self._machine.batch_began(self.batch.number, time.time())
        cut_off = self.fan_out.open_attempts.cut_off_in(self.batch) if self.batch.history.verdict else {}
        return messages.RunBatch(state.job, replace(self.batch, cut_off=cut_off), state.round)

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
            case messages.BatchReport(progress, rows, is_last, spans, segment):
                if progress.root_text and progress.failed:
                    progress = replace(progress, root_text=self.with_host(progress.root_text))
                if self._machine.batch_reported(self.batch.number, progress, time.time()):
                    if rows or spans or segment:
                        fan_out.blameless_losses = 0
                    for each in filter(None, (rows, spans)):
                        fan_out.ledger_writer.add(each)
                    if segment:
                        fan_out.ledger_writer.add_file(segment)
                assert self.at
                fan_out.open_attempts.reported(self.batch, self.at, progress)
                self._heard_at = time.monotonic()
                if is_last:
                    self._release()
                else:
                    busy = self._machine.busy_threads(self.batch.number)
                    if busy < self.batch.threads:
                        fan_out.with_idle_threads.add(self)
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
        self.fan_out.forget(self)
        if self.at:
            self.fan_out.open_attempts.closed(self.batch, self.at, {}, self._stopped)
        for answer in self._stacks.values():
            if not answer.done():
                answer.set_result(None)

    def on_lost(self, cause: str, suspects: Mapping[int, Suspect]) -> None:
        fan_out, positions = self.fan_out, positions_in(self.batch.mask)
        fan_out.changed.set()
        if self.batch.number not in fan_out.batches:
            return
        if self.pin and not self.at:  # Ray refuses at once a task whose one node cannot run it.
            self.fail_without_node(self.pin)
            return
        fan_out.forget(self)
        size = self.batch.call_size or 1
        calls = {mask_of(positions[at * size : (at + 1) * size]): each.age for at, each in suspects.items()}
        if self.at:
            hide, found = self.run.secrets.masker.text, {}
            for at, attempt in ((at, each.attempt) for at, each in suspects.items()):
                found[int(positions[at * size])] = replace(attempt, log=attempt.log and hide(attempt.log))
            fan_out.open_attempts.closed(self.batch, self.at, found, self._stopped)
        self._machine.batch_lost(self.batch.number, calls, cause, time.time())
        fan_out.has_lost = True
        fan_out.blameless_losses += not suspects
        if fan_out.blameless_losses > max(_MOST_BLAMELESS_LOSSES, 4 * self._machine.in_flight):
            self._machine.refuse(
                f"its batches keep being lost before any subtask ends, the last because {cause}"
            )
