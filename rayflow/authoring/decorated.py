"""What `@rf.step` and `@rf.workflow` have in common."""

import functools
import inspect
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, ParamSpec, Self, TypeVar, cast

from rayflow.authoring.copies import Uncopied
from rayflow.authoring.nominal import Nominal, present
from rayflow.model.errors import InputError, did_you_mean

P = ParamSpec("P")
R = TypeVar("R")

_MAP_OPTIONS = frozenset({"concurrency", "node_concurrency", "threads", "rate", "tolerance", "max_failures"})


def checked_name(name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]{0,99}", name):
        raise InputError(f"name: expected up to 100 letters, digits, '_' and '-', not {name!r:.120}")
    return name


def name_of(function: Any) -> str:
    function = getattr(function, "func", function)  # A partial has no name of its own.
    return re.sub(r"\W", "", getattr(function, "__name__", type(function).__name__))[:100] or "step"


class Decorated(Uncopied, Generic[P, R]):
    """A function with a name and options, whose calls a workflow's body records."""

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
