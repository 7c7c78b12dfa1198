"""Cron expressions in two dialects, and their times on a zone's clock.

When clocks change, an expression for every hour keeps pace with elapsed time. Any other fires once for each
time that it names: at the end of a gap that swallowed it, and at the first of a repeated pair.
"""

import re
from bisect import bisect_left, bisect_right
from calendar import monthrange
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from enum import StrEnum
from functools import lru_cache
from math import ceil, floor

from rayflow.model.clock import utc_offset
from rayflow.model.errors import InputError


class Dialect(StrEnum):
    UNIX = "unix"
    """Sunday is 0 or 7. With six fields, seconds come first."""
    QUARTZ = "quartz"
    """Oozie's: five fields, and Sunday is 1."""


@dataclass(frozen=True, slots=True)
class _Field:
    name: str
    low: int
    high: int
    words: tuple[str, ...] = ()

    def number(self, text: str) -> int:
        if text in self.words:
            return self.low + self.words.index(text)
        if re.fullmatch(r"[0-9]{1,4}", text) and self.low <= int(text) <= self.high:
            return int(text)
        words = f" or {self.words[0]} to {self.words[-1]}" if self.words else ""
        raise InputError(f"the {self.name} must be from {self.low} to {self.high}{words}, not {text!r}")

    def expand(self, text: str) -> set[int]:
        """Lists the values. croniter would read `5-5` as every value, and knows only Unix's weekdays."""
        values: set[int] = set()
        for part in text.split(","):
            span, slash, stride = part.partition("/")
            step = _Field(f"{self.name}'s step", 1, self.high + 1).number(stride) if slash else 1
            if span == "*" or (slash and not span):
                first, last = self.low, self.high
            else:
                start, dash, stop = span.partition("-")
                first = self.number(start)
                last = self.number(stop) if dash else self.high if slash else first
            cycle = len(self.words) or self.high - self.low + 1
            last += cycle if last < first else 0
            values.update(self.low + (value - self.low) % cycle for value in range(first, last + 1, step))
        return values


_DAY_NAMES = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTH_NAMES = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_SECOND = _Field("second", 0, 59)
_MINUTE = _Field("minute", 0, 59)
_HOUR = _Field("hour", 0, 23)
_DAY = _Field("day of the month", 1, 31)
_MONTH = _Field("month", 1, 12, _MONTH_NAMES)
_WEEKDAY = {
    Dialect.UNIX: _Field("day of the week", 0, 7, _DAY_NAMES),
    Dialect.QUARTZ: _Field("day of the week", 1, 7, _DAY_NAMES),
}
_SHORTHAND = {
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@WEEKLY": "0 0 * * 0",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}


@dataclass(frozen=True, slots=True)
class _Day:
    """One day of the month that is named by its place: `L`, `L-2`, `15W`, `LW`."""

    number: int
    """Zero is the last day, and a negative number counts back from it."""
    nearest_weekday: bool

    def translate(self, length: int) -> str | None:
        """croniter has no `LW` or `L-2`, but in a month of known length they are plain numbers."""
        day = self.number if self.number > 0 else length + self.number
        return f"{day}{'W' * self.nearest_weekday} * *" if 1 <= day <= length else None


@dataclass(frozen=True, slots=True)
class CronFields:
    times: tuple[int, ...]
    """Seconds after midnight, in order."""
    every_hour: bool
    months: frozenset[int]
    days: tuple[str | _Day, ...]
    """Any of them may match. A text is the last three fields of an expression for croniter."""

    def days_of(self, year: int, month: int) -> tuple[int, ...]:
        return _matching_days(self.days, *monthrange(year, month)) if month in self.months else ()


@lru_cache(maxsize=16384)
def read_cron(expression: str, dialect: Dialect) -> CronFields:
    text = expression.strip().upper()
    parts = (_SHORTHAND.get(text, text) if dialect is Dialect.UNIX else text).split()
    try:
        if len(parts) == 5:
            parts.insert(0, "0")
        elif len(parts) != 6 or dialect is Dialect.QUARTZ:
            seconds = ", or six with seconds first" if dialect is Dialect.UNIX else ""
            raise InputError(
                f"it needs five fields (minute, hour, day, month, day of the week){seconds}, not {len(parts)}"
            )
        second, minute, hour, day, month, weekday = parts
        if day == weekday == "?":
            raise InputError("only one of the two day fields can be '?'")
        hours = _HOUR.expand(hour)
        rules = [*_month_days(day), *_weekdays(weekday, _WEEKDAY[dialect])]
        return CronFields(
            times=_times(*map(frozenset, (hours, _MINUTE.expand(minute), _SECOND.expand(second)))),
            every_hour=len(hours) == 24,
            months=frozenset(_MONTH.expand(month)),
            days=tuple(dict.fromkeys(rules)) or ("* * *",),
        )
    except InputError as error:
        raise InputError(f"{expression!r} is not a cron expression: {error}") from None


def check_weekdays(expression: str) -> None:
    """Refuses numbered weekdays beside a `?`, which suggests Quartz, where the numbers mean other days."""
    *_, day, _, weekday = ["*", "*", *expression.upper().split()]
    if weekday.startswith("@") or day != "?":
        return
    try:
        if _weekdays(weekday, _WEEKDAY[Dialect.UNIX]) == _weekdays(weekday, _WEEKDAY[Dialect.QUARTZ]):
            return
    except InputError:
        return  # Quartz has no day 0.

    def named(first: int) -> str:
        return re.sub(r"(?<![#/\d])\d+", lambda number: _DAY_NAMES[(int(number[0]) - first) % 7], weekday)

    raise InputError(
        f"{expression!r} is ambiguous: '?' is from Quartz, where Sunday is 1, and in Unix cron "
        f"Monday is 1. Name the day: {named(1)} as Quartz counts, or {named(0)} as Unix does"
    )


@lru_cache(maxsize=256)
def _times(hours: frozenset[int], minutes: frozenset[int], seconds: frozenset[int]) -> tuple[int, ...]:
    return tuple(sorted(3600 * h + 60 * m + s for h in hours for m in minutes for s in seconds))


def _month_days(text: str) -> list[str | _Day]:
    if text in ("*", "?"):
        return []
    rules: list[str | _Day] = []
    numbers: set[int] = set()
    for part in text.split(","):
        if last := re.fullmatch(r"L(?:-(\d+))?(W?)", part):
            rules.append(_Day(-_Field("offset after 'L'", 0, 30).number(last[1] or "0"), bool(last[2])))
        elif part.endswith("W"):
            rules.append(_Day(_DAY.number(part[:-1]), nearest_weekday=True))
        else:
            numbers |= _DAY.expand(part)
    return [*rules, f"{_listed(numbers)} * *"] if numbers else rules


def _weekdays(text: str, field: _Field) -> list[str]:
    if text in ("*", "?"):
        return []

    def unix(day: str) -> int:
        return (field.number(day) - field.low) % 7

    rules = []
    for part in text.split(","):
        day, hashed, nth = part.partition("#")
        if hashed:
            weekdays = f"{unix(day)}#{_Field('number after #', 1, 5).number(nth)}"
        elif part == "L":
            weekdays = "6"
        elif part.endswith("L") or part.startswith("L"):
            weekdays = f"L{unix(part[:-1] if part.endswith('L') else part[1:])}"
        else:
            weekdays = _listed({value - field.low for value in field.expand(part)})
        rules.append(f"* * {weekdays}")
    return rules


def _listed(values: set[int]) -> str:
    return ",".join(map(str, sorted(values)))


@lru_cache(maxsize=16384)
def _matching_days(rules: tuple[str | _Day, ...], first_weekday: int, length: int) -> tuple[int, ...]:
    """Months come in 28 shapes, so croniter is asked about each once, however far a schedule reaches."""
    from croniter import croniter_range  # Most commands and workers never need it.

    first = next(
        datetime(year, month, 1)  # noqa: DTZ001 - a date on no clock in particular
        for year in range(2000, 2028)
        for month in range(1, 13)
        if monthrange(year, month) == (first_weekday, length)
    )
    last = first + timedelta(days=length - 1, hours=1)
    translated = (rule if isinstance(rule, str) else rule.translate(length) for rule in rules)
    found = {time.day for rule in translated if rule for time in croniter_range(first, last, f"0 0 {rule}")}
    return tuple(sorted(found))


_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The rarest day that cron can name, such as a fifth Monday in February, comes at least every 40 years.
_MONTHS_SEARCHED = 41 * 12


@dataclass(frozen=True, slots=True)
class CronTimes:
    fields: CronFields
    tz: tzinfo

    def first_from(self, moment: datetime) -> datetime | None:
        second = ceil(moment.timestamp())
        for midnight, times in self._days(moment, step=1):
            if (index := bisect_left(times, second - midnight)) < len(times):
                return _instant(midnight + times[index])
        return None

    def last_until(self, moment: datetime) -> datetime | None:
        second = floor(moment.timestamp())
        for midnight, times in self._days(moment, step=-1):
            if index := bisect_right(times, second - midnight):
                return _instant(midnight + times[index - 1])
        return None

    def count(self, start: datetime, end: datetime) -> int:
        low, high, total = ceil(start.timestamp()), ceil(end.timestamp()), 0
        for midnight, times in self._days(start, step=1):
            if times and midnight + times[0] >= high:
                break
            total += bisect_left(times, high - midnight) - bisect_left(times, low - midnight)
        return total

    def _days(self, moment: datetime, *, step: int) -> Iterator[tuple[int, Sequence[int]]]:
        """The days that match, forwards or backwards from about this moment's."""
        # A day early, because a time in a gap at the end of one day fires on the next.
        origin = moment.astimezone(self.tz).date() - timedelta(days=max(step, 0))
        month_number, empty_months = origin.year * 12 + origin.month - 1, 0
        while empty_months < _MONTHS_SEARCHED and 2 <= month_number // 12 < 9999:
            year, month = month_number // 12, month_number % 12 + 1
            numbers = self.fields.days_of(year, month)
            empty_months = 0 if numbers else empty_months + 1
            for number in numbers[::step]:
                if ((day := date(year, month, number)) - origin).days * step >= 0:
                    yield self._day(day)
            month_number += step

    def _day(self, day: date) -> tuple[int, Sequence[int]]:
        """The day's midnight in seconds since the epoch, and its firings in elapsed seconds from there."""
        times = self.fields.times
        first = datetime.combine(day, time(), self.tz)
        last = datetime.combine(day, time(23, 59, 59, fold=1), self.tz)
        midnight = int(first.timestamp())
        shift = midnight + 86_399 - int(last.timestamp())
        if not shift:
            return midnight, times
        before = first.utcoffset()
        change = bisect_left(
            range(86_401), True, key=lambda second: utc_offset(_instant(midnight + second), self.tz) != before
        )
        # The clock jumps from `change` to `change + shift`.
        resumes = change + shift if self.fields.every_hour else max(change, change + shift)
        early, late = bisect_left(times, change), bisect_left(times, resumes)
        later = [second - shift for second in times[late:]]
        if early < late and not self.fields.every_hour and later[:1] != [change]:
            later.insert(0, change)
        return midnight, [*times[:early], *later]


def _instant(second: int) -> datetime:
    return _EPOCH + timedelta(seconds=second)
