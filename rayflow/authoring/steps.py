"""`@rf.step`."""

import functools
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, MappingView
from copy import copy
from typing import Any, Protocol, Self, TypedDict, Unpack, cast, overload

from rayflow.authoring.calls import Output, tracing
from rayflow.authoring.decorated import Decorated, P, R, checked_name
from rayflow.authoring.failure import takes_failures
from rayflow.authoring.items import check_items, listed
from rayflow.authoring.nominal import in_direct_call, present
from rayflow.authoring.processor_action import plain_options
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.pool import Pool
from rayflow.model.units import Duration


class StepOptions(TypedDict, total=False):
    name: str
    retries: int
    retry_delay: Duration
    retry_backoff: float
    timeout: Duration | None
    grace: Duration
    num_cpus: float
    num_gpus: float
    memory: str | int
    resources: Mapping[str, float]
    group: str | None
    pool: Pool | str | None
    runtime_env: Mapping[str, Any] | None
    # These count only in a `map`, where retries and the timeout are each item's.
    concurrency: int | None
    node_concurrency: int | None
    threads: int | None
    rate: float | None
    tolerance: int | str | None


class Step(Decorated[P, R]):
    """What `@rf.step` makes. A call in a workflow's body gives an `Output`. Any other runs the function.

    Example:
        >>> rf.step(len).options(retries=2).map(["a", "bb"])
        [1, 2]
    """

    _kind = "step"

    def __init__(self, function: Callable[P, R], options: Mapping[str, Any]) -> None:
        super().__init__(function, options.get("name"), _checked(options))

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if trace := tracing():
            self._check_called_once()
            return cast(R, Output(trace.add(self._name, "step", self._payload(args, kwargs), self._options)))
        with in_direct_call(present()):
            return self.function(*args, **(self._payload(args, kwargs)[2] if self._nominal else kwargs))

    def map(self, items: Iterable[Any], /, **fixed: Any) -> list[R]:
        """Calls the step for each item, as a recorded subtask. Gives the values in the order of the items.

        Args:
            items: An iterable or an output. A DataFrame's or an Arrow table's items are its rows, as dicts.
            fixed: Arguments for every call. The item goes to the first parameter that these do not name.
        """
        check_items(items, f"{self.__name__}.map")
        slot = self._slot_of_item(fixed)
        origin, _, kwargs = self._payload(*(((), {**fixed, slot: None}) if slot else ((None,), fixed)))
        kwargs.pop(slot, None)
        if trace := tracing():
            is_transient = isinstance(items, Iterator | MappingView)
            is_for_failures = takes_failures(self.function, self._signature, slot)
            call = trace.add(self._name, "map", (origin, slot, kwargs), self._options, is_for_failures)
            trace.load_items(call, listed(items, self.__name__) if is_transient else items)
            return cast(list[R], Output(call))
        from rayflow.authoring.direct_call import map_here

        with in_direct_call(present()):
            return map_here(self, slot, kwargs, items)

    def _slot_of_item(self, fixed: Mapping[str, Any]) -> str | None:
        """None if the item goes by position."""
        for at, (name, each) in enumerate(self._signature.parameters.items()):
            if name not in fixed and each.kind is not each.VAR_KEYWORD:
                return None if at == 0 and each.kind is not each.KEYWORD_ONLY else name
        raise InputError(f"{self.__name__}.map leaves no parameter of {self.__name__} for the item")

    def options(self, **options: Unpack[StepOptions]) -> Self:
        """The same step with other options of `rf.step`. None takes an option away."""
        other = copy(self)
        other._name = checked_name(options.get("name", self._name))
        other._options = _checked({**self._options, **options})
        return other


def _checked(options: Mapping[str, Any]) -> dict[str, Any]:
    known = StepOptions.__optional_keys__
    for name in options.keys() - known:
        raise InputError(f"a step has no option '{name}'{did_you_mean(name, known)}")
    return plain_options({name: value for name, value in options.items() if name != "name"})


def as_step(function: Callable[..., Any]) -> Decorated[..., Any]:
    return function if isinstance(function, Decorated) else Step(function, {})


class _StepDecorator(Protocol):
    @overload
    def __call__(self, function: Callable[P, Coroutine[Any, Any, R]], /) -> Step[P, R]: ...
    @overload
    def __call__(self, function: Callable[P, R], /) -> Step[P, R]: ...


@overload
def step(function: Callable[P, Coroutine[Any, Any, R]], /, **options: Unpack[StepOptions]) -> Step[P, R]: ...
@overload
def step(function: Callable[P, R], /, **options: Unpack[StepOptions]) -> Step[P, R]: ...
@overload
def step(**options: Unpack[StepOptions]) -> _StepDecorator: ...
def step(function: Any = None, /, **options: Any) -> Any:
    """Makes a function a step: one recorded action of a workflow. It may be `async`, or a generator.

    Args:
        name: Its name in `status` and `logs`. By default, the function's.
        retries: How many more attempts it gets after a failure. A lost worker costs none.
        retry_delay: The wait before a retry, such as `"10s"`.
        retry_backoff: What that wait is multiplied by after each retry.
        timeout: The time that one attempt may take.
        grace: The time from the request to stop until its process is killed. 5 seconds by default.
        num_cpus, num_gpus, memory, resources: What it needs of a node. One CPU by default.
        group: The `rayflow.io/group` label of the nodes that it may run on.
        pool: A `Pool`, or the name of one. Each attempt, or each item of a `map`, waits for its turn there.
        runtime_env: Ray's runtime environment for this step alone, such as `{"pip": ["pendulum"]}`.
        concurrency, node_concurrency: In a `map`, the most items at once, in all and on one node.
        threads: In a `map`, the items at once in each worker.
        rate: In a `map`, the most items to start in a second.
        tolerance: In a `map`, the items that may fail: a count, or a share such as `"1%"`.

    Raises:
        RayflowError: An option is unknown, has a wrong value, or would have no effect.

    Example:
        >>> @rf.step(retries=3, retry_delay="10s")
        ... def double(n):
        ...     return 2 * n
        >>> double(4)
        8
    """
    return functools.partial(Step, options=options) if function is None else Step(function, options)
