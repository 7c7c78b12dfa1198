"""A run in its runner: executes the state machine's instructions and users' commands."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Any, Self

import sqlalchemy as sa

from rayflow import limits
from rayflow.cluster import placement
from rayflow.engine import workflow_events as events
from rayflow.model.graph import Action, pool_of
from rayflow.model.outcome import StartFanOut
from rayflow.model.policy import Placement
from rayflow.model.records import NodeRecord, RunState
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.model.units import format_time
from rayflow.protocol import end_notices
from rayflow.runner.action_attempt import ActionAttempt
from rayflow.runner.context import RunnerContext
from rayflow.runner.pool_broker import Ticket
from rayflow.runner.run_context import RunContext
from rayflow.runner.task_handle import TaskHandle
from rayflow.store import commands, pools, run_queue, run_writes, runs
from rayflow.store.commands import RunCommand, Verb

_MOST_REASONS = 20
_CLEANUP_SECONDS, _CLEANUP_AFTER_KILL = 300, 10
_log = logging.getLogger(__name__)


class LiveRun(RunContext):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.attempts: dict[int, ActionAttempt] = {}
        """By ticket."""
        self.taken_over: dict[str, pools.TicketRow] = {}
        """By node, the pool's ticket of an attempt whose work has gone on without a runner."""
        self._descendants: set[str] = set()
        self._seen_commands: set[int] = set()
        self._published = self.row.waiting_for or ()
        self._noticed: list[str] = []

    @classmethod
    async def load(
        cls,
        runner: RunnerContext,
        live_runs: dict[str, Self],
        run_id: str,
        first_events: Callable[[], list[events.Event]] = list,
        parent_tickets: Mapping[str, Ticket] = {},
    ) -> Self:
        """Starts or recovers a run that the runner has claimed. No task begins before `first_events`."""
        stored = await runner.loader.load(run_id)
        row, spec, records, secrets = stored.row, stored.spec, stored.records, stored.secrets
        run = cls(runner, live_runs, row, spec, records)
        run.parent_tickets |= parent_tickets
        run.secrets.add_stored(secrets)
        if secrets and run_id == row.root_id and not (records or row.number):
            run.secrets.began_encrypted = True
        if row.state.status.ended:
            run.final_state.set_result(row.state)
            return run
        await run.secrets.learn(stored.secrets_in_spec)
        if was_running := any(record.status == ActionStatus.RUNNING for record in records):
            # What the last owner started must be gone before it runs again.
            await runner.sweeper.sweep_everywhere(f"{run_id}.")
        if was_running or row.epoch > 1:  # It may also have held slots for work that had not begun.
            await run._take_over(records)
        live_runs[run_id] = run
        for event in (events.Adopted(), *first_events()):
            run.handle(event)
        for command in stored.commands:
            run.on_command(command)
        return run

    async def _take_over(self, records: list[NodeRecord]) -> None:
        """Keeps the pools' slots of work that goes on, and ends the runs that a lost step had started."""
        handed_over = [each for each in records if each.status == ActionStatus.RUNNING and each.handed_to]
        awaited = {each.external_id for each in handed_over}
        going_on = [each.name for each in handed_over if each.handed_to != StartFanOut.kind]

        def end_children(connection: sa.Connection) -> list[str]:
            lost = [child.id for child in runs.children_of(connection, self.id) if child.id not in awaited]
            return [
                each
                for child in lost
                for each in run_writes.abort(
                    connection, child, RunStatus.KILLED, "the step that started it was lost"
                )
            ]

        ended = await self.commit(end_children)
        await asyncio.gather(*(self.runner.sweeper.sweep_everywhere(f"{run_id}.") for run_id in ended))
        # Last, since those runs may have been using this one's slots.
        self.taken_over = await self.commit(
            lambda connection: pools.take_over(connection, self.id, going_on, self.runner.owner)
        )

    async def load_child(
        self, run_id: str, first_events: Callable[[], list[events.Event]], ticket: Ticket | None
    ) -> Self:
        tickets = self.parent_tickets | ({ticket.pool: ticket} if ticket else {})
        root = self.live_runs.get(self.row.root_id, self)
        root._descendants.add(run_id)
        if len(root._descendants) > limits.current().subworkflows:
            root.handle(
                events.Failed(limits.exceeded("subworkflows", "it has more than {} sub-workflows under way"))
            )
        child = await type(self).load(self.runner, self.live_runs, run_id, first_events, tickets)
        child.final_state.add_done_callback(lambda _: root._descendants.discard(run_id))
        return child

    def _execute(self, instruction: events.Instruction) -> None:
        match instruction:
            case events.Submit(node, ticket, after):
                self.attempts[ticket] = ActionAttempt(self, node, ticket)
                self.attempts[ticket].submit_after(list(filter(None, map(self.attempts.get, after))))
            case events.Rejoin(node, ticket):
                self.attempts[ticket] = ActionAttempt(self, node, ticket)
                self.attempts[ticket].rejoin(self.taken_over.pop(node, None))
            case events.Cancel(ticket) if ticket in self.attempts:
                self.attempts[ticket].withdraw()
                self.forget_attempt(ticket)
            case events.Stop(ticket) if ticket in self.attempts:
                self.attempts[ticket].stop()
            case events.WakeAt(node, at):
                self.spawn(self._fire_timer(node, at))
            case events.CleanUp() if not self.cleanups.is_due.is_set():
                self.cleanups.is_due.set()
                self.spawn(self._clean_up())
            case events.SaveRun(state) if state.status.ended:
                self._unload(state)
            case events.SaveRun():
                for waiter in [attempt.waiter for attempt in self.attempts.values() if attempt.waiter]:
                    waiter.on_change()

    async def _clean_up(self) -> None:
        is_killed = self.machine.state.verdict == RunStatus.KILLED
        error = await self.cleanups.wait(_CLEANUP_AFTER_KILL if is_killed else _CLEANUP_SECONDS)
        self.handle(events.CleanedUp(error and self.secrets.masker.text(error)))

    async def _fire_timer(self, node: str, at: float) -> None:
        await asyncio.sleep(at - time.time())
        self.handle(events.TimerFired(node), at=at)

    def forget_attempt(self, ticket: int) -> None:
        if attempt := self.attempts.pop(ticket, None):
            attempt.release_successors()

    def _unload(self, state: RunState) -> None:
        self.live_runs.pop(self.id, None)
        was_handed_over = self.runner.variables.pop(self.id, None) is not None
        if was_handed_over and (port := self.runner.notice_port):
            end_notices.send(port, self.id)
        for handle in list(self.runner.tasks.values()):
            if isinstance(handle, TaskHandle) and handle.run is self:
                handle.force() if handle.at else handle.withdraw()
                handle.close()
        if self.runner.pools.tickets_of(self.id):
            self.runner.spawn(self._leave_pools())
        for ticket in list(self.attempts):
            self.forget_attempt(ticket)
        for task in self._background:
            task.cancel()
        self.final_state.set_result(state)
        self.runner.poll_now.set()

    async def _leave_pools(self) -> None:
        """Frees the slots of attempts that an abort has cut off, once their processes are gone."""
        tickets = self.runner.pools.tickets_of(self.id)
        await self.runner.sweeper.sweep_everywhere(f"{self.id}.")
        for ticket in tickets:
            self.runner.pools.shrink(ticket, 0)

    def _abort(self, error: BaseException) -> None:
        """Ends this run and its sub-workflows here, after a bug in rayflow or the loss of the lease."""
        if self.final_state.done():
            return
        reason = self.secrets.masker.text(f"its runner failed with {type(error).__name__}: {error}")
        self._unload(RunState(RunStatus.FAILED, error=reason))
        for child in [run for run in self.live_runs.values() if run.row.parent_id == self.id]:
            child._abort(error)
        if not isinstance(error, run_queue.LeaseLostError):
            _log.error("%s failed", self.id, exc_info=error)
            self.commit(lambda connection: run_writes.abort(connection, self.id, RunStatus.FAILED, reason))

    # Commands

    def on_command(self, command: RunCommand) -> None:
        if command.id in self._seen_commands:
            return
        self._seen_commands.add(command.id)
        done = partial(commands.finish, command_id=command.id)
        match command.verb:
            case Verb.KILL:
                self.handle(
                    events.Killed(command.arguments.get("reason") or f"killed by {command.user}"), done
                )
            case Verb.SUSPEND:
                self.handle(events.Suspended(), done)
            case Verb.RESUME:
                self.handle(events.Resumed(), done)
            case _:
                self.spawn(self._forward_command(command))

    async def _forward_command(self, command: RunCommand) -> None:
        """Passes a command to the waiter of the node that it names, and stores the reply."""
        reply = None
        for attempt in list(self.attempts.values()):
            if attempt.waiter and attempt.node == command.arguments.get("node"):
                reply = await attempt.waiter.on_command(command)
        with suppress(run_queue.LeaseLostError):
            await self.commit(
                lambda connection: commands.finish(connection, command.id, self.secrets.masker.value(reply))
            )

    # Its turn

    def unstarted(self) -> Iterator[tuple[str, Placement]]:
        if self.machine.state.status != RunStatus.RUNNING:
            return
        in_line = {each.node for each in self.attempts.values() if each.waits_for_pool}
        for name in self.machine.active:
            record, task = self.machine.records[name], self.spec.workflow.nodes[name]
            if (
                record.status == ActionStatus.PREP
                and (record.retry_at or 0) <= time.time()
                and name not in in_line
            ):
                yield name, placement.placement_of(task) if isinstance(task, Action) else Placement()

    @property
    def is_in_backlog(self) -> bool:
        """Whether it waits for a worker or a pool. A run that no node can serve would do so for ever."""
        can_run = (
            placement.capacity(self.runner.nodes, wanted, per_node=1) for _, wanted in self.unstarted()
        )
        return any(can_run) or any(each.waits_for_pool for each in self.attempts.values())

    def demands(self) -> Iterator[tuple[str, Placement, int]]:
        """Each action that wants workers, with what one needs, and how many."""
        nodes = self.spec.workflow.nodes
        yield from ((name, wanted, 1) for name, wanted in self.unstarted() if isinstance(nodes[name], Action))
        for attempt in self.attempts.values():
            if attempt.waiter and (demand := attempt.waiter.demand()):
                yield attempt.node, *demand

    def take_turns(self, allowed: Mapping[str, int]) -> None:
        """`allowed` has how many tasks of an action may wait in Ray. Any other action has no limit."""
        for attempt in self.attempts.values():
            if attempt.waiter:
                attempt.waiter.allow(allowed.get(attempt.node))
        # One that its pool has let in would lose its place there.
        deferred = frozenset(
            name
            for name, count in allowed.items()
            if not count
            and self.machine.records[name].status == ActionStatus.PREP
            and not pool_of(self.spec.workflow.nodes[name])
        )
        if deferred != self.machine.deferred:
            self.handle(events.Deferred(deferred))

    # What the run waits for

    def questions(self) -> list[str]:
        return [
            each
            for attempt in self.attempts.values()
            if attempt.waiter
            for each in attempt.waiter.questions()
        ]

    def publish_waits(self) -> None:
        """Stores the reasons that have held since the last call, so that a brief wait costs no write."""
        before = self._noticed
        self._noticed = list(map(self.secrets.masker.text, islice(self._wait_reasons(), _MOST_REASONS)))
        lasting = tuple(reason for reason in self._noticed if reason in before)
        if lasting != self._published and not self.machine.state.status.ended:
            self._published = lasting
            saved = self.commit(partial(run_writes.update, run_id=self.id, waiting_for=lasting))
            saved.add_done_callback(self._abort_on_error)

    def _wait_reasons(self) -> Iterator[str]:
        if self.runner.relay.is_full:
            yield f"room on the disk that holds {self.runner.settings.storage}"
        if self.cleanups.is_due.is_set():
            yield "its workers to clean up"
        for attempt in self.attempts.values():
            yield from (f"{attempt.node}: {reason}" for reason in attempt.waiting_for())
        unstarted = dict(self.unstarted())
        for name in self.machine.active if self.machine.state.status == RunStatus.RUNNING else ():
            record, task = self.machine.records[name], self.spec.workflow.nodes[name]
            if record.retry_at and record.retry_at > time.time():
                yield f"{name}: its retry at {format_time(datetime.fromtimestamp(record.retry_at, UTC))}"
            elif name in unstarted and isinstance(task, Action):
                turn = ", after other apps' turns" if name in self.machine.deferred else ""
                yield f"{name}: {placement.waits_for(self.runner.nodes, unstarted[name])}{turn}"
