"""The runner as Ray sees it.

Whoever looks an actor up imports its class. This one imports next to nothing, so that no worker loads SQL.
"""

import os
import threading
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rayflow.settings import Settings


class RunnerActor:
    """Exits if it is not started in time. Until then it has no lease, so nobody would know to end it."""

    def __init__(self, timeout: float = 30.0) -> None:
        import rayflow.settings  # noqa: F401  # Slow on a starved node, and needed before `start` can begin.

        self._timeout = timeout
        self._exit_timer = _exit_after(timeout)

    async def start(self, settings: "Settings", owner: str) -> int:
        """Returns its process's id."""
        self._exit_timer.cancel()
        try:
            from rayflow.runner.runner import Runner

            self._runner = Runner()
            await self._runner.start(settings, owner)
        except Exception:
            _exit_after(self._timeout)  # A driver that is still there is told why first.
            raise
        return os.getpid()

    async def handle(self, request: Any) -> Any:
        return await self._runner.handle(request)


def _exit_after(seconds: float) -> threading.Timer:
    timer = threading.Timer(seconds, os._exit, [1])
    timer.daemon = True
    timer.start()
    return timer
