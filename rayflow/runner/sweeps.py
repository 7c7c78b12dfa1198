"""Makes sure that no process of a task is left on a node, before its work runs again or its slot is freed.

A node that cannot be reached may be running yet. Its workers then exit by themselves, once their runner has
been silent for a lease. So where a sweep cannot be made, that much time takes its place.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

import ray

from rayflow.cluster import placement, ray_internals
from rayflow.model.policy import Placement
from rayflow.protocol.messages import SweepResult
from rayflow.worker import tasks

_POLL = 0.5
_MARGIN = 2.5
"""A worker outlasts its silent runner's lease by a second, and then its programs must end."""


def longest_survival(lease: float) -> float:
    """The seconds for which a task's processes can run on after they were cut off from their runner."""
    return lease + _MARGIN


class Sweeper:
    def __init__(
        self, store_id: str, lease: float, list_nodes: Callable[[], Awaitable[list[placement.NodeInfo]]]
    ) -> None:
        self._store_id, self._survival, self._list_nodes = store_id, longest_survival(lease), list_nodes

    async def sweep(self, node: str, mark: str) -> SweepResult:
        """Kills every process with that mark on the node. Returns when they are gone."""
        deadline = time.monotonic() + self._survival
        while swept := await self._try(node, mark):
            if not (error := swept.exception()):
                return swept.result()
            # A node on which the sweep's own code fails can have run no task either.
            if isinstance(error, ray.exceptions.RayTaskError) or time.monotonic() > deadline:
                return SweepResult()
            await asyncio.sleep(_POLL)
            if not await self._is_alive(node):
                break
        await self._outwait(node)
        return SweepResult()

    async def sweep_everywhere(self, mark: str) -> None:
        nodes = placement.in_group(await self._list_nodes(), None)
        await asyncio.gather(self._outwait(None), *(self.sweep(node.id, mark) for node in nodes))

    async def _try(self, node: str, mark: str) -> asyncio.Future[SweepResult] | None:
        """A sweep that has ended, well or not. None if the node has died."""
        options = placement.ray_options(Placement(), shares={}, node=node)
        ref = tasks.sweep.options(**options).remote(self._store_id, mark)
        swept: asyncio.Future[SweepResult] = asyncio.wrap_future(ref.future())
        while not (await asyncio.wait([swept], timeout=_POLL))[0]:
            if not await self._is_alive(node):
                ray.cancel(ref)
                swept.add_done_callback(asyncio.Future.exception)
                return None
        return swept

    async def _is_alive(self, node: str) -> bool:
        return any(each.id == node and each.alive for each in await self._list_nodes())

    async def _outwait(self, node: str | None) -> None:
        """Waits until no task can be running on that node, or on any, if Ray has lost touch with it."""
        lost = await asyncio.to_thread(ray_internals.lost_nodes)
        if times := [at for each, at in lost.items() if node in (None, each)]:
            await asyncio.sleep(self._survival - max(0, time.time() - max(times)))
