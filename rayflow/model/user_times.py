"""Dates and times that users give, read on a schedule's clock."""

import re
from bisect import bisect_left
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from rayflow.model.clock import FIRST_YEAR, TICK, zone
from rayflow.model.errors import InputError

Moment = str | datetime | date

_ISO = re.compile(r"([\dW-]+)(?:[T ](\d.*))?", re.ASCII)
_WHOLE_WEEK = re.compile(r"\d{4}-?W\d\d")
_END_OF_DAY = re.compile(r"24(?=(:?00){0,2}($|[Z+-]))")
_LATEST = datetime(9999, 12, 30)  # noqa: DTZ001 - any offset can still be added to it


def read_moment(value: Moment, tz: str) -> datetime:
    """Returns UTC, to the second. A time without an offset is in `tz`, and a date means its midnight."""
    return _instant(_parse(value)[0], tz)


def read_end(value: Moment, tz: str) -> datetime:
    """Like `read_moment`, for the inclusive end of a range: a date includes all of that day."""
    first, length = _parse(value)
    return _instant(min(first, _LATEST - length) + length, tz) - TICK if length else _instant(first, tz)


def _parse(value: Moment) -> tuple[datetime, timedelta]:
    """Returns the start and the length of what was written: a day, a week, or zero for a time."""
    if isinstance(value, datetime):
        return value, timedelta()
    if isinstance(value, date):
        return datetime.combine(value, time()), timedelta(days=1)
    if not isinstance(value, str):
        raise InputError(f"{value!r} is not a time; give a datetime, or text like 2026-01-31T02:30Z")
    try:
        # Split here, because Python takes any character after the date for a `T`, even an offset's sign.
        if match := _ISO.fullmatch(value.strip().upper()):
            day = date.fromisoformat(match[1])
            if not match[2]:
                return datetime.combine(day, time()), timedelta(7 if _WHOLE_WEEK.fullmatch(match[1]) else 1)
            late = _END_OF_DAY.match(match[2])
            of_day = time.fromisoformat(f"00{match[2][2:]}" if late else match[2])
            return datetime.combine(day + timedelta(days=bool(late)), of_day), timedelta()
    except (ValueError, OverflowError):
        pass
    raise InputError(f"{value!r} is not a time; write it like 2026-01-31, 2026-01-31T02:30 or ...T02:30Z")


def _instant(moment: datetime, tz: str) -> datetime:
    if moment.year < FIRST_YEAR:
        raise InputError(
            f"a schedule has no times before {FIRST_YEAR}: the year must be after {FIRST_YEAR - 1}, "
            f"not {moment.year}"
        )
    moment = min(moment.replace(microsecond=0), _LATEST.replace(tzinfo=moment.tzinfo))
    return moment.astimezone(UTC) if moment.tzinfo else _when_reached(moment, zone(tz))


def _when_reached(wall: datetime, tz: tzinfo) -> datetime:
    """Resolves a local time as cron does: to the first of a repeated pair, or to the end of a gap."""
    before, after = (wall.replace(tzinfo=tz, fold=fold).astimezone(UTC) for fold in (0, 1))
    if before <= after:
        return after if wall.fold else before

    def has_passed(second: int) -> bool:
        return (after + timedelta(seconds=second)).astimezone(tz).replace(tzinfo=None) >= wall

    gap = range(int((before - after).total_seconds()))
    return after + timedelta(seconds=bisect_left(gap, True, key=has_passed))
