"""What all runs in one runner share: the store, the cluster's nodes, and the tasks that are in flight."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Iterable, Mapping
from functools import lru_cache, partial
from itertools import count
from typing import Any, Protocol, TypeVar

import ray
import sqlalchemy as sa

from rayflow.cluster import placement, worker_sets
from rayflow.cluster.worker_sets import Spares
from rayflow.engine.fair_turns import Lane
from rayflow.model.policy import Placement
from rayflow.protocol.messages import BeginTask, TaskSetup, Variables
from rayflow.protocol.spec_pickles import SpecPickler
from rayflow.protocol.storage_relay import StorageRelay
from rayflow.runner.group_commit import GroupCommitter
from rayflow.runner.live_worker_sets import LiveWorkerSets
from rayflow.runner.pool_broker import PoolBroker
from rayflow.runner.run_loader import RunLoader
from rayflow.runner.sweeps import Sweeper
from rayflow.settings import Settings
from rayflow.store.database import StoreUnavailableError
from rayflow.store.store import Store
from rayflow.worker import tasks

T = TypeVar("T")


class OpenTask(Protocol):
    """What a worker's requests about a task are routed to: a `TaskHandle`."""

    async def begin(self, request: BeginTask) -> TaskSetup | None: ...

    async def wait_for_orders(self, timeout: float) -> list[Any]: ...

    async def on_message(self, message: Any) -> Any: ...


class RunnerContext:
    def __init__(self, settings: Settings, store: Store, owner: str) -> None:
        self.settings, self.store, self.owner = settings, store, owner
        self.committer = GroupCommitter(store.database)
        self.loader = RunLoader(self.read)
        self.spec_pickler = SpecPickler()
        self.relay = StorageRelay(store.storage)
        self.actor = ray.get_runtime_context().current_actor
        self.nodes = placement.list_nodes()
        self.tasks: dict[int, OpenTask] = {}
        self.task_ids = count(1)
        self.fan_outs: dict[object, None] = {}
        """The waiters of those under way, the oldest first."""
        self.spares = Spares({}, partial(worker_sets.new_name, owner))
        self.worker_sets = LiveWorkerSets()
        self.pools = PoolBroker(self.committer, owner, settings.lease)
        self.sweeper = Sweeper(store.id, settings.lease, self.refresh_nodes)
        self.began_at: dict[str, float] = {}
        """When each app's last task began."""
        self.waiting_lanes: set[Lane] = set()
        """Those that wanted a worker when turns were last shared out. Empty while only one has runs."""
        self.turns_changed = asyncio.Event()
        """Set when a task begins or ends."""
        self.variables: dict[str, Variables] = {}
        """Environment variables, by root run. They may be secret, so they are never stored."""
        self.notice_port: int | None = None
        """Where the driver's process hears of the end of each run that it has handed over."""
        self.poll_now = asyncio.Event()
        """Set when there may be a new command to read, or room for another run."""
        self._background: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._background.add(task)  # The loop itself holds only a weak reference.
        task.add_done_callback(self._background.discard)
        return task

    async def read(self, query: Callable[[sa.Connection], T]) -> T:
        """Runs a query in a read transaction, waiting out an outage of the database."""

        def read() -> T:
            with self.store.database.read() as connection:
                return query(connection)

        return await retry_while_store_is_down(read)

    async def refresh_nodes(self) -> list[placement.NodeInfo]:
        self.nodes = await asyncio.to_thread(placement.list_nodes)
        return self.nodes

    def is_alive(self, node: str) -> bool:
        return any(each.id == node and each.alive for each in self.nodes)

    def options_for(self, wanted: Placement, node: str | None, shares: Mapping[str, float]) -> dict[str, Any]:
        """Ray's options for an action's task. One that needs no CPU comes under a cap per node."""
        light = {} if wanted.cpus or node else placement.share_of_node("light", self.settings.light_actions)
        options = placement.ray_options(wanted, shares={**light, **shares}, node=node)
        # Ray packs tasks that need no CPU onto one node. Spreading costs a lease per task, so not always.
        if light and len(placement.in_group(self.nodes, wanted.group)) > 1:
            options["scheduling_strategy"] = "SPREAD"
        return options

    def submit(self, task_id: int, options: Mapping[str, Any], after: Iterable[Any]) -> Any:
        return _task_with(json.dumps(options)).remote(self.owner, task_id, *after)

    def kill(self, node: str, mark: str) -> None:
        """Kills the worker of the task with that mark. Unlike `ray.cancel`, it needs no answer from it."""
        tasks.kill.options(**placement.ray_options(Placement(), shares={}, node=node)).remote(
            self.store.id, mark
        )


async def retry_while_store_is_down(work: Callable[[], T]) -> T:
    """Runs `work` on a thread, off the event loop."""
    while True:
        try:
            return await asyncio.to_thread(work)
        except StoreUnavailableError:
            await asyncio.sleep(0.5)


@lru_cache(maxsize=256)
def _task_with(options: str) -> Any:
    """Cached, because Ray takes longer to check a task's options than to submit it."""
    parsed = json.loads(options)
    return (tasks.step if "num_returns" in parsed else tasks.action).options(**parsed)
