"""A workflow in the caller's own process, a step at a time and with no record: for tests and debuggers.

It gives what a run gives. So each step gets copies of its own, and a map tolerates what it would there.
"""

import asyncio
import contextvars
import inspect
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial, reduce
from operator import getitem
from typing import TYPE_CHECKING, Any

from rayflow.authoring import closures, keys, nominal
from rayflow.authoring.arguments import finished
from rayflow.authoring.branching import choose
from rayflow.authoring.calls import Call, FailureOf, Output, Scope, Trace
from rayflow.authoring.copies import FrozenValue, copy_of
from rayflow.authoring.failure import MOST_ITEMS, Failure, is_failed_item, map_error, takes_failures
from rayflow.authoring.fixed_arguments import FixedArguments
from rayflow.authoring.items import each_item
from rayflow.authoring.references import describe, users_traceback
from rayflow.model.errors import InputError
from rayflow.model.fanout import MAX_ERROR, short_text
from rayflow.model.options import parse_job_options

if TYPE_CHECKING:
    from rayflow.authoring.steps import Step
    from rayflow.authoring.workflows import Workflow


class _Failed(Exception):
    """Carries a step's exception to the caller, who gets it as it is, with what a handler is told of it."""

    def __init__(self, error: BaseException, failure: Failure) -> None:
        self.error, self.failure = error, failure

    @classmethod
    def of(cls, error: BaseException, step: str) -> "_Failed":
        if isinstance(error, _Failed):
            return cls(error.error, replace(error.failure, step=step))
        text = describe(error)[:MAX_ERROR]
        return cls(error, Failure(step, text, type(error).__name__, users_traceback(error)))


def run_here(workflow: "Workflow[..., Any]", args: Any, kwargs: Any) -> Any:
    """A step's exception is raised as it is, with no retries."""
    return _unwrapped(partial(_run, workflow, args, kwargs, keys.for_direct_call()))


def map_here(step: "Step[..., Any]", slot: str | None, fixed: Mapping[str, Any], items: Any) -> list[Any]:
    key = keys.for_direct_call()
    values: list[Any] = _unwrapped(partial(_map, step, step._name, step._options, slot, fixed, items, key))
    return values


def _unwrapped(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except _Failed as failed:
        error = failed.error
    raise error


def _run(workflow: "Workflow[..., Any]", args: Any, kwargs: Any, key: str | None) -> Any:
    outer = nominal.present()
    trace = workflow._trace(args, kwargs, outer.time, _freeze, outer.tz)
    with nominal.in_direct_call(nominal.RunTime(trace.nominal_time, trace.tz)):
        return _Walk(trace, key).run()


def _map(
    step: "Step[..., Any]",
    name: str,
    options: Mapping[str, Any],
    slot: str | None,
    given: Mapping[str, Any],
    items: Iterable[Any],
    key: str | None,
) -> list[Any]:
    fixed = FixedArguments(step.__name__, given)
    passes_failures = not takes_failures(step.function, step._signature, slot)
    values: list[Any] = []
    failed: list[_Failed] = []
    for index, item in enumerate(each_item(items)):
        if passes_failures and is_failed_item(item):
            values.append(item)
            continue
        args, kwargs = ((), {slot: copy_of(item)}) if slot else ((copy_of(item),), {})
        try:
            with keys.doing(keys.derive(key, index)):
                values.append(copy_of(_call(step.function, *args, **fixed.for_item(), **kwargs)))
        except (Exception, SystemExit) as error:
            failure = _Failed.of(error, name).failure
            values.append(failure := replace(failure, items=((short_text(str(item)), failure.error),)))
            failed.append(_Failed(error, failure))
    fixed.check()
    tolerance = parse_job_options({"tolerance": options.get("tolerance")}).tolerance
    if tolerance.allows(len(failed), len(values)):
        return values
    first = [each.failure for each in failed[:MOST_ITEMS]]
    text, named = map_error(name, len(failed), len(values), first), tuple(each.items[0] for each in first)
    raise _Failed(failed[0].error, replace(first[0], error=text, items=named))


def _call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    value = function(*args, **kwargs)
    if not (inspect.iscoroutine(value) or inspect.isasyncgen(value)):
        return finished(value)
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return finished(value)
    with ThreadPoolExecutor(1) as pool:  # A notebook's thread has a loop already.
        return pool.submit(contextvars.copy_context().run, finished, value).result()


class _Walk:
    def __init__(self, trace: Trace, key: str | None) -> None:
        self._trace, self._key = trace, key
        self._values: dict[Call, FrozenValue] = {}
        self._failures: dict[str | None, Failure] = {}
        """By step, and under None the one that ended the workflow."""

    def run(self) -> Any:
        try:
            return self._through(self._trace.top)
        except _Failed as failed:
            self._failures[None] = failed.failure
            if self._trace.on_failure:
                self._carry_out(self._trace.on_failure)
            raise

    def _through(self, scope: Scope) -> Any:
        for call in scope.calls:
            self._carry_out(call)
        return self._thaw(scope.result)

    def _carry_out(self, call: Call) -> FrozenValue:
        if call not in self._values:
            for earlier in call.needs:
                self._carry_out(earlier)
            self._values[call] = self._attempt(call)
        return self._values[call]

    def _attempt(self, call: Call) -> FrozenValue:
        if call.kind == "switch":
            try:
                taken = choose(*self._thaw(call.payload))
            except Exception as error:
                raise _Failed.of(error, call.name) from None
            return FrozenValue.of(self._through(call.branches[taken]))
        if call.kind not in ("step", "map", "workflow"):
            raise _NeedsRunError(f"{call.name} needs a real run: use rf.run(workflow) in place of calling it")
        try:
            return FrozenValue.of(self._value_of(call))
        except _NeedsRunError:
            raise
        except (Exception, SystemExit) as error:
            failed = _Failed.of(error, call.name)
        self._failures[call.name] = failed.failure
        if call.handler is None:
            raise failed
        return self._carry_out(call.handler)

    def _value_of(self, call: Call) -> Any:
        target, args, kwargs = self._thaw(call.payload)
        key = keys.derive(self._key, call.name)
        if call.kind == "map":
            return _map(target, call.name, call.options, args, kwargs, self._thaw(call.items), key)
        if call.kind == "workflow":
            return _run(target, args, kwargs, key)
        with keys.doing(key):
            return _call(target.function, *args, **kwargs)

    def _thaw(self, frozen: FrozenValue) -> Any:
        """With values in the place of outputs. Two mentions of one output get the same copy of its value."""
        value_of = cache(lambda call: self._carry_out(call).copy())

        def fill(blank: Any) -> Any:
            if isinstance(blank, FailureOf):
                return self._failures[blank.name]
            return reduce(getitem, closures.replacing(blank._path, fill), value_of(blank._call))

        return frozen.copy(partial(closures.replacing, change=fill))


class _NeedsRunError(InputError):
    """No handler stands in for it, since a run would not have failed."""


def _freeze(payload: Any) -> tuple[FrozenValue, list[Output[Any]]]:
    found: list[Any] = []

    def note(blank: Any) -> Any:
        found.append(blank)
        closures.replacing(getattr(blank, "_path", ()), note)
        return blank

    snapshot = FrozenValue.of(payload)
    kept = [closures.replacing(closures.as_of_now(thing), note) for thing in snapshot.kept]
    return FrozenValue(snapshot.pickled, kept), [each for each in found if isinstance(each, Output)]
