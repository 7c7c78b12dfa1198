"""For a direct call: what a function that is defined in a body holds, as `lambda failure: spare` does."""

import copy
import dataclasses
import dis
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import CellType, CodeType, FunctionType
from typing import Any

from rayflow.authoring.calls import FailureOf, Output
from rayflow.authoring.decorated import Decorated

_UNSET = object()


def as_of_now(thing: Any) -> Any:
    """A function that keeps the values which its outer variables have now, as one that is pickled does.

    A loop in the body goes on to change them. Those that the function itself assigns stay shared.
    """
    if isinstance(thing, Decorated):
        return _with_function(thing, as_of_now(thing.function))
    if not (isinstance(thing, FunctionType) and thing.__closure__ and "<" in thing.__qualname__):
        return thing
    assigned = _assigned_in(thing.__code__)
    cells = [
        cell if name in assigned or _contents(cell) is _UNSET else CellType(cell.cell_contents)
        for name, cell in zip(thing.__code__.co_freevars, thing.__closure__, strict=True)
    ]
    return _rebuilt(thing, cells, thing.__defaults__, thing.__kwdefaults__)


def _assigned_in(code: CodeType) -> set[str]:
    own = {each.argval for each in dis.get_instructions(code) if each.opname == "STORE_DEREF"}
    return own.union(*(_assigned_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def replacing(value: Any, change: Callable[[Any], Any], within: frozenset[int] = frozenset()) -> Any:
    """With each output changed. Only what holds one is copied, so that a test's own lists reach its steps."""
    if isinstance(value, Output | FailureOf):
        return change(value)
    if id(value) in within:  # It holds itself.
        return value
    inner = partial(replacing, change=change, within=within | {id(value)})
    if isinstance(value, Decorated):
        return _with_function(value, inner(value.function))
    if isinstance(value, partial):
        held = value.func, value.args, value.keywords
        return value if (new := inner(held)) is held else partial(new[0], *new[1], **new[2])
    if isinstance(value, FunctionType):
        return _enclosing(value, inner)
    return _containing(value, inner)


def _containing(value: Any, inner: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        old = dict(value)
    elif isinstance(value, list | tuple | set):
        old = dict(enumerate(value))
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        old = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    else:
        return value
    new = {key: inner(item) for key, item in old.items()}
    if all(new[key] is item for key, item in old.items()):
        return value
    if isinstance(value, list | tuple | set):
        return getattr(value, "_make", type(value))(new.values())
    other: Any = copy.copy(value)
    for key, item in new.items():
        other.__setitem__(key, item) if isinstance(value, dict) else object.__setattr__(other, key, item)
    return other


def _enclosing(function: FunctionType, inner: Callable[[Any], Any]) -> FunctionType:
    cells = function.__closure__ or ()
    parts = [*map(_contents, cells), function.__defaults__, function.__kwdefaults__]
    if (new := inner(parts)) is parts:
        return function
    closure = [
        cell if now is was else CellType(now) for cell, was, now in zip(cells, parts, new, strict=False)
    ]
    return _rebuilt(function, closure, *new[-2:])


def _rebuilt(function: FunctionType, cells: list[CellType], defaults: Any, kwdefaults: Any) -> FunctionType:
    other = FunctionType(function.__code__, function.__globals__, function.__name__, defaults, tuple(cells))
    other.__kwdefaults__, other.__annotations__ = kwdefaults, function.__annotations__
    vars(other).update(vars(function))
    return other


def _with_function(step: Decorated[..., Any], function: Any) -> Decorated[..., Any]:
    if function is step.function:
        return step
    other = copy.copy(step)
    other.function = function
    return other


def _contents(cell: CellType) -> Any:
    with suppress(ValueError):  # Its variable is not assigned yet.
        return cell.cell_contents
    return _UNSET
