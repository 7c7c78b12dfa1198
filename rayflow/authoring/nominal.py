"""The time that a run stands for, as a parameter's default."""

import sys
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, cast

from rayflow.authoring.calls import tracing
from rayflow.model.errors import InputError


@dataclass(frozen=True, slots=True)
class Nominal:
    days: int | None
    """None stands for the time itself."""

    def at(self, time: datetime) -> date:
        return time if self.days is None else time.date() + timedelta(days=self.days)

    def __str__(self) -> str:
        raise InputError(f"{self!r} has a value only as a parameter's default and in a workflow's body")

    def __format__(self, spec: str) -> str:
        return str(self)

    def __repr__(self) -> str:
        return "rf.nominal_time()" if self.days is None else f"rf.nominal_date({self.days})"


def nominal_date(days: int = 0) -> date:
    """The date of the run's nominal time in its schedule's zone, moved by `days`.

    It is for a parameter's default and for a workflow's body.
    """
    if type(days) is not int:
        raise InputError(f"nominal_date takes a whole number of days, such as -1, not {days!r}")
    return cast(date, _now_or_later(Nominal(days)))


def nominal_time() -> datetime:
    """The run's nominal time in its schedule's zone, for a parameter's default or a workflow's body."""
    return cast(datetime, _now_or_later(Nominal(None)))


def _now_or_later(nominal: Nominal) -> Any:
    # A module that a body imports defines its defaults for every later run too.
    trace, is_importing = tracing(), sys._getframe(2).f_code.co_name == "<module>"
    return nominal.at(trace.nominal_time) if trace and not is_importing else nominal
