"""A run in its runner: events go to the state machine, and its instructions to the store and to Ray."""

import asyncio
import logging
import pickle
import time
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import islice
from typing import Any

import sqlalchemy as sa

from rayflow.cluster import placement, worker_sets
from rayflow.engine import workflow_events as events
from rayflow.engine.workflow import WorkflowMachine
from rayflow.model.graph import Action, Placement
from rayflow.model.run import NodeRecord, RunSpec, RunState
from rayflow.model.secret_detection import secrets_of
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.model.units import format_time
from rayflow.runner.action_attempt import Turn
from rayflow.runner.context import RunnerContext
from rayflow.runner.live_secrets import LiveSecrets
from rayflow.runner.value_refs import Handoffs
from rayflow.store import commands, run_secrets, runs
from rayflow.store.commands import RunCommand, Verb

Work = Callable[[sa.Connection], object]

_MOST_REASONS = 20
_log = logging.getLogger(__name__)


class LiveRun:
    def __init__(
        self, desk: RunnerContext, row: runs.RunRow, spec: RunSpec, records: list[NodeRecord]
    ) -> None:
        self.desk, self.row, self.id, self.spec = desk, row, row.id, spec
        self.spec_key = f"{row.id}/{row.number}"
        self.machine = WorkflowMachine(spec.workflow, row.state, records)
        self.turns: dict[int, Turn] = {}
        self.handoffs = Handoffs(spec.workflow)
        root = desk.runs.get(row.root_id)
        self.secrets: LiveSecrets = root.secrets if root else LiveSecrets(desk, row.root_id)
        self.over: asyncio.Future[RunState] = asyncio.get_running_loop().create_future()
        self._settled: dict[int, asyncio.Event] = {}
        self._background: set[asyncio.Task[None]] = set()
        self._obeyed: set[int] = set()
        self._published = row.waiting_for or ()
        self._noticed: list[str] = []

    @classmethod
    async def take_up(
        cls, desk: RunnerContext, run_id: str, first: Callable[[], list[events.Event]] = list
    ) -> "LiveRun":
        """For a run that this runner has claimed. `first` is handled before any task of it can begin."""

        def read(connection: sa.Connection) -> tuple[Any, ...]:
            row, waiting = runs.get(connection, run_id), commands.pending(connection, [run_id])
            spec, secrets = runs.spec_of(connection, run_id), run_secrets.of(connection, run_id)
            return row, spec, runs.records_of(connection, run_id), waiting, secrets

        row, spec, records, waiting, secrets = await desk.read(read)
        run = cls(desk, row, spec, records)
        run.secrets.note(secrets)
        if secrets and run_id == row.root_id and not (records or row.number):
            run.secrets.began_encrypted = True
        if row.state.status.ended:
            run.over.set_result(row.state)
            return run
        await run.secrets.learn(secrets_of(spec))  # An older store may not have noted them yet.
        if any(record.status == ActionStatus.RUNNING for record in records):
            nodes = placement.in_group(await desk.refresh_nodes(), None)
            await asyncio.gather(*(desk.sweep(node.id, f"{run_id}.") for node in nodes))
        desk.runs[run_id] = run
        for event in (events.Adopted(), *first()):
            run.handle(event)
        for command in waiting:
            run.obey(command)
        return run

    @cached_property
    def pickled_spec(self) -> bytes:
        return pickle.dumps(self.spec)

    def code_of(self, action: Action) -> Mapping[str, Any]:
        """Its tasks' runtime environment."""
        if not action.imports_code:
            return self.spec.code.runtime_env
        cpus = action.policy.placement.cpus
        return worker_sets.environment(self.spec.code.runtime_env, self.worker_set, cpus)

    @cached_property
    def worker_set(self) -> str:
        """A Python sub-workflow shares its parent's workers, as it shares its process in a direct call."""
        parent = self.desk.runs.get(self.row.parent_id or "")
        if parent and parent.spec.code == self.spec.code and self.spec.workflow.is_traced:
            return parent.worker_set
        self.desk.worker_sets.add(name := self.desk.spares.take(self.spec.code.runtime_env))
        self.over.add_done_callback(lambda _: self.desk.worker_sets.discard(name))
        return name

    def handle(self, event: events.Event, also: Work | None = None, *, at: float = 0) -> asyncio.Future[None]:
        """Nothing follows from an event until it is committed, and `also` with it."""
        instructions = [] if self.over.done() else self.machine.handle(event, max(time.time(), at))
        records = [each.record for each in instructions if isinstance(each, events.SaveNode)]
        states = [each.state for each in instructions if isinstance(each, events.SaveRun)]

        def save(connection: sa.Connection) -> None:
            if also:
                also(connection)
            runs.save_records(connection, self.id, records)
            if states and states[-1].status.ended:
                runs.finish(connection, self.id, states[-1])
            elif states:
                runs.save_state(connection, self.id, states[-1])

        async def encrypt_and_save() -> None:
            # Before the end is committed: a crash then repeats this, and no rerun can be writing meanwhile.
            await self.secrets.encrypt_earlier_files()
            await self.commit(save)

        committed: asyncio.Future[None]
        if self.secrets.known and states and states[-1].status.ended and self.id == self.row.root_id:
            committed = asyncio.create_task(encrypt_and_save())
        else:
            committed = self.commit(save if records or states or also else None)
        committed.add_done_callback(partial(self._carry_out, instructions))
        return committed

    def commit(self, work: Callable[[sa.Connection], Any] | None) -> asyncio.Future[Any]:
        return self.desk.journal.commit(self.row.lease, work)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        task.add_done_callback(self._check)

    def _check(self, future: asyncio.Future[Any]) -> None:
        if not future.cancelled() and (error := future.exception()):
            self._break(error)

    def _carry_out(self, instructions: list[events.Instruction], committed: asyncio.Future[None]) -> None:
        self._check(committed)
        try:
            for instruction in instructions:
                if not self.over.done():
                    self._follow(instruction)
        except Exception as error:
            self._break(error)

    def _follow(self, instruction: events.Instruction) -> None:
        match instruction:
            case events.Submit(node, ticket, after):
                self.turns[ticket] = Turn(self, node, ticket)
                self.turns[ticket].submit([self.turns[each] for each in after if each in self.turns])
            case events.Rejoin(node, ticket):
                self.turns[ticket] = Turn(self, node, ticket)
                self.turns[ticket].rejoin()
            case events.Cancel(ticket) if ticket in self.turns:
                self.turns[ticket].withdraw()
                self.retire(ticket)
            case events.Stop(ticket) if ticket in self.turns:
                self.turns[ticket].stop()
            case events.WakeAt(node, at):
                self.spawn(self._wake(node, at))
            case events.SaveRun(state) if state.status.ended:
                self._leave(state)
            case events.SaveRun():
                for waiter in [turn.waiter for turn in self.turns.values() if turn.waiter]:
                    waiter.reconsider()

    async def _wake(self, node: str, at: float) -> None:
        await asyncio.sleep(at - time.time())
        self.handle(events.TimerFired(node), at=at)

    def retire(self, ticket: int) -> None:
        self.turns.pop(ticket, None)
        if settled := self._settled.pop(ticket, None):
            settled.set()

    async def settled(self, ticket: int) -> None:
        if ticket in self.turns:
            await self._settled.setdefault(ticket, asyncio.Event()).wait()

    def _leave(self, state: RunState) -> None:
        self.desk.runs.pop(self.id, None)
        self.desk.variables.pop(self.id, None)
        for errand in [each for each in self.desk.errands.values() if each.run is self]:
            errand.force() if errand.at else errand.withdraw()
            errand.close()
        for ticket in list(self.turns):
            self.retire(ticket)
        for task in self._background:
            task.cancel()
        self.over.set_result(state)
        self.desk.stirred.set()

    def _break(self, error: BaseException) -> None:
        """A fault of rayflow's own, or a lost lease, ends this run's work here and no other's."""
        if self.over.done():
            return
        reason = self.secrets.masker.text(f"its runner met {type(error).__name__}: {error}")
        self._leave(RunState(RunStatus.FAILED, error=reason))
        for child in [run for run in self.desk.runs.values() if run.row.parent_id == self.id]:
            child._break(error)
        if not isinstance(error, runs.LeaseLostError):
            _log.error("%s failed", self.id, exc_info=error)
            self.commit(lambda connection: runs.abort(connection, self.id, RunStatus.FAILED, reason))

    # Commands

    def obey(self, command: RunCommand) -> None:
        if command.id in self._obeyed:
            return
        self._obeyed.add(command.id)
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
                self.spawn(self._pass_on(command))

    async def _pass_on(self, command: RunCommand) -> None:
        """To the waiter of the node that it names."""
        reply = None
        for turn in list(self.turns.values()):
            if turn.waiter and turn.node == command.arguments.get("node"):
                reply = await turn.waiter.obey(command)
        with suppress(runs.LeaseLostError):
            await self.commit(
                lambda connection: commands.finish(connection, command.id, self.secrets.masker.value(reply))
            )

    # What it waits for

    def unstarted(self) -> Iterator[Placement]:
        """What each task needs that could begin now, if it had a worker."""
        if self.machine.state.status == RunStatus.RUNNING:
            for name in self.machine.active:
                record, task = self.machine.records[name], self.spec.workflow.nodes[name]
                if record.status == ActionStatus.PREP and (record.retry_at or 0) <= time.time():
                    yield placement.placement_of(task) if isinstance(task, Action) else Placement()

    def publish_waits(self) -> None:
        """Only what has held since the last call, so that a moment's wait costs no write."""
        noticed, self._noticed = (
            self._noticed,
            list(map(self.secrets.masker.text, islice(self._reasons(), _MOST_REASONS))),
        )
        lasting = tuple(reason for reason in self._noticed if reason in noticed)
        if lasting != self._published and not self.machine.state.status.ended:
            self._published = lasting
            saved = self.commit(lambda connection: runs.update(connection, self.id, waiting_for=lasting))
            saved.add_done_callback(self._check)

    def _reasons(self) -> Iterator[str]:
        if self.desk.relay.is_full:
            yield f"room on the disk that holds {self.desk.settings.storage}"
        for turn in self.turns.values():
            yield from (
                f"{turn.node}: {reason}" for reason in (turn.waiter.waiting_for() if turn.waiter else ())
            )
        for name in self.machine.active if self.machine.state.status == RunStatus.RUNNING else ():
            record, task = self.machine.records[name], self.spec.workflow.nodes[name]
            if record.retry_at and record.retry_at > time.time():
                yield f"{name}: its retry at {format_time(datetime.fromtimestamp(record.retry_at, UTC))}"
            elif record.status == ActionStatus.PREP and isinstance(task, Action):
                yield f"{name}: {placement.waits_for(self.desk.nodes, placement.placement_of(task))}"
