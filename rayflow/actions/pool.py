"""Tasks that an action starts across the cluster, while its own task only directs them."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from rayflow.actions.context import ActionContext
from rayflow.actions.programs import check_stop
from rayflow.files.filesystem import Files
from rayflow.model.errors import ActionError, RayflowError

Work = Callable[[ActionContext], Iterator[Any]]
"""Runs on a worker with one CPU, a scratch folder of its own, and the action's files and log.

The last thing that it yields is its result. Whatever it yields before that stays in the cluster as parcels.
"""

_FREE_LOSSES = 3


class ParcelLostError(RayflowError):
    """The node that held a parcel is gone."""


class Parcel(Protocol):
    """A value that can be handed to another task unopened. It outlives the worker that made it."""

    def open(self) -> Any: ...


@dataclass(frozen=True, slots=True)
class Done:
    result: Any
    parcels: Sequence[Parcel]


@dataclass(frozen=True, slots=True)
class Failed:
    cause: str
    was_lost: bool = False
    """Whether it went with its worker or node, rather than by an error of its own."""


class Pool(Protocol):
    def width(self) -> int:
        """How many tasks the cluster could run at once."""

    def submit(self, work: Work) -> int: ...

    def wait(self, timeout: float) -> Mapping[int, Done | Failed]:
        """The tasks that have ended since the last call. None of their processes is left."""

    def cancel(self) -> None:
        """Ends every task, and returns when their processes are gone."""


class Crew:
    """Runs named tasks, and tries each again by itself if it fails."""

    def __init__(self, ctx: ActionContext) -> None:
        self._ctx = ctx
        self._pool = ctx.runner.pool(ctx.body)
        self.width = max(self._pool.width(), 1)
        self.launches: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self._losses: Counter[str] = Counter()

    def run(
        self, tasks: Mapping[str, Callable[[int], Work]], *, attempts: int, at_once: int | None = None
    ) -> dict[str, Done]:
        """Each task is made from the number of its attempt. Raises ActionError if one is given up."""
        waiting, done = deque(tasks), dict[str, Done]()
        running: dict[int, str] = {}
        try:
            while waiting or running:
                check_stop(self._ctx)
                # More than fit, so that no CPU idles. Not all of them, so that other runs get a turn.
                while waiting and len(running) < (at_once or 2 * self.width):
                    name = waiting.popleft()
                    running[self._pool.submit(tasks[name](self.launches[name]))] = name
                    self.launches[name] += 1
                for number, ending in self._pool.wait(0.05).items():
                    name = running.pop(number)
                    if isinstance(ending, Done):
                        done[name] = ending
                    else:
                        self._charge(name, ending, attempts)
                        waiting.appendleft(name)
        finally:
            self._pool.cancel()
        return done

    def _charge(self, name: str, ending: Failed, attempts: int) -> None:
        is_free = ending.was_lost and self._losses[name] < _FREE_LOSSES
        (self._losses if is_free else self.failures)[name] += 1
        if self.failures[name] >= attempts:
            times = "" if self.launches[name] == 1 else f" {self.launches[name]} times"
            raise ActionError("JA018", f"{name} failed{times}: {ending.cause}")
        self._ctx.say(f"{name} will be tried again: {ending.cause}")


def require_shared(files: Files, folder: str, wanted: str) -> None:
    """`folder` was made by the action's own task. A node that lacks it would write to a disk of its own."""
    if not files.is_dir(folder):
        raise ActionError("JA018", f"{files.describe(wanted)} is not on a filesystem that the nodes share")
