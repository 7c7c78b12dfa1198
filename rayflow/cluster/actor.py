"""The runner as Ray sees it.

Whoever looks an actor up imports its class. This one imports next to nothing, so that no worker loads SQL.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rayflow.settings import Settings


class RunnerActor:
    async def start(self, settings: "Settings", owner: str) -> None:
        from rayflow.cluster.runner import Runner

        self._runner = Runner()
        await self._runner.start(settings, owner)

    async def ask(self, method: str, *args: Any) -> Any:
        return await self._runner.answer(method, *args)
