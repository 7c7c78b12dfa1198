"""A workflow in the caller's own process, a step at a time and with no record: for tests and debuggers."""

import asyncio
import copy
import dataclasses
import inspect
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import partial, reduce
from operator import getitem
from types import CellType, FunctionType
from typing import Any

from rayflow.authoring.arguments import finished
from rayflow.authoring.branching import choose
from rayflow.authoring.calls import Call, FailureOf, Output, Scope, Trace
from rayflow.authoring.failure import Failure
from rayflow.authoring.items import each_item
from rayflow.authoring.references import describe, users_traceback
from rayflow.authoring.steps import Decorated
from rayflow.authoring.workflows import Workflow
from rayflow.model.errors import InputError


def run_here(
    workflow: Workflow[..., Any], args: Any, kwargs: Any, nominal_time: datetime, tz: str | None = None
) -> Any:
    """A step's exception is raised as it is, with no retries."""
    trace = workflow._trace(args, kwargs, nominal_time, _freeze, tz)
    walk = _Walk(trace)
    try:
        return walk.through(trace.top)
    except Exception:
        if trace.on_failure and walk.failure:
            walk.value_of(trace.on_failure)
        raise


def map_here(step: Any, slot: str | None, fixed: Mapping[str, Any], items: Iterable[Any]) -> list[Any]:
    rows = each_item(items)
    if slot:
        return [_call(step.function, **fixed, **{slot: item}) for item in rows]
    return [_call(step.function, item, **fixed) for item in rows]


def _call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    value = function(*args, **kwargs)
    if not (inspect.iscoroutine(value) or inspect.isasyncgen(value)):
        return finished(value)
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return finished(value)
    with ThreadPoolExecutor(1) as pool:  # A notebook's thread has a loop already.
        return pool.submit(finished, value).result()


class _Walk:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._values: dict[Call, Any] = {}
        self.failure: Failure | None = None

    def through(self, scope: Scope) -> Any:
        for call in scope.calls:
            self.value_of(call)
        return _replacing(scope.result, self._fill)

    def value_of(self, call: Call) -> Any:
        if call not in self._values:
            for earlier in call.needs:
                self.value_of(earlier)
            payload = _replacing(call.payload, self._fill)
            if call.kind == "switch":
                self._values[call] = self.through(call.branches[choose(*payload)])
            else:
                self._values[call] = self._attempt(call, payload)
        return self._values[call]

    def _attempt(self, call: Call, payload: Any) -> Any:
        if call.kind not in ("step", "map", "workflow"):
            raise InputError(f"{call.name} needs a real run: use rf.run(workflow) in place of calling it")
        try:
            if call.kind == "map":
                step, slot, fixed = payload
                return map_here(step, slot, fixed, _replacing(call.items, self._fill))
            target, args, kwargs = payload
            if call.kind == "workflow":
                return run_here(target, args, kwargs, self._trace.nominal_time, self._trace.tz)
            return _call(target.function, *args, **kwargs)
        except Exception as error:
            self.failure = Failure(call.name, describe(error), type(error).__name__, users_traceback(error))
            if call.handler is None:
                raise
        return self.value_of(call.handler)

    def _fill(self, blank: Any) -> Any:
        if isinstance(blank, FailureOf):
            return self.failure
        return reduce(getitem, _replacing(blank._path, self._fill), self.value_of(blank._call))


def _freeze(payload: Any) -> tuple[Any, list[Output[Any]]]:
    found: list[Any] = []

    def note(blank: Any) -> Any:
        found.append(blank)
        return blank

    return _replacing(payload, note), [each for each in found if isinstance(each, Output)]


def _replacing(value: Any, change: Callable[[Any], Any], within: frozenset[int] = frozenset()) -> Any:
    """Only what holds an output is copied, so that a test's own lists and mocks reach its steps."""
    if isinstance(value, Output | FailureOf):
        return change(value)
    if id(value) in within:  # It holds itself.
        return value
    if isinstance(value, Decorated):
        return _enclosing(value, partial(_replacing, change=change, within=within | {id(value)}))
    if isinstance(value, dict):
        old = dict(value)
    elif isinstance(value, list | tuple | set):
        old = dict(enumerate(value))
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        old = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    else:
        return value
    within |= {id(value)}
    new = {key: _replacing(item, change, within) for key, item in old.items()}
    if all(new[key] is item and not isinstance(item, Output) for key, item in old.items()):
        return value
    if isinstance(value, list | tuple | set):
        return getattr(value, "_make", type(value))(new.values())
    other: Any = copy.copy(value)
    for key, item in new.items():
        other.__setitem__(key, item) if isinstance(value, dict) else object.__setattr__(other, key, item)
    return other


def _enclosing(step: Decorated[..., Any], replacing: Callable[[Any], Any]) -> Decorated[..., Any]:
    """A handler such as `lambda failure: spare`, or a step defined in a body, can hold outputs itself."""
    function: Any = step.function
    if isinstance(function, partial):
        held = function.args, function.keywords
        if (new := replacing(held)) is held:
            return step
        function = partial(function.func, *new[0], **new[1])
    elif isinstance(function, FunctionType):
        cells = function.__closure__ or ()
        parts = [*map(_contents, cells), function.__defaults__, function.__kwdefaults__]
        if (new := replacing(parts)) is parts:
            return step
        closure = (
            cell if now is was else CellType(now) for cell, was, now in zip(cells, parts, new, strict=False)
        )
        function = FunctionType(function.__code__, function.__globals__, None, new[-2], tuple(closure))
        function.__kwdefaults__ = new[-1]
    else:
        return step
    other = copy.copy(step)
    other.function = function
    return other


def _contents(cell: CellType) -> Any:
    with suppress(ValueError):  # Its variable is not assigned yet.
        return cell.cell_contents
