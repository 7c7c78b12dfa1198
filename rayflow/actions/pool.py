"""Runs an action's helper tasks across the cluster, and retries those that fail."""

from collections import Counter, deque
from collections.abc import Callable, Mapping

from rayflow.actions.context import ActionContext, PoolWork, TaskDone, TaskFailed
from rayflow.actions.programs import check_stop
from rayflow.files.filesystem import Files
from rayflow.model.errors import ActionError

_FREE_LOSSES = 3


class RetryingPool:
    """Runs named tasks, and retries each on its own."""

    def __init__(self, ctx: ActionContext) -> None:
        self._ctx = ctx
        self._pool = ctx.runner.pool(ctx.body)
        self.width = max(self._pool.width(), 1)
        self.launches: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self._losses: Counter[str] = Counter()

    def run(
        self, tasks: Mapping[str, Callable[[int], PoolWork]], *, attempts: int, at_once: int | None = None
    ) -> dict[str, TaskDone]:
        """Each task is made from the number of its attempt. Raises ActionError if one fails for good."""
        waiting, done = deque(tasks), dict[str, TaskDone]()
        running: dict[int, str] = {}
        try:
            while waiting or running:
                check_stop(self._ctx)
                # More than fit, so that no CPU idles. Not all of them, so that other runs can start.
                while waiting and len(running) < (at_once or 2 * self.width):
                    name = waiting.popleft()
                    running[self._pool.submit(tasks[name](self.launches[name]))] = name
                    self.launches[name] += 1
                for number, ending in self._pool.wait(0.05).items():
                    name = running.pop(number)
                    if isinstance(ending, TaskDone):
                        done[name] = ending
                    else:
                        self._count_failure(name, ending, attempts)
                        waiting.appendleft(name)
        finally:
            self._pool.cancel()
        return done

    def _count_failure(self, name: str, ending: TaskFailed, attempts: int) -> None:
        is_free = ending.was_lost and self._losses[name] < _FREE_LOSSES
        (self._losses if is_free else self.failures)[name] += 1
        if self.failures[name] >= attempts:
            times = "" if self.launches[name] == 1 else f" {self.launches[name]} times"
            raise ActionError("JA018", f"{name} failed{times}: {ending.cause}")
        self._ctx.say(f"{name} will be tried again: {ending.cause}")


def require_shared(files: Files, folder: str, wanted: str) -> None:
    """Checks that this node sees `folder`, which the action made. Otherwise it would write locally."""
    if not files.is_dir(folder):
        raise ActionError("JA018", f"{files.describe(wanted)} is not on a filesystem that the nodes share")
