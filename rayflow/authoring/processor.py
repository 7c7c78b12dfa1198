"""The classes that users derive their processors from."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from rayflow.authoring.context import JobContext
from rayflow.authoring.items import each_item
from rayflow.model.errors import InputError


@dataclass(slots=True)
class ProcessResult:
    """What a processor's hook returns.

    Args:
        succeeded: False fails the task, with `result` as its error.
        result: It is recorded as text, and `each.value` in `reduce` gives it back with its type.

    Example:
        >>> failed = rf.ProcessResult(False, "no such order")
    """

    succeeded: bool
    result: Any = None


_Optional = ProcessResult | Awaitable[ProcessResult | None] | None


class Processor:
    """A job that runs on one node, on every node of a group, or once for each shard.

    It is built with no arguments. In a fan-out each worker thread builds its own. Any hook may be `async`.

    Example:
        >>> class Greet(rf.Processor):
        ...     def process(self, ctx):
        ...         return rf.ProcessResult(True, f"Hello, {ctx.params['name']}")
    """

    def pre_process(self, ctx: JobContext) -> _Optional:
        """Runs once, before anything else. If it fails, so does the job."""
        return None

    def process(self, ctx: JobContext) -> ProcessResult | Awaitable[ProcessResult]:
        """The work. An exception is a failure."""
        raise InputError(f"{type(self).__name__} has no process(self, ctx)")

    def process_batch(
        self, ctx: JobContext, tasks: list[Any]
    ) -> Iterable[ProcessResult] | Awaitable[Iterable[ProcessResult]]:
        """If defined, it takes the place of `process` for subtasks: a result for each task, in order."""
        raise InputError(f"{type(self).__name__} has no process_batch(self, ctx, tasks)")

    def on_open(self, ctx: JobContext) -> Any:
        """Runs once on each instance that does work, before its first task. If it fails, so does the job."""

    def on_close(self, ctx: JobContext) -> Any:
        """Undoes `on_open`, on the same thread, by the end of the run."""

    def post_process(self, ctx: JobContext) -> _Optional:
        """Runs once at the end, after failures too, but not after a kill."""
        return None

    def kill(self, ctx: JobContext) -> Any:
        """Called from another thread while `process` runs. After the grace period the worker is ended."""


class MapJobProcessor(Processor):
    """A job whose tasks can make subtasks, to any depth. `process` is called for the root and for each.

    Example:
        >>> class Squares(rf.MapJobProcessor):
        ...     def process(self, ctx):
        ...         if self.is_root_task(ctx):
        ...             return self.map(range(1000), "number")
        ...         return rf.ProcessResult(True, ctx.task**2)
    """

    _rayflow_spool: Callable[[Iterable[Any], str], None] | None = None

    def map(self, tasks: Iterable[Any], name: str) -> ProcessResult:
        """Makes a subtask of each item. They start once the task that made them has succeeded.

        The items of a DataFrame or an Arrow table are its rows, as dicts.
        """
        if self._rayflow_spool is None:  # Called by a test, with no run to take them.
            return ProcessResult(True, list(each_item(tasks)))
        self._rayflow_spool(tasks, name)
        return ProcessResult(True)

    def is_root_task(self, ctx: JobContext) -> bool:
        """Whether this is the first task, which no `map` made."""
        return ctx._setting.is_root

    def reduce(self, ctx: JobContext) -> _Optional:
        """Runs once, after every subtask has ended, with `ctx.task_results`. Its result is the job's."""
        return None

    def labels(self, task: Any) -> Mapping[str, Any] | None:
        """Labels to find a subtask by, such as a customer's id."""
        return None
