"""Reads the periods and offsets that schedules and datasets are given."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rayflow.model.clock import Period, Unit
from rayflow.model.errors import InputError
from rayflow.model.units import Duration, parse_duration

_CALENDAR_UNITS = {"d": (1, Unit.DAY), "w": (1, Unit.WEEK), "mo": (1, Unit.MONTH), "y": (12, Unit.MONTH)}


@contextmanager
def about(option: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def read_period(value: Duration) -> Period:
    if isinstance(value, str) and (match := re.fullmatch(r"([1-9]\d{0,2})\s*(d|w|mo|y)", value.strip())):
        size, unit = _CALENDAR_UNITS[match[2]]
        return Period(int(match[1]) * size, unit)
    if isinstance(value, timedelta) and value.days > 0 and value == timedelta(days=value.days):
        return Period(value.days, Unit.DAY)
    seconds = parse_duration(value)
    if seconds < 1 or seconds % 1:
        raise InputError(f"a period must be a whole number of seconds, at least one, not {value!r}")
    return Period(int(seconds), Unit.SECOND)


def read_offset(value: Duration) -> float:
    if isinstance(value, str):
        text = value.strip()
        return -parse_duration(text[1:]) if text.startswith("-") else parse_duration(text.removeprefix("+"))
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    return parse_duration(abs(seconds)) * (-1 if seconds < 0 else 1)
