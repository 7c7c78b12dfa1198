"""`@rf.step`."""

import functools
import inspect
from collections.abc import Callable, Coroutine, Iterable, Mapping
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, Any, Protocol, Self, TypedDict, Unpack, cast, overload

from rayflow.authoring import mocked_steps, setups
from rayflow.authoring.arguments import finished
from rayflow.authoring.calls import Output, tracing
from rayflow.authoring.decorated import Decorated, P, R, checked_name
from rayflow.authoring.failure import takes_failures
from rayflow.authoring.items import Zipped, check_items, frozen_items
from rayflow.authoring.mapped_call import parameters_at, placed, slot_for
from rayflow.authoring.nominal import in_direct_call, present
from rayflow.authoring.processor_action import plain_options
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.options import MOST_THREADS
from rayflow.model.pool import Pool
from rayflow.model.units import Duration, parse_duration

if TYPE_CHECKING:
    from rayflow.authoring.results import Results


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
    cache: bool | Duration | None
    # These count only in a `map`, where retries and the timeout are each item's.
    concurrency: int | None
    node_concurrency: int | None
    threads: int | None
    rate: float | None
    tolerance: int | str | None
    max_failures: int | None


class AllStepOptions(StepOptions, total=False):
    batch: int | None
    setup: Callable[[], Any] | None


class Step(Decorated[P, R]):
    """What `@rf.step` makes. A call in a workflow's body gives an `Output`. Any other runs the function.

    Example:
        >>> rf.step(len).options(retries=2).map(["a", "bb"])
        [1, 2]
    """

    _kind = "step"

    _setup: Callable[[], Any] | None = None

    def __init__(self, function: Callable[P, R], options: Mapping[str, Any]) -> None:
        super().__init__(function, options.get("name"), _checked(options))
        self._setup = options.get("setup")
        mocked_steps.defined.add(self)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        given = self._with_setup(args, kwargs)
        if trace := tracing():
            self._check_called_once()
            return cast(R, Output(trace.add(self._name, "step", self._payload(args, given), self._options)))
        function = cast(Any, self.function)
        with in_direct_call(present()):
            given = self._payload(args, given)[2] if self._nominal else given
            if not self._setup:
                return cast(R, function(*args, **given))
            if inspect.iscoroutinefunction(function):
                return cast(R, setups.call_async(function, args, given))
            with setups.scope() as made:
                return cast(R, finished(function(*args, **made.filled(given))))

    def map(self, items: Iterable[Any], /, *others: Iterable[Any], **fixed: Any) -> list[R]:
        """Calls the step for each item, as a recorded subtask. Gives the values in the order of the items.

        Args:
            items: An iterable, an output or an `rf.parquet`. The items of a table are its rows, as dicts.
            others: More of the same length, for the step's next parameters.
            fixed: Arguments for every call. The item goes to the first parameter that these do not name.
        """
        lists = (items, *others)
        for each in lists:
            check_items(each, f"{self.__name__}.map")
        slot = slot_for(self.__name__, self._signature, len(lists), fixed)
        args, named = placed(slot, (None,) * len(lists))
        origin, _, kwargs = self._payload(args, self._with_setup(args, {**fixed, **named}))
        kwargs = {name: each for name, each in kwargs.items() if name not in named}
        parameters, options = parameters_at(self._signature, slot), dict(self._options)
        is_for_failures = takes_failures(self.function, parameters)
        if "batch" in options:
            from rayflow.authoring.batch_calls import form_of

            for parameter in parameters:
                form_of(self.function, parameter)
        if trace := tracing():
            if inspect.iscoroutinefunction(self.function) and "concurrency" in options:
                options.setdefault("threads", min(int(options["concurrency"]), MOST_THREADS))
            call = trace.add(self._name, "map", (origin, slot, kwargs), options, is_for_failures)
            trace.load_items(call, frozen_items(lists, self.__name__, passes_failures=not is_for_failures))
            return cast(list[R], Output(call))
        from rayflow.authoring.direct_call import map_here

        with in_direct_call(present()):
            return map_here(self, slot, kwargs, Zipped(lists, not is_for_failures) if others else items)

    @property
    def __signature__(self) -> inspect.Signature:
        """What a caller must give, which leaves out the setup's parameter."""
        declared = list(self._signature.parameters.values())
        named = [each for each in declared if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
        taken = [each for each in named if each.default is each.empty][-1:] if self._setup else []
        return self._signature.replace(parameters=[each for each in declared if each not in taken])

    def _with_setup(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Mapping[str, Any]:
        """The setup's value goes to the first parameter that is left. A test may fill that one itself."""
        if not self._setup:
            return kwargs
        declared = self._signature.parameters.values()
        named = [each for each in declared if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
        with suppress(TypeError):  # `_payload` has the message for that.
            given = self._signature.bind_partial(*args, **kwargs).arguments
            left = [each for each in named if each.name not in given]
            required = [each for each in declared if each.default is each.empty and each in named]
            # One with a default is the setup's only if no other could be: after an item, or by itself.
            optional = [each for each in left if each.default is None and len(required) <= 1]
            optional = optional if len(optional) == 1 else []
            if taker := next(iter([each for each in left if each in required] or optional), None):
                return {**kwargs, taker.name: setups.Setup.of(self._setup)}
            if len(given) == 1 and (left or len(declared) == 1) and (args or len(declared) > 1):
                raise InputError(
                    f"{self.__name__} has a setup, and no parameter for its value; add one with no default"
                )
        return kwargs

    def options(self, **options: Unpack[AllStepOptions]) -> Self:
        """The same step with other options of `rf.step`. None takes an option away."""
        other = copy(self)
        other._name = checked_name(options.get("name", self._name))
        other._options = _checked({**self._options, **options})
        other._setup = options.get("setup", self._setup)
        return other


if TYPE_CHECKING:

    class BatchStep(Step[..., Any]):
        """How a type checker sees a step with `batch`."""

        def map(self, items: Any, /, *others: Iterable[Any], **fixed: Any) -> "Results": ...


def _checked(options: Mapping[str, Any]) -> dict[str, Any]:
    known = AllStepOptions.__optional_keys__
    for name in options.keys() - known:
        raise InputError(f"a step has no option '{name}'{did_you_mean(name, known)}")
    if not ((setup := options.get("setup")) is None or callable(setup)):
        raise InputError(f"setup takes a function with no arguments, not {setup!r:.60}")
    plain = plain_options({k: v for k, v in options.items() if k not in ("name", "setup", "cache")})
    if (cache := options.get("cache")) is None or cache is False:
        return plain
    if "batch" in plain:
        raise InputError(
            "cache does not go with batch, whose rows have no record each; "
            "map over the files or the parts with a cached step that has no batch"
        )
    return {**plain, "cache": cache is True or _lifetime(cache)}


def _lifetime(cache: Any) -> float:
    try:
        if seconds := parse_duration(cache):
            return seconds
    except InputError as error:
        raise InputError(f"cache takes True or a duration: {error}") from None
    raise InputError("cache: a duration of zero would reuse nothing; leave the option out")


def as_step(function: Callable[..., Any]) -> Decorated[..., Any]:
    return function if isinstance(function, Decorated) else Step(function, {})


class _SetupDecorator(Protocol):
    @overload
    def __call__(self, function: Callable[..., Coroutine[Any, Any, R]], /) -> Step[..., R]: ...
    @overload
    def __call__(self, function: Callable[..., R], /) -> Step[..., R]: ...


class _StepDecorator(Protocol):
    @overload
    def __call__(self, function: Callable[P, Coroutine[Any, Any, R]], /) -> Step[P, R]: ...
    @overload
    def __call__(self, function: Callable[P, R], /) -> Step[P, R]: ...


@overload
def step(
    *, batch: int, setup: Callable[[], Any] | None = None, **options: Unpack[StepOptions]
) -> Callable[[Callable[..., Any]], "BatchStep"]: ...
@overload
def step(*, setup: Callable[[], Any], **options: Unpack[StepOptions]) -> _SetupDecorator: ...
@overload
def step(
    function: Callable[..., Any],
    /,
    *,
    batch: int,
    setup: Callable[[], Any] | None = None,
    **options: Unpack[StepOptions],
) -> "BatchStep": ...
@overload
def step(
    function: Callable[..., Any], /, *, setup: Callable[[], Any], **options: Unpack[StepOptions]
) -> Step[..., Any]: ...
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
        cache: Reuse the value of an earlier run with the same code and arguments; in a `map`, each item's.
            A duration such as `"7d"` is the most that it may be old. A direct call always runs.
        concurrency, node_concurrency: In a `map`, the most calls at once, in all and on one node. Those of
            an `async` step are coroutines in one worker.
        threads: In a `map`, the items at once in each worker.
        rate: In a `map`, the most items to start in a second.
        tolerance: In a `map`, the items that may fail: a count, or a share such as `"1%"`.
        max_failures: A `map` gives up once this many items have failed, and leaves the rest for a rerun.
        batch: In a `map`, the most items for one call. The function returns as many results, in order.
        setup: A function that runs once on each worker. Its value goes to the parameter after the item.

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
