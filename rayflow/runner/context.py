"""What everything inside one runner shares."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Mapping
from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

import ray
import sqlalchemy as sa

from rayflow.cluster import placement
from rayflow.cluster.worker_sets import Spares
from rayflow.model.graph import Placement
from rayflow.protocol.messages import Variables
from rayflow.protocol.storage_relay import Relay
from rayflow.runner.group_commit import GroupCommitter
from rayflow.settings import Settings
from rayflow.store.database import StoreUnavailableError
from rayflow.store.store import Store
from rayflow.worker import tasks
from rayflow.worker.cleanup import Remains

if TYPE_CHECKING:
    from rayflow.runner.live_run import LiveRun
    from rayflow.runner.task_handle import TaskHandle

T = TypeVar("T")

_CONTROL_TASKS = 4
"""Decisions and the like, per node. They have places of their own, so that long actions never delay them."""


class RunnerContext:
    def __init__(self, settings: Settings, store: Store, owner: str) -> None:
        self.settings, self.store, self.owner = settings, store, owner
        self.journal = GroupCommitter(store.database)
        self.relay = Relay(store.storage)
        self.actor = ray.get_runtime_context().current_actor
        self.nodes = placement.list_nodes()
        self.runs: dict[str, LiveRun] = {}
        self.errands: dict[int, TaskHandle] = {}
        self.numbers = count(1)
        self.spares = Spares({})
        self.worker_sets: set[str] = set()
        """The names of those whose run is live."""
        self.variables: dict[str, Variables] = {}
        """By root run. They may be secret, so they are never stored."""
        self.stirred = asyncio.Event()
        """Set when there may be a new command to read, or room for another run."""
        self._background: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._background.add(task)  # The loop itself holds only a weak reference.
        task.add_done_callback(self._background.discard)
        return task

    async def read(self, query: Callable[[sa.Connection], T]) -> T:
        """Off the loop. It waits for a database that is away."""

        def read() -> T:
            with self.store.database.read() as connection:
                return query(connection)

        while True:
            try:
                return await asyncio.to_thread(read)
            except StoreUnavailableError:
                await asyncio.sleep(0.5)

    async def refresh_nodes(self) -> list[placement.NodeInfo]:
        self.nodes = await asyncio.to_thread(placement.list_nodes)
        return self.nodes

    def is_alive(self, node: str) -> bool:
        return any(each.id == node and each.alive for each in self.nodes)

    def options_for(
        self,
        wanted: Placement | None,
        *,
        code: Mapping[str, Any] | None = None,
        node: str | None = None,
        shares: Mapping[str, float] | None = None,
    ) -> dict[str, Any]:
        """None is for rayflow's own short tasks."""
        if wanted is None:
            return placement.ray_options(
                Placement(), shares=placement.share_of_node("control", _CONTROL_TASKS)
            )
        light = {} if wanted.cpus or node else placement.share_of_node("light", self.settings.light_actions)
        options = placement.ray_options(wanted, shares={**light, **(shares or {})}, node=node, code=code)
        # Ray packs tasks that need no CPU onto one node. Spreading costs a lease per task, so not always.
        if light and len(placement.in_group(self.nodes, wanted.group)) > 1:
            options["scheduling_strategy"] = "SPREAD"
        return options

    def submit(self, number: int, options: Mapping[str, Any], after: list[Any]) -> Any:
        return _errand_with(json.dumps(options)).remote(self.owner, number, *after)

    async def sweep(self, node: str, mark: str) -> Remains:
        """Returns when nothing with that mark runs on the node, or the node is gone."""
        options = placement.ray_options(Placement(), shares={}, node=node)
        ref = tasks.sweep.options(**options).remote(self.store.id, mark)
        swept = asyncio.wrap_future(ref.future())
        while not (await asyncio.wait([swept], timeout=0.5))[0]:
            await self.refresh_nodes()
            if not self.is_alive(node):
                ray.cancel(ref)
                swept.add_done_callback(asyncio.Future.exception)
                return Remains()
        return Remains() if swept.exception() else swept.result()


@lru_cache(maxsize=256)
def _errand_with(options: str) -> Any:
    """Ray takes longer to check a task's options than to submit it."""
    return (tasks.step if "num_returns" in json.loads(options) else tasks.errand).options(
        **json.loads(options)
    )
