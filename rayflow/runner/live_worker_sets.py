"""The worker sets that are in use. An idle worker of any other set exits."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import Any

from rayflow.model.run import Code

_LONGEST_WAIT = 60.0
_SETTLING_SECONDS = 1.0
"""Ray withdraws a cancelled task's request for a worker after it has failed the task."""


@dataclass(slots=True)
class _WorkerSet:
    code: Code
    workdir: str | None
    withdrawn: set[asyncio.Future[Any]] = field(default_factory=set)


class LiveWorkerSets:
    """A set outlasts its run while Ray still has withdrawn tasks for it.

    If a worker exits just as its raylet leases it for such a task, the raylet never frees that task's CPU.
    """

    def __init__(self) -> None:
        self._sets: dict[str, _WorkerSet] = {}

    def add(self, name: str, code: Code, workdir: str | None) -> None:
        self._sets[name] = _WorkerSet(code, workdir)

    def get(self, name: str) -> tuple[Code, str | None] | None:
        return (found.code, found.workdir) if (found := self._sets.get(name)) else None

    def keep_for(self, name: str, withdrawn: Awaitable[Any]) -> None:
        """`withdrawn` is the ref of a task that is being cancelled."""
        if found := self._sets.get(name):
            found.withdrawn.add(ending := asyncio.gather(withdrawn, return_exceptions=True))
            ending.add_done_callback(found.withdrawn.discard)

    async def release(self, name: str) -> None:
        if withdrawn := self._sets[name].withdrawn:
            await asyncio.wait(set(withdrawn), timeout=_LONGEST_WAIT)
            await asyncio.sleep(_SETTLING_SECONDS)
        del self._sets[name]
