"""What tracing a workflow's body leaves behind: calls, and the outputs that stand for their values."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, NoReturn, TypeVar, cast

from rayflow.authoring.copies import Uncopied
from rayflow.authoring.failure import Failure
from rayflow.authoring.references import describe
from rayflow.model.errors import InputError

T = TypeVar("T")

MAX_CALLS = 10_000

Freeze = Callable[[Any], tuple[Any, list["Output[Any]"]]]
"""Copies a call's arguments, which the body may go on to change, and finds the outputs among them."""


@dataclass(eq=False)
class Scope:
    """The body itself, or one branch of a switch."""

    outer: "Scope | None" = None
    label: str = ""
    calls: list["Call"] = field(default_factory=list)
    result: Any = None
    """What it returned, frozen."""
    reads: list["Call"] = field(default_factory=list)
    """The calls whose values are in that."""

    def sees(self, other: "Scope") -> bool:
        scope: Scope | None = self
        while scope and scope is not other:
            scope = scope.outer
        return scope is not None


@dataclass(eq=False)
class Call:
    name: str
    kind: str
    scope: Scope
    options: Mapping[str, Any]
    payload: Any = None
    """Frozen: what it needs in order to run, such as a function and its arguments."""
    items: Any = None
    """A map's, frozen apart: its batches need only the payload."""
    about: Any = None
    """What is known of it without that."""
    reads: list["Call"] = field(default_factory=list)
    needs: dict["Call", None] = field(default_factory=dict)
    """What must end before it starts, in order of mention."""
    handler: "Call | None" = None
    branches: list[Scope] = field(default_factory=list)
    is_settled: bool = False
    """Whether anything relies on it as it stands. Until then, an `rf.job` can still take params."""

    def within(self) -> Iterator["Call"]:
        """What must end before it does."""
        yield from self.needs
        for branch in self.branches:
            yield from (*branch.calls, *branch.reads)


@dataclass(frozen=True, slots=True)
class FailureOf(Uncopied):
    """Stands for a handler's argument. With no name, it is the failure that ended the run."""

    name: str | None


_current: ContextVar["Trace | None"] = ContextVar("rayflow_trace", default=None)


def tracing() -> "Trace | None":
    return _current.get()


class Trace:
    def __init__(
        self, freeze: Freeze, as_step: Callable[[Any], Any], nominal_time: datetime, tz: str | None
    ) -> None:
        self.freeze, self.as_step = freeze, as_step
        self.nominal_time = nominal_time
        """On the clock of the workflow's schedule."""
        self.tz = tz
        """The name of that clock's zone, if there is a schedule."""
        self.top = self.scope = Scope()
        self.calls: dict[str, Call] = {}
        self.on_failure: Call | None = None
        self.concurrency: int | None = None
        self.collector: Call | None = None
        """A step that only puts the values of other calls into a list."""
        self._counts = Counter({"return": 1})

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def add(
        self, name: str, kind: str, payload: Any, options: Mapping[str, Any], about: Any = None
    ) -> "Call":
        call = self._new(name, kind, self.scope, options, about)
        self._load(call, payload, is_new=True)
        self.scope.calls.append(call)
        return call

    def _new(self, name: str, kind: str, scope: Scope, options: Mapping[str, Any], about: Any) -> Call:
        if len(self.calls) >= MAX_CALLS:
            raise InputError(f"a workflow can call {MAX_CALLS:,} steps at most; use step.map for many items")
        unique = name
        while unique in self.calls or unique == "return":
            self._counts[name] = max(self._counts[name], 1) + 1
            unique = f"{name}-{self._counts[name]}"
        self.calls[unique] = call = Call(unique, kind, scope, options, about=about)
        return call

    def _load(self, call: Call, payload: Any, *, is_new: bool = False) -> None:
        call.payload, call.reads = self._frozen(payload, f"what is passed to {call.name}")
        self.order(call, call.reads, is_new=is_new)

    def settle(self, call: Call, payload: Any) -> None:
        """Makes the call here and with this payload, in place of where it was first named."""
        if call.scope is not self.scope:
            call.scope.calls.remove(call)
            self.scope.calls.append(call)
        call.scope, call.is_settled = self.scope, True
        self._load(call, payload)

    def load_items(self, call: Call, items: Any) -> None:
        call.items, reads = self._frozen(items, f"an item of {call.name}.map")
        call.reads += reads
        self.order(call, reads, is_new=True)

    def close(self, scope: Scope, result: Any) -> None:
        scope.result, scope.reads = self._frozen(result, "what it returns")
        for call in scope.reads:
            self._check_seen(scope, call)

    def _frozen(self, payload: Any, what: str) -> tuple[Any, list[Call]]:
        try:
            frozen, outputs = self.freeze(payload)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"{what} cannot be pickled ({describe(error)}); pass plain data, "
                "and open files, locks and connections inside the step, not in a global that it uses"
            ) from None
        return frozen, list(dict.fromkeys(output._call for output in outputs))

    def order(self, call: Call, earlier: Iterable[Call], *, is_new: bool = False) -> None:
        for each in earlier:
            self._check_seen(call.scope, each)
            if not is_new:  # A new one has nothing after it yet.
                _check_acyclic(call, each)
            call.needs[each] = None

    def _check_seen(self, scope: Scope, call: Call) -> None:
        if self.calls.get(call.name) is not call:
            raise InputError(f"the output of {call.name} belongs to another run; call the step again here")
        if not scope.sees(call.scope):
            raise InputError(
                f"{call.name} is in a branch of rf.switch and may never run; "
                "return its output from the branch, and use what rf.switch returns"
            )
        call.is_settled = True

    def handle(self, failing: Call | None, handler: Callable[[Failure], Any]) -> Call:
        """With None, the handler is the whole run's."""
        if not callable(handler):
            raise InputError(f"a handler is a function that takes an rf.Failure, not {handler!r:.60}")
        last = failing
        while last and last.handler:
            last = last.handler
        step = self.as_step(handler)
        payload = step._payload((FailureOf(last.name if last else None),), {})
        step._check_called_once()
        call = self._new(step._name, step._kind, failing.scope if failing else self.top, step._options, None)
        call.payload, call.reads = self._frozen(payload, f"the handler {call.name}")
        if failing and last:
            last.handler = call
            self.order(failing, call.reads)
        return call


def _check_acyclic(call: Call, earlier: Call) -> None:
    seen, pending = {earlier}, [earlier]
    while pending:
        if (each := pending.pop()) is call:
            raise InputError(f"{call.name} cannot come after {earlier.name}, which waits for it")
        pending += (new := set(each.within()) - seen)
        seen |= new


class _NoValueYetError(InputError, AttributeError):
    pass


_ON_VALUE = "pass it to a step, and work with the value there"


def _refusing(use: str, remedy: str = _ON_VALUE) -> Callable[..., NoReturn]:
    def refuse(output: "Output[Any]", *_: Any) -> NoReturn:
        raise InputError(f"the output of {output._call.name} has no value yet, so it cannot {use}; {remedy}")

    return refuse


class Output(Uncopied, Generic[T]):
    """What calling a step gives in a workflow's body. It stands for the value that the step will have.

    Pass it to another step, whole or as `output[key]`. An `if`, a loop or arithmetic on it is an error.

    Example:
        >>> rf.workflow(lambda: rf.step(int)("many").on_error(lambda failure: 0))()
        0
    """

    def __init__(self, call: Call, path: tuple[Any, ...] = ()) -> None:
        self._call, self._path = call, path

    def on_error(self, handler: Callable[[Failure], T]) -> T:
        """If the step fails, `handler` is called with a `Failure`, and its value is used instead."""
        if self._call.kind == "switch":
            raise InputError("on_error goes on a step inside a branch, not on rf.switch")
        if self._path:
            raise InputError("on_error goes on a step's whole output, before any [...]")
        self._trace().handle(self._call, handler)
        return cast(T, self)

    def after(self, *others: Any) -> T:
        """Starts the step only once those have succeeded. A list of outputs will do."""
        flat = [one for each in others for one in (each if isinstance(each, list | tuple) else [each])]
        for other in flat:
            if not isinstance(other, Output):
                raise InputError(f"after() takes what calling a step gives, not {other!r:.60}")
        self._trace().order(self._call, [other._call for other in flat])
        return cast(T, self)

    def _trace(self) -> Trace:
        if (trace := tracing()) is None:
            raise InputError(f"the output of {self._call.name} is of use only inside its workflow's body")
        return trace

    def __getitem__(self, key: Any) -> Any:
        """A part of the value, taken where it is used."""
        return Output(self._call, (*self._path, key))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise _NoValueYetError(
            f"the output of {self._call.name} has no value yet, so it has no '{name}'; {_ON_VALUE}"
        )

    def __reduce__(self) -> NoReturn:
        raise InputError(f"the output of {self._call.name} is kept in a global; pass it to the step instead")

    def __repr__(self) -> str:
        return f"<the output of {self._call.name}>"

    _BRANCH = "branch with rf.switch(step(...), {True: lambda: ..., False: lambda: ...})"
    __bool__ = _refusing("decide an `if`", _BRANCH)
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = _refusing(
        "be compared", f"compare it in a step, and {_BRANCH}"
    )
    __hash__ = object.__hash__

    def __deepcopy__(self, memo: Any = None) -> Any:
        return self

    __copy__ = __deepcopy__
    __iter__ = __len__ = __index__ = _refusing(
        "be looped over, counted or unpacked", "use step.map(items) for each item, or output[0] for one"
    )
    __str__ = __format__ = __fspath__ = _refusing("become text")
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _refusing(
        "be computed with"
    )
    __floordiv__ = __mod__ = __neg__ = __and__ = __or__ = __invert__ = __int__ = __float__ = __add__


def output(value: T) -> Output[T]:
    """Tells a type checker that a step's call is an `Output`, so that it accepts `on_error` and `after`.

    Args:
        value: What calling a step gave in a workflow's body.

    Raises:
        RayflowError: It is anything else.

    Example:
        >>> rf.workflow(lambda: rf.output(rf.step(int)("many")).on_error(lambda failure: 0))()
        0
    """
    if not isinstance(value, Output):
        raise InputError(f"rf.output takes what calling a step gives in a workflow, not {value!r:.60}")
    return value
