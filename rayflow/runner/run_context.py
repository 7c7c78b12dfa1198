"""What the tasks and waiters of one run share: its state machine, and the commits of that machine's state."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, Self

import sqlalchemy as sa

from rayflow.cluster import worker_sets
from rayflow.engine import workflow_events as events
from rayflow.engine.fair_turns import Lane
from rayflow.engine.workflow import WorkflowMachine
from rayflow.model import runtime_env
from rayflow.model.graph import Action
from rayflow.model.policy import Placement
from rayflow.model.pool import Pool
from rayflow.model.records import NodeRecord, RunState
from rayflow.model.run import RunSpec
from rayflow.model.status import RunStatus
from rayflow.runner.cleanups import Cleanups
from rayflow.runner.context import RunnerContext
from rayflow.runner.live_secrets import LiveSecrets
from rayflow.runner.pool_broker import Ticket
from rayflow.runner.value_refs import ValueRefs
from rayflow.store import run_writes, runs

Write = Callable[[sa.Connection], Any]


class RunContext(ABC):
    """`LiveRun` completes it, by carrying out the machine's instructions."""

    def __init__(
        self,
        runner: RunnerContext,
        live_runs: dict[str, Self],
        row: runs.RunRow,
        spec: RunSpec,
        records: list[NodeRecord],
    ) -> None:
        self.runner, self.row, self.id, self.spec = runner, row, row.id, spec
        self.live_runs: dict[str, Self] = live_runs
        """All runs in this runner, by id."""
        self.spec_key = f"{row.id}/{row.number}"
        self.machine = WorkflowMachine(spec.workflow, row.state, records)
        self.value_refs = ValueRefs(spec.workflow)
        root = live_runs.get(row.root_id)
        self.secrets: LiveSecrets = root.secrets if root else LiveSecrets(runner, row.root_id)
        self.lane: Lane = root.lane if root else (row.name, row.rank)
        self.parent_tickets: dict[str, Ticket] = {}
        """By pool, the tickets that the attempts which wait for this run hold."""
        self.final_state: asyncio.Future[RunState] = asyncio.get_running_loop().create_future()
        self.cleanups = Cleanups()
        self._background: set[asyncio.Task[None]] = set()

    @abstractmethod
    async def load_child(
        self, run_id: str, first_events: Callable[[], list[events.Event]], ticket: Ticket | None
    ) -> "RunContext":
        """Starts or resumes a sub-workflow in this runner. `ticket` is that of the attempt that waits."""

    @abstractmethod
    def questions(self) -> list[str]:
        """The approvals that it waits for, in its sub-workflows too."""

    @abstractmethod
    def forget_attempt(self, ticket: int) -> None:
        """Drops an attempt that has ended, and releases the tasks that follow it."""

    @abstractmethod
    def _execute(self, instruction: events.Instruction) -> None: ...

    @abstractmethod
    def _abort(self, error: BaseException) -> None: ...

    def handle(
        self,
        event: events.Event,
        also: Write | None = None,
        *,
        at: float = 0,
        then: events.Event | None = None,
    ) -> asyncio.Future[None]:
        """Commits the event's changes together with `also`, and only then executes its instructions.

        `then` is a second event, which shares that commit.
        """
        happened = () if self.final_state.done() else filter(None, (event, then))
        instructions = [each for one in happened for each in self.machine.handle(one, max(time.time(), at))]
        records = [each.record for each in instructions if isinstance(each, events.SaveNode)]
        states = [each.state for each in instructions if isinstance(each, events.SaveRun)]

        def save(connection: sa.Connection) -> None:
            if also:
                also(connection)
            run_writes.save_progress(connection, self.id, records, states[-1] if states else None)

        async def encrypt_and_save() -> None:
            # Before the end is committed: a crash then repeats this, and no rerun can be writing meanwhile.
            await self.secrets.encrypt_earlier_files()
            await self.commit(save)

        committed: asyncio.Future[None]
        if self.secrets.known and states and states[-1].status.ended and self.id == self.row.root_id:
            committed = asyncio.create_task(encrypt_and_save())
        else:
            committed = self.commit(save if records or states or also else None)
        committed.add_done_callback(partial(self._on_committed, instructions))
        return committed

    def _on_committed(self, instructions: list[events.Instruction], committed: asyncio.Future[None]) -> None:
        self._abort_on_error(committed)
        try:
            for instruction in instructions:
                if not self.final_state.done():
                    self._execute(instruction)
        except Exception as error:
            self._abort(error)

    def commit(self, write: Write | None) -> asyncio.Future[Any]:
        """The write fails with `LeaseLostError` if another runner has taken the run."""
        return self.runner.committer.commit(self.row.lease, write)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Runs a coroutine until the run ends. An exception in it aborts the run."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        task.add_done_callback(self._abort_on_error)

    def _abort_on_error(self, future: asyncio.Future[Any]) -> None:
        if not future.cancelled() and (error := future.exception()):
            self._abort(error)

    @property
    def is_suspended(self) -> bool:
        return self.machine.state.status == RunStatus.SUSPENDED

    @cached_property
    def pickled_spec(self) -> bytes:
        return self.runner.spec_pickler.dumps(self.spec)

    def runtime_env_of(self, action: Action) -> Mapping[str, Any]:
        environment = runtime_env.merged(self.spec.code.runtime_env, action.policy.runtime_env)
        if not action.imports_code:
            return environment
        return worker_sets.environment(environment, self.worker_set, action.policy.placement.cpus)

    def request_ticket(self, pool: Pool, node: str, **options: Any) -> Ticket:
        of_parent = self.parent_tickets.get(pool.name)
        return self.runner.pools.request(pool, self.row, self.lane[0], node, of_parent=of_parent, **options)

    @cached_property
    def owner_of_workers(self) -> "RunContext":
        """A Python sub-workflow shares its parent's workers, as it shares its process in a direct call."""
        parent = self.live_runs.get(self.row.parent_id or "")
        if parent and parent.spec.code == self.spec.code and self.spec.workflow.is_traced:
            return parent.owner_of_workers
        return self

    @cached_property
    def worker_set(self) -> str:
        if self.owner_of_workers is not self:
            return self.owner_of_workers.worker_set
        name = self.runner.spares.take(self.spec.code.runtime_env)
        self.runner.worker_sets.add(name, self.spec.code, self.spec.workdir)
        self.final_state.add_done_callback(lambda _: self.runner.spawn(self.runner.worker_sets.release(name)))
        return name

    @abstractmethod
    def unstarted(self) -> Iterator[tuple[str, Placement]]:
        """Each node whose task waits only for a worker, with what it needs."""
