"""A workflow in the caller's own process, a step at a time and with no record: for tests and debuggers.

It gives what a run gives. So each step gets copies of its own, and a map tolerates what it would there.
"""

from collections.abc import Callable, Mapping
from functools import cache, partial, reduce
from operator import getitem
from typing import TYPE_CHECKING, Any

from rayflow.authoring import approvals, closures, keys, mocked_steps, nominal, setups
from rayflow.authoring.arguments import as_declared, finished
from rayflow.authoring.branching import choose
from rayflow.authoring.calls import Call, FailureOf, Output, Scope, Trace
from rayflow.authoring.copies import FrozenValue
from rayflow.authoring.direct_map import Failed, run_map
from rayflow.authoring.failure import Failure
from rayflow.authoring.mapped_call import Slot
from rayflow.authoring.value_uses import Use, ValueUses
from rayflow.model.errors import InputError, RayflowError

if TYPE_CHECKING:
    from rayflow.authoring.steps import Step
    from rayflow.authoring.workflows import Workflow


def run_here(workflow: "Workflow[..., Any]", args: Any, kwargs: Any) -> Any:
    """A step's exception is raised as it is, with no retries."""
    return _unwrapped(partial(_run, workflow, args, kwargs, keys.for_direct_call(), Use.TAKEN))


def map_here(step: "Step[..., Any]", slot: Slot, fixed: Mapping[str, Any], items: Any) -> list[Any]:
    key = keys.for_direct_call()
    values: list[Any] = _unwrapped(partial(run_map, step, step._name, step._options, slot, fixed, items, key))
    return values


def _unwrapped(work: Callable[[], Any]) -> Any:
    try:
        with setups.scope():
            return work()
    except Failed as failed:
        error = failed.error
    raise error


def _run(workflow: "Workflow[..., Any]", args: Any, kwargs: Any, key: str | None, use: Use) -> Any:
    outer = nominal.present()
    with mocked_steps.as_steps(workflow.function), approvals.answered_by_mock():
        trace = workflow._trace(args, kwargs, outer.time, _freeze, outer.tz)
    with nominal.in_direct_call(nominal.RunTime(trace.nominal_time, trace.tz)):
        return _Walk(trace, key, use).run()


class _Walk:
    def __init__(self, trace: Trace, key: str | None, use: Use) -> None:
        self._trace, self._key, self._uses = trace, key, ValueUses(trace, use)
        self._values: dict[Call, FrozenValue] = {}
        self._failures: dict[str | None, Failure] = {}
        """By step, and under None the one that ended the workflow."""

    def run(self) -> Any:
        try:
            return self._through(self._trace.top)
        except Failed as failed:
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
                raise Failed.of(error, call.name) from None
            return FrozenValue.of(self._through(call.branches[taken]))
        if call.kind == "approval":
            return self._ask(call)
        if call.kind not in ("step", "map", "workflow"):
            raise _NeedsRunError(f"{call.name} needs a real run: use rf.run(workflow) in place of calling it")
        try:
            return FrozenValue.of(self._value_of(call))
        except _NeedsRunError:
            raise
        except (Exception, SystemExit) as error:
            failed = Failed.of(error, call.name)
        return self._handle(call, failed)

    def _ask(self, call: Call) -> FrozenValue:
        if (approved := approvals.ask_here(call, self._thaw(call.payload)["question"])) is None:
            raise _NeedsRunError(
                f"{call.name} has no terminal to ask on: use rf.run(workflow), or in a test "
                'mock.patch("rayflow.approval", return_value=True)'
            )
        if approved or self._uses.of(call) is Use.TAKEN:
            return FrozenValue.of(approved)
        return self._handle(call, Failed.of(RayflowError("rejected"), call.name))

    def _handle(self, call: Call, failed: Failed) -> FrozenValue:
        self._failures[call.name] = failed.failure
        if call.handler is None:
            raise failed
        return self._carry_out(call.handler)

    def _value_of(self, call: Call) -> Any:
        target, args, kwargs = self._thaw(call.payload)
        key = keys.derive(self._key, call.name)
        if call.kind == "map":
            return run_map(target, call.name, call.options, args, kwargs, self._thaw(call.items), key)
        if call.kind == "workflow":
            return _run(target, *as_declared(target.function, args, kwargs), key, self._uses.of(call))
        args, kwargs = as_declared(target.function, args, kwargs)
        with keys.doing(key), setups.scope() as made:
            return finished(target.function(*args, **made.filled(kwargs)))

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
