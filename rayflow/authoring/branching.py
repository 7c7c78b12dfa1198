"""`rf.switch`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

from rayflow.authoring.calls import Output, Scope, tracing
from rayflow.model.errors import InputError

R = TypeVar("R")


def switch(value: Any, cases: Mapping[Any, Callable[[], R]], default: Callable[[], R] | None = None) -> R:
    """Runs only the branch whose key equals `value`, and gives what that branch returns.

    Args:
        value: A step's output, or a plain value.
        cases: For each key, a function with no parameters that calls the steps of that branch.
        default: The branch for any other value.

    Raises:
        RayflowError: No key equals the value, and there is no default.

    Example:
        >>> rf.switch(2 > 1, {True: lambda: "large", False: lambda: "small"})
        'large'
    """
    if not isinstance(cases, Mapping) or not cases:
        raise InputError(
            "rf.switch takes its branches as a dict, like {True: lambda: ..., False: lambda: ...}"
        )
    labelled = [(f"{key!r:.60}", branch) for key, branch in cases.items()]
    labelled += [] if default is None else [("default", default)]
    for label, branch in labelled:
        if not callable(branch):
            raise InputError(f"the branch {label} of rf.switch must be a function: write `lambda: ...`")
    trace = tracing()
    if trace is None or not isinstance(value, Output):
        return labelled[choose(value, list(cases), default is not None)][1]()
    call = trace.add("switch", "switch", (value, list(cases), default is not None), {}, default is not None)
    try:
        for label, branch in labelled:
            trace.scope = Scope(call.scope, label)
            call.branches.append(trace.scope)
            trace.close(trace.scope, branch())
    finally:
        trace.scope = call.scope
    return cast(R, Output(call))


def choose(value: Any, keys: Sequence[Any], has_default: bool) -> int:
    """The default comes after the keys."""
    try:
        matches = [at for at, key in enumerate(keys) if value == key]
    except (ValueError, TypeError):  # As an array's comparison does.
        raise InputError(f"rf.switch needs one value to compare, not a {type(value).__name__}") from None
    if not matches and not has_default:
        known = ", ".join(f"{key!r:.40}" for key in keys)
        raise InputError(f"rf.switch has no branch for {value!r:.80}, only for {known}; give it a default=")
    return matches[0] if matches else len(keys)
