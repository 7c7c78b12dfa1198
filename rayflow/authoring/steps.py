"""`@rf.step`."""

import functools
import inspect
import re
import sys
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, MappingView, Sequence
from copy import copy
from typing import Any, Generic, ParamSpec, Protocol, Self, TypedDict, TypeVar, Unpack, cast, overload

from rayflow.authoring.calls import Output, tracing
from rayflow.authoring.copies import Uncopied
from rayflow.authoring.failure import takes_failures
from rayflow.authoring.items import check_items, each_item
from rayflow.authoring.jobs import plain_options
from rayflow.authoring.nominal import Nominal, in_direct_call, present
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.units import Duration

P = ParamSpec("P")
R = TypeVar("R")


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
    # These count only in a `map`, where retries and the timeout are each item's.
    concurrency: int | None
    node_concurrency: int | None
    threads: int | None
    rate: float | None
    tolerance: int | str | None


_MAP_OPTIONS = frozenset({"concurrency", "node_concurrency", "threads", "rate", "tolerance"})


def checked_name(name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]{0,99}", name):
        raise InputError(f"name: expected up to 100 letters, digits, '_' and '-', not {name!r:.120}")
    return name


def name_of(function: Any) -> str:
    function = getattr(function, "func", function)  # A partial has no name of its own.
    return re.sub(r"\W", "", getattr(function, "__name__", type(function).__name__))[:100] or "step"


class Decorated(Uncopied, Generic[P, R]):
    """What a step and a workflow have in common."""

    _kind: str
    __name__: str
    __qualname__: str

    def __init__(self, function: Callable[P, R], name: str | None, options: Mapping[str, Any]) -> None:
        if not callable(function):
            raise InputError(
                f"@rf.{self._kind} goes on a function, not on {function!r:.60}; its options go by name"
            )
        functools.update_wrapper(cast(Any, self), function, updated=())
        self.__name__ = getattr(function, "__name__", name_of(function))
        self.__qualname__ = getattr(function, "__qualname__", self.__name__)
        self.function = function
        """The function as it was written."""
        self._name = name_of(function) if name is None else checked_name(name)
        self._options = options
        self._origin = self
        try:
            self._signature = inspect.signature(function)
        except ValueError:  # Some built-in functions have none.
            self._signature = inspect.signature(lambda *args, **kwargs: None)
        defaults = {name: each.default for name, each in self._signature.parameters.items()}
        self._nominal = {name: value for name, value in defaults.items() if isinstance(value, Nominal)}

    def _payload(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, ...]:
        try:
            given = self._signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            unknown = [name for name in kwargs if name not in self._signature.parameters]
            hint = did_you_mean(unknown[0], self._signature.parameters) if unknown else ""
            raise InputError(f"{self.__name__}() cannot be called so: {error}{hint}") from None
        time = present().time
        named = {**kwargs, **{name: each for name, each in self._nominal.items() if name not in given}}

        def dated(value: Any) -> Any:
            return value.at(time) if isinstance(value, Nominal) else value

        return self._origin, tuple(map(dated, args)), {name: dated(value) for name, value in named.items()}

    def _check_called_once(self) -> None:
        for option in _MAP_OPTIONS & self._options.keys():
            raise InputError(
                f"the option {option} counts only in {self.__name__}.map(...), and here {self.__name__} is "
                f"called by itself; use map, or call {self.__name__}.options({option}=None)(...)"
            )

    def __reduce_ex__(self, protocol: Any) -> Any:
        """By name where a worker can import it, so that the globals of its module need not be pickled."""
        found: Any = sys.modules.get(self.__module__) if self.__module__ != "__main__" else None
        for part in self.__qualname__.split("."):
            found = getattr(found, part, None)
        return self.__qualname__ if found is self else super().__reduce_ex__(protocol)

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __repr__(self) -> str:
        return f"<{self._kind} {self._name}{self._signature}>"


class Step(Decorated[P, R]):
    """A function that is one action when a workflow calls it, and a plain function anywhere else."""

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
        """Calls it for each item, as the first parameter that `fixed` does not name.

        Each call is a recorded subtask. Their values come as a list, in the order of the items.
        """
        check_items(items, f"{self.__name__}.map")
        slot = self._slot_of_item(fixed)
        origin, _, kwargs = self._payload(*(((), {**fixed, slot: None}) if slot else ((None,), fixed)))
        kwargs.pop(slot, None)
        if trace := tracing():
            is_transient = isinstance(items, Iterator | MappingView)
            is_for_failures = takes_failures(self.function, self._signature, slot)
            call = trace.add(self._name, "map", (origin, slot, kwargs), self._options, is_for_failures)
            trace.load_items(call, list(each_item(items)) if is_transient else items)
            return cast(list[R], Output(call))
        from rayflow.authoring.direct import map_here

        with in_direct_call(present()):
            return map_here(self, slot, kwargs, items)

    def _slot_of_item(self, fixed: Mapping[str, Any]) -> str | None:
        """None if the item goes by position."""
        for at, (name, each) in enumerate(self._signature.parameters.items()):
            if name not in fixed and each.kind is not each.VAR_KEYWORD:
                return None if at == 0 and each.kind is not each.KEYWORD_ONLY else name
        raise InputError(f"{self.__name__}.map leaves no parameter of {self.__name__} for the item")

    def options(self, **options: Unpack[StepOptions]) -> Self:
        """The same step with other options, or under another name. None takes an option away."""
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
    """Makes a plain or async function a step. Its value is saved before it counts as done."""
    return functools.partial(Step, options=options) if function is None else Step(function, options)
