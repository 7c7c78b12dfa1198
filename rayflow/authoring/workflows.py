"""`@rf.workflow`, and running its body to see what it calls."""

import functools
import inspect
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, overload

from rayflow.authoring import arguments, mocked_steps, references
from rayflow.authoring.calls import Freeze, Output, Trace, tracing
from rayflow.authoring.copies import copy_of, is_data
from rayflow.authoring.decorated import Decorated, P, R
from rayflow.authoring.failure import Failure
from rayflow.authoring.items import check_items, frozen_items
from rayflow.authoring.mapped_call import placed, slot_for
from rayflow.authoring.nominal import RunTime
from rayflow.authoring.processor_action import plain_options
from rayflow.authoring.steps import Step, as_step
from rayflow.authoring.workflow_map import for_each
from rayflow.model.errors import InputError

if TYPE_CHECKING:
    from rayflow.authoring.datasets import Dataset, Instances
    from rayflow.authoring.schedules import Timing
    from rayflow.model.dataset import Instance


class Workflow(Decorated[P, R]):
    """What `@rf.workflow` makes. A call in another workflow's body is a sub-workflow. Any other call runs it
    in this process, with no Ray, retries or records.

    Example:
        >>> rf.workflow(lambda text: rf.step(len)(text))("four")
        4
    """

    _kind = "workflow"
    _produces: "Iterable[Instances | Dataset]" = ()
    """Also for a workflow that was pickled before there was such an option."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        name: str | None = None,
        schedule: "Timing | None" = None,
        wait_for: "Iterable[Instances | Dataset]" = (),
        produces: "Iterable[Instances | Dataset]" = (),
        on_failure: Callable[[Failure], object] | None = None,
    ) -> None:
        super().__init__(function, name, {})
        if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
            raise InputError(f"{self.__name__}: a workflow is a plain function; its steps may be async")
        self._on_failure = on_failure
        self._timing = schedule
        self._wait_for = list(wait_for) if isinstance(wait_for, Iterator) else wait_for
        self._schedule = None
        if schedule is not None or wait_for:
            from rayflow.authoring.schedules import build_schedule

            self._schedule = build_schedule(schedule, self._wait_for)
        if produces:
            self._produces = list(produces) if isinstance(produces, Iterator) else produces
            self._outputs(datetime.now(UTC), None, {})  # A mistake is reported on the line that made it.
        self._stamp = self._stamp_of_file()
        mocked_steps.defined.add(self)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if trace := tracing():
            return cast(R, Output(trace.add(self._name, "workflow", self._payload(args, kwargs), {})))
        from rayflow.authoring.direct_call import run_here

        return cast(R, run_here(self, args, kwargs))

    def map(
        self,
        items: Iterable[Any],
        /,
        *others: Iterable[Any],
        concurrency: int | None = None,
        tolerance: int | str | None = None,
        **fixed: Any,
    ) -> list[R]:
        """Runs it as a sub-workflow for each item, as `Step.map` calls a step.

        Args:
            concurrency: The most sub-workflows at once.
            tolerance: Those that may fail: a count, or a share such as `"1%"`.
        """
        lists, name = (items, *others), self.__name__
        for each in lists:
            check_items(each, f"{name}.map")
        slot = slot_for(name, self._signature, len(lists), fixed)
        args, named = placed(slot, (None,) * len(lists))
        self._payload(args, {**fixed, **named})
        options = plain_options({"concurrency": concurrency, "tolerance": tolerance})
        each_run = Workflow(for_each, name=f"{self._name:.96}-map")
        frozen = frozen_items(lists, name, passes_failures=True)
        return cast(list[R], each_run(self, frozen, slot, fixed, options))

    def _stamp_of_file(self) -> int | None:
        path = Path(getattr(getattr(self.function, "__code__", None), "co_filename", ""))
        return path.stat().st_mtime_ns if path.is_file() else None

    def _is_stale(self) -> bool:
        """Whether its file was edited after it was imported."""
        return self._stamp != self._stamp_of_file()

    def _zone(self, tz: str | None) -> str | None:
        """`tz` is that of what starts it: a deployment's schedule, or the workflow that calls it."""
        return tz or (self._schedule.zone if self._schedule else None)

    def _outputs(
        self, nominal_time: datetime, tz: str | None, given: Mapping[str, Any]
    ) -> "tuple[Instance, ...]":
        """The instances that its run produces, at that time and with those parameters."""
        from rayflow.authoring.datasets import build_outputs
        from rayflow.authoring.produced import instances_of_run

        tz, dates = self._zone(tz) or "UTC", self._nominal.items()
        changed = {name: (default, given[name]) for name, default in dates if name in given}
        return (
            instances_of_run(build_outputs(self._produces, tz), nominal_time, tz, changed)
            if self._produces
            else ()
        )

    def _bind(self, params: Mapping[str, Any]) -> dict[str, Any]:
        return arguments.bind(self.function, params)

    def _defaults(self, nominal_time: datetime, tz: str | None) -> dict[str, Any]:
        declared = self._signature.parameters.items()
        plain = {name: each.default for name, each in declared if each.default is not each.empty}
        local = RunTime.of(nominal_time, self._zone(tz)).time
        return plain | {name: each.at(local) for name, each in self._nominal.items()}

    def _fresh(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """A copy of each default in use that the body could change, and so pass on to the next run."""
        given = self._signature.bind(*args, **kwargs).arguments
        by_name = (each for each in self._signature.parameters.values() if each.kind != each.POSITIONAL_ONLY)
        unset = (each for each in by_name if each.name not in given and is_data(each.default))
        return {each.name: copy_of(each.default) for each in unset}

    def _trace(
        self,
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
        nominal_time: datetime,
        freeze: Freeze,
        tz: str | None = None,
    ) -> Trace:
        trace = Trace(freeze, as_step, *RunTime.of(nominal_time, self._zone(tz)))
        with trace.active():
            _, args, kwargs = self._payload(args, kwargs)
            trace.close(trace.top, cast(Any, self.function)(*args, **self._fresh(args, kwargs), **kwargs))
            if self._on_failure:
                trace.on_failure = trace.handle(None, self._on_failure)
        return trace


def as_workflow(thing: Any) -> "Workflow[..., Any] | None":
    """A step by itself is a workflow that calls it."""
    if isinstance(thing, Step):
        return Workflow(thing, name=thing._name)
    return thing if isinstance(thing, Workflow) else None


def located(error: Exception, name: str) -> InputError:
    """What went wrong in a body, at the user's own line."""
    if not isinstance(error, InputError):
        return InputError(f"the body of {name} raised:\n{references.users_traceback(error)}")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if references.is_users(frame)]
    own = [frame for frame in frames if "-packages/" not in frame.filename] or frames
    where = f"{Path(own[-1].filename).name}:{own[-1].lineno}" if own else name
    return InputError(f"{where}: {error}")


@overload
def workflow(function: Callable[P, R], /) -> Workflow[P, R]: ...
@overload
def workflow(
    *,
    name: str | None = None,
    schedule: "Timing | None" = None,
    wait_for: "Iterable[Instances | Dataset]" = (),
    produces: "Iterable[Instances | Dataset]" = (),
    on_failure: Callable[[Failure], object] | None = None,
) -> Callable[[Callable[P, R]], Workflow[P, R]]: ...
def workflow(function: Any = None, /, **options: Any) -> Any:
    """Makes a function a workflow. Its body runs once for each run, to lay out the steps that it calls.

    Args:
        name: Its name in lists, and as a deployed app. By default, the function's.
        schedule: When it runs once it is deployed: a `Cron`, `Every`, `FixedDelay`, `Once` or `On`.
        wait_for: The data that each scheduled run waits for, such as `[orders.current(-1)]`.
        produces: The instances that a run writes. Its success writes their done flags and records a new
            version of each. A direct call and a sub-workflow do neither.
        on_failure: A function that is called with a `Failure` if a run fails.

    Raises:
        RayflowError: The function is `async` or a generator, or `wait_for` has no schedule.

    Example:
        >>> @rf.workflow(schedule=rf.Cron("30 2 * * *"))
        ... def lengths(text: str):
        ...     return rf.step(len).map(text.split())
        >>> lengths("to be kept")
        [2, 2, 4]
    """
    return functools.partial(Workflow, **options) if function is None else Workflow(function, **options)
