"""The time that a run stands for."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple, cast

from rayflow.authoring import run_reads
from rayflow.authoring.calls import tracing
from rayflow.model.clock import zone
from rayflow.model.errors import InputError


@dataclass(frozen=True, slots=True)
class Nominal:
    days: int | None
    """None stands for the time itself."""

    def at(self, time: datetime) -> date:
        run_reads.note(run_reads.TIME if self.days is None else run_reads.DATE)
        return time if self.days is None else time.date() + timedelta(days=self.days)

    def __str__(self) -> str:
        raise InputError(
            f"{self!r} has a value only as a parameter's default, in a workflow's body and in a step"
        )

    def __format__(self, spec: str) -> str:
        return str(self)

    def __repr__(self) -> str:
        return "rf.nominal_time()" if self.days is None else f"rf.nominal_date({self.days})"


class RunTime(NamedTuple):
    time: datetime
    """On the clock of its schedule."""
    tz: str | None
    """The name of that clock's zone, if there is a schedule."""

    @classmethod
    def of(cls, time: datetime, tz: str | None) -> "RunTime":
        return cls(time.astimezone(zone(tz) if tz else UTC), tz)


_of_direct_call: ContextVar[RunTime | None] = ContextVar("run_time", default=None)
_of_process: list[RunTime] = []
"""A worker's. It is no context variable, so that the threads which a step starts have it too."""


@contextmanager
def in_direct_call(run: RunTime) -> Iterator[None]:
    token = _of_direct_call.set(run)
    try:
        yield
    finally:
        _of_direct_call.reset(token)


@contextmanager
def in_worker(run: RunTime) -> Iterator[None]:
    _of_process.append(run)
    try:
        yield
    finally:
        _of_process.pop()


def _current() -> RunTime | None:
    if trace := tracing():
        return RunTime(trace.nominal_time, trace.tz)
    return _of_direct_call.get() or next(reversed(_of_process), None)


def present() -> RunTime:
    """That of the run which this code is part of. Outside any, it is now."""
    return _current() or RunTime(datetime.now(UTC), None)


def nominal_date(days: int = 0) -> date:
    """The date of the run's nominal time, in its schedule's zone.

    Use it as a parameter's default, in a workflow's body, in a step, or in whatever a step calls.

    Args:
        days: How far to move the date, such as -1 for the day before.

    Raises:
        RayflowError: `days` is not a whole number.

    Example:
        >>> @rf.workflow
        ... def nightly(day=rf.nominal_date(-1)): ...
    """
    if type(days) is not int:
        raise InputError(f"nominal_date takes a whole number of days, such as -1, not {days!r}")
    return cast(date, _now_or_later(Nominal(days)))


def nominal_time() -> datetime:
    """The run's nominal time, in its schedule's zone. Use it wherever you can use `nominal_date`.

    Example:
        >>> @rf.workflow
        ... def hourly(hour=rf.nominal_time()): ...
    """
    return cast(datetime, _now_or_later(Nominal(None)))


def _now_or_later(nominal: Nominal) -> Any:
    # A module that a body imports defines its defaults for every later run too.
    run, is_importing = _current(), sys._getframe(2).f_code.co_name == "<module>"
    return nominal.at(run.time) if run and not is_importing else nominal
