"""The runs that a step starts with `rf.run` or `rf.submit`. They are its children, and end with its task."""

import asyncio
import pickle
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any, TypeVar

import sqlalchemy as sa

from rayflow.engine.workflow_events import Event, Killed
from rayflow.model.errors import RayflowError
from rayflow.model.run import RunSpec
from rayflow.protocol.messages import RerunChildRun
from rayflow.runner.pool_broker import Ticket
from rayflow.runner.run_context import RunContext
from rayflow.store import run_writes, runs

T = TypeVar("T")


class ChildRuns:
    def __init__(self, parent: RunContext) -> None:
        self._parent = parent
        self._going: dict[str, RunContext] = {}
        self._starting: set[asyncio.Task[Any]] = set()
        self._events: list[Event] = []
        """What a child that is still being loaded is told first."""

    @property
    def ids(self) -> list[str]:
        return list(self._going)

    async def start(self, spec: RunSpec, ticket: Ticket | None) -> str:
        return await self._as_starting(self._start(spec, ticket))

    async def rerun(self, asked: RerunChildRun, ticket: Ticket | None) -> RayflowError | None:
        async def reopen_and_load() -> RayflowError | None:
            runner, reopen = self._parent.runner, pickle.loads(asked.function)
            refusal: RayflowError | None = await asyncio.to_thread(reopen, runner.settings, runner.owner)
            if not refusal:
                await self._load(asked.run_id, ticket)
            return refusal

        return await self._as_starting(reopen_and_load())

    async def _as_starting(self, work: Coroutine[Any, Any, T]) -> T:
        self._starting.add(task := asyncio.create_task(work))
        task.add_done_callback(self._starting.discard)
        return await task

    async def _start(self, spec: RunSpec, ticket: Ticket | None) -> str:
        parent, row = self._parent, self._parent.row
        spec = replace(spec, depth=parent.spec.depth + 1, is_backfill=parent.spec.is_backfill)
        child_id: str = await parent.commit(run_writes.new_id)

        def create(connection: sa.Connection) -> None:
            if not runs.ids_starting(connection, child_id):
                ids = {"owner": row.owner, "parent_id": row.id, "root_id": row.root_id}
                run_writes.create(connection, child_id, spec, user=row.user, held=False, **ids)

        await parent.commit(create)
        await self._load(child_id, ticket)
        return child_id

    async def _load(self, child_id: str, ticket: Ticket | None) -> None:
        child = self._going[child_id] = await self._parent.load_child(child_id, lambda: self._events, ticket)
        child.final_state.add_done_callback(lambda _: self._going.pop(child_id))

    async def wait(self, run_id: str | None) -> None:
        if ends := [run.final_state for run in self._going.values() if run_id in (None, run.id)]:
            await asyncio.wait(ends)

    def kill(self) -> None:
        self._events = [Killed(f"stopped with the step of {self._parent.id} that started it")]
        for child in list(self._going.values()):
            child.handle(self._events[0])

    async def end(self) -> None:
        """Returns when none of their work is left."""
        if self._going or self._starting:
            self.kill()
            await asyncio.gather(*self._starting, return_exceptions=True)
            await self.wait(None)
