"""The `coord:` functions that need no dataset, by the place in a definition where each may stand."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, tzinfo
from functools import cache, partial

from rayflow.model.clock import Period, Unit, add, format_in, format_wall, zone
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.units import format_time
from rayflow.oozie import el
from rayflow.oozie.coordinator.partition_functions import partition_functions
from rayflow.oozie.coordinator.times import format_like_java, read_time

UNRESOLVED_INPUT = re.compile(r"\$\{coord:dataIn\('([^']*)'\)\}")
"""What `coord:dataIn` gives for an input whose instances are not known."""

_UNITS = {
    "MINUTE": (60, Unit.SECOND),
    "HOUR": (3600, Unit.SECOND),
    "DAY": (1, Unit.DAY),
    "WEEK": (1, Unit.WEEK),
    "MONTH": (1, Unit.MONTH),
    "YEAR": (12, Unit.MONTH),
    "END_OF_DAY": (1, Unit.DAY),
    "END_OF_WEEK": (1, Unit.WEEK),
    "END_OF_MONTH": (1, Unit.MONTH),
}
_FREQUENCIES = {
    "coord:minutes": (1, Period(60, Unit.SECOND)),
    "coord:hours": (60, Period(60, Unit.SECOND)),
    "coord:days": (1, Period(1, Unit.DAY)),
    "coord:months": (1, Period(1, Unit.MONTH)),
    "coord:endOfDays": (1, Period(1, Unit.DAY, aligned=True)),
    "coord:endOfWeeks": (1, Period(1, Unit.WEEK, aligned=True)),
    "coord:endOfMonths": (1, Period(1, Unit.MONTH, aligned=True)),
}


def shift(time: datetime, count: int, unit: str, tz: tzinfo) -> datetime:
    if unit not in _UNITS:
        hint = did_you_mean(unit.upper(), _UNITS) or "; use MINUTE, HOUR, DAY, WEEK, MONTH or YEAR"
        raise InputError(f"{unit!r} is not a unit of time{hint}")
    size, base = _UNITS[unit]
    try:
        return add(time, count * size, base, tz)
    except OverflowError:
        raise InputError(f"{count} {unit} from {format_time(time)} is beyond the calendar") from None


def _epoch_time(time: str, millis: str) -> str:
    return str(int(read_time(time).timestamp()) * (1000 if millis.lower() == "true" else 1))


@cache
def _dates(processing_zone: str) -> el.Functions:
    tz = zone(processing_zone)

    def offset(time: str, count: int, unit: str) -> str:
        return format_in(shift(read_time(time), count, unit, tz), processing_zone)

    def tz_offset(time: str, name: str) -> str:
        return format_wall(read_time(time).astimezone(zone(name)), processing_zone)

    def formatted(time: str, pattern: str) -> str:
        return format_like_java(read_time(time).astimezone(tz), pattern)

    return {
        "timestamp": el.Function(lambda: to_the_minute(datetime.now(UTC), processing_zone)),
        "coord:dateOffset": el.Function(offset, (str, int, str)),
        "coord:dateTzOffset": el.Function(tz_offset, (str, str)),
        "coord:formatTime": el.Function(formatted, (str, str)),
        "coord:epochTime": el.Function(_epoch_time, (str, str)),
    }


def to_the_minute(time: datetime, processing_zone: str) -> str:
    return format_in(time.replace(second=0), processing_zone)


def anywhere(properties: Mapping[str, str], processing_zone: str = "UTC") -> el.Functions:
    """The functions that every part of a coordinator may call."""

    def conf(name: str) -> str | None:
        return properties[name].strip() if name in properties else None

    return {
        **el.BASIC,
        **_dates(processing_zone),
        "coord:conf": el.Function(conf, (str,)),
        "coord:user": el.Function(partial(conf, "user.name")),
        "hadoop:conf": el.Function(lambda _cluster, name: conf(name) or "", (str, str)),
    }


def in_frequency(record_unit: Callable[[Period], None]) -> el.Functions:
    """As in Oozie, each returns a number and records its unit, so `coord:days(1) * 2` is two days."""

    def count(factor: int, unit: Period, n: int) -> int:
        if n < 1:
            raise InputError(f"the number of periods must be at least 1, not {n}")
        record_unit(unit)
        return n * factor

    return {name: el.Function(partial(count, *meaning), (int,)) for name, meaning in _FREQUENCIES.items()}


ACTION_SIGNATURES: el.Functions = {
    **{f"coord:{name}": el.Function(str) for name in ("name", "actionId", "nominalTime", "actualTime")},
    **{f"coord:{name}": el.Function(str, (str,)) for name in ("dataIn", "dataOut")},
    **partition_functions({}, {}),
}
"""For checking names and numbers of arguments before there is a slot. `slots.py` gives their values."""
