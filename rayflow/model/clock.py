"""Time zones and calendar arithmetic, by the rules of Java's Calendar, which Oozie's schedules follow."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from enum import StrEnum
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.units import format_time

TICK = timedelta(microseconds=1)
"""The least step of time: `t + TICK` turns "from t" into "after t"."""
FIRST_YEAR = 1900
"""The first year of any schedule. An earlier one is a typo, and near the year 1 arithmetic overflows."""

# The three-letter names that Java knows and the tz database does not.
_JAVA_ZONES = {
    "ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo", "AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka",
    "CAT": "Africa/Harare", "CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai",
    "EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis",
    "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "NET": "Asia/Yerevan",
    "NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
}  # fmt: skip


@cache
def zone(name: str) -> tzinfo:
    """The zone of a tz database name, of one of Java's short names, or of `GMT+0530`."""
    if match := re.fullmatch(r"GMT([+-])([01]\d|2[0-3]):?([0-5]\d)", name):
        return timezone(int(f"{match[1]}1") * timedelta(hours=int(match[2]), minutes=int(match[3])))
    try:
        return ZoneInfo(_JAVA_ZONES.get(name, name))
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(name, available_timezones()) or "; write it like Europe/Berlin, UTC or GMT+0530"
        raise InputError(f"{name!r} is not a time zone{hint}") from None


def same_clock(first: str, second: str) -> bool:
    """Whether the two zones show the same time in January and in July."""
    seasons = (datetime(2020, month, 1, tzinfo=UTC) for month in (1, 7))
    return all(utc_offset(each, zone(first)) == utc_offset(each, zone(second)) for each in seasons)


def in_zone(moment: datetime, tz: tzinfo | None) -> datetime:
    """Converts a time, but leaves it in UTC if that overflows: coordinators often end in the year 9999."""
    try:
        return moment.astimezone(tz)
    except (OverflowError, ValueError):
        return moment.astimezone(UTC)


class Unit(StrEnum):
    SECOND = "second"
    """Elapsed time, which takes no notice of a clock change. Minutes and hours are counted in it."""
    CLOCK_HOUR = "clock hour"
    """An hour as the local clock counts it."""
    DAY = "day"
    WEEK = "week"
    MONTH = "month"


_USUAL_SECONDS = {
    Unit.SECOND: 1,
    Unit.CLOCK_HOUR: 3600,
    Unit.DAY: 86_400,
    Unit.WEEK: 604_800,
    Unit.MONTH: 2_629_746,
}


def add(moment: datetime, count: int, unit: Unit, tz: tzinfo) -> datetime:
    """Adds `count` units on the clock of `tz`. Raises OverflowError outside the years 1 to 9999."""
    moment = moment.astimezone(UTC)
    if unit is Unit.SECOND or count == 0:
        return moment + timedelta(seconds=count)
    wall = moment.astimezone(tz).replace(tzinfo=None)
    if unit is Unit.CLOCK_HOUR:
        return from_wall(wall + timedelta(hours=count), tz)
    if unit is Unit.MONTH:
        year, month = divmod(wall.year * 12 + wall.month - 1 + count, 12)
        if not 1 <= year <= 9999:
            raise OverflowError("date value out of range")
        return from_wall(wall.replace(year, month + 1, min(wall.day, monthrange(year, month + 1)[1])), tz)
    # Java adds whole days of 24 hours, then takes back a change of offset unless that changes the date.
    days = timedelta(days=count * (7 if unit is Unit.WEEK else 1))
    plain = moment + days
    corrected = plain + utc_offset(moment, tz) - utc_offset(plain, tz)
    return corrected if corrected.astimezone(tz).date() == (wall + days).date() else plain


def from_wall(wall: datetime, tz: tzinfo) -> datetime:
    """Converts a local time to UTC. A repeated time gives the later instant; one in a gap moves forwards."""
    return max(wall.replace(tzinfo=tz, fold=fold).astimezone(UTC) for fold in (0, 1))


def utc_offset(moment: datetime, tz: tzinfo) -> timedelta:
    return moment.astimezone(tz).utcoffset() or timedelta()


def beginning(moment: datetime, unit: Unit, tz: tzinfo) -> datetime:
    """The local midnight that begins this moment's day, week (on Sunday) or month."""
    day: date = moment.astimezone(tz).date()
    if unit is Unit.WEEK:
        day -= timedelta(days=day.isoweekday() % 7)
    elif unit is Unit.MONTH:
        day = day.replace(day=1)
    return from_wall(datetime.combine(day, time()), tz)


@dataclass(frozen=True, slots=True)
class Period:
    count: int
    unit: Unit
    aligned: bool = False
    """As for Oozie's `endOfDays`: counting begins at the next boundary, even from a boundary."""

    @property
    def usual_seconds(self) -> int:
        return self.count * _USUAL_SECONDS[self.unit]


@dataclass(frozen=True, slots=True)
class Grid:
    """The times that lie a whole number of periods before or after an origin."""

    origin: datetime
    period: Period
    tz: tzinfo

    def at(self, index: int) -> datetime:
        # Always from the origin, so that 31 January gives 28 February and then 31 March.
        return add(self.origin, index * self.period.count, self.period.unit, self.tz)

    def index(self, moment: datetime) -> int:
        """The index of the newest time that is not after this moment."""
        index = (moment - self.origin) // timedelta(seconds=self.period.usual_seconds)
        if self.period.unit is not Unit.SECOND:
            while self.at(index) > moment:
                index -= 1
            while (following := self._within_range(index + 1)) and following <= moment:
                index += 1
        return index

    def first_from(self, moment: datetime) -> datetime | None:
        return self._within_range(self.index(moment - TICK) + 1)

    def last_until(self, moment: datetime) -> datetime | None:
        return self.at(self.index(moment))

    def count(self, start: datetime, end: datetime) -> int:
        return self.index(end - TICK) - self.index(start - TICK)

    def _within_range(self, index: int) -> datetime | None:
        try:
            return self.at(index)
        except OverflowError:
            return None


@lru_cache(maxsize=4096)
def grid(start: datetime, period: Period, zone_name: str) -> Grid:
    tz = zone(zone_name)
    origin = beginning(add(start, 1, period.unit, tz), period.unit, tz) if period.aligned else start
    return Grid(origin, period, tz)


# Oozie's processing zone is the fixed offset in which a server reads and formats every time.
PROCESSING_ZONE = "rayflow.processing.timezone"
"""A property of a job. It beats the offset of a coordinator's start, which beats the setting."""


def read_processing_zone(text: str) -> str:
    """Checks a zone, and returns `UTC` or a name such as `GMT+0800`."""
    match = re.fullmatch(r"UTC|GMT([+-](?:[01][0-9]|2[0-3])):?([0-5][0-9])", text.strip())
    if not match:
        raise InputError(f"{text!r} is not a processing zone; write UTC, or a fixed offset such as GMT+0800")
    return f"GMT{match[1]}{match[2]}" if match[1] and int(match[1] + match[2]) else "UTC"


def format_in(time: datetime, processing_zone: str) -> str:
    """`2026-01-05T02:00+0800`, or in UTC `2026-01-04T18:00Z`."""
    return format_wall(time.astimezone(zone(processing_zone)), processing_zone)


def format_wall(time: datetime, processing_zone: str) -> str:
    """Formats the time's local fields with the processing zone's suffix, without converting it."""
    suffix = "Z" if processing_zone == "UTC" else processing_zone.removeprefix("GMT")
    return format_time(time.replace(tzinfo=zone("UTC"))).replace("Z", suffix)
