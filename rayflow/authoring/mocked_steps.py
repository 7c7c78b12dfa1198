"""In a direct call, what a test has put in the place of a step or a sub-workflow gives an `Output` too."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from typing import Any
from weakref import WeakSet

from rayflow.authoring.calls import tracing
from rayflow.authoring.copies import is_a
from rayflow.authoring.decorated import Decorated

defined: WeakSet[Any] = WeakSet()
"""Every step and workflow. One that a test has replaced is still here, since the patch keeps it."""


@contextmanager
def as_steps(body: Callable[..., Any]) -> Iterator[None]:
    """Looks for replacements among the body's globals, and in the modules that define the steps."""
    of_body = getattr(inspect.unwrap(body), "__globals__", {})
    with ExitStack() as undo:
        for step in sorted(defined, key=lambda each: each.__module__ != of_body.get("__name__")):
            for names in (of_body, getattr(sys.modules.get(step.__module__), "__dict__", {})):
                if _replaces(mock := names.get(step.__qualname__), step, names):
                    undo.callback(names.__setitem__, step.__qualname__, mock)
                    names[step.__qualname__] = _calling(mock, step)
        yield


def _replaces(thing: Any, step: Any, names: dict[str, Any]) -> bool:
    if not callable(thing) or isinstance(thing, Decorated):
        return False
    if _is_mock(thing):
        return True
    # Not so the function that `rf.step(function)` was given, nor a later definition of that name.
    is_own = getattr(thing, "__qualname__", None) == step.__qualname__ or thing is step.function
    return names.get("__name__") == step.__module__ and not is_own


def _is_mock(thing: Any) -> bool:
    return is_a(thing, "unittest.mock", "NonCallableMock")


def _calling(mock: Any, step: Any) -> Any:
    """The step with the mock as its function, and without the setup, which only the real one needs.

    A workflow gets such a step as its body.
    """

    @functools.wraps(step.function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return mock(*args, **kwargs)

    other = copy(step)
    other._origin = other
    if step._kind == "workflow":
        other.function, other._on_failure = _in_a_step(call, step._name), None
    else:
        other.function, other._setup, other._signature = call, None, step.__signature__
    whole: Any = getattr(mock, "map", None)
    if _has_answer(whole):
        other.map = _in_a_step(lambda *args, **kwargs: whole(*args, **kwargs), step._name)
    return other


def _in_a_step(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        trace = tracing()
        return (trace.as_step(function).options(name=name) if trace else function)(*args, **kwargs)

    return call


def _has_answer(method: Any) -> bool:
    """Whether the test has said what it gives, as with `load.map.return_value = [...]`."""
    if not _is_mock(method):
        return callable(method)
    return method.side_effect is not None or not _is_mock(method.return_value)
