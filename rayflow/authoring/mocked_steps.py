"""In a direct call, what a test has put in the place of a step or a workflow is a step, with an `Output`."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from typing import Any
from weakref import WeakSet

from rayflow.authoring.copies import is_a
from rayflow.authoring.decorated import Decorated

defined: WeakSet[Any] = WeakSet()
"""Every step and workflow. One that a test has replaced is still here, since the patch keeps it."""


@contextmanager
def as_steps(body: Callable[..., Any], new_step: Callable[..., Any]) -> Iterator[None]:
    """Looks for replacements among the body's globals, and in the modules that define the steps."""
    of_body = getattr(inspect.unwrap(body), "__globals__", {})
    with ExitStack() as undo:
        for step in sorted(defined, key=lambda each: each.__module__ != of_body.get("__name__")):
            for names in (of_body, getattr(sys.modules.get(step.__module__), "__dict__", {})):
                if _replaces(mock := names.get(step.__qualname__), step, names):
                    undo.callback(names.__setitem__, step.__qualname__, mock)
                    names[step.__qualname__] = _calling(mock, step, new_step)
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


def _calling(mock: Any, step: Any, new_step: Callable[..., Any]) -> Any:
    """The step with the mock as its function, and without the setup, which only the real one needs."""

    @functools.wraps(step.function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return mock(*args, **kwargs)

    if step._kind == "workflow":
        other = new_step(call, {"name": step._name})
    else:
        other = copy(step)
        other.function, other._origin, other._setup, other._signature = call, other, None, step.__signature__
    whole: Any = getattr(mock, "map", None)
    if _has_answer(whole):
        other.map = new_step(lambda *args, **kwargs: whole(*args, **kwargs), {"name": step._name})
    return other


def _has_answer(method: Any) -> bool:
    """Whether the test has said what it gives, as with `load.map.return_value = [...]`."""
    if not _is_mock(method):
        return callable(method)
    return method.side_effect is not None or not _is_mock(method.return_value)
