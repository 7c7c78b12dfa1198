"""`rf.progress`, `rf.report` and `rf.check`."""

import inspect
import math
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from numbers import Real
from typing import Any, Protocol

from rayflow.authoring import run_reads
from rayflow.authoring.attempt_secrets import masked
from rayflow.authoring.calls import tracing
from rayflow.model.errors import CheckFailedError, InputError
from rayflow.model.reports import Content, Report
from rayflow.model.run import MARK_VARIABLE

_LONGEST_NAME = 200


class Recorder(Protocol):
    def progress(self, done: float, total: float | None) -> None: ...
    def report(self, report: Report, content: Content) -> None: ...
    def check(self, name: str, passed: bool, warn: bool) -> None: ...


_recorders: list[Recorder] = []
"""No context variable, so that the threads which a step starts have it too."""
os.register_at_fork(after_in_child=_recorders.clear)


@contextmanager
def recording(recorder: Recorder) -> Iterator[None]:
    _recorders.append(recorder)
    try:
        yield
    finally:
        _recorders[:] = [each for each in _recorders if each is not recorder]


def progress(done: float, total: float | None = None) -> None:
    """Says how far a step is. It is sent at most once a second, so it can go in any loop.

    In a map's item it goes to that item's output. Outside a run it does nothing.

    Args:
        done: How much is done.
        total: How much there is, if that is known.

    Raises:
        RayflowError: One of them is not a number, or is below zero.

    Example:
        >>> for number in range(3):
        ...     rf.progress(number + 1, 3)
    """
    recorder, done, total = _recorder("progress"), _amount(done), None if total is None else _amount(total)
    if recorder:
        recorder.progress(done, total)


def report(name: str, value: Any) -> None:
    """Puts something on the run's page. A later report of the same name in that step replaces it.

    Outside a run it only checks its arguments.

    Args:
        name: Its heading. Numbers of one name are plotted across an app's runs.
        value: Markdown as a `str`, a DataFrame, a number, or a figure of matplotlib's.

    Raises:
        RayflowError: The value is of another type, or too large.

    Example:
        >>> rf.report("rows", 1250)
        >>> rf.report("notes", "Two regions were **late**.")
    """
    from rayflow.authoring.report_values import as_report

    recorder, made = _recorder("report"), as_report(_name(name), value)
    if recorder:
        recorder.report(*made)
    elif MARK_VARIABLE in os.environ:
        raise InputError(
            "call rf.report in the step itself, not in a process or a Ray task that it has started"
        )


def check(name: str, passed: Any, warn: bool = False) -> None:
    """Records a test of the data. One that has not passed raises, and so fails its step or its item.

    Args:
        name: What should hold, such as "no order is negative".
        passed: Whether it does.
        warn: Go on, mark the run with a warning, and alert its contacts. Outside a run, a Python warning.

    Raises:
        RayflowError: The check has failed, or `passed` is not one truth value.

    Example:
        >>> rf.check("has rows", 1250 > 0)
    """
    recorder, name = _recorder("check"), _name(name)
    passed = passed if type(passed) is bool else _truth(name, passed)
    if recorder:
        recorder.check(name, passed, bool(warn))
    if passed:
        return
    if not warn:
        raise CheckFailedError(f"the check '{name}' failed")
    if recorder:
        run_reads.note(run_reads.WARNING)  # A cached value would come without its warning.
        print(f"Warning: the check '{name}' failed", file=sys.stderr)
    else:
        warnings.warn(f"the check '{name}' failed", stacklevel=2)


def _recorder(function: str) -> Recorder | None:
    if tracing():
        raise InputError(
            f"rf.{function} belongs inside a step; a workflow's body only says which steps there are"
        )
    return _recorders[-1] if _recorders else None


def _name(name: Any) -> str:
    if not isinstance(name, str) or not name.strip() or len(name) > _LONGEST_NAME:
        raise InputError(
            f"the name comes first, as 1 to {_LONGEST_NAME} characters, not {masked(repr(name)):.60}"
        )
    return masked(name)


def _amount(value: Any) -> float:
    with suppress(OverflowError):
        if (type(value) is int or isinstance(value, Real)) and 0 <= (amount := float(value)) < math.inf:
            return amount
    raise InputError(f"rf.progress takes numbers from zero up, not {masked(repr(value)):.60}")


def _truth(name: str, passed: Any) -> bool:
    """Refuses what would pass whatever it held, such as `[False]` or a function that was never called."""
    is_many = hasattr(passed, "__iter__") and getattr(passed, "ndim", 1) != 0
    if is_many or callable(passed) or inspect.isawaitable(passed):
        raise InputError(
            f"the check '{name}' needs True or False, not a {type(passed).__name__}; "
            "use all(...) or .all() for many values"
        )
    # The mean of no rows, or a comparison with a missing value. NaN is true to Python, and pandas' NA raises.
    is_known = passed is not getattr(sys.modules.get("pandas"), "NA", None) and passed == passed
    return bool(is_known and passed)
